use hive_core::Schema;
use hive_plan::{Plan, plan_schema};
use proptest::prelude::*;
use serde_json::{Value, json};

fn node(id: &str, params: Value) -> Value {
    json!({ "id": id, "intent": "i", "params": Value::from_iter([("x", params)]) })
}

fn refusal(plan: Value) -> String {
    Plan::from_value(plan).unwrap_err().to_string()
}

#[test]
fn a_fault_is_refused_with_its_node_named() {
    let (a, b) = (node("a", json!(1)), node("b", json!("$a")));
    let cases = [
        (
            json!({ "nodes": [node("a", json!("$c")), b, node("c", json!("$b.x"))] }),
            "a cycle: `a` → `b` → `c` → `a`",
        ),
        (json!({ "nodes": [node("a", json!("$a"))] }), "a cycle: `a` → `a`"),
        (
            json!({ "nodes": [node("read", json!(1)), node("b", json!(["$raed.x"]))] }),
            "node `b`: `$raed.x`",
        ),
        (
            json!({ "nodes": [a], "edges": [{ "from": "a", "to": "z" }] }),
            "from `a` to `z`: unknown node `z`",
        ),
        (json!({ "nodes": [a, a] }), "two nodes have the id `a`"),
        (json!({ "nodes": [{ "id": "a", "intent": 3 }] }), "node `a`: `intent`: invalid type"),
        (json!({ "nodes": [{ "id": "a", "intent": "i", "check": [] }] }), "did you mean `checks`?"),
        (json!({ "nodes": [{ "id": "a" }] }), "node `a`: it needs an `intent` or a `message`"),
        (json!({ "nodes": [a, { "id": "a b" }] }), "node 2: `a b` cannot be an id"),
        (json!({ "nodes": [a], "gate_after": 2 }), "`gate_after` must be from 3"),
        (json!({ "nodes": [a], "version": 2, "later": 1 }), "of version 2"),
        (json!({ "nodes": [] }), "no `nodes`"),
    ];
    for (plan, expected) in cases {
        let found = refusal(plan);
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn only_a_whole_string_is_a_reference() {
    let params = json!(["$读.rows[0].name", "$$读", "$4.50", "$ 5", "see $读", "$PATH is set"]);
    let plan =
        Plan::from_value(json!({ "nodes": [node("读", json!(1)), node("b", params)] })).unwrap();
    let template = &plan.nodes()[1].params;
    assert_eq!(
        template.literal()["x"],
        json!([null, "$读", "$4.50", "$ 5", "see $读", "$PATH is set"])
    );
    assert_eq!(template.references()[0].path.to_string(), "rows.0.name");
    assert_eq!((plan.graph().parents(1), plan.warnings().len()), (&[0][..], 1));
}

#[test]
fn the_published_schema_knows_every_key() {
    let plan = json!({
        "$schema": "plan.schema.json", "version": 1, "name": "n", "description": "d",
        "max_repairs": 1, "max_parallel": 2, "gate_after": 4,
        "redact": { "fields": ["key"], "patterns": ["sk-\\w+"] },
        "edges": [{ "from": "a", "to": 2 }],
        "nodes": [
            { "id": "a", "description": "d", "skill": "s", "intent": "i", "params": {}, "effect": "pure",
              "returns": {}, "substitutes": [], "review": "Right?",
              "checks": [{ "kind": "pre", "gate": true, "subject": "x", "any": [
                  { "check": "in_range", "low": 1 },
                  { "all": [{ "check": "has_keys", "keys": ["k"] }, { "check": "min_length", "n": 1 }] }] }] },
            { "id": 2, "message": ["Sum up", "$a"] },
        ],
    });
    let schema = Schema::new(&plan_schema()).unwrap();
    assert_eq!(schema.check(&plan), Ok(()));
    assert!(schema.check(&json!({ "nodes": [{ "id": "a" }] })).is_err());
    Plan::from_value(plan).unwrap();
}

fn json_with_plan_words() -> impl Strategy<Value = Value> {
    let word =
        "id|intent|params|message|checks|check|any|all|n|subject|min_length|a|\\$a|\\$a\\.\\[|\\$|";
    let leaf =
        prop_oneof![word.prop_map(Value::from), (-1..3).prop_map(Value::from), Just(Value::Null)];
    leaf.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((word, inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn any_node_is_read_or_refused_by_name(params in json_with_plan_words(), check in json_with_plan_words()) {
        let b = json!({ "id": "b", "intent": "i", "params": { "x": params }, "checks": [check] });
        for b in [node("b", b["params"].clone()), b] {
            match Plan::from_value(json!({ "nodes": [node("a", json!(1)), b] })) {
                Ok(plan) => prop_assert_eq!(
                    plan.graph().parents(1).is_empty(),
                    plan.nodes()[1].params.references().is_empty()
                ),
                Err(error) => prop_assert!(error.message().starts_with("node `b`: "), "{}", error),
            }
        }
    }
}
