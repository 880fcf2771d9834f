//! Root causes, the five actions, the regression gate and the ladder, with real scripts.

use serde_json::{Value, json};

use crate::plans::id;
use crate::world::{Ran, World, column};

fn range(kind: &str, subject: &str) -> Value {
    json!([{ "kind": kind, "subject": subject, "check": "in_range", "low": 1, "high": 9 }])
}

#[track_caller]
fn check(ran: &Ran, status: &str, causes: &[&str], repairs: &[&str]) -> Value {
    let report = ran.expect(i32::from(status != "succeeded"), status).json();
    let list = report["repairs"].as_array().unwrap().iter();
    let found: Vec<String> =
        list.map(|it| format!("{} {}", it["action"], it["node"]).replace('"', "")).collect();
    assert!(report["status"] == status && found == repairs, "{found:?}\n{}", ran.stderr);
    assert_eq!(column(&report["root_causes"], "node"), causes, "{}", ran.stderr);
    report
}

#[test]
fn a_crash_or_a_timeout_is_observed_again_and_leaves_no_file() {
    let world = World::new();
    world.step("shaky", &json!({}), "open(f'try{n}', 'w')\nreturn sys.exit(1) if n == 1 else 1");
    world.step("slow", &json!({}), "time.sleep(60 if n == 1 else 0)");
    let ran = world.flow(json!([{ "id": "a", "intent": "shaky" }, { "id": "b", "intent": "slow", "params": { "x": "$a" } }]), &["--timeout", "3"]);
    let report = check(&ran, "succeeded", &["a", "b"], &["re_observe a", "re_observe b"]);
    assert_eq!(report["files"], json!([world.shown("../work/try2")]));
    assert!(!world.path("../work/try1").exists());
}

#[test]
fn a_polluted_ancestor_is_the_cause_and_only_its_cone_runs_again() {
    let world = World::new();
    world.step("source", &json!({}), "open(f'v{n}', 'w')\nreturn 100 if n == 1 else 1");
    for name in ["middle", "last", "aside"] {
        world.step(name, &json!({}), "return p.get('x', 0) + 1");
    }
    let nodes = json!([
        { "id": "a", "intent": "last", "params": { "x": "$m" }, "checks": range("post", "") },
        { "id": "m", "intent": "middle", "params": { "x": "$z" } },
        { "id": "z", "intent": "source" },
        { "id": "aside", "intent": "aside" },
    ]);
    let report =
        check(&world.flow(nodes, &[]), "succeeded", &["z"], &["re_observe a", "re_observe z"]);
    assert_eq!(report["outputs"], json!({ "a": 3, "m": 2, "z": 1, "aside": 1 }));
    assert_eq!((world.calls("aside"), &report["root_causes"][0]["detected_at"]), (1, &json!("a")));
    assert!(!world.path("../work/v1").exists() && world.path("../work/v2").exists());
}

#[test]
fn an_adapter_goes_on_the_edge_or_on_the_output() {
    let world = World::new();
    world.step("text", &json!({}), "return json.dumps({'n': '4'})");
    let intent = json!({ "params": { "n": "number" }, "returns": { "type": "object", "required": ["twice"] } });
    world.step("twice", &intent, "return {'result': {'twice': p['n'] * 2}}");
    let nodes = json!([{ "id": "a", "intent": "text" }, { "id": "b", "intent": "twice", "params": { "n": "$a.n" } }]);
    let report =
        check(&world.flow(nodes, &[]), "succeeded", &["b"], &["swap_adapter b", "re_assemble b"]);
    assert_eq!((&report["outputs"]["b"], world.calls("text")), (&json!({ "twice": 8 }), 1));
}

#[test]
fn an_adapter_skill_may_rename_but_not_invent() {
    let world = World::new();
    world.step(
        "sum",
        &json!({ "returns": { "type": "object", "required": ["total"] } }),
        "return {'sum': 7, 'unit': 'kg'}",
    );
    let (nodes, adapt) = (json!([{ "id": "a", "intent": "sum" }]), json!({ "intent": "adapt" }));
    world.step("mender", &adapt, "return {'total': 0}");
    let repairs = ["re_assemble a", "re_assemble a", "halt_escalate a"];
    check(
        world.flow(nodes.clone(), &[]).expect(1, "for inventing or dropping"),
        "escalated",
        &["a"],
        &repairs,
    );
    world.step(
        "mender",
        &adapt,
        "return {p['schema']['required'][0]: p['value']['sum'], 'unit': 'kg'}",
    );
    let report = check(&world.flow(nodes, &[]), "succeeded", &["a"], &repairs[..2]);
    assert_eq!(report["outputs"]["a"], json!({ "total": 7, "unit": "kg" }));
}

#[test]
fn a_swap_that_breaks_a_passed_check_is_rolled_back_with_its_files() {
    let world = World::new();
    let list = json!({ "intent": "list" });
    world.step("short", &list, "return [1]").step(
        "head",
        &json!({}),
        "open('head', 'w').write(str(p['x']))\nreturn p['x']",
    );
    world.step(
        "harmful",
        &list,
        "open('notes', 'w').write('lost')\nopen('litter', 'w')\nreturn [50, 2]",
    );
    world.write("../work/notes", "mine");
    let mut nodes = json!([
        { "id": "a", "skill": "short", "intent": "list", "substitutes": ["harmful"], "checks": [{ "check": "min_length", "n": 2 }] },
        { "id": "b", "intent": "head", "params": { "x": "$a.0" }, "checks": range("post", "") },
    ]);
    let ran = world.flow(nodes.clone(), &[]);
    let report = check(
        ran.expect(1, "since it broke"),
        "escalated",
        &["a"],
        &["swap_skill a", "re_observe a", "halt_escalate a"],
    );
    assert_eq!((&report["outputs"], world.read("../work/notes")), (&json!({}), "mine".into()));
    assert_eq!(std::fs::read_dir(world.path("../work")).unwrap().count(), 1);

    world.step("sound", &list, "return [2, 3]").step("second", &list, "return [2, 3]");
    nodes[0]["substitutes"] = json!(["harmful", "sound", "second"]);
    let report = world.flow(nodes, &[]).expect(0, "use sound").json();
    assert_eq!(report["outputs"], json!({ "a": [2, 3], "b": 2 }));
    assert_eq!(world.read("../work/head"), "2");
}

#[test]
fn an_invariant_halts_at_once_and_what_is_done_is_kept() {
    let world = World::new();
    world.step("one", &json!({}), "open('kept', 'w')\nreturn 1").step(
        "minus",
        &json!({}),
        "return -1 if n == 1 else 1",
    );
    world.step("send", &json!({ "effect": "effectful" }), "return 1");
    let nodes = json!([
        { "id": "a", "intent": "one" },
        { "id": "b", "intent": "minus", "params": { "x": "$a" }, "checks": range("invariant", "") },
        { "id": "c", "intent": "send", "params": { "x": "$b" }, "checks": range("post", "") },
    ]);
    let report = check(&world.flow(nodes, &[]), "escalated", &["b"], &["halt_escalate b"]);
    assert_eq!(
        (&report["outputs"], world.calls("minus"), world.calls("send")),
        (&json!({ "a": 1 }), 1, 0)
    );
    assert_eq!(report["steps"][2]["unverified"], json!(["post in_range 1 to 9"]));
    assert!(world.path("../work/kept").exists());
}

#[test]
fn an_effectful_step_waits_for_every_check_above_and_runs_again_only_with_approval() {
    let world = World::new();
    world.step("read", &json!({}), "return 0 if n == 1 else 2");
    world.step("send", &json!({ "effect": "effectful" }), "return p['x'] if n > 1 else 0");
    let nodes = json!([
        { "id": "a", "intent": "read", "checks": range("post", "") },
        { "id": "b", "intent": "send", "params": { "x": "$a" }, "checks": range("post", "") },
    ]);
    let ran = world.flow(nodes, &[]);
    let report = check(
        ran.expect(1, "--approve=b"),
        "escalated",
        &["a", "b"],
        &["re_observe a", "halt_escalate b"],
    );
    Ran::from(&mut world.flow_command(&["resume", id(&report)])).expect(1, "only with approval");
    assert_eq!(world.calls("send"), 1);
    let resumed =
        Ran::from(&mut world.flow_command(&["resume", id(&report), "--approve", "b"])).json();
    assert_eq!(
        (&resumed["outputs"]["b"], world.calls("send"), world.calls("read")),
        (&json!(2), 2, 2)
    );
}

#[test]
fn an_effectful_steps_input_and_output_are_adapted_without_running_it_twice() {
    let world = World::new();
    let intent = json!({ "effect": "effectful", "params": { "n": "number" }, "returns": { "type": "number" } });
    world.step("text", &json!({}), "return '4'").step(
        "send",
        &intent,
        "open('sent', 'w')\nreturn {'result': p['n']}",
    );
    let nodes = json!([{ "id": "a", "intent": "text" }, { "id": "b", "intent": "send", "params": { "n": "$a" } }]);
    let report =
        check(&world.flow(nodes, &[]), "succeeded", &["b"], &["swap_adapter b", "re_assemble b"]);
    assert_eq!((&report["outputs"]["b"], world.calls("send")), (&json!(4), 1));
    assert!(world.path("../work/sent").exists());
}

#[test]
fn a_check_climbs_to_a_gate_over_three_runs_and_falls_at_one_failure() {
    let world = World::new();
    world.step("read", &json!({}), "return 0 if n in (4, 6) else 1").step(
        "below",
        &json!({}),
        "return p",
    );
    let nodes = json!([
        { "id": "a", "intent": "read", "checks": range("post", "") },
        { "id": "b", "intent": "below", "params": { "x": "$a" } },
    ]);
    let runs: Vec<Ran> = (0..5).map(|_| world.flow(nodes.clone(), &[])).collect();
    let news = |part| runs.iter().map(|it| it.stderr.contains(part)).collect::<Vec<_>>();
    assert_eq!(news("is now a gate"), [false, false, true, false, false]);
    assert_eq!(news("is no longer a gate"), [false, false, false, true, false]);
    // The gate held the step below back from the bad value, and the watched check did not.
    assert_eq!(news("b: attempt 2"), [false, false, false, false, true]);
    let health = world.hive(&["flow", "health", "--json"]).json();
    assert_eq!(
        (&health["runs"], &health["skills"]["read"]),
        (&json!({ "succeeded": 5 }), &json!({ "attempts": 7, "failed": 2 }))
    );
}
