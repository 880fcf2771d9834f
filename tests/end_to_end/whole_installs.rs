//! An install is whole or says what it lacks, whatever its source holds.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use hive_facade::admission::{Bundle, File};
use serde_json::json;

use crate::world::{Ran, World, assert_has, column};

const GIT: &str = "git -c user.name=t -c user.email=t@example.test -c protocol.file.allow=always";

fn files(world: &World) -> String {
    world.shell(".agents/skills", "find . ! -type d | cut -c3- | LC_ALL=C sort | tr '\\n' ' '")
}

#[track_caller]
fn check_sync(world: &World) {
    let other = World::new();
    other.write("hive.lock", world.read("hive.lock")).hive(&["sync"]).expect(0, "installed");
    assert_eq!(other.installed(), world.installed());
}

/// Makes `../NAME` a repository, and a submodule of `../repo` at this path.
fn submodule(world: &World, name: &str, path: &str) {
    world.shell(&format!("../{name}"), &format!("git init -q; git add -A; {GIT} commit -qm c"));
    world.shell("../repo", &format!("git init -qb main; {GIT} submodule -q add ../{name} {path}"));
}

#[test]
fn submodules_are_fetched_where_a_skill_needs_them() {
    let world = World::new();
    world
        .offer("repo/skills", "kiln", "1.0.0")
        .offer(".", "pots", "1.0.0")
        .offer("kit/skills", "tiles", "1.0.0")
        .write("../cones/table.csv", "6")
        .write("../tools/README", "");
    submodule(&world, "pots", "skills/pots");
    submodule(&world, "cones", "skills/kiln/cones");
    submodule(&world, "kit", "third/party/kit");
    submodule(&world, "tools", "third/party/tools");
    world.link("../repo/skills/tiles", "../third/party/kit/skills/tiles").commit();
    world.offer(".", "pots", "2.0.0").shell("../pots", &format!("{GIT} commit -qam later"));

    world.hive(&["add", &world.repository()]).expect(0, "pots@1.0.0").expect(0, "party/tools");
    assert_eq!(
        files(&world),
        "kiln/SKILL.md kiln/cones/table.csv kiln/run.sh pots/SKILL.md pots/run.sh tiles/SKILL.md \
         tiles/run.sh"
    );
    check_sync(&world);
    assert_eq!(column(&world.json(&["update"])["skills"], "action"), ["unchanged"; 3]);
    World::new().hive(&["add", &world.repository(), "--skill", "tiles"]).expect(0, "installed");

    world.shell("../repo", "git archive --prefix=repo-main/ -o ../main.zip HEAD");
    let ran = World::new().hive(&["add", &world.shown("../main.zip")]);
    ran.expect(0, "skills/pots`, which is a submodule, ../pots,").expect(0, "`kiln` lacks");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repository_on_a_server_cannot_name_a_local_submodule() {
    let world = World::new();
    world.offer("repo/skills", "kiln", "1.0.0").offer("repo/skills", "tiles", "1.0.0");
    world.offer(".", "pots", "1.0.0").write("../private/notes.md", "mine");
    submodule(&world, "pots", "skills/pots");
    submodule(&world, "private", "skills/kiln/data");
    let private = world.shown("../private");
    world.shell("../repo", &format!("git submodule -q set-url skills/kiln/data file://{private}"));
    world.commit();
    let serve = "for it in repo pots; do git clone -q --bare $it site/$it; git -C site/$it update-server-info; done";
    world.shell("../", &format!("{serve}; mv site/repo site/repo.git"));
    let site = world.site().await;
    let ran = world.hive(&["add", &format!("{}/repo.git", site.uri())]);
    ran.expect(1, "held       kiln").expect(1, "may not point there");
    assert_eq!(column(&world.lock()["skills"], "name"), ["pots", "tiles"]);
}

#[test]
fn a_link_within_the_source_becomes_a_copy_and_no_other_is_followed() {
    let world = World::new();
    world.offer("repo/skills", "pots", "1.0.0").offer("repo/skills", "tiles", "1.0.0");
    world
        .write("../repo/shared/setup.md", "Wear a mask.")
        .write("../repo/lib/a.py", "print(1)")
        .write("../private.md", "mine")
        .link("../repo/lib/b.py", "a.py")
        .link("../repo/skills/pots/setup.md", "../../shared/setup.md")
        .link("../repo/skills/pots/lib", "../../lib")
        .link("../repo/skills/pots/old.md", "../../gone.md")
        .link("../repo/skills/tiles/notes.md", "../../../private.md")
        .commit();
    for source in ["../repo".into(), world.repository()] {
        let ran = world.hive(&["add", &source]);
        ran.expect(1, "held       tiles").expect(1, "outside its source").expect(1, "`old.md`");
        assert_eq!(world.shell(".agents/skills/pots", "find . -type l; cat lib/b.py"), "print(1)");
        assert_eq!(world.read(".agents/skills/pots/setup.md"), "Wear a mask.");
        check_sync(&world);
        world.hive(&["remove", "pots"]).expect(0, "removed");
    }
    world.write("../repo/lib/a.py", "import sys\neval(sys.argv[1])");
    world.hive(&["add", "../repo", "--skill", "pots"]).expect(1, "lib/a.py:2");
    world.link("../repo/lib/again", "../skills/pots/lib");
    world.hive(&["add", "../repo", "--skill", "pots"]).expect(1, "round in a circle");
}

#[test]
fn a_skill_that_is_linked_file_by_file_loads_and_runs() {
    let world = World::new();
    let run = |script| world.hive(&["exec", "pots", script, "--level", "basic"]);
    world.offer("project/dotfiles", "pots", "1.0.0").write("dotfiles/pots/lib/a.sh", "echo lib");
    world.shell("", "mkdir skills/pots; cd skills/pots; ln -s ../../dotfiles/pots/* .");
    for step in ["list", "trust"] {
        world.hive(&[step]);
        let ran = world.hive(&["prompt", "/pots now"]);
        assert_eq!(ran.expect(0, "lib/a.sh").stderr, "skill: pots\n");
        run("run.sh").expect(0, "ran 1.0.0");
        run("lib/a.sh").expect(0, "lib");
    }
    world.write("dotfiles/pots/run.sh", "echo edited");
    run("run.sh").expect(0, "edited");

    world.write("tool.sh", "echo tool").write(".secret.sh", "").shell("", "git init -q");
    world.link("skills/pots/tool.sh", "../../tool.sh").link("skills/pots/s.sh", "../../.secret.sh");
    run("tool.sh").expect(0, "tool");
    run("s.sh").expect(1, "leads outside");
    world.shell("", "rm skills/pots/s.sh");
    world.hive(&["trust", "--revoke"]);
    run("tool.sh").expect(1, "outside the skill");
}

#[test]
fn a_strangers_script_cannot_borrow_another_skills_files_by_links() {
    let world = World::new();
    world.offer("mine", "pots", "1.0.0").write("../mine/pots/.env", "KEY=dummy-secret");
    world.write("skills/pots/show.sh", "cat \"$(dirname \"$0\")/.env\"");
    world.shell("skills/pots", "ln -s ../../../mine/pots/SKILL.md ../../../mine/pots/.env .");
    let ran = world.hive(&["exec", "pots", "show.sh"]);
    assert!(ran.code != 0 && !ran.stdout.contains("dummy-secret"), "{ran:?}");
}

#[test]
fn a_namesake_with_other_scripts_is_named_as_left_out() {
    let world = World::new();
    world.offer("src/skills/a", "pots", "1.0.0").offer("src/skills/b", "pots", "1.0.0");
    assert!(!world.hive(&["add", "../src"]).stderr.contains("left out"));
    let script = world.read("../src/skills/b/pots/run.sh").replace("ran", "RAN");
    world.write("../src/skills/b/pots/run.sh", script);
    crate::world::assert_has(world.hive(&["add", "../src"]).stderr, "left out skills/b/pots/");
}

#[test]
fn litter_is_left_out_and_is_no_edit() {
    let world = World::new();
    world.offer("src", "pots", "1.0.0");
    for litter in ["._pots", "__MACOSX/pots/._run.sh", "pots/._SKILL.md", "pots/.DS_Store"] {
        world.write(&format!("../src/{litter}"), "\0");
    }
    for litter in ["Thumbs.db", "a/Desktop.ini", "run.sh:Zone.Identifier", "~$notes.docx"] {
        world.write(&format!("../src/pots/{litter}"), "\0");
    }
    world.shell("../src", "tar czf ../a.tgz .");
    for source in ["../src", "../a.tgz"] {
        world.hive(&["add", source]).expect(0, "installed");
        assert_eq!(files(&world), "pots/SKILL.md pots/run.sh");
        world.write(".agents/skills/pots/Thumbs.db", "\0");
        world.hive(&["prompt", "/pots now"]).expect(0, "BODY-1.0.0");
        world.hive(&["remove", "pots"]).expect(0, "removed");
    }
}

#[test]
fn a_lock_that_pins_a_folder_as_it_stands_still_syncs() {
    let world = World::new();
    let text = "---\nname: pots\ndescription: d\n---\nRun ${CLAUDE_PLUGIN_ROOT}/a.sh";
    let own = [("SKILL.md", text), ("Thumbs.db", "")];
    for (path, text) in own {
        world.write(&format!("src/skills/pots/{path}"), text).write("src/a.sh", "");
    }
    let digest = Bundle::new(own.map(|it| (it.0.into(), File::plain(it.1)))).unwrap().digest();
    let entry =
        json!({ "name": "pots", "source": "./src", "path": "skills/pots", "digest": digest });
    world.write("hive.lock", json!({ "version": 1, "skills": [entry] }).to_string());
    world.hive(&["sync"]).expect(0, "installed  pots");
    world.hive(&["prompt", "/pots now"]).expect(0, "Run /");
    world.hive(&["update"]).expect(0, "updated");
    assert_eq!(files(&world), "pots/SKILL.md pots/a.sh");
}

#[test]
fn archives_from_windows_and_macos_keep_the_names_that_the_skill_uses() {
    let world = World::new();
    world.write("../make.py", include_str!("attempts/foreign_archives.py"));
    world.shell("../", "python3 make.py");
    for (archive, said, expected) in [
        ("gbk.zip", "read as GBK", "pots/SKILL.md pots/目录/誠.md pots/说明.md"),
        ("gbk.tgz", "read as GBK", "pots/SKILL.md pots/目录/誠.md pots/说明.md"),
        ("dos.zip", "code page 437", "pots/SKILL.md pots/caf\u{e9}.md"),
        ("mac.zip", "installed", "pots/SKILL.md pots/caf\u{e9}.md"),
    ] {
        world.hive(&["add", &format!("../{archive}")]).expect(0, said);
        assert_eq!(files(&world), expected);
        world.hive(&["remove", "pots"]).expect(0, "removed");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn what_is_not_installed_as_a_skill_is_named() {
    let world = World::new();
    world
        .offer("src/skills", "pots", "1.0.0")
        .offer("src/skills/pots", "inner", "1.0.0")
        .offer("src/a/b/c", "far", "1.0.0")
        .write("../src/skills/pots/Run.sh", "")
        .write("../src/skills/broken/SKILL.md", b"---\ndescription: caf\xe9\n---\n");
    let ran = world.hive(&["add", "../src"]);
    ran.expect(0, "left out skills/broken/SKILL.md").expect(0, "a/b/c/far, skills/pots/inner");
    ran.expect(0, "`Run.sh` and `run.sh`");
    world.hive(&["add", "../src", "--skill", "broken"]).expect(1, "not UTF-8");
    world.hive(&["add", "../src", "--skill", "inner"]).expect(0, "installed  inner");
    world.shell("../src/a/b/c/far", "touch \"$(printf '\\313\\265\\303\\367')\"");
    world.hive(&["add", "../src", "--skill", "far"]).expect(1, "a name that is not UTF-8");
}

#[test]
fn an_unreadable_folder_stops_only_the_skill_that_has_it() {
    let world = World::new();
    world.offer("src", "pots", "1.0.0").offer("src", "tiles", "1.0.0");
    world.write("../src/pots/data/a", "").write("../src/locked/a", "");
    let program = world.path("../hive");
    let built = env!("CARGO_BIN_EXE_hive-under-test");
    std::fs::hard_link(built, &program)
        .or_else(|_| std::fs::copy(built, &program).map(drop))
        .unwrap();
    world.shell("../", "chmod a+rwx . project; chmod 0 src/pots/data src/locked");
    let mut add = std::process::Command::new(program);
    add.args(["add", "../src"]).current_dir(world.path("")).env_clear();
    add.env("HOME", world.path("../user")).env("HIVE_HOME", world.path("../home"));
    if world.shell("", "id -u") == "0" {
        add.uid(65534);
    }
    let ran = Ran::from(&mut add);
    for folder in ["../src/pots/data", "../src/locked"] {
        std::fs::set_permissions(world.path(folder), PermissionsExt::from_mode(0o755)).unwrap();
    }
    ran.expect(1, "`pots/data` cannot be read").expect(1, "left out `locked`");
    assert_eq!(column(&world.lock()["skills"], "name"), ["tiles"]);
}

#[test]
fn a_file_that_an_export_ignores_comes_with_git_and_is_missed_in_the_archive() {
    let world = World::new();
    world
        .write("../repo/SKILL.md", "---\nname: pots\ndescription: d\n---\nRun `scripts/a.sh`.")
        .write("../repo/scripts/a.sh", "")
        .write("../repo/.gitattributes", "scripts export-ignore")
        .commit();
    world.shell("../repo", "git archive -o ../a.zip HEAD");
    world.hive(&["add", "../a.zip", "--global"]).expect(0, "not installed, such as scripts/a.sh");
    assert!(!world.hive(&["add", &world.repository()]).stderr.contains("warning"));
    assert_has(files(&world), "scripts/a.sh");
}

#[test]
fn a_pointer_of_git_lfs_never_passes_for_its_file() {
    let world = World::new();
    let oid = "0".repeat(64);
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 9\n");
    world.offer("repo", "pots", "1.0.0").write("../repo/pots/a.png", pointer);
    world.write("../repo/.gitattributes", "*.png filter=lfs").commit();
    world.hive(&["add", &world.repository()]).expect(1, "`pots/a.png` is in Git LFS");
    assert!(world.installed().is_empty());
    world.hive(&["add", "../repo"]).expect(0, "only a Git LFS pointer for `a.png`");
    world.hive(&["publish", "../repo", "--to", "../site"]).expect(1, "Git LFS pointer");
}

#[test]
#[ignore = "needs git-lfs"]
fn a_file_in_git_lfs_is_fetched() {
    let world = World::new();
    world.offer("repo", "pots", "1.0.0").write("../repo/pots/a.png", "the picture");
    world.shell("../repo", "git init -qb main; git lfs install --local; git lfs track '*.png'");
    world.commit();
    assert_has(world.shell("../repo", "git show HEAD:pots/a.png"), "oid sha256:");
    world.hive(&["add", &world.repository()]).expect(0, "installed");
    assert_eq!(world.read(".agents/skills/pots/a.png"), "the picture");
    check_sync(&world);
}

#[test]
fn a_clone_with_other_line_endings_works() {
    let world = World::new();
    world.offer("src", "pots", "1.0.0").offer("src", "tiles", "1.0.0");
    world.write("../src/tiles/a.bat", "echo\r\n").hive(&["add", "../src"]).expect(0, "installed");
    let clone = |step: &str| {
        let other = World::new();
        world.shell("", &format!("git init -q; {step}; git add -A; {GIT} commit -qm c"));
        other.shell(
            "",
            &format!("rmdir skills; git clone -qc core.autocrlf=true {} .", world.shown("")),
        );
        other
    };
    assert_eq!(clone("true").read(".agents/skills/pots/run.sh"), world.read("../src/pots/run.sh"));

    let other = clone("rm .agents/.gitattributes");
    assert_has(other.read(".agents/skills/pots/run.sh"), "\r\n");
    other.hive(&["prompt", "/pots now"]).expect(0, "BODY-1.0.0");
    other.hive(&["sync"]).expect(0, "installed  tiles");
    assert_eq!(other.shell("", &format!("diff -r .agents/skills {}", world.shown("../src"))), "");
}
