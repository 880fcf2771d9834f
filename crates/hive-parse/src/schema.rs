//! The JSON Schema of skill.json. The parser reads the outer keys one at a time, so that a fault in
//! one costs only that one, and a test holds it to these types.
#![expect(dead_code, reason = "only the types are used")]

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use hive_core::Permissions;
use schemars::JsonSchema;
use serde_json::Value;

use crate::intents::Trigger;
use crate::settings::Models;

/// The JSON Schema of skill.json.
pub fn skill_json_schema() -> Value {
    schemars::schema_for!(SkillJson).into()
}

/// Hive's manifest of a skill. It stands beside SKILL.md, or alone.
#[derive(JsonSchema)]
#[schemars(title = "skill.json", rename_all = "camelCase")]
struct SkillJson {
    /// The version of this format.
    #[schemars(extend("enum" = [1, "1"]))]
    api_version: Option<Value>,
    #[schemars(length(min = 1))]
    name: Option<String>,
    #[schemars(length(min = 1))]
    description: Option<String>,
    version: Option<String>,
    license: Option<String>,
    tags: Option<Vec<String>>,
    keywords: Option<Vec<String>>,
    /// What the scripts ask for. Without this field they get the host's grants.
    permissions: Option<Permissions>,
    /// The JavaScript or Python module that serves the intents with no script.
    entry: Option<String>,
    dependencies: Option<BTreeMap<String, String>>,
    /// A function or script to run on unloading.
    cleanup: Option<String>,
    /// The range of earlier versions that this one can stand in for.
    compatibility: Option<String>,
    /// Intents, and phrases to route on.
    triggers: Option<Vec<IntentOrPhrase>>,
    #[schemars(flatten)]
    settings: Settings,
    #[schemars(rename = "x-hive")]
    section: Option<Settings>,
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
enum IntentOrPhrase {
    Intent(Box<Trigger>),
    Phrase(String),
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Settings {
    agent: Option<bool>,
    max_steps: Option<NonZeroU64>,
    workspace: Option<String>,
    models: Option<Models>,
    scripts: Option<Scripts>,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Scripts {
    approval: Option<bool>,
    /// Milliseconds.
    timeout: Option<NonZeroU64>,
    runtimes: Option<Vec<String>>,
}
