//! The skills that the tasks use, and the faults that their program can be made to have.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

/// Those that the plans name. No other skill offers `load`, `running` or `total`.
const OWN: &str = "load running total keep scale shift halve sort unique top gaps join add";
const SPARE: &str = "keep scale shift halve sort unique top gaps join add";
/// A substitute that is always wrong, for the regression gate to meet.
const DRAFT: &str = "scale sort";

pub(crate) const FAULTS: [(&str, [&str; 5]); 5] = [
    ("wrong shape", ["wrapped", "as-text", "in-a-list", "text-numbers", "renamed"]),
    ("wrong value", ["negative", "huge", "empty", "off-by-one", "row-lost"]),
    ("timeout", ["sleeps", "half-written", "slow", "blocked-read", "awaits-signal"]),
    (POLLUTION, ["wrong-unit", "sign-flipped", "sentinel", "doubled", "stale"]),
    ("broken chain", ["exits", "missing-module", "killed", "not-json", "null"]),
];
pub(crate) const POLLUTION: &str = "polluted intermediate";

/// Decided from the set-up alone, and not from what Hive does.
pub(crate) fn has_remedy(operation: &str, fault: &str, lasts: bool) -> bool {
    let is_only_misshapen = FAULTS[0].1[..4].contains(&fault);
    !lasts || is_only_misshapen || SPARE.split(' ').any(|it| it == operation)
}

/// Every other skill that offers an operation, the wrong one first.
pub(crate) fn substitutes(operation: &str) -> Vec<&'static str> {
    let mut skills = vec![("draft-numbers", DRAFT), ("spare-numbers", SPARE)];
    skills.retain(|(_, intents)| intents.split(' ').any(|intent| intent == operation));
    skills.into_iter().map(|(name, _)| name).collect()
}

pub(crate) fn write(root: &Path) -> Result<()> {
    let list = json!({ "type": "array", "items": { "type": "integer" } });
    let trigger = |intent| {
        json!({
            "intent": intent, "script": "step.py", "effect": "pure",
            "params": { "type": "object", "required": ["a"], "properties": { "a": list, "b": list } },
            "returns": { "type": "object", "required": ["values"], "properties": { "values": list } },
        })
    };
    for (name, intents) in [("numbers", OWN), ("spare-numbers", SPARE), ("draft-numbers", DRAFT)] {
        let (folder, triggers) = (root.join(name), intents.split(' ').map(trigger));
        fs::create_dir_all(&folder)?;
        fs::write(
            folder.join("SKILL.md"),
            format!("---\nname: {name}\ndescription: Works on lists.\n---\n"),
        )?;
        fs::write(
            folder.join("skill.json"),
            json!({ "triggers": triggers.collect::<Value>() }).to_string(),
        )?;
        fs::write(folder.join("step.py"), include_str!("step.py"))?;
    }
    Ok(())
}
