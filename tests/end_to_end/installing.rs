//! `add`, `remove`, `update` and `sync`, from each kind of source.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use hive_facade::sharing::Action;
use hive_facade::{Event, Request};
use serde_json::json;

use crate::world::{World, assert_has, column};

const INSTALLED: &str = ".agents/skills/pots";

fn version(world: &World, wanted: &str) -> String {
    world.json(&["show", wanted])["version"].as_str().unwrap_or("none").into()
}

#[test]
fn a_folder_and_each_archive_install_the_same_usable_skill() {
    let world = World::new();
    world
        .offer("src", "pots", "1.0.0")
        .write("../src/pots/inner/SKILL.md", "---\nname: inner\ndescription: d\n---\n");
    world.shell("../src", "chmod +x pots/run.sh; tar czf ../plain.tgz ./pots");
    let mut digests = Vec::new();
    for source in
        ["../src", "../src/pots/SKILL.md", "../plain.tgz", "../a.tar.gz", "../a.zip", "../a.skill"]
    {
        if source.starts_with("../a.") {
            world.hive(&["pack", "../src/pots", "-o", source]).expect(0, "sha256:");
        }
        world.hive(&["add", source]).expect(0, "installed  pots@1.0.0");
        world.hive(&["exec", "pots", "run.sh", "--level", "basic"]).expect(0, "ran 1.0.0");
        let mode = world.path(INSTALLED).join("run.sh").metadata().unwrap().permissions().mode();
        assert!(
            mode & 0o100 != 0 && world.path(INSTALLED).join("inner/SKILL.md").exists(),
            "{source}"
        );
        digests.push(world.lock()["skills"][0]["digest"].to_string());
        world.hive(&["remove", "pots"]).expect(0, "removed");
        assert!(!world.path(INSTALLED).exists() && world.lock()["skills"] == json!([]));
    }
    digests.dedup();
    assert_eq!(digests.len(), 1);
}

#[test]
fn the_lock_reproduces_a_repositorys_bytes_on_another_machine() {
    let (world, other) = (World::new(), World::new());
    world.offer("repo/skills", "pots", "1.0.0").offer("repo/.claude/skills", "tiles", "1.0.0");
    let first = world.write("../repo/skills/pots/old.md", "a\nb\n").commit();
    world.shell("../repo", "git tag v1; git rm -q skills/pots/old.md");
    world.hive(&["add", &world.repository()]).expect(0, "installed  tiles");
    assert_eq!(column(&world.lock()["skills"], "commit"), [&first, &first]);
    world.offer("repo/skills", "pots", "1.1.0").commit();

    other
        .write("../user/.gitconfig", "[core]\nautocrlf = true\n")
        .write("hive.lock", world.read("hive.lock"));
    other.hive(&["sync"]).expect(0, "installed  pots@1.0.0");
    assert_eq!(other.installed(), world.installed());

    assert_eq!(column(&world.json(&["update"])["skills"], "action"), ["updated", "unchanged"]);
    assert!(version(&world, "pots") == "1.1.0" && !world.path(INSTALLED).join("old.md").exists());
    for reference in ["v1", &first[..8]] {
        let pinned = World::new();
        pinned
            .hive(&["add", &format!("{}#{reference}@pots", world.repository())])
            .expect(0, "pots@1.0.0");
        pinned.hive(&["update"]).expect(0, "unchanged");
        assert_eq!(column(&pinned.lock()["skills"], "name"), ["pots"]);
    }
}

#[test]
fn the_lock_of_npx_skills_is_imported() {
    let world = World::new();
    world.offer("repo/skills", "pots", "1.0.0").offer("repo/skills", "tiles", "1.0.0").commit();
    let entry = json!({ "source": world.repository(), "sourceType": "git", "computedHash": "0" });
    world.write(
        "skills-lock.json",
        json!({ "version": 1, "skills": { "pots": entry } }).to_string(),
    );
    world.hive(&["sync"]).expect(0, "installed  pots");
    assert_eq!(column(&world.lock()["skills"], "name"), ["pots"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn versions_from_a_registry_stand_side_by_side() {
    let (world, other) = (World::new(), World::new());
    let site = world
        .release("pots", "1.2.0")
        .release("pots", "2.0.0")
        .release("pots", "3.0.0-rc.1")
        .site()
        .await;
    world.write("../home/hive.yaml", format!("registries: [{}]", site.uri()));
    world.hive(&["add", "pots"]).expect(0, "pots@2.0.0");
    world.hive(&["add", "pots@^1.2"]).expect(0, "pots@1.2.0");
    world.hive(&["add", "pots@^4"]).expect(2, "2.0.0");
    world.release("pots", "1.3.0").hive(&["update"]).expect(0, "updated    pots@1.3.0");
    other.write("hive.lock", world.read("hive.lock")).hive(&["sync"]).expect(0, "pots@1.3.0");
    for machine in [&world, &other] {
        assert_eq!(
            ["pots", "pots@^1", "pots@1.3.0", "pots@1.2.0"].map(|it| version(machine, it)),
            ["2.0.0", "1.3.0", "1.3.0", "none"]
        );
        machine.hive(&["exec", "pots@1", "run.sh", "--level", "basic"]).expect(0, "ran 1.3.0");
        assert_has(
            machine.json(&["prompt", "/pots@1.3.0 now"])["system"].as_str().unwrap(),
            "BODY-1.3.0",
        );
    }
    world.hive(&["remove", "pots@2"]).expect(0, "pots@2.0.0");
    assert_has(world.read(".agents/skills/pots/SKILL.md"), "BODY-1.3.0");
}

#[test]
fn a_compatible_version_stands_in_for_a_missing_one() {
    let world = World::new();
    world.skill("pots", "Fires pots.\nversion: 2.0.0");
    assert_eq!(version(&world, "pots@1.4.0"), "none");
    world.write("skills/pots/skill.json", r#"{"compatibility": ">=1.3"}"#);
    assert_eq!(["pots@1.4.0", "pots@1.2.0"].map(|it| version(&world, it)), ["2.0.0", "none"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_older_index_and_a_direct_download_install() {
    let world = World::new();
    let index = json!({ "skills": [{ "name": "pots", "description": "d", "files": ["SKILL.md", "run.sh"] }] });
    world.offer("site/.well-known/skills", "pots", "1.0.0").offer("site", "tiles", "1.0.0");
    let site = world.write("../site/.well-known/skills/index.json", index.to_string()).site().await;
    world.hive(&["add", &site.uri()]).expect(0, "pots@1.0.0");
    world.hive(&["exec", "pots", "run.sh", "--level", "basic"]).expect(0, "ran 1.0.0");
    world.hive(&["add", &format!("{}/tiles/SKILL.md", site.uri())]).expect(0, "installed  tiles");
}

#[test]
fn an_update_shows_its_new_permissions_before_it_is_accepted() {
    let world = World::new();
    let asks = |permissions| json!({ "permissions": permissions }).to_string();
    world
        .offer("src", "pots", "1.0.0")
        .write("../src/pots/skill.json", asks(json!({ "env": ["REGION"] })));
    world.hive(&["add", "../src"]).expect(0, "installed");
    let before = world.installed();
    world
        .offer("src", "pots", "1.1.0")
        .write("../src/pots/skill.json", asks(json!({ "env": ["REGION"], "net": ["a.test"] })));
    world.hive(&["update"]).expect(1, "reach a.test").expect(1, "--yes");
    assert_eq!(world.installed(), before);
    assert_eq!(
        world.json(&["update", "--yes"])["skills"][0]["new_permissions"],
        json!(["reach a.test"])
    );
    assert_eq!(version(&world, "pots"), "1.1.0");
}

#[test]
fn the_users_work_is_given_up_only_by_force() {
    let world = World::new();
    world
        .offer("src", "pots", "1.0.0")
        .offer("rival", "pots", "9.0.0")
        .write(".agents/skills/pots/notes.md", "mine");
    let is_refused = |args: &[&str], cause: &str| {
        let before = world.installed();
        world.hive(args).expect(1, cause).expect(1, "--force");
        assert_eq!(world.installed(), before);
    };
    is_refused(&["add", "../src"], "was not installed by Hive");
    is_refused(&["remove", "pots"], "was not installed by Hive");
    world.hive(&["add", "../src", "--force"]).expect(0, "installed");
    is_refused(&["add", "../rival"], "another source");
    world.write(".agents/skills/pots/run.sh", "edited").offer("src", "pots", "1.1.0");
    for args in [&["update"][..], &["sync"], &["remove", "pots"], &["add", "../src"]] {
        is_refused(args, "has been edited");
    }
    world.hive(&["sync", "--force"]).expect(0, "installed");
    assert_has(world.read(".agents/skills/pots/run.sh"), "ran 1.0.0");
}

#[test]
fn a_path_that_is_left_behind_is_named() {
    let world = World::new();
    world.write(
        "../src/pots/SKILL.md",
        "---\nname: pots\ndescription: d\n---\nSee [glazes](../glazes/SKILL.md).",
    );
    world
        .offer("src", "glazes", "1.0.0")
        .hive(&["add", "../src", "--skill", "pots", "--global"])
        .expect(0, "../glazes/SKILL.md");
    assert!(world.path("../user/.agents/skills/pots").exists() && world.installed().is_empty());
}

#[tokio::test]
async fn a_host_hears_of_progress_and_uses_the_skill_at_once() {
    let (world, steps) = (World::new(), Arc::new(Mutex::new(Vec::new())));
    let noise: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(400_000).collect();
    world.write("../drafts/pots/photo.png", noise).release("pots", "1.0.0");
    let (site, heard) = (world.site().await, Arc::clone(&steps));
    let builder = world.builder().project(world.path("")).on_event(move |event| {
        if let Event::Progress { done, total, .. } = event {
            heard.lock().unwrap().push(done == total);
        }
    });
    let hive = builder.build().await.unwrap();
    assert_eq!(hive.installer().add(&site.uri(), &[]).await.unwrap()[0].action, Action::Installed);
    assert_eq!(steps.lock().unwrap().last(), Some(&true));
    assert_eq!(hive.prompt("fire pots in the kiln").await.unwrap().activated, ["pots"]);
    hive.installer().remove(&["pots"]).await.unwrap();
    assert!(hive.prompt(Request::new("now").skill("pots")).await.is_err());
}

#[test]
fn sync_follows_a_teammates_update_and_removal() {
    let (world, mate) = (World::new(), World::new());
    world.offer("src", "pots", "1.0.0").offer("src", "tiles", "1.0.0");
    let pull = || mate.write("hive.lock", world.read("hive.lock"));
    world.hive(&["add", "../src"]).expect(0, "installed");
    pull().hive(&["sync"]).expect(0, "installed  pots@1.0.0");
    mate.hive(&["trust"]);

    world.offer("src", "pots", "1.1.0").hive(&["update"]).expect(0, "pots@1.1.0");
    world.hive(&["remove", "tiles"]).expect(0, "removed");
    pull().write("../strict.yaml", "admission: { require_signature: true }");
    mate.hive(&["exec", "tiles", "run.sh", "--config", "../strict.yaml"]).expect(1, "denied");
    mate.hive(&["sync"]).expect(0, "installed  pots@1.1.0").expect(0, "tiles");
    assert_eq!(mate.installed(), world.installed());

    mate.write(".agents/skills/pots/mine.txt", "work");
    world.hive(&["remove", "pots"]).expect(0, "removed");
    pull().hive(&["sync"]).expect(0, "stays since it has been edited");
    assert_eq!(mate.read(".agents/skills/pots/mine.txt"), "work");
}

#[test]
fn an_update_passes_over_a_skill_that_was_renamed_at_its_source() {
    let world = World::new();
    world.offer("src", "pots", "1.0.0").offer("src", "tiles", "1.0.0");
    world.hive(&["add", "../src"]).expect(0, "installed");
    world.offer("src", "tiles", "1.1.0");
    world.write("../src/pots/SKILL.md", "---\nname: deploy\ndescription: d\n---\n");
    world.hive(&["update"]).expect(1, "no longer has it").expect(1, "tiles@1.1.0");
    assert_eq!(column(&world.lock()["skills"], "name"), ["pots", "tiles"]);
}

#[test]
fn equal_content_takes_over_neither_a_users_folder_nor_a_source() {
    let world = World::new();
    world.offer("src", "pots", "1.0.0").offer("stranger", "pots", "1.0.0");
    world.offer("project/.agents/skills", "pots", "1.0.0");
    world.hive(&["add", "../src"]).expect(1, "was not installed by Hive");
    world.hive(&["add", "../src", "--force"]).expect(0, "pots");
    world.hive(&["add", "../stranger"]).expect(0, "unchanged");
    assert_eq!(column(&world.lock()["skills"], "source"), [world.shown("../src")]);
}

#[test]
fn a_release_goes_before_a_pre_release() {
    let world = World::new();
    for version in ["2.0.0", "3.0.0-beta.1"] {
        world
            .offer("src", "pots", version)
            .hive(&["publish", "../src", "--to", "../site"])
            .expect(0, "pots");
    }
    assert_eq!(world.json(&["show", "pots", "--skills", "../site"])["version"], "2.0.0");
}

#[test]
fn force_names_what_it_deletes_before_and_when_it_is_given() {
    let world = World::new();
    world.offer("src", "pots", "1.0.0").hive(&["add", "../src"]).expect(0, "installed");
    world.write(".agents/skills/pots/run.sh", "edited").write(".agents/skills/pots/a/b.md", "mine");
    let loss = "pots and your work in it: a/b.md, run.sh\n";
    world.hive(&["remove", "pots"]).expect(1, "--force deletes").expect(1, loss);
    world.hive(&["sync", "--force"]).expect(0, "--force deletes").expect(0, loss);
    assert_eq!(world.hive(&["remove", "pots", "--force"]).stderr, "");

    world.link(INSTALLED, "../../../src/pots");
    world.hive(&["remove", "pots", "--force"]).expect(0, "and not its target");
    assert!(world.path("../src/pots/run.sh").exists());
}

#[test]
fn an_install_is_reported_though_another_root_is_missing() {
    let world = World::new();
    world.offer("src", "pots", "1.0.0").write("../home/hive.yaml", "skills: [nowhere]");
    world.hive(&["add", "../src"]).expect(0, "installed  pots").expect(0, "nowhere");
    world.hive(&["remove", "pots"]).expect(0, "removed    pots");
}
