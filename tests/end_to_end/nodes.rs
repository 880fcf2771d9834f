//! Nodes that follow a registry, and servers that share a store.

use std::process::{Command, Stdio};

use hive_facade::scripts::ScriptCall;
use serde_json::{Value, json};

use crate::serving::{ADMIN, Served};
use crate::world::{Ran, World, assert_has, column, eventually};

/// The variables that name a store.
pub(crate) type Shared = Vec<(&'static str, String)>;

/// A `hive serve` in a home of its own.
pub(crate) struct Machine {
    pub(crate) server: Served,
    pub(crate) world: World,
}

impl Machine {
    pub(crate) fn registry(store: &Shared) -> Self {
        Self::start(World::new(), store, &[])
    }

    fn node(world: World, registry: &Self, token: &str, flags: &[&str]) -> Self {
        let url = registry.server.url();
        Self::start(
            world,
            &vec![("HIVE_NODE_TOKEN", token.into())],
            &[&["--follow", &url], flags].concat(),
        )
    }

    fn start(world: World, variables: &Shared, flags: &[&str]) -> Self {
        let mut command = world.serve_command(ADMIN, flags);
        command
            .envs(variables.clone())
            .stderr(std::fs::File::create(world.path("../log")).unwrap());
        Self { server: Served::from(&mut command), world }
    }

    /// A command for this registry, whose URL is the last argument.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command(args);
        command
            .arg(self.server.url())
            .env("HIVE_TOKEN", ADMIN)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn publish(&self, name: &str, version: &str) {
        self.world.offer("src", name, version);
        Ran::from(&mut self.command(&["publish", &format!("../src/{name}"), "--to"]))
            .expect(0, "published");
    }

    fn set_policy(&self, node: &str, policy: &str) -> Ran {
        self.world.write("policy.yaml", policy);
        Ran::from(&mut self.command(&["policy", "set", "policy.yaml", "--node", node, "--to"]))
    }

    fn token(&self, store: &Shared, name: &str) -> Value {
        let mut command =
            self.world.command(&["token", "create", "--json", "--role", "node", "--name", name]);
        Ran::from(command.envs(store.clone())).json()
    }

    #[track_caller]
    fn comes_to_have(&self, expected: &[&str]) {
        let skill = |it: &Value| {
            format!("{}@{}", it["name"].as_str().unwrap(), it["version"].as_str().unwrap_or("own"))
        };
        eventually(|| {
            self.server.get(ADMIN, "/skills")["skills"]
                .as_array()
                .unwrap()
                .iter()
                .map(skill)
                .eq(expected.iter().copied())
        });
    }

    fn run(&self, skill: &str) -> String {
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "run_script", "arguments": { "skill": skill, "script": "run.sh" } } });
        self.server
            .send(
                ADMIN,
                "POST /mcp",
                "Accept: application/json, text/event-stream\r\n",
                call.to_string().as_bytes(),
            )
            .1
    }

    #[track_caller]
    fn comes_to_say(&self, text: &str) {
        eventually(|| self.world.read("../log").contains(text));
    }
}

fn folder(world: &World) -> Shared {
    vec![("HIVE_STORE", world.shown("../store"))]
}

fn secret(token: &Value) -> &str {
    token["token"].as_str().unwrap()
}

/// Changes go through one server, and the nodes follow another. `outage` runs its argument while the store is down.
pub(crate) fn changes_reach_two_nodes(store: &Shared, outage: impl FnOnce(&dyn Fn())) {
    let [front, back] = [(); 2].map(|()| Machine::registry(store));
    let nodes = ["east", "west"]
        .map(|name| Machine::node(World::new(), &back, secret(&front.token(store, name)), &[]));
    let all_come_to_have = |skills| nodes.iter().for_each(|it| it.comes_to_have(skills));
    front.publish("pots", "1.0.0");
    front.publish("pots", "1.1.0");
    front.publish("cups", "1.0.0");
    all_come_to_have(&["cups@1.0.0", "pots@1.1.0"]);
    assert!(
        !nodes[0].world.path("../home/cache/remote").exists(),
        "nothing is fetched before it is needed"
    );
    assert!(nodes.iter().all(|it| it.run("pots").contains("ran 1.1.0")));

    Ran::from(&mut front.command(&["yank", "pots@1.1.0", "--from"])).expect(0, "yanked");
    all_come_to_have(&["cups@1.0.0", "pots@1.0.0"]);
    assert!(nodes.iter().all(|it| it.run("pots").contains("ran 1.0.0")));

    front.set_policy("all", "deny_skills: [cups]").expect(0, "set the policy");
    all_come_to_have(&["pots@1.0.0"]);
    assert_has(nodes[0].run("cups"), "policy denies");
    front.set_policy("east", "scripts: { enabled: false }").expect(0, "east");
    eventually(|| !nodes[0].run("pots").contains("ran 1.0.0"));
    assert_has(nodes[1].run("pots"), "ran 1.0.0");

    outage(&|| {
        nodes[1].comes_to_say("serving the cached skills and policy");
        assert_has(
            nodes[1].server.get(ADMIN, "/status")["following"]["error"].to_string(),
            "its store",
        );
        assert_has(nodes[1].run("pots"), "ran 1.0.0");
        assert_eq!(back.server.get(ADMIN, "/status")["store"], "down");
    });
    Ran::from(&mut front.command(&["policy", "remove", "--from"])).expect(0, "removed");
    all_come_to_have(&["cups@1.0.0", "pots@1.0.0"]);
    nodes[1].comes_to_say("is back");
}

#[test]
fn a_publish_a_yank_and_a_policy_reach_two_running_nodes() {
    let world = World::new();
    changes_reach_two_nodes(&folder(&world), |check| {
        // Behind a link to itself, no object can be read.
        world
            .shell("..", "mv store/registry/default aside && ln -s default store/registry/default");
        check();
        world.shell("..", "rm store/registry/default && mv aside store/registry/default");
    });
}

#[test]
fn a_node_outlasts_its_registry_and_catches_up() {
    let place = World::new();
    let store = folder(&place);
    let (registry, other) = (Machine::registry(&store), Machine::registry(&store));
    registry.publish("pots", "1.0.0");
    registry.publish("cups", "1.0.0");
    registry.set_policy("all", "deny_skills: [own]").expect(0, "set");
    let (token, world) = (registry.token(&store, "east"), World::new());
    world.skill("own", "The node's own.");
    let node = Machine::node(world, &registry, secret(&token), &[]);
    assert_has(node.run("pots"), "ran 1.0.0");
    registry.server.expect(403, secret(&token), "GET /tasks", &Value::Null);

    let (address, url) = (registry.server.address.clone(), registry.server.url());
    drop(registry);
    node.comes_to_say("serving the cached");
    assert_has(node.run("cups"), "cannot fetch");
    let once = |world: &World, args: &[&str]| {
        Ran::from(
            world
                .command(args)
                .args(["--skills", "skills", "--follow", &url])
                .env("HIVE_NODE_TOKEN", secret(&token)),
        )
    };
    once(&node.world, &["exec", "pots", "run.sh"])
        .expect(0, "ran 1.0.0")
        .expect(0, "serving the cached");
    assert_eq!(
        column(&once(&node.world, &["list", "--json"]).json()["skills"], "name"),
        ["cups", "pots"]
    );
    // One that has never heard its policy does not run without it.
    once(&World::new(), &["list"]).expect(1, "cannot fetch");

    Ran::from(&mut other.command(&["yank", "cups@1.0.0", "--from"])).expect(0, "yanked");
    other.publish("jugs", "1.0.0");
    let _registry = Machine::start(World::new(), &store, &["--listen", &address]);
    node.comes_to_have(&["jugs@1.0.0", "pots@1.0.0"]);

    Ran::from(
        place.command(&["token", "revoke", token["id"].as_str().unwrap()]).envs(store.clone()),
    )
    .expect(0, "revoked");
    node.comes_to_have(&[]);
    node.comes_to_say("refuses this node's token");
}

#[test]
fn a_policy_never_widens_and_a_corrupt_object_is_refused() {
    let (place, world) = (World::new(), World::new());
    let store = folder(&place);
    let registry = Machine::registry(&store);
    world
        .write("../secret", "hidden")
        .skill("own", "Reads.")
        .write("skills/own/run.sh", format!("cat {}", world.shown("../secret")));
    let node = Machine::node(world, &registry, secret(&registry.token(&store, "east")), &[]);
    registry
        .set_policy("all", "scripts: { level: basic, allow_read: [/], allow_net: true }")
        .expect(0, "set");
    eventually(|| node.server.get(ADMIN, "/status")["following"]["policies"] != json!([]));
    assert_has(node.run("own"), "outside its grants");
    for (policy, cause) in [
        ("scripts: { timout: 3 }", "scripts.timout: unknown field"),
        ("deny_skills: [a@1]", "hive yank"),
        ("skills:", "`skills` has no value"),
        ("version:\u{a0}1\nskills: []", "the line above has a no-break"),
        ("version: 2", "update Hive"),
        ("", "the file is empty"),
        ("- version", "a mapping"),
    ] {
        registry.set_policy("all", policy).expect(2, cause);
    }

    registry.publish("pots", "1.0.0");
    node.comes_to_have(&["own@own", "pots@1.0.0"]);
    place.shell("../store/registry/default", "for it in archives/*; do echo x >> $it; done; mkdir versions/bad; echo x > versions/bad/1.0.0");
    assert_has(node.run("pots"), "is corrupt");
    registry.publish("pots", "1.0.0");
    assert_eq!(registry.server.get(ADMIN, "/status")["corrupt"], json!(["bad/1.0.0"]));
    assert_has(node.run("pots"), "ran 1.0.0");
    place.shell("../store/registry/default", "echo x > policies/all; echo x > changed");
    node.comes_to_have(&[]);
    node.comes_to_say("the corrupt policy for all");
    registry.set_policy("esat", "{}").expect(0, "holds for no token");
    place.hive(&["token", "create", "--role", "node"]).expect(2, "needs a --name");
    place.hive(&["token", "list", "--store", "s3:/hive"]).expect(2, "two slashes");
}

#[tokio::test]
async fn an_embedded_node_judges_what_its_registry_has_let_through() {
    let (place, world) = (World::new(), World::new());
    let store = folder(&place);
    let registry = Machine::registry(&store);
    registry.publish("pots", "1.0.0");
    registry
        .world
        .offer("src", "risky", "1.0.0")
        .write("../src/risky/bad.py", "import sys\neval(sys.argv[1])\n");
    Ran::from(&mut registry.command(&["publish", "../src/risky", "--approve", "--to"]))
        .expect(0, "published");
    let node =
        world.builder().follow_as(registry.server.url(), secret(&registry.token(&store, "east")));
    let node = node.build().await.unwrap();
    assert_eq!(node.following().unwrap().error, None);
    assert_eq!(
        node.exec(ScriptCall::new("pots", "run.sh")).await.unwrap().output.stdout,
        "ran 1.0.0\n"
    );
    assert_has(
        node.exec(ScriptCall::new("risky", "run.sh")).await.unwrap_err().message(),
        "is denied",
    );

    // What outlives the engine's handle still hears of a new policy.
    let installer = node.installer();
    drop(node);
    assert!(installer.approve("pots", None).await.is_ok());
    registry.set_policy("all", "deny_skills: [pots]").expect(0, "set the policy");
    let is_denied = async {
        while installer.approve("pots", None).await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(30), is_denied).await.unwrap();
}
