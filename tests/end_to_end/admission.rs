//! Nothing is used that the gate has not let in.

use hive_facade::models::{Reply, ScriptedModel};
use hive_facade::scripts::ScriptCall;
use hive_facade::{ErrorKind, Request};
use serde_json::{Value, json};

use crate::world::{Ran, World, assert_has, column};

const MEDIUM: &str = "def run(text):\n    return eval(text)\n";
const HIGH: &str = "print(1)  # nosec\n";

fn run(world: &World, skill: &str) -> Ran {
    world.hive(&["exec", skill, "run.sh", "--level", "basic"])
}

#[test]
fn a_scan_reads_well_and_gives_json_and_sarif() {
    let world = World::new();
    world.skill("fine", "d").script("a.py", MEDIUM);
    world.hive(&["scan", "skills/fine"]).expect(0, "allow");
    world.hive(&["scan", "skills"]).expect(1, "a.py:2").expect(1, "| return eval(text)");
    let scanned = world.json(&["scan", "skills"]);
    assert_eq!(column(&scanned["skills"], "verdict"), ["quarantine", "allow"]);
    let finding = &scanned["skills"][0]["findings"][0];
    assert_eq!(
        json!(["rule", "severity", "file", "line"].map(|it| &finding[it])),
        json!(["dangerous-call", "medium", "a.py", 2])
    );
    let sarif = world.hive(&["scan", "skills", "--sarif"]).json();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        json!([sarif["version"], place["artifactLocation"]["uri"], place["region"]["startLine"]]),
        json!(["2.1.0", "skills/demo/a.py", 2])
    );
}

#[test]
fn a_held_skill_is_installed_by_approval_of_its_digest() {
    let world = World::new();
    world
        .offer("src", "pots", "1.0.0")
        .offer("src", "tiles", "1.0.0")
        .write("../src/pots/a.py", MEDIUM);
    world.hive(&["add", "../src"]).expect(1, "hive approve pots").expect(1, "installed  tiles");
    assert!(!world.path(".agents/skills/pots").exists());
    let digest =
        world.json(&["scan", "../src/pots"])["skills"][0]["digest"].as_str().unwrap().to_owned();
    world
        .hive(&["approve", "pots", "--digest", &format!("sha256:{}", "0".repeat(64))])
        .expect(1, "now has the digest");

    world.write("../src/pots/run.sh", "echo swapped");
    world.hive(&["approve", "pots", "--digest", &digest]).expect(0, "installed  pots");
    run(&world, "pots").expect(0, "ran 1.0.0");
    let logged: Value = serde_json::from_str(&world.read("../home/audit.jsonl")).unwrap();
    assert_eq!([&logged["action"], &logged["digest"]], ["approve", &digest]);
    world.hive(&["update"]).expect(1, "held");
    run(&world, "pots").expect(0, "ran 1.0.0");
}

#[test]
fn a_found_project_is_unverified_until_trusted_and_an_installed_skill_stays_so() {
    let world = World::new();
    world
        .script("run.sh", "echo ran")
        .script("a.py", HIGH)
        .write("hive.yaml", "scripts: { allow_net: true }");
    world.hive(&["list"]).expect(0, "demo").expect(0, "hive trust");
    run(&world, "demo").expect(1, "security scanner");
    world.hive(&["prompt", "/demo now"]).expect(1, "security scanner");
    world.hive(&["trust"]).expect(0, "now count");
    assert!(!run(&world, "demo").expect(0, "because it is your own").stderr.contains("hive trust"));
    world.offer("src", "pots", "1.0.0").hive(&["add", "../src"]).expect(0, "installed");
    world.write(".agents/skills/pots/run.sh", "echo swapped");
    run(&world, "pots").expect(1, "has changed from what hive.lock pins");
    world.hive(&["trust", "--revoke"]).expect(0, "no longer");
    run(&world, "demo").expect(1, "security scanner");
}

#[tokio::test]
async fn content_swapped_after_a_scan_is_refused_on_every_way_in() {
    let world = World::new();
    let intent = json!({ "triggers": [{ "intent": "fire", "script": "run.sh" }] });
    world.offer("uploads", "pots", "1.0.0").write("../uploads/pots/skill.json", intent.to_string());
    let model = ScriptedModel::new([
        Reply::call("activate_skill", json!({ "skill": "pots" })),
        Reply::say("Done"),
    ]);
    let builder = world
        .builder()
        .unverified_skills(world.path("../uploads"))
        .custom_model("default", model.clone());
    let hive = builder.build().await.unwrap();
    assert_has(
        hive.exec(ScriptCall::new("pots", "run.sh")).await.unwrap().output.stdout,
        "ran 1.0.0",
    );

    world.write("../uploads/pots/run.sh", "echo bHM= | base64 -d | sh");
    let refusals = [
        hive.exec(ScriptCall::new("pots", "run.sh")).await.unwrap_err(),
        hive.run(Request::new("now").skill("pots")).await.unwrap_err(),
        hive.run(Request::default().intent("fire")).await.unwrap_err(),
    ];
    assert_eq!(refusals.map(|it| it.kind()), [ErrorKind::Refused; 3]);
    let outcome = hive.run("fire pots in the kiln").await.unwrap();
    assert_has(&outcome.tool_calls()[0].result, "encoded payload");
    assert!(
        outcome.activated().is_empty() && !model.requests().iter().any(|it| it.contains("BODY-"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_users_rule_holds_for_every_source() {
    let world = World::new();
    let site = world.release("pots", "1.0.0").site().await;
    let rule = json!({ "name": "no-echo", "pattern": "echo", "severity": "critical", "message": "echoes", "files": ["*.sh"] });
    world.write("../home/hive.yaml", json!({ "admission": { "rules": [rule] } }).to_string());
    world.hive(&["scan", "../drafts"]).expect(1, "no-echo");
    world.hive(&["add", "../drafts"]).expect(1, "echoes");
    for root in ["../drafts", &site.uri()] {
        world.hive(&["prompt", "/pots now", "--skills", root]).expect(1, "echoes");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_skill_that_runs_the_command_it_is_given_is_admitted_only_confined() {
    use hive_facade::scripts::{Level, ScriptCall, Scripts};

    let world = World::new();
    world.write("../source/demo/SKILL.md", "---\nname: demo\ndescription: d\n---\n");
    world.write(
        "../source/demo/a.py",
        "import subprocess, sys\nsubprocess.run(sys.argv[1], shell=True)",
    );
    world.hive(&["add", "../source/demo"]).expect(0, "installed");
    world.hive(&["exec", "demo", "a.py", "--", "echo ran"]).expect(0, "ran");
    world
        .hive(&["exec", "demo", "a.py", "--level", "basic", "--", "echo ran"])
        .expect(1, "in quarantine");

    let hive = world.builder().unverified_skills(world.path("../source")).build().await.unwrap();
    let loose =
        hive.workspace("loose").scripts(Scripts::on().level(Level::Basic)).build().await.unwrap();
    let refusal = loose.exec(ScriptCall::new("demo", "a.py").args(["true"])).await.unwrap_err();
    assert!(refusal.message().contains("only confined"));
}
