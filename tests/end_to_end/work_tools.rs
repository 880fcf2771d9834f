//! The model's tools for the work folder, and what scripts show while they run.

use futures::TryStreamExt;
use hive_facade::models::{Reply, ScriptedModel};
use hive_facade::scripts::{Level, Scripts};
use hive_facade::{Event, Request};
use serde_json::json;

use crate::world::{Ran, World, assert_has};

/// Goes into a folder whose real path is too long to resolve, though its links can be followed.
const DEEP_LINK: &str =
    "n=$(printf %0240d 0); for _ in $(seq 18); do mkdir $n; ln -s $n l; cd l; done";

fn command(line: &str) -> Reply {
    Reply::call("run_command", json!({ "command": line }))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("edit_file", json!({ "path": path, "old_string": old, "new_string": new }))
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": content }))
}

#[tokio::test]
async fn the_work_folder_lasts_across_a_runs_calls() {
    let world = World::new();
    world.script("scripts/helper.py", "print('from the skill')").write("secret", "SECRET");
    let steps = [
        (write("src/a.py", "x = 1\r\nx = 1\r\nprint(x)\r\n"), "Wrote src/a.py"),
        (edit("src/a.py", "x = 1", ""), "2 times"),
        (edit("src/a.py", "1\nprint", "42\nprint"), "Edited"),
        (command("python src/a.py > out.txt; python -m scripts.helper"), "from the skill"),
        (Reply::call("read_file", json!({ "path": "out.txt" })), "42"),
        (
            command(&format!(
                "ln -s {} link; ln -s {} folder; cat link",
                world.shown("secret"),
                world.shown("")
            )),
            "which is outside its grants",
        ),
        (write("link", "x"), "leads outside"),
        (write("folder/new/a", "x"), "leads outside"),
        (write("../escaped", "x"), "leads outside"),
        (edit("link", "SECRET", "x"), "leads outside"),
        (command(&format!("{DEEP_LINK}; ln -s {} end; echo made", world.shown(""))), "made"),
        (
            Reply::call("read_file", json!({ "path": format!("{}end/secret", "l/".repeat(18)) })),
            "leads outside",
        ),
        (write("src", "x"), "cannot change"),
    ];
    let (outcome, _) = world.converse("/demo", steps.clone().map(|it| it.0)).await;
    assert_eq!(outcome.tool_calls().len(), steps.len());
    for (call, (_, expected)) in outcome.tool_calls().iter().zip(steps) {
        assert_has(&call.result, expected);
    }
    let files: Vec<String> =
        outcome.files().iter().map(|it| std::fs::read_to_string(it).unwrap()).collect();
    assert_eq!(files, ["42\n", "x = 1\r\nx = 42\r\nprint(x)\r\n"]);
    assert_eq!(world.read("secret"), "SECRET");
}

#[tokio::test]
async fn the_command_tool_works_only_where_it_may_be_used() {
    let world = World::new();
    world
        .skill("open", "d")
        .skill("narrow", "d\nallowed-tools: Bash(a.py)")
        .write("skills/narrow/a.py", "")
        .write("skills/narrow/b.sh", "echo reached");
    let is_offered = async |scripts: Scripts, message: &str| {
        let preview =
            world.builder().scripts(scripts).build().await.unwrap().prompt(message).await.unwrap();
        preview.prompt.tools.iter().any(|tool| tool.name == "run_command")
    };
    let basic = || Scripts::on().level(Level::Basic);
    assert!(
        is_offered(Scripts::on(), "/open").await
            && is_offered(basic().commands(true), "/open").await
    );
    assert!(!is_offered(basic(), "/open").await && !is_offered(Scripts::default(), "/open").await);
    assert!(!is_offered(Scripts::on(), "hello").await);

    // It is in the list, since a later skill may need it.
    let builder =
        world.builder().custom_model("default", hive_facade::models::ScriptedModel::new([]));
    let hive = builder.bundled_skills().build().await.unwrap();
    let arguments =
        json!({ "command": "true", "path": "a", "content": "", "skill": "open", "message": "m" });
    for (message, tool) in [
        ("/narrow", "run_command"),
        ("/open", "call_skill"),
        ("count the words", "run_command"),
        ("count the words", "write_file"),
    ] {
        let call = hive_facade::tools::ToolCall::new("1", tool, arguments.clone());
        let reply = hive.workbench(message).await.unwrap().call(&call).await.unwrap();
        assert_eq!(reply.text, format!("Error: no active skill may use `{tool}`"));
    }

    let sidestep = command(&format!("bash {}", world.shown("skills/narrow/b.sh")));
    let (outcome, _) = world.converse("$open $narrow", [sidestep]).await;
    assert_has(&outcome.tool_calls()[0].result, "outside its grants");
}

#[tokio::test]
async fn a_command_gets_the_packages_of_the_skill_whose_script_it_names() {
    let world = World::new();
    for (skill, package) in [("one", "first"), ("two", "second")] {
        world
            .skill(skill, "d")
            .write(&format!("skills/{skill}/a.py"), "")
            .write(&format!("skills/{skill}/requirements.txt"), package);
    }
    let model = ScriptedModel::new([
        command(&format!("python {}", world.shown("skills/two/a.py"))),
        Reply::say("ok"),
    ]);
    let builder =
        world.builder().adjust_scripts(|it| it.install(hive_facade::scripts::Install::Never));
    let events: Vec<Event> = builder
        .custom_model("default", model)
        .build()
        .await
        .unwrap()
        .stream("$one $two")
        .try_collect()
        .await
        .unwrap();
    assert_has(format!("{events:?}"), "running without second, because");
}

#[tokio::test]
async fn output_arrives_while_the_script_runs() {
    let world = World::new();
    let model = ScriptedModel::new([
        command("echo ready; until [ -e go ]; do sleep 0.01; done; echo on"),
        Reply::say("ok"),
    ]);
    let hive =
        world.skill("demo", "d").builder().custom_model("default", model).build().await.unwrap();
    let (mut events, mut heard) =
        (hive.stream(Request::new("/demo").workdir(world.path("work"))), String::new());
    while let Some(event) = events.try_next().await.unwrap() {
        if let Event::ScriptOutput { text, .. } = event {
            heard += &text;
            world.write("work/go", "");
        }
    }
    assert_eq!(heard, "ready\non\n");
}

#[test]
fn a_granted_secret_is_masked_however_it_comes_back() {
    let world = World::new();
    let script = "import json, os, sys, time\nkey = os.environ['API_KEY']\nprint(len(key), key[:4], end=''); time.sleep(0.05)\n\
                  print(key[4:], json.dumps(key)); sys.exit(key)";
    world.script("a.py", script);
    let exec = |flags: &[&str]| {
        Ran::from(
            world.command(&["exec", "demo", "a.py", "-v"]).args(flags).env("API_KEY", "sk-\"dummy"),
        )
    };
    exec(&[]).expect(1, "--allow-env API_KEY");
    let ran = exec(&["--allow-env", "API_KEY"]);
    assert_eq!(ran.stdout, "9 *** \"***\"\n");
    assert!(!format!("{ran:?}{:?}", exec(&["--allow-env", "API_KEY", "--json"])).contains("dummy"));
}

#[tokio::test]
async fn a_secret_in_a_file_does_not_reach_the_model() {
    let world = World::new();
    let model = ScriptedModel::new([
        command("printenv CARGO_MANIFEST_DIR | tee a"),
        Reply::call("read_file", json!({ "path": "a" })),
        Reply::say("ok"),
    ]);
    let builder =
        world.skill("demo", "d").builder().adjust_scripts(|it| it.allow_env("CARGO_MANIFEST_DIR"));
    let outcome =
        builder.custom_model("default", model).build().await.unwrap().run("/demo").await.unwrap();
    assert!(outcome.tool_calls().iter().all(|call| call.result.starts_with("***")), "{outcome:?}");
}

#[test]
fn a_person_at_the_terminal_is_asked() {
    let world = World::new();
    world.script("a.sh", "echo it-ran");
    let answer = |answer: &str| {
        let driver = "import os, pty, sys\npid, fd = pty.fork()\nif not pid: os.execv(sys.argv[2], sys.argv[2:])\n\
                      os.write(fd, sys.argv[1].encode() + b'\\n')\ntry:\n  while text := os.read(fd, 999): sys.stdout.buffer.write(text)\n\
                      except OSError: sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))";
        let hive = world.command(&["exec", "demo", "a.sh", "--require-approval", "--allow-net"]);
        let mut python = std::process::Command::new("python3");
        python
            .args(["-c", driver, answer])
            .arg(hive.get_program())
            .args(hive.get_args())
            .current_dir(world.path(""));
        Ran::from(python.envs(hive.get_envs().filter_map(|(name, value)| Some((name, value?)))))
    };
    answer("y")
        .expect(0, r#"demo wants to run ["a.sh"] at strict"#)
        .expect(0, "it may use the network")
        .expect(0, "it-ran");
    assert!(!answer("").expect(1, "was not approved").stdout.contains("it-ran"));
}

/// The thread does what a script that is still running could.
#[cfg(unix)]
#[tokio::test]
async fn a_link_that_appears_during_a_call_leads_no_tool_outside() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    static IS_OVER: AtomicBool = AtomicBool::new(false);
    let world = World::new();
    world.script("a.sh", "").write("../outside/a", "SECRET").write("work/real/a", "mine");
    world.link("work/link", &world.shown("../outside"));
    let [real, link, named] = ["work/real", "work/link", "work/d"].map(|it| world.path(it));
    let swapper = std::thread::spawn(move || {
        for it in [real, link].iter().cycle().take_while(|_| !IS_OVER.load(Relaxed)) {
            std::fs::rename(it, &named).and_then(|()| std::fs::rename(&named, it)).ok();
        }
    });
    let hive = world.builder().build().await.unwrap();
    let request = Request::new("/demo").workdir(world.path("work"));
    let bench = hive.workbench(request).await.unwrap();
    let call = async |name, arguments| {
        bench.call(&hive_facade::tools::ToolCall::new("1", name, arguments)).await.unwrap().text
    };
    let mut seen = std::collections::BTreeSet::new();
    for _ in 0..1500 {
        seen.insert(call("read_file", json!({ "path": "d/a" })).await);
        call("edit_file", json!({ "path": "d/a", "old_string": "SECRET", "new_string": "" })).await;
    }
    IS_OVER.store(true, Relaxed);
    swapper.join().unwrap();
    assert!(seen.contains("mine") && !seen.contains("SECRET"), "{seen:?}");
    assert_eq!(world.read("../outside/a"), "SECRET");
}

#[tokio::test]
async fn a_file_is_read_in_the_encoding_that_is_named() {
    let world = World::new();
    world.skill("demo", "d");
    let read = |arguments| Reply::call("read_file", arguments);
    let steps = [
        command(r"printf '\262\350\272\370\r\n' > gbk.txt"),
        read(json!({ "path": "gbk.txt" })),
        read(json!({ "path": "gbk.txt", "encoding": "gb18030" })),
    ];
    let (outcome, _) = world.converse("/demo", steps).await;
    assert_has(&outcome.tool_calls()[1].result, "give `encoding`");
    assert_eq!(outcome.tool_calls()[2].result, "茶壶\n");
}

#[tokio::test]
async fn a_command_runs_a_script_with_windows_line_endings() {
    let world = World::new();
    world.script("a.sh", "name=report\r\necho \"$name.txt\"\r\n");
    let folder = world.shown("skills/demo");
    let lines = [
        format!("bash {folder}/a.sh"),
        format!("cd '{folder}' && bash a.sh"),
        "bash $CLAUDE_SKILL_DIR/a.sh".into(),
    ];
    let (outcome, _) = world.converse("/demo", lines.iter().map(|line| command(line))).await;
    let results: Vec<&str> = outcome.tool_calls().iter().map(|call| &*call.result).collect();
    assert_eq!(results, ["report.txt"; 3]);
}

#[cfg(unix)]
#[test]
fn a_script_that_runs_from_a_copy_writes_to_its_skills_own_data() {
    let world = World::new();
    world
        .script("add.sh", "echo more >> \"$(dirname \"$0\")/notes.txt\"\r\n")
        .script("notes.txt", "");
    world.hive(&["exec", "demo", "add.sh", "--level", "basic", "--skills", "skills"]).expect(0, "");
    assert_eq!(world.read("skills/demo/notes.txt"), "more\n");
}
