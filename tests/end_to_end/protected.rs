//! No script or file tool can change what decides what a later run may do.

use std::process::Command;

use hive_facade::Request;

use crate::world::{Mode, World, assert_has};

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
        assert_eq!(widenings(mode, &["--allow-write", "."]), "", "{mode:?}");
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
fn a_folder_of_hives_own_may_hold_a_new_repository_or_skill() {
    let world = World::new();
    world.script("a.sh", "git init -q . && mkdir skills && echo x > skills/SKILL.md");
    world.hive(&["exec", "demo", "a.sh"]).expect(0, "skills/SKILL.md");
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
