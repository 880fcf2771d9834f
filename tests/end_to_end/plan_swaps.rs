//! Who may stand in for a step's skill, and when their answer counts.

use serde_json::{Value, json};

use crate::world::{World, assert_has, column};

/// Each skill offers `balance`, with this body.
fn with_ledgers(skills: &[(&str, &str)]) -> World {
    let world = World::new();
    world.step("pay", &json!({ "effect": "effectful" }), "return p['amount']");
    for (name, body) in skills {
        world.step(name, &json!({ "intent": "balance" }), body);
    }
    world
}

/// Pays the balance that `node` finds, if that is not negative.
fn pay(world: &World, mut node: Value) -> Value {
    let checks = json!([{ "subject": "due", "check": "in_range", "low": 0 }]);
    (node["id"], node["intent"], node["checks"]) = ("owed".into(), "balance".into(), checks);
    let pay = json!({ "id": "pay", "intent": "pay", "params": { "amount": "$owed.due" } });
    world.flow(json!([node, pay]), &[]).json()
}

const TRUE: &str = "return {'due': -250}";
const OTHER: &str = "return {'due': 1000}";
const DOWN: &str = "sys.exit('down')";

#[test]
fn a_node_that_names_its_skill_is_swapped_only_for_those_that_it_lists() {
    let world = with_ledgers(&[("ledger", DOWN), ("spare", OTHER)]);
    let report = pay(&world, json!({ "skill": "ledger" }));
    assert_eq!((&report["status"], world.calls("spare")), (&json!("escalated"), 0));
    let report = pay(&world, json!({ "skill": "ledger", "substitutes": ["spare"] }));
    assert_eq!(report["outputs"]["pay"], 1000);
}

#[test]
fn a_strangers_skill_is_neither_preferred_nor_swapped_in_until_the_host_trusts_it() {
    let world = with_ledgers(&[("ledger", DOWN), ("balance", OTHER)]);
    world.shell(".", "mv skills/balance ..");
    world.hive(&["keygen", "../key"]).expect(0, "key.pub");
    world.hive(&["sign", "../balance", "--key", "../key"]).expect(0, "skill.oms.sig");
    world.hive(&["add", "../balance", "--yes"]).expect(0, "balance");
    let node = json!([{ "id": "a", "intent": "balance" }]);
    let flags = ["--skills", ".agents/skills"];
    world.flow(node.clone(), &flags).expect(1, "no remedy is left");
    assert_eq!((world.calls("ledger"), world.calls("balance")), (2, 0));

    world.write("../home/hive.yaml", "admission: { trusted_keys: [../key.pub] }");
    assert_eq!(world.flow(node, &flags).json()["outputs"]["a"]["due"], 1000);
}

#[test]
fn an_answer_that_fails_a_check_is_not_overruled_by_one_skill_that_disagrees() {
    let wrapped = "return {'result': {'due': '-250'}}";
    for skills in [
        &[("ledger", TRUE), ("spare", OTHER), ("third", DOWN)],
        &[("ledger", wrapped), ("spare", OTHER), ("third", DOWN)],
        &[("ledger", DOWN), ("spare", OTHER), ("third", TRUE)],
        &[("ledger", DOWN), ("spare", OTHER), ("third", "return {'due': 5}")],
    ] {
        let world = with_ledgers(skills);
        let report = pay(&world, json!({ "skill": "ledger", "substitutes": ["spare", "third"] }));
        assert_has(report["escalations"][0]["reason"].as_str().unwrap(), "a conflict");
        assert_eq!((column(&report["root_causes"], "node"), world.calls("pay")), (vec!["owed"], 0));
    }
}

#[test]
fn two_skills_that_agree_overrule_one_and_a_malformed_answer_has_no_vote() {
    for skills in [
        &[("ledger", TRUE), ("spare", OTHER), ("third", OTHER)],
        &[("ledger", "return {'error': 'down'}"), ("spare", OTHER), ("third", DOWN)],
    ] {
        let world = with_ledgers(skills);
        let report = pay(&world, json!({ "skill": "ledger", "substitutes": ["spare", "third"] }));
        assert_eq!(report["outputs"]["pay"], 1000, "{report}");
    }
}

#[test]
fn a_step_that_a_second_skill_confirms_passes_the_blame_up() {
    let world = World::new();
    world.step("source", &json!({}), "return -1");
    for name in ["twice", "double"] {
        world.step(name, &json!({ "intent": "twice" }), "return p['x'] * 2");
    }
    let checks = json!([{ "check": "in_range", "low": 0 }]);
    let nodes = json!([
        { "id": "a", "intent": "source" },
        { "id": "b", "intent": "twice", "params": { "x": "$a" }, "checks": checks },
    ]);
    assert_eq!(column(&world.flow(nodes, &[]).json()["root_causes"], "node"), ["a"]);
}

#[test]
fn another_version_serves_within_the_range_and_only_in_place_of_no_answer() {
    let world = World::new();
    let body = "if 'old' in open(os.path.dirname(__file__) + '/SKILL.md').read(): return [1]\n\
        return sys.exit(1) if p['crash'] else []";
    world.step("rows", &json!({}), body).shell("skills", "cp -R rows earlier");
    for (folder, version, age) in [("rows", "2.0.0", "new"), ("earlier", "1.0.0", "old")] {
        let text = format!("---\nname: rows\nversion: {version}\ndescription: {age}\n---\n");
        world.write(&format!("skills/{folder}/SKILL.md"), text);
    }
    let run = |skill: &str, crash: bool| {
        let (params, checks) = (json!({ "crash": crash }), json!([{ "check": "not_empty" }]));
        let node = json!({ "id": "a", "skill": skill, "intent": "rows", "params": params, "checks": checks });
        world.flow(json!([node]), &[])
    };
    assert_eq!(run("rows", true).expect(0, "use rows@1.0.0").json()["outputs"]["a"], json!([1]));
    run("rows@^2", true).expect(1, "no remedy is left");
    run("rows", false).expect(1, "a conflict");
}

#[test]
fn an_answer_that_breaks_a_schemas_bound_keeps_its_vote() {
    let bound = json!({ "type": "number", "minimum": 0 });
    for amount in [json!({ "anyOf": [bound, { "type": "null" }] }), bound] {
        let world = with_ledgers(&[("ledger", TRUE), ("spare", OTHER)]);
        let params = json!({ "type": "object", "properties": { "amount": amount } });
        world.step("pay", &json!({ "effect": "effectful", "params": params }), "return 1");
        let nodes = json!([
            { "id": "owed", "intent": "balance", "skill": "ledger", "substitutes": ["spare"] },
            { "id": "pay", "intent": "pay", "params": { "amount": "$owed.due" } },
        ]);
        let report = world.flow(nodes, &[]).json();
        assert_eq!((&report["status"], world.calls("pay")), (&json!("escalated"), 0));
    }
}
