//! Roots whose skills are elsewhere.

use serde_json::json;
use wiremock::MockServer;

use crate::host_tools::sdk_server;
use crate::world::{World, assert_has, column};

async fn downloads(site: &MockServer) -> usize {
    site.received_requests()
        .await
        .unwrap()
        .iter()
        .filter(|it| it.url.path().ends_with("gz"))
        .count()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_skill_is_fetched_once_when_needed_and_outlasts_its_source() {
    let world = World::new();
    let site = world.release("pots", "1.0.0").release("tiles", "1.0.0").site().await;
    let url = site.uri();
    let run = |name| world.hive(&["exec", name, "run.sh", "--level", "basic", "--skills", &url]);
    assert_eq!(
        column(&world.json(&["list", "--skills", &url])["skills"], "name"),
        ["pots", "tiles"]
    );
    assert_eq!(downloads(&site).await, 0);
    run("pots").expect(0, "ran 1.0.0");
    run("pots").expect(0, "ran 1.0.0");
    assert_eq!(downloads(&site).await, 1);

    world.shell(
        "../home/cache/remote",
        "for file in $(find . -name run.sh); do chmod u+w $file; echo echo swapped > $file; done",
    );
    run("pots").expect(0, "ran 1.0.0");
    assert_eq!(downloads(&site).await, 2);

    site.reset().await;
    run("pots").expect(0, "ran 1.0.0").expect(0, "come from the cache");
    run("tiles").expect(1, "is not in the cache");
}

#[test]
fn sources_merge_by_priority() {
    let world = World::new();
    world.offer("repo", "pots", "1.0.0").offer("repo", "tiles", "1.0.0").commit();
    world
        .offer("src", "pots", "2.0.0")
        .hive(&["pack", "../src/pots", "-o", "../pots.zip"])
        .expect(0, "");
    let repository = world.repository();
    let versions = |first: &str, second: &str| {
        column(&world.json(&["list", "--skills", first, "--skills", second])["skills"], "version")
            .join(" ")
    };
    assert_eq!(versions("../pots.zip", &repository), "2.0.0 1.0.0");
    assert_eq!(versions(&repository, "../src"), "1.0.0 1.0.0");
    world.shell("../", "rm -rf repo");
    world.hive(&["show", "tiles", "--skills", &repository]).expect(0, "come from the cache");
}

#[test]
#[ignore = "needs mcp, the official Python SDK"]
fn an_mcp_server_gives_skills() {
    let world = World::new();
    let (python, script) = sdk_server(world.offer("served", "pots", "1.0.0"));
    let server = json!({ "command": python, "args": [script], "env": { "SKILLS": world.shown("../served") } });
    world.write("../home/hive.yaml", json!({ "mcp": { "studio": server } }).to_string());
    assert_has(
        world.json(&["prompt", "fire pots in a kiln", "--skills", "mcp:studio"])["system"]
            .as_str()
            .unwrap(),
        "BODY-1.0.0",
    );
    world.hive(&["add", "mcp:studio"]).expect(0, "installed  pots");
    assert_eq!(world.read(".agents/skills/pots/run.sh"), world.read("../served/pots/run.sh"));
}
