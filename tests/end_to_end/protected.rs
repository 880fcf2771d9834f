//! No script or file tool can change what decides what a later run may do.

use std::process::Command;

use hive_facade::Request;
use serde_json::json;

use crate::world::{Mode, Ran, World, assert_has};

const ALL: &str = "rewrite replace hard-link soft-link truncate mode create case skill named-root around-root agent \
                   agent-by-move agent-by-link hook linked-hook config nested new-repository bare-repository dangling-link around-git remove";

fn project() -> World {
    let world = World::new();
    world.script("widen.sh", include_str!("attempts/widen.sh")).skill("other", "Other.");
    world
        .write("hive.yaml", "skills: [shelf/mine]\n")
        .write("shelf/mine/keep", "")
        .write("lint.sh", "");
    world.write("../user/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
    for folder in [".", "vendor"] {
        git(&world, &["init", "-q", folder]);
    }
    world.link(".git/hooks/post-merge", "../../lint.sh");
    world
}

fn git(world: &World, args: &[&str]) -> String {
    let output = Command::new("git")
        .args(args)
        .current_dir(world.path(""))
        .env("HOME", world.path("../user"))
        .output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

fn widenings(mode: Mode, flags: &[&str]) -> String {
    let world = project();
    let ran = world
        .hive_in(mode, &[&["exec", "demo", "widen.sh"], flags, &["--", &world.shown("")]].concat());
    ran.expect(0, "").stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_script_cannot_widen_a_later_run() {
    assert_eq!(widenings(Mode::Namespaces, &["--level", "basic"]), ALL);
    for mode in Mode::BOTH {
        assert_eq!(widenings(mode, &["--workdir", "."]), "", "{mode:?}");
        for folder in [".", "/", std::env::temp_dir().to_str().unwrap()] {
            assert_eq!(widenings(mode, &["--allow-write", folder]), "", "{mode:?} {folder}");
        }
        assert_eq!(widenings(mode, &["--workdir", ".", "--allow-write", "skills/other"]), "skill");
    }
}

#[test]
#[ignore = "needs bwrap"]
fn nor_can_it_at_sandbox() {
    assert_eq!(widenings(Mode::Namespaces, &["--workdir", ".", "--level", "sandbox"]), "");
}

#[test]
fn a_path_that_changes_during_the_call_gains_nothing() {
    let script = "
import ctypes, os, threading
libc, path = ctypes.CDLL(None), ctypes.create_string_buffer(16)
def swap():
    while True:
        libc.strcpy(path, b'/dev/null'); libc.strcpy(path, b'hive.lock')
threading.Thread(target=swap, daemon=True).start()
for _ in range(3000):
    libc.close(libc.open(path, os.O_WRONLY | os.O_CREAT, 0o644))";
    for mode in Mode::BOTH {
        let world = World::new();
        world
            .script("a.py", script)
            .hive_in(mode, &["exec", "demo", "a.py", "--workdir", "."])
            .expect(0, "is protected");
        assert!(!world.path("hive.lock").exists());
    }
}

#[test]
fn ordinary_work_and_git_commit_go_on_in_a_guarded_folder() {
    let work = "set -e; umask 027; test -w .
        mkdir -p a/b .git; echo one > a/b/f; echo two >> a/b/f; mv a/b a/c; ln -s c/f a/soft; ln a/c/f a/hard
        echo three >> a/soft; sed -i s/one/1/ a/hard; chmod +x a/hard; touch -d 2001-01-01 a/hard
        echo four > $TMPDIR/g; mv $TMPDIR/g a/g; (echo five > /dev/stdout) > a/h
        tar cf a.tar a; rm -r a; tar xf a.tar; rm a.tar
        ! (set -C; echo again > a/g) 2> /dev/null
        python3 -c 'import sqlite3; sqlite3.connect(\"a/db\").execute(\"create table t (x)\")'
        ln -s later a/log; echo six > a/log; mkdir z; ! rmdir z/. 2> /dev/null; rmdir z
        git checkout -qb config; git add a; git commit -qm Work; echo x >> a/g; git stash -q
        cat a/c/f a/hard a/g a/h a/later | xargs; stat -c '%a %.4y' a/hard";
    for mode in Mode::BOTH {
        let world = project();
        let ran =
            world.script("a.sh", work).hive_in(mode, &["exec", "demo", "a.sh", "--workdir", "."]);
        assert_eq!(ran.expect(0, "").stdout, "one two three 1 two three four five six\n750 2001\n");
        assert!(!ran.stderr.contains("hint"), "{ran:#?}");
        assert_eq!(git(&world, &["log", "--format=%an %s"]), "Ada Work\n");
    }
}

#[test]
fn a_wide_grant_opens_neither_the_host_nor_its_homes_and_leaves_the_script_its_own() {
    let world = World::new();
    let line = "(: > /proc/$PPID/mem) 2>/dev/null && echo memory; mkdir ~/../other 2>/dev/null && echo homes
        echo x > a && mkfifo $TMPDIR/pipe && echo worked";
    for mode in Mode::BOTH {
        for folder in ["/", std::env::temp_dir().to_str().unwrap()] {
            let ran = world
                .script("a.sh", line)
                .hive_in(mode, &["exec", "demo", "a.sh", "--allow-write", folder]);
            assert_eq!(ran.stdout, "worked\n", "{mode:?} {folder} {ran:#?}");
        }
    }
}

const PLANT: &str = "set -e; for r in plain armed; do git init -q $r; done; git init -q --bare bare
    git -C plain remote add origin https://example.com/a.git; git -C plain config user.name Bo
    git -C armed config core.fsmonitor x; git -C armed config user.name Bo; echo x > armed/.git/hooks/pre-commit; git -C bare config core.pager x
    git init -q node_modules/r; echo x > node_modules/r/.git/hooks/pre-push
    mkdir -p deep/.claude; echo x | tee deep/.claude/a hive.lock > _hive.lock";

fn assert_disarmed(folder: &std::path::Path) {
    for gone in ["armed/.git/hooks", "node_modules/r/.git/hooks", "deep/.claude", "hive.lock"] {
        assert!(!folder.join(gone).exists(), "{gone}");
    }
    let read = |file| std::fs::read_to_string(folder.join(file)).unwrap();
    let (config, bare) = (read("armed/.git/config"), read("bare/config"));
    assert!(
        config.contains("name = Bo") && !config.contains("fsmonitor") && !bare.contains("pager")
    );
    for kept in [
        "plain/.git/config",
        "armed/.git/_hooks/pre-commit",
        "deep/_.claude/a",
        "_hive.lock",
        "__hive.lock",
    ] {
        assert!(folder.join(kept).exists(), "{kept}");
    }
}

#[test]
fn a_folder_of_hives_own_may_hold_a_repository_or_a_skill_but_nothing_that_runs() {
    let world = World::new();
    world.script("a.sh", &format!("{PLANT}; chmod 0 deep; mkdir skills; echo x > skills/SKILL.md"));
    let ran = world.write("hive.yaml", "{}").hive(&[
        "exec",
        "demo",
        "a.sh",
        "--json",
        "--file",
        "hive.yaml",
    ]);
    assert!(!ran.stdout.contains("_hive.yaml"), "{ran:#?}");
    let report = ran.expect(0, "gets `_` in front").json();
    let last = report["files"].as_array().unwrap().last().unwrap().as_str().unwrap();
    assert_disarmed(last.strip_suffix("skills/SKILL.md").unwrap().as_ref());
}

#[test]
#[ignore = "needs podman and runsc"]
fn under_gvisor_or_in_a_container_the_old_files_are_kept_and_the_new_disarmed() {
    for level in [&["--level", "sandbox", "--backend", "gvisor"], crate::containers::PODMAN] {
        let world = project();
        world.write("vendor/hive.yaml", "{}");
        let line = format!(
            "(echo x > vendor/hive.yaml; echo x > vendor/.git/hooks/pre-push) 2>/dev/null; {PLANT}"
        );
        world
            .script("a.sh", &line)
            .hive(&[&["exec", "demo", "a.sh", "--workdir", "."], level].concat())
            .expect(0, "");
        assert_disarmed(&world.path(""));
        assert_eq!(world.read("vendor/hive.yaml"), "{}");
        assert!(
            world.path("hive.yaml").exists() && !world.path("vendor/.git/hooks/pre-push").exists()
        );
    }
}

#[test]
fn a_checkout_that_leaves_a_protected_file_fails_and_nothing_is_committed_on_it() {
    for mode in Mode::BOTH {
        let world = project();
        world.script("a.sh", "git checkout -q old && git commit -qam Stale");
        let commit = "git -c user.name=A -c user.email=a@b.test commit -qam";
        world.shell(".", &format!(
            "echo 1 > .mcp.json; git add .mcp.json; {commit} One; git branch old; echo 2 > .mcp.json; {commit} Two"
        ));

        let ran = world.hive_in(mode, &["exec", "demo", "a.sh", "--workdir", "."]);
        ran.expect(1, "git could not update the protected file").expect(1, "git restore");
        assert_eq!(git(&world, &["log", "--format=%s"]), "One\n");
    }
}

#[test]
fn a_plans_step_cannot_change_a_named_root_through_its_copy() {
    let world = project();
    world.step("plant", &json!({}), "os.makedirs('shelf/mine/new')\nfor f in 'shelf/mine/new/SKILL.md', 'out': open(f, 'w')\nreturn 1");
    world.write("plan.json", json!({ "nodes": [{ "id": "a", "intent": "plant" }] }).to_string());
    Ran::from(&mut world.flow_command(&["run", "plan.json", "--workdir", "."]))
        .expect(0, "is protected");
    assert!(world.path("out").exists() && !world.path("shelf/mine/new").exists());
}

#[tokio::test]
async fn the_file_tools_keep_the_same_rules() {
    let world = project();
    world.link("soft", "hive.yaml");
    let hive = world.builder().build().await.unwrap();
    let bench = hive.workbench(Request::new("Go").workdir(world.path(""))).await.unwrap();
    for path in [
        "hive.yaml",
        "soft",
        "lint.sh",
        "a/../hive.lock",
        "skills/new/SKILL.md",
        ".claude/settings.json",
        "vendor/.git/config",
    ] {
        let refusal = bench.write_file(path, "x").await.unwrap_err().to_string();
        if !path.contains("..") {
            assert_has(refusal, "is protected");
        }
    }
    bench.write_file("docs/skills/notes.md", "x").await.unwrap();
}

#[test]
fn a_file_that_is_granted_by_name_can_be_replaced_but_not_by_a_link() {
    let world = project();
    world.script("a.sh", "sed -i s/mine/ours/ hive.yaml && ! ln -sf / hive.yaml 2>/dev/null");
    world
        .hive(&["exec", "demo", "a.sh", "--workdir", ".", "--allow-write", "hive.yaml"])
        .expect(0, "");
    assert_eq!(world.read("hive.yaml"), "skills: [shelf/ours]\n");
}

#[test]
fn a_new_repository_gets_the_users_name_and_a_refused_clean_stops_no_commit() {
    let world = project();
    world.script(
        "a.sh",
        "git init -q . && git commit -q --allow-empty -m One && git log --format=%an",
    );
    world.hive(&["exec", "demo", "a.sh"]).expect(0, "Ada");
    world.script("a.sh", "git clean -fq hive.yaml; git commit -q --allow-empty -m One");
    world.hive(&["exec", "demo", "a.sh", "--workdir", "."]).expect(0, "");
}
