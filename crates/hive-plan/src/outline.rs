//! A plan and its inputs with only what the machine decides by, to keep where data must not be.

use std::collections::HashMap;

use hive_core::Result;
use serde_json::{Value, json};

use crate::{Input, Plan, Slot, Verdict};

impl Plan {
    /// The same graph with no parameter, message or pattern, and with a number for each check.
    ///
    /// Given [outlined](Input::outlined) inputs, its machine gives the same orders as this plan's.
    pub fn outline(&self) -> Result<Self> {
        let (mut numbers, mut nodes, mut edges) = (HashMap::new(), Vec::new(), Vec::new());
        for (step, node) in self.nodes().iter().enumerate() {
            let checks = node.slots().iter().filter_map(|slot| {
                let Slot::Own(check) = slot else { return None };
                let next = numbers.len() + 1;
                let number = *numbers.entry(check.to_string()).or_insert(next);
                Some(json!({ "kind": check.kind, "gate": check.gate, "check": "min_length", "n": number }))
            });
            let mut outline = json!({ "id": node.id, "checks": checks.collect::<Value>() });
            match &node.intent {
                Some(intent) => outline["intent"] = intent.as_str().into(),
                None => outline["message"] = "-".into(),
            }
            nodes.push(outline);
            let parents = self.graph().parents(step).iter();
            edges.extend(parents.map(|it| json!({ "from": self.nodes()[*it].id, "to": node.id })));
        }
        Self::from_value(json!({
            "nodes": nodes, "edges": edges, "max_repairs": self.max_repairs,
            "max_parallel": self.max_parallel, "gate_after": self.gate_after,
        }))
    }
}

impl Input {
    /// The same for the machine of a plan's outline, with no evidence or advice.
    #[must_use]
    pub fn outlined(mut self, plan: &Plan, outline: &Plan) -> Self {
        match &mut self {
            Self::Begin { bindings, streaks, .. } => {
                let keys = bindings.ladder_keys(plan).zip(bindings.ladder_keys(outline));
                *streaks = keys.filter_map(|(old, new)| Some((new, *streaks.get(&old)?))).collect();
            }
            Self::Attempted { attempt, .. } => {
                attempt.advice = None;
                attempt.adapted = Vec::new();
                for verdict in &mut attempt.verdicts {
                    if let Verdict::Falsified(failure) = verdict {
                        failure.evidence.clear();
                    }
                }
            }
            Self::FilesChanged { .. } => {}
        }
        self
    }
}
