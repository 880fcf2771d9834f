//! Publishing to a server, and installing from it.

use serde_json::{Value, json};

use crate::serving::{ADMIN, Served};
use crate::world::{Ran, World, column};

fn as_token(world: &World, token: &str, args: &[&str]) -> Ran {
    Ran::from(world.command(args).env("HIVE_TOKEN", token))
}

fn publish(world: &World, server: &Served, token: &str, version: &str) -> Ran {
    as_token(
        world.offer("src", "pots", version),
        token,
        &["publish", "../src/pots", "--to", &server.url()],
    )
}

#[test]
fn a_version_is_admitted_never_changes_and_can_be_yanked() {
    let (world, other) = (World::new(), World::new());
    let (server, publisher) = (world.serve(&[]), world.token("default", "publish"));
    publish(&world, &server, &world.token("default", "run"), "1.0.0")
        .expect(1, "needs the role `publish`");
    for version in ["1.0.0", "1.0.0", "1.1.0"] {
        publish(&world, &server, &publisher, version).expect(0, "published  pots@");
    }
    world.write("../src/pots/more.md", "x");
    publish(&world, &server, &publisher, "1.1").expect(1, "other content");
    assert_eq!(server.get(ADMIN, "/audit")["entries"][0]["action"], "publish_failed");
    world.write("../src/pots/bad.py", "import sys\neval(sys.argv[1])\n");
    publish(&world, &server, &publisher, "2.0.0").expect(1, "is denied");
    as_token(&world, &publisher, &["publish", "../src/pots", "--to", &server.url(), "--approve"])
        .expect(1, "`admin`");
    assert_eq!(server.get(ADMIN, "/skills/pots")["version"], "1.1.0");
    assert_eq!(
        column(&server.get(ADMIN, "/registry/skills?q=pots")["skills"][0]["versions"], "version"),
        ["1.1.0", "1.0.0"]
    );
    assert_eq!(
        server.get(&world.token("red", "read"), "/registry/skills"),
        json!({ "skills": [] })
    );

    other
        .hive(&["add", &server.url()])
        .expect(1, "401")
        .expect(1, "TOKEN@host, under `registries`");
    let private = format!("http://{publisher}@{}", server.address);
    other
        .write("../home/hive.yaml", format!("registries: ['{private}']"))
        .hive(&["add", "pots"])
        .expect(0, "pots@1.1.0");
    as_token(&world, &publisher, &["yank", "pots@1.1.0", "--from", &server.url()])
        .expect(0, "yanked");
    assert_eq!(server.get(ADMIN, "/skills/pots")["version"], "1.0.0");
    other.shell("..", "rm -r home/store project/.agents");
    other.hive(&["sync"]).expect(0, "installed  pots@1.1.0");
    assert!(!other.read("hive.lock").contains(&publisher));
    World::new().hive(&["add", &private]).expect(0, "pots@1.0.0");
    server.expect(404, ADMIN, "PUT /registry/skills/pots/9.0.0/yank", &Value::Null);
}

#[test]
#[ignore = "needs skills"]
fn npx_skills_installs_from_a_public_registry() {
    let (world, other) = (World::new(), World::new());
    let server = world.serve(&["--public-registry"]);
    publish(&world, &server, ADMIN, "1.0.0").expect(0, "published");
    let mut command = std::process::Command::new("skills");
    command.args(["add", &server.url(), "-y", "-a", "codex"]).current_dir(other.path(""));
    Ran::from(command.env("HOME", other.path("../user")).env("DISABLE_TELEMETRY", "1"))
        .expect(0, "pots");
    assert_eq!(other.read(".agents/skills/pots/run.sh"), world.read("../src/pots/run.sh"));
    server.expect(401, "", "GET /registry/skills", &Value::Null);
}
