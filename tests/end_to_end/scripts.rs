//! One script at a time: runtimes, limits, the work folder and approval.

use std::sync::{Arc, Mutex};

use hive_facade::ErrorKind;
use hive_facade::scripts::ScriptCall;
use serde_json::json;

use crate::world::{Ran, World, assert_has};

const LEVELS: &[&str] = if cfg!(target_os = "linux") { &["basic", "strict"] } else { &["basic"] };

fn check_arguments_arrive_as_typed(script: &str, text: &str) {
    let world = World::new();
    world.script(script, text);
    for level in LEVELS {
        let ran =
            world.hive(&["exec", "demo", script, "--level", level, "--", "$(id) ; 你好", "--json"]);
        assert_eq!((ran.stdout.as_str(), ran.code), ("$(id) ; 你好|--json\n", 0), "{ran:?}");
    }
}

#[test]
fn python_and_shell_run_by_extension_or_shebang() {
    let python = "#!/usr/bin/env python3\nimport sys; print(*sys.argv[1:], sep='|')";
    check_arguments_arrive_as_typed("scripts/a.py", python);
    check_arguments_arrive_as_typed("scripts/bare", python);
    check_arguments_arrive_as_typed(
        "a.sh",
        "python3 -c 'import sys; print(*sys.argv[1:], sep=\"|\")' \"$@\" | cat",
    );
}

#[test]
#[ignore = "needs node"]
fn javascript_runs() {
    let print = "console.log(process.argv.slice(2).join('|'))";
    check_arguments_arrive_as_typed("a.js", &format!("process.memoryUsage(); {print}"));
    check_arguments_arrive_as_typed("a.mjs", &format!("import 'node:crypto'; {print}"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_version_managers_shim_is_seen_through() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    world
        .script("a.py", "print('ran')")
        .write("../user/.shims/path", std::env::var("PATH").unwrap());
    world.write(
        "../user/.shims/python3",
        "#!/bin/sh\nPATH=$(cat ~/.shims/path) || exit 9\nexec python3 \"$@\"",
    );
    std::fs::set_permissions(
        world.path("../user/.shims/python3"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let path = format!("{}:/usr/bin:/bin", world.shown("../user/.shims"));
    Ran::from(world.command(&["exec", "demo", "a.py"]).env("PATH", path)).expect(0, "ran");
    Ran::from(world.command(&["exec", "demo", "a.py"]).env("PATH", ""))
        .expect(1, "install Python 3");
}

#[test]
fn a_timed_out_script_is_never_a_success() {
    let world = World::new();
    world.script("slow.sh", "trap 'exit 0' TERM; echo begun; sleep 60 & wait");
    for level in LEVELS {
        let ran =
            world.hive(&["exec", "demo", "slow.sh", "--timeout", "1", "--level", level, "--json"]);
        let report = ran.expect(1, "timed out after 1 s").json();
        assert_eq!(
            [&report["status"], &report["exit_code"], &report["stdout"]],
            [&json!("timed_out"), &json!(null), &json!("begun\n")]
        );
    }
    world.skill("demo", "d\nx-hive: {scripts: {timeout: 100}}");
    world.hive(&["exec", "demo", "slow.sh"]).expect(1, "timed out after 0.1 s");
    world.skill("demo", "d\nx-hive: {scripts: {timeout: 99000}}");
    world.hive(&["exec", "demo", "slow.sh", "--timeout", "0.2"]).expect(1, "timed out after 0.2 s");
}

#[test]
fn odd_endings_and_output_are_reported_as_they_are() {
    let world = World::new();
    world.script("signal.sh", "kill -9 $$").script("reads.sh", "cat; printf 'a\\377b'; exit 4");
    world.script("flood.py", "print('HEAD' + '汉' * 5_000_000 + 'TAIL')");
    assert_eq!(world.json(&["exec", "demo", "signal.sh"])["status"], "killed");
    let report = world.json(&["exec", "demo", "reads.sh"]);
    assert_eq!((&report["exit_code"], &report["stdout"]), (&json!(4), &json!("a\u{fffd}b")));
    let report = world.json(&["exec", "demo", "flood.py"]);
    let stdout = report["stdout"].as_str().unwrap();
    assert!(
        stdout.starts_with("HEAD") && stdout.ends_with("TAIL\n") && report["truncated"] == true
    );
    assert_eq!(stdout.chars().count(), 30_000);
}

#[test]
fn a_skill_can_narrow_what_it_runs() {
    let world = World::new();
    world
        .script("scripts/lint.py", "print('linted')")
        .script("scripts/other.py", "")
        .write("skills/demo-evil/a.py", "");
    world.hive(&["exec", "demo", "../demo-evil/a.py"]).expect(1, "leads outside the skill");
    world.skill("demo", "d\nallowed-tools: Bash(scripts/lint.py)");
    world.hive(&["exec", "demo", "./scripts/lint.py"]).expect(0, "linted");
    world
        .hive(&["exec", "demo", "scripts/other.py"])
        .expect(1, "not in the skill's `allowed-tools`");
    world.skill("demo", "d\nallowed-tools: Bash(${CLAUDE_PLUGIN_ROOT}/scripts/lint.py)");
    world.hive(&["exec", "demo", "scripts/lint.py"]).expect(0, "linted");
    world.skill("demo", "d\nx-hive: {scripts: {runtimes: [bash]}}");
    world.hive(&["exec", "demo", "scripts/lint.py"]).expect(1, "`python` is not allowed");
}

#[test]
fn a_new_work_folder_is_kept_only_with_results() {
    let world = World::new();
    world
        .script("read.sh", "cat in.txt; mktemp")
        .script("write.sh", "mkdir d; tr a-z A-Z < in.txt > d/out.txt");
    world.write("data/in.txt", "hello");
    world.hive(&["exec", "demo", "read.sh", "--file", "data/in.txt"]).expect(0, "hello");
    assert_eq!(world.path("../home/runs").read_dir().unwrap().count(), 0);
    let report = world.json(&["exec", "demo", "write.sh", "--file", "data/in.txt"]);
    let [file] = report["files"].as_array().unwrap().as_slice() else { panic!("{report}") };
    assert_eq!(std::fs::read_to_string(file.as_str().unwrap()).unwrap(), "HELLO");
    world.script("repo.sh", "git init -q").hive(&["exec", "demo", "repo.sh"]).expect(0, "");
    assert_eq!(world.path("../home/runs").read_dir().unwrap().count(), 2);
    world
        .hive(&["exec", "demo", "read.sh", "--file", "missing.txt"])
        .expect(2, "cannot copy missing.txt");
}

#[test]
fn a_given_work_folder_loses_nothing() {
    let world = World::new();
    world
        .script("write.sh", "cp in.txt out.txt")
        .write("work/in.txt", "mine")
        .write("in.txt", "other");
    let exec = |file| {
        world.hive(&["exec", "demo", "write.sh", "--workdir", "work", "--file", file, "--json"])
    };
    exec("in.txt").expect(2, "another file of that name");
    assert_eq!(exec("work/in.txt").json()["files"], json!([world.shown("work/out.txt")]));
    assert_eq!([world.read("work/in.txt"), world.read("work/out.txt")], ["mine", "mine"]);
}

#[tokio::test]
async fn a_script_that_needs_approval_runs_only_with_it() {
    let world = World::new();
    world.skill("demo", "d\nx-hive: {scripts: {approval: true}}").script("go.sh", "echo ran");
    world.hive(&["exec", "demo", "go.sh"]).expect(1, "nobody to ask");

    let asked = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&asked);
    let builder = world.builder().adjust_scripts(|scripts| {
        scripts.allow_env("TOKEN").approver(move |approval| {
            record
                .lock()
                .unwrap()
                .push([approval.command.clone(), approval.grants].concat().join(" "));
            std::future::ready(approval.command[1] == "yes")
        })
    });
    let hive = builder.build().await.unwrap();
    let exec = |answer| hive.exec(ScriptCall::new("demo", "go.sh").args([answer]));
    assert_eq!(exec("no").await.unwrap_err().kind(), ErrorKind::Refused);
    assert_has(exec("yes").await.unwrap().output.stdout, "ran");
    assert_eq!(*asked.lock().unwrap(), ["go.sh no see TOKEN", "go.sh yes see TOKEN"]);
}

#[cfg(unix)]
#[test]
fn shell_scripts_run_as_windows_saves_them() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    let main = r#"#!/bin/bash
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
source "$here/../../common/names.sh"
"$here/count.py" "$here/../data.csv" > "$name.txt"
"#;
    let main = format!("\u{feff}{}", main.replace('\n', "\r\n"));
    let count =
        "#!/usr/bin/env python3\r\nimport os, sys\r\nprint(os.path.getsize(sys.argv[1]))\r\n";
    world
        .script("SKILL.md", "---\nname: demo\ndescription: d\n---\nSee ../common/names.sh")
        .script("scripts/main.sh", &main)
        .script("scripts/count.py", count)
        .script("data.csv", "a\r\n")
        .write("skills/common/names.sh", "name=report\r\n");
    let executable = PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(world.path("skills/demo/scripts/count.py"), executable).unwrap();
    for level in LEVELS {
        let args = ["exec", "demo", "scripts/main.sh", "--level", level, "--workdir", level];
        world.hive(&args).expect(0, "report.txt");
        assert_eq!(world.read(&format!("{level}/report.txt")), "3\n");
    }
    assert_eq!(world.read("skills/demo/scripts/main.sh"), main);
}

#[test]
#[ignore = "needs node"]
fn the_projects_module_type_does_not_break_a_skill() {
    let common = ["console.log(require('./lib.js').word)", "exports.word = 'ran'"];
    let module =
        ["import { word } from './lib.js'; console.log(word)", "export const word = 'ran'"];
    for (kind, [main, lib]) in [("module", common), ("commonjs", module), ("module", module)] {
        let world = World::new();
        world.script("main.js", main).script("lib.js", lib);
        world.script("call.sh", "node \"$(dirname \"$0\")/main.js\"");
        world.write("package.json", json!({ "type": kind }).to_string());
        for level in LEVELS {
            for script in ["main.js", "call.sh"] {
                let ran = world.hive(&["exec", "demo", script, "--level", level, "--workdir", "."]);
                assert_eq!(ran.stdout, "ran\n", "{kind}: {ran:?}");
            }
        }
    }
}
