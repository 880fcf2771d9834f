//! Removing old runs, conversations and plans.

use std::process::Command;
use std::time::Duration;

use hive_facade::Cleaning;

use crate::lasting::{open, prints};
use crate::world::{World, column};

/// A home with one of each kind, all 40 days old, and a run of today.
fn used_home() -> World {
    let world = World::new();
    world
        .script("a.sh", "echo 1 | tee out.txt")
        .script("skill.json", r#"{"triggers": [{"intent": "count", "script": "a.sh"}]}"#);
    world.write("plan.yaml", "nodes:\n  - {id: a, intent: count}");
    world.hive(&["flow", "run", "plan.yaml", "--workdir", "mine"]).expect(0, "");
    for folder in ["runs/run-old", "runs/mcp-1", "conversations/_1", "server/tenants/default/mcp/a"]
    {
        world.write(&format!("../home/{folder}/a.txt"), "x");
    }
    world.link("../home/runs/link", &world.shown("mine"));
    let age = ["-exec", "touch", "-h", "-d", "40 days ago", "{}", "+"];
    assert!(Command::new("find").arg(world.path("../")).args(age).status().unwrap().success());
    world.write("../home/runs/run-new/a.txt", "x");
    world
}

#[test]
fn clean_says_what_it_removes_and_keeps_the_rest() {
    let world = used_home();
    let kinds = |flags: &[&str]| {
        let document = world.json(&[&["clean"], flags].concat());
        let mut kinds = column(&document["removed"], "kind");
        kinds.sort_unstable();
        kinds.join(" ")
    };
    assert_eq!(kinds(&["--older-than", "6 weeks"]), "");
    world.hive(&["clean", "--dry-run"]).expect(0, "would remove run ");
    assert_eq!(kinds(&[]), "conversation mcp mcp plan run");
    assert!(!world.path("../home/runs/run-old").exists());
    assert_eq!(world.json(&["flow", "list"])["runs"], serde_json::json!([]));
    assert_eq!(kinds(&["--older-than", "0"]), "run");
    assert_eq!(world.read("mine/out.txt"), "1\n");
    world.hive(&["flow", "run", "plan.yaml"]).expect(0, "");
    world.hive(&["clean", "--older-than", "soon"]).expect(2, "is not an age");
}

#[test]
fn retention_is_the_users_to_set_and_needs_no_command() {
    let world = used_home();
    world.write("hive.yaml", "retention: 1").hive(&["list"]).expect(0, "retention");
    world
        .write("../home/hive.yaml", "retention: 30d")
        .hive(&["clean", "--dry-run"])
        .expect(0, "run-old");
    assert!(world.path("../home/runs/run-old").exists());
    world.hive(&["list"]).expect(0, "run-old (1 KB), past its retention");
    assert!(
        !world.path("../home/runs/run-old").exists() && world.path("../home/runs/run-new").exists()
    );
}

#[tokio::test]
async fn a_folder_in_use_stays() {
    let world = World::new();
    let hive = world.script("a.sh", "").builder().build().await.unwrap();
    let bench = open(&hive, &["demo"]).await;
    prints(&bench, "echo x > a").await;
    let everything = Cleaning::older_than(Duration::ZERO);
    assert_eq!(hive.clean(everything).await.unwrap(), []);
    bench.close().await;
    assert_eq!(hive.clean(everything).await.unwrap().len(), 1);
}
