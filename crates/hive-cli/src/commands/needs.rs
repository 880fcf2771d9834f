use std::collections::BTreeSet;

use hive_facade::Result;
use hive_facade::scripts::SkillNeeds;
use serde_json::{Map, json};

use crate::args::{Common, ScriptFlags};
use crate::console::{self, Verdict};
use crate::setup::Setup;

pub(super) async fn prepare(
    common: &Common,
    names: &[String],
    flags: &ScriptFlags,
) -> Result<Verdict> {
    let hive = Setup::new(common)?.scripts(flags).build().await?;
    let mut document = Map::new();
    for name in names {
        hive.prepare(name).await?;
        let needs = hive.needs(name).await?;
        if !common.json {
            console::line(format_args!("prepared   {name}"));
            show(&needs);
        }
        document.insert(name.clone(), json!(needs));
    }
    if common.json {
        console::json(&json!({ "needs": document }));
    }
    Ok(Verdict::Success)
}

/// Below a line about its skill.
pub(super) fn show(needs: &SkillNeeds) {
    for line in describe(needs) {
        console::line(format_args!("  {line}"));
    }
}

pub(super) fn describe(needs: &SkillNeeds) -> Vec<String> {
    let list =
        |names: &BTreeSet<String>, joint| names.iter().cloned().collect::<Vec<_>>().join(joint);
    let mut missing = list(&needs.missing_programs, ", ");
    if !needs.debian_packages.is_empty() {
        missing =
            format!("{missing} (on Debian: apt install {})", list(&needs.debian_packages, " "));
    }
    let rows = [
        ("Python packages", list(&needs.python, ", ")),
        ("npm packages", list(&needs.npm, ", ")),
        ("programs that it names, and that are missing", missing),
    ];
    rows.into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!("{label}: {value}"))
        .collect()
}
