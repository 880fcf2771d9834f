//! The `triggers` of skill.json.

use std::collections::HashSet;

use hive_core::{Effect, Error, Intent, Manifest, Phrase};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::fields::Fields;
use crate::yaml::with_suggestion;

const TYPES: &[&str] = &["string", "number", "boolean", "array", "object", "file", "path", "any"];

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Intent", deny_unknown_fields)]
pub(crate) struct Trigger {
    intent: String,
    description: Option<String>,
    script: Option<String>,
    /// Each parameter's type, where a final ? makes it optional; or a JSON Schema.
    #[serde(default)]
    #[schemars(extend("anyOf" = [
        { "additionalProperties": { "type": "string", "pattern": format!(r"^({})\??$", TYPES.join("|")) } },
        { "required": ["type"], "properties": { "type": { "const": "object" } } },
    ]))]
    params: Map<String, Value>,
    /// A JSON Schema.
    #[schemars(extend("type" = ["object", "boolean"]))]
    returns: Option<Value>,
    #[serde(default)]
    effect: Effect,
    /// Patterns in a request, each with the parameters that it sets.
    #[serde(default)]
    #[schemars(extend("additionalProperties" = { "type": "object" }))]
    phrases: Map<String, Value>,
    #[serde(flatten)]
    #[schemars(skip)]
    others: Map<String, Value>,
}

/// Reads the triggers. A faulty one is reported and left out.
pub(crate) fn read(fields: &mut Fields<'_>, manifest: &mut Manifest) {
    let mut names = HashSet::new();
    for trigger in fields.optional::<Vec<Value>>("triggers").unwrap_or_default() {
        if let Value::String(phrase) = trigger {
            manifest.cues.push(phrase);
            continue;
        }
        let name = trigger["intent"].as_str().unwrap_or("triggers").to_owned();
        let fault = match intent(trigger, fields) {
            Ok(intent) if intent.script.is_none() && manifest.entry.is_none() => {
                "it has no `script`, and the skill has no `entry`".to_owned()
            }
            Ok(_) if !names.insert(name.clone()) => "an earlier one has its name".to_owned(),
            Ok(intent) => {
                manifest.intents.push(intent);
                continue;
            }
            Err(fault) => fault,
        };
        fields.warn(&name, format!("the intent `{name}` is left out: {fault}"));
    }
}

fn intent(trigger: Value, fields: &mut Fields<'_>) -> Result<Intent, String> {
    let trigger: Trigger =
        serde_json::from_value(trigger).map_err(|fault| with_suggestion(&fault.to_string()))?;
    let known = ["description", "script", "params", "returns", "effect", "phrases"];
    fields.within(trigger.others, |others| others.warn_of_slips(&known));
    let mut intent = Intent::new(trigger.intent);
    intent.description = trigger.description;
    intent.script = trigger.script;
    intent.params = params_schema(trigger.params)?;
    intent.returns = trigger.returns;
    intent.effect = trigger.effect;
    for (pattern, params) in trigger.phrases {
        let Value::Object(params) = params else {
            return Err(format!("the phrase `{pattern}` should have an object of parameters"));
        };
        intent.phrases.push(Phrase::new(pattern, params).map_err(|fault| fault.to_string())?);
    }
    Ok(intent)
}

fn params_schema(mut params: Map<String, Value>) -> Result<Value, String> {
    let is_schema = params.get("properties").is_some_and(Value::is_object)
        || params.keys().any(|key| key.starts_with('$'))
        || params.get("type").is_some_and(|kind| kind == "object")
            && (params.len() == 1 || !params.values().all(Value::is_string));
    if is_schema {
        // Providers refuse a tool whose schema does not say that it is an object.
        params.entry("type").or_insert("object".into());
        return Ok(params.into());
    }
    let mut required = Vec::new();
    for (name, kind) in &mut params {
        let shorthand = kind.as_str().ok_or(format!("the type of `{name}` should be a word"))?;
        let shorthand = shorthand.trim().to_lowercase();
        if !shorthand.ends_with('?') {
            required.push(name.clone());
        }
        *kind = match shorthand.trim_end_matches('?') {
            "any" => json!({}),
            "array" => json!({ "type": "array", "items": {} }),
            format @ ("file" | "path") => json!({ "type": "string", "format": format }),
            plain if TYPES.contains(&plain) => json!({ "type": plain }),
            other => return Err(Error::unknown("type", other, TYPES.iter().copied()).to_string()),
        };
    }
    Ok(json!({
        "type": "object",
        "properties": params,
        "required": required,
        "additionalProperties": false,
    }))
}
