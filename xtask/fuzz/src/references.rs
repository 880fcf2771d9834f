//! A text among a step's parameters, and a whole plan in JSON.

use hive_core::Result;
use hive_plan::Plan;
use serde_json::{Value, json};

pub(crate) fn check(text: &str) {
    if let Ok(plan) = with_parameter(text) {
        let params = &plan.nodes()[1].params;
        match params.references() {
            [] if text.starts_with("$$") => assert_eq!(params.literal()["x"][0], text[1..]),
            [] => assert_eq!(params.literal()["x"][0], text),
            [reference] => {
                assert_eq!((reference.source, reference.written.as_str()), (0, text));
                assert_eq!(reference.site.get(params.literal()), Some(&Value::Null));
                assert_eq!(plan.graph().parents(1), [0]);
            }
            more => panic!("one text gave {more:?}"),
        }
    }
    let escaped = with_parameter(&format!("$${text}")).expect("`$$` makes any text plain");
    assert_eq!(escaped.nodes()[1].params.literal()["x"][0], format!("${text}"));

    if let Some(plan) = serde_json::from_str(text).ok().and_then(|it| Plan::from_value(it).ok()) {
        let outline = plan.outline().expect("a plan has an outline");
        for step in 0..plan.nodes().len() {
            let (graph, depth) = (plan.graph(), plan.graph().depth(step));
            assert!(graph.parents(step).iter().all(|it| graph.depth(*it) < depth));
            assert_eq!(outline.graph().parents(step), graph.parents(step));
        }
    }
}

fn with_parameter(text: &str) -> Result<Plan> {
    let second = json!({ "id": "b", "intent": "i", "params": { "x": [text] } });
    Plan::from_value(json!({ "nodes": [{ "id": "a", "intent": "i" }, second] }))
}
