//! What each version of each stored format looked like. The samples never change; a new version gets
//! a folder of its own.

use hive_facade::admission::Digest;
use hive_facade::plans::Plan;
use hive_facade::{Config, History};
use serde_json::{Value, json};

use crate::serving::ADMIN;
use crate::world::{Ran, World, assert_has, column};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/1");

/// Version 2 has only the formats that changed.
const LATER_SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/2");

fn restored() -> World {
    restore(SAMPLES)
}

/// The databases are kept as their dumps.
fn restore(samples: &str) -> World {
    let world = World::new();
    let restore = "import sqlite3, sys\nfor it in ['flows/journal', 'server/server']:\n    \
        sqlite3.connect(it + '.sqlite').executescript(open(it + '.sql').read().replace('{work}', sys.argv[1]))";
    world
        .write("../restore.py", restore)
        .shell(".", &format!("cp -r {samples}/. . && rm -f hive.yaml && mv home .."));
    world.shell("../home", &format!("python3 ../restore.py {}", world.shown("../work")));
    world
}

#[test]
fn a_lock_file_an_approval_and_a_configuration_open() {
    let world = restored();
    world.hive(&["sync"]).expect(0, "installed  pots@1.0.0").expect(0, "installed  risky");
    assert_eq!(
        world.read("hive.lock"),
        std::fs::read_to_string(format!("{SAMPLES}/hive.lock")).unwrap()
    );
    let listed = world.json(&["show", "pots", "--config", &format!("{SAMPLES}/hive.yaml")]);
    assert_has(listed["path"].as_str().unwrap(), "samples/1/src/pots");
}

#[test]
fn a_lock_file_with_remote_sources_is_written_back_whole() {
    let world = restored();
    world.shell(".", "cp remote.lock hive.lock");
    world.hive(&["add", "./src/risky"]).expect(0, "installed  risky");
    world.hive(&["remove", "risky"]).expect(0, "removed");
    assert_eq!(world.read("hive.lock"), world.read("remote.lock"));
}

#[test]
fn a_configuration_with_every_key_opens() {
    let config = Config::read(format!("{SAMPLES}/every-key.yaml"), Some("backend")).unwrap();
    assert_eq!(config.fallback("local"), Some("default"));
}

#[test]
fn a_skill_json_opens() {
    let world = World::new();
    let sample = std::fs::read_to_string(format!("{SAMPLES}/skill.json")).unwrap();
    world.write("skills/kiln/skill.json", &sample);
    world.write("skills/kiln/main.py", "").write("skills/kiln/fire.py", "");
    assert_eq!(world.json(&["list", "--skills", "skills"])["diagnostics"], json!([]));
    let (shown, sample) = (world.json(&["show", "kiln"]), sample.parse::<Value>().unwrap());
    for key in ["version", "license", "tags", "permissions", "entry", "cleanup", "dependencies"] {
        assert_eq!(shown[key], sample[key], "{key}");
    }
    assert_eq!(column(&shown["intents"], "name"), ["fire"]);
    assert_eq!(shown["settings"]["timeout_ms"], 120_000);
}

#[test]
fn what_a_node_knew_of_its_registry_opens() {
    let world = restored();
    // It answers 404, so all that the node lists is from the file.
    let gone = world.serve(&[]);
    let url = format!("{}/gone/", gone.url());
    let name = Digest::of(format!("{url} dummy-node").as_bytes()).hex();
    world.write(&format!("../home/followed/{name}"), world.read("followed.json"));
    let mut list = world.command(&["list", "--follow", &url]);
    Ran::from(list.env("HIVE_NODE_TOKEN", "dummy-node")).expect(0, "Fires pots in a kiln.");
}

#[test]
fn what_an_install_left_in_the_home_opens() {
    let world = restored();
    // The files are named for the project's path.
    let place = "rm hive.lock ../home/trust.json; mkdir -p ../home/installs .agents/skills; cp -r src/pots .agents/skills
        key=$(python3 -c 'import hashlib, os; print(hashlib.sha256(os.getcwdb()).hexdigest()[:32])')
        for it in held placed journal; do cp installs/$it.json ../home/installs/$key-$it.json; done";
    world.shell(".", place);
    world.hive(&["approve", "risky"]).expect(0, "installed  risky");
    assert!(!world.shell("../home", "ls installs").contains("journal"));
    world.hive(&["sync"]).expect(0, "removed    pots");
}

#[test]
fn an_audit_log_is_continued_in_its_format() {
    let world = restored();
    let (log, sample) = ("../home/audit.jsonl", world.read("../home/audit.jsonl"));
    world.shell(".", "rm ../home/trust.json");
    world.hive(&["sync"]).expect(1, "held");
    world.hive(&["approve", "risky"]).expect(0, "installed  risky");
    let added: Value = world.read(log).strip_prefix(&sample).unwrap().parse().unwrap();
    let sample: Value = sample.parse().unwrap();
    for key in ["version", "action", "skill", "digest", "verdict"] {
        assert_eq!(added[key], sample[key], "{key}");
    }
    assert_eq!(column(&added["findings"], "rule"), column(&sample["findings"], "rule"));
}

#[test]
fn a_plan_and_its_journal_open_and_resume() {
    assert_eq!(Plan::read(format!("{SAMPLES}/plan.json")).unwrap().as_value()["name"], "Sample");
    for world in [SAMPLES, LATER_SAMPLES].map(restore) {
        let runs = world.json(&["flow", "list"]);
        assert_eq!(column(&runs["runs"], "status"), ["escalated"]);
        world.write("../work/in.txt", "one two three\n").write("../work/late.json", r#"{"a": 5}"#);
        let report = world.json(&["flow", "resume", crate::plans::id(&runs["runs"][0])]);
        assert_eq!(
            (&report["outputs"]["count"]["words"], &report["outputs"]["read"]),
            (&json!(3), &json!(5))
        );
    }
}

#[test]
fn a_servers_records_tokens_registry_and_policy_open() {
    let world = restored();
    let server = world.serve(&[]);
    assert_eq!(column(&server.get(ADMIN, "/tasks")["tasks"], "status"), ["succeeded"]);
    assert_eq!(server.get(ADMIN, "/usage")["days"][0]["tasks"], 1);
    assert_eq!(
        column(&server.get(ADMIN, "/audit")["entries"], "action").last(),
        Some(&"create_token")
    );
    let index = server.get("dummy-node", "/.well-known/agent-skills/index.json");
    assert_eq!(column(&index["skills"][0]["versions"], "version"), ["1.0.0", "1.1.0"]);
    assert_eq!(
        server.get(ADMIN, "/skills/pots")["body"].as_str().map(str::trim),
        Some("Fire them.")
    );
    assert_eq!(
        server.get(ADMIN, "/registry/policies")["policies"]["eu"]["deny_skills"],
        json!(["risky"])
    );
}

#[test]
fn a_conversation_opens() {
    let history: History = serde_json::from_str(&restored().read("conversation.json")).unwrap();
    assert_eq!((history.messages.len(), history.messages[3].text()), (4, "Fired."));
    assert_eq!(history.skills[0].name, "pots");
}

#[test]
fn a_conversation_with_an_image_and_briefings_is_written_back_whole() {
    let stored: Value = restore(LATER_SAMPLES).read("conversation.json").parse().unwrap();
    let history: History = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(serde_json::to_value(history).unwrap(), stored);
}

#[tokio::test]
async fn a_response_goes_on_in_its_container_with_its_files_and_skills() {
    let (world, model) = (restore(LATER_SAMPLES), crate::obedient::model().await);
    // The sample's container would have expired by now.
    let renew = "import sqlite3; sqlite3.connect('server.sqlite').executescript('UPDATE objects SET expires = NULL')";
    world.shell("../home/server", &format!("python3 -c \"{renew}\""));
    let server = world.serve_with(&model, &[]);
    assert_eq!(column(&server.get(ADMIN, "/v1/files")["data"], "filename"), ["glaze.txt"]);
    assert_eq!(column(&server.get(ADMIN, "/v1/skills")["data"], "name"), ["kiln"]);
    let container = server.get(ADMIN, "/v1/containers")["data"][0]["id"].take();
    let earlier = format!("resp_{}", column(&server.get(ADMIN, "/tasks")["tasks"], "id")[0]);
    let environment = json!({ "type": "container_reference", "container_id": container });
    let request = json!({
        "input": "run: cat glaze.txt n.txt\nseen: Save a number.",
        "previous_response_id": earlier,
        "tools": [{ "type": "shell", "environment": environment }],
    });
    let output = server.expect(200, ADMIN, "POST /v1/responses", &request)["output"].take();
    assert_eq!(output[1]["output"][0]["stdout"], "celadon\n42\n");
    assert_eq!(output[2]["content"][0]["text"], "true");
}

#[cfg(feature = "cluster")]
#[test]
#[ignore = "needs the feature `cluster`"]
fn a_workflows_history_replays() {
    restored().hive(&["worker", "--replay", "temporal-history.json"]).expect(0, "replays");
}
