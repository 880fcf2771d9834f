use hive_core::Schema;
use hive_plan::{
    Adapter, AttemptRequest, Check, Checker, Class, FailureKind, Kind, Plan, RepairAction,
    StepCandidate, dispatch, is_faithful,
};
use serde_json::{Value, json};

/// The output as the steps below would get it, or the class of its first failure.
fn examine(check: &Value, returns: &Value, output: Value, adapts: bool) -> Result<Value, Class> {
    let checks = if check.is_null() { json!([]) } else { json!([check]) };
    let plan =
        Plan::from_value(json!({ "nodes": [{ "id": "a", "intent": "i", "checks": checks }] }))
            .unwrap();
    let output_adapter = adapts.then_some(Adapter::BuiltIn);
    let order = json!({
        "step": 0, "number": 1, "mode": "run", "inputs": [], "has_effect": false,
        "assembly": { "offer": StepCandidate::default(), "output": output_adapter },
        "gates": vec![true; plan.nodes()[0].slots().len()],
    });
    let order: AttemptRequest = serde_json::from_value(order).unwrap();
    let (mut checker, schema) = (Checker::new(&plan, &order), Schema::new(returns).unwrap());
    let output = checker.after(output, Some(&|it| schema.violations(it).collect()));
    match checker.attempt.verdicts.iter().find_map(|it| it.failure()).map(|it| it.failure_kind) {
        Some(FailureKind::Check(class)) => Err(class),
        _ => Ok(output),
    }
}

#[test]
fn each_primitive_passes_and_fails_with_its_class() {
    let range = json!({ "check": "in_range", "low": 1, "high": 2 });
    let keys = json!({ "check": "has_keys", "keys": ["a", "b"] });
    let cases = [
        (
            json!({ "check": "not_empty" }),
            json!([0, false, "a", [null]]),
            json!([null, "", " \n", [], {}]),
            Class::Existence,
        ),
        (
            json!({ "check": "min_length", "n": 2 }),
            json!(["中文", [1, 2]]),
            json!(["中", [1], 22]),
            Class::Threshold,
        ),
        (
            json!({ "check": "max_length", "n": 2 }),
            json!(["中文", []]),
            json!(["abc", null]),
            Class::Threshold,
        ),
        (
            json!({ "check": "regex_match", "pattern": "^\\d+$" }),
            json!(["12", 12]),
            json!(["1a", ["1"]]),
            Class::Value,
        ),
        (
            json!({ "check": "in_range", "high": 1_u64 << 53 }),
            json!([1_u64 << 53]),
            json!([(1_u64 << 53) + 1]),
            Class::Value,
        ),
        (range.clone(), json!([1, 1.5, 2]), json!([0.99, 3, "1"]), Class::Value),
        (
            keys.clone(),
            json!([{ "a": null, "b": 1, "c": 1 }]),
            json!([{ "a": 1 }, ["a", "b"]]),
            Class::Shape,
        ),
        (
            json!({ "subject": "a.1", "check": "not_empty" }),
            json!([{ "a": [0, 1] }]),
            json!([{ "a": [1] }]),
            Class::Existence,
        ),
        (json!({ "any": [keys, range] }), json!([1, { "a": 1, "b": 1 }]), json!([3]), Class::Shape),
        (
            json!({ "subject": "n", "all": [{ "check": "not_empty" }, range] }),
            json!([{ "n": 1 }]),
            json!([{ "n": 3 }]),
            Class::Value,
        ),
    ];
    for (check, passing, failing, class) in cases {
        let judge = |it: &Value| examine(&check, &json!({}), it.clone(), false).err();
        passing
            .as_array()
            .unwrap()
            .iter()
            .for_each(|it| assert_eq!(judge(it), None, "{check} {it}"));
        failing
            .as_array()
            .unwrap()
            .iter()
            .for_each(|it| assert_eq!(judge(it), Some(class), "{check} {it}"));
    }
}

#[test]
fn a_check_that_cannot_fail_does_not_compile() {
    let regex = |pattern| json!({ "check": "regex_match", "pattern": pattern });
    let length = |check, n| json!({ "check": check, "n": n });
    let idle = [
        length("min_length", 0_u64),
        length("max_length", u64::MAX),
        json!({ "check": "has_keys", "keys": [] }),
        json!({ "check": "in_range" }),
        json!({ "check": "in_range", "low": -1e308, "high": 1e308 }),
        json!({ "any": [length("min_length", 4), length("max_length", 3)] }),
        json!({ "any": [{ "check": "in_range", "low": 0 }, { "check": "in_range", "high": 0 }] }),
        json!({ "any": [{ "check": "not_empty" }, regex("x*")] }),
    ];
    for check in idle.into_iter().chain(["", ".*", "^", "a?", "(?s)^.*$", "a|"].map(regex)) {
        let error = Check::from_value(&check).unwrap_err();
        assert!(error.message().contains("cannot fail"), "{error}");
    }
    for check in
        [json!({ "all": [] }), json!({ "check": "in_range", "low": 2, "high": 1 }), regex("(")]
    {
        assert!(Check::from_value(&check).is_err(), "{check}");
    }
    for check in [
        regex("^.*$"),
        regex("^\\d*$"),
        json!({ "any": [length("min_length", 5), length("max_length", 3)] }),
    ] {
        assert!(Check::from_value(&check).is_ok(), "{check}");
    }
}

#[test]
fn the_adapter_reshapes_but_neither_invents_nor_trims() {
    let (none, any) = (Value::Null, json!({}));
    let typed = json!({ "type": "object", "required": ["n"], "properties": { "n": { "type": "number" }, "s": { "type": "string" } } });
    for wrapped in [
        json!({ "result": { "n": 4 } }),
        json!("{\"n\": 4}"),
        json!("```json\n{\"n\": 4}\n```"),
        json!([{ "n": "4" }]),
    ] {
        assert_eq!(examine(&none, &typed, wrapped.clone(), false), Err(Class::Shape));
        assert_eq!(examine(&none, &typed, wrapped, true), Ok(json!({ "n": 4 })));
    }
    assert_eq!(
        examine(&none, &typed, json!({ "n": "1", "s": 2 }), true),
        Ok(json!({ "n": 1, "s": "2" }))
    );
    let rows = json!({ "check": "min_length", "n": 3 });
    assert_eq!(examine(&rows, &any, json!({ "rows": [1, 2, 3] }), true), Ok(json!([1, 2, 3])));

    let beyond = [
        (&none, &typed, json!({ "m": 4 })),
        (&none, &typed, json!({ "error": { "n": 4 } })),
        (&none, &typed, json!({ "a": { "n": 4 }, "b": 1 })),
        (&none, &typed, json!([{ "n": 4 }, { "n": 5 }])),
        (&none, &typed, json!({ "n": "4 apples" })),
        (&none, &typed, json!({ "n": "18446744073709551617" })),
        (&none, &json!({ "type": "string" }), json!({ "message": "rate limit exceeded" })),
        (&rows, &any, json!({ "rows": "none" })),
        (&rows, &any, json!([[1, 2, 3]])),
        (&json!({ "check": "max_length", "n": 2 }), &any, json!("abc")),
        (&json!({ "check": "not_empty" }), &any, json!([])),
        (&json!({ "kind": "invariant", "check": "in_range", "low": 1 }), &any, json!("4")),
    ];
    for (check, returns, output) in beyond {
        assert!(examine(check, returns, output.clone(), true).is_err(), "{output}");
    }
}

#[test]
fn an_adapter_skill_is_held_to_the_same() {
    let table = json!("name,price\ntea,4\n茶,2.50");
    assert!(is_faithful(
        &table,
        &json!([{ "name": "tea", "price": 4 }, { "name": "茶", "price": 2.5 }])
    ));
    assert!(is_faithful(&json!({ "total": 4, "unit": "kg" }), &json!({ "sum": 4, "in": "kg" })));
    assert!(!is_faithful(&table, &json!([{ "name": "tea", "price": 4 }])));
    assert!(!is_faithful(&json!([1, 2]), &json!([1, 2, 2])));
    assert!(!is_faithful(&json!(-4), &json!(4)));
    assert!(!is_faithful(&json!("9007199254740993"), &json!(9_007_199_254_740_992_u64)));
}

#[test]
fn the_table_gives_the_first_action() {
    use RepairAction::{HaltEscalate, ReAssemble, ReObserve, SwapAdapter, SwapSkill};
    let classes = [Class::Shape, Class::Threshold, Class::Value, Class::Existence];
    let row = |kind| classes.map(|it| dispatch(kind, FailureKind::Check(it)));
    assert_eq!(row(Kind::Pre), [SwapAdapter, SwapAdapter, ReObserve, ReObserve]);
    assert_eq!(row(Kind::Post), [ReAssemble, SwapSkill, ReObserve, ReAssemble]);
    assert_eq!(row(Kind::Invariant), [HaltEscalate; 4]);
    assert_eq!(dispatch(Kind::Post, FailureKind::Crash), ReObserve);
}

#[test]
fn redaction_reaches_into_text() {
    let redact = json!({ "fields": ["token"], "patterns": ["sk-\\w+", "^\\d{16}$"] });
    let plan =
        Plan::from_value(json!({ "nodes": [{ "id": "a", "intent": "i" }], "redact": redact }))
            .unwrap();
    let value = json!([{ "Token": ["S1"] }, "{\"token\": \"S2\"}", "KeyError {'token': 'S3'}", { "sk-S4": "a sk-S5" }, 4_111_111_111_111_111_u64]);
    let expected = json!([{ "Token": "[redacted]" }, "{\"token\":\"[redacted]\"}", "KeyError {'token': \"[redacted]\"}", { "[redacted]": "a [redacted]" }, "[redacted]"]);
    assert_eq!(*plan.redaction().mask(&value), expected);
    let long = json!("{\"token\": 1, \"n\": 18446744073709551617}");
    assert_eq!(*plan.redaction().mask(&long), "[redacted]");
    let keys = json!({ "sk-a": 1, "sk-b": 2 });
    assert_eq!(*plan.redaction().mask(&keys), json!({ "[redacted]": 1, "[redacted] 2": 2 }));
    assert_eq!(
        plan.redaction().mask_text("see {\"token\": [\n\"S\"]}"),
        "see {\"token\": \"[redacted]\""
    );
}
