//! A plan as it is written. These types read it, and its JSON Schema is derived from them.
//!
//! Nested parts stay values until they are read, so that an error can name the node or the check.
//! YAML reads a key with nothing after it as null, which is the same as leaving it out.

use hive_core::text::shorten;
use hive_core::{Effect, Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Number, Value};

use crate::{Kind, invalid};

/// The JSON Schema of a plan.
pub fn plan_schema() -> Value {
    schemars::schema_for!(PlanFormat).into()
}

/// A task as a graph of steps.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Hive plan", extend("required" = ["nodes"]))]
#[expect(dead_code, reason = "some keys are only for people and editors")]
pub(crate) struct PlanFormat {
    #[serde(rename = "$schema")]
    schema: Option<String>,
    #[schemars(range(equal = 1))]
    version: Option<u64>,
    name: Option<String>,
    #[schemars(with = "Option<String>")]
    description: Option<Value>,
    #[schemars(with = "Option<Vec<NodeFormat>>", length(min = 1, max = 100_000))]
    pub(crate) nodes: Option<Vec<Value>>,
    /// Order between steps, beyond what references imply. A step sees the files of the steps above it.
    #[schemars(with = "Option<Vec<EdgeFormat>>")]
    pub(crate) edges: Option<Vec<Value>>,
    /// What is masked between steps, and in the journal and the reports.
    #[schemars(with = "Option<RedactionFormat>")]
    pub(crate) redact: Option<Value>,
    /// Repairs to try for each step.
    #[schemars(range(max = 100), extend("default" = 8))]
    pub(crate) max_repairs: Option<usize>,
    /// Steps that run side by side.
    #[schemars(range(min = 1, max = 256), extend("default" = 8))]
    pub(crate) max_parallel: Option<usize>,
    /// Passes in a row that make a check a gate.
    #[schemars(range(min = 3, max = 1_000_000), extend("default" = 3))]
    pub(crate) gate_after: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "node", extend(
    "oneOf" = [{ "required": ["intent"] }, { "required": ["message"] }],
    "dependentRequired" = { "params": ["intent"] },
))]
#[expect(dead_code, reason = "the id is read first, and the description is for people")]
pub(crate) struct NodeFormat {
    /// Up to 128 letters, digits, `_` and `-`.
    id: Name,
    #[schemars(with = "Option<String>")]
    description: Option<Value>,
    /// `name` or `name@range`. Without it, the best skill.
    pub(crate) skill: Option<String>,
    pub(crate) intent: Option<String>,
    /// A string that is `$node` or `$node.path` stands for that output. `$$` escapes.
    #[schemars(extend("type" = ["object", "string", "null"]))]
    pub(crate) params: Option<Value>,
    /// For an agent: text, a reference, or a list of those.
    #[schemars(extend("type" = ["string", "array", "null"], "items" = { "type": "string" }))]
    pub(crate) message: Option<Value>,
    #[schemars(with = "Option<Vec<CheckFormat>>")]
    pub(crate) checks: Option<Vec<Value>>,
    pub(crate) effect: Option<Effect>,
    /// A JSON Schema for the output, in place of the intent's.
    pub(crate) returns: Option<Map<String, Value>>,
    /// The only skills that a repair may turn to. Without it, none for a node that names its skill.
    pub(crate) substitutes: Option<Vec<String>>,
    /// What to ask a model about the output. Its answer is advice.
    pub(crate) review: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "edge")]
pub(crate) struct EdgeFormat {
    pub(crate) from: Name,
    pub(crate) to: Name,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "redaction")]
pub(crate) struct RedactionFormat {
    /// Keys to mask at any depth.
    #[schemars(inner(pattern("^[^.]+$")))]
    pub(crate) fields: Option<Vec<String>>,
    pub(crate) patterns: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields, rename = "check", extend("oneOf" = [
    { "required": ["any"] },
    { "required": ["all"] },
    { "required": ["check"], "properties": { "check": { "const": "not_empty" } } },
    { "required": ["check", "n"], "properties": { "check": { "enum": ["min_length", "max_length"] } } },
    { "required": ["check", "pattern"], "properties": { "check": { "const": "regex_match" } } },
    { "required": ["check", "keys"], "properties": { "check": { "const": "has_keys" } } },
    {
        "required": ["check"],
        "properties": { "check": { "const": "in_range" } },
        "anyOf": [{ "required": ["low"] }, { "required": ["high"] }]
    },
]))]
pub(crate) struct CheckFormat {
    pub(crate) kind: Option<Kind>,
    /// Judge it before the output is released, whatever its history.
    pub(crate) gate: Option<bool>,
    /// A dotted path. Without it, the whole value.
    pub(crate) subject: Option<Name>,
    pub(crate) check: Option<PrimitiveName>,
    pub(crate) n: Option<usize>,
    pub(crate) pattern: Option<String>,
    pub(crate) low: Option<Number>,
    pub(crate) high: Option<Number>,
    #[schemars(length(min = 1))]
    pub(crate) keys: Option<Vec<String>>,
    #[schemars(with = "Option<Vec<CheckFormat>>", length(min = 1))]
    pub(crate) any: Option<Vec<Value>>,
    #[schemars(with = "Option<Vec<CheckFormat>>", length(min = 1))]
    pub(crate) all: Option<Vec<Value>>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(crate) enum PrimitiveName {
    NotEmpty,
    MinLength,
    MaxLength,
    RegexMatch,
    InRange,
    HasKeys,
}

/// Text, which YAML reads as a number if it is all digits.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "it must be text")]
#[schemars(inline)]
pub(crate) enum Name {
    Text(String),
    Digits(u64),
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        match name {
            Name::Text(text) => text,
            Name::Digits(number) => number.to_string(),
        }
    }
}

/// Reads a mapping. An error names the key.
pub(crate) fn read<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T> {
    if !value.is_object() {
        return Err(invalid(format!("{} is not a mapping", shorten(&value.to_string(), 60))));
    }
    serde_path_to_error::deserialize(value).map_err(|fault| {
        let (key, fault) = (fault.path().to_string(), fault.into_inner().to_string());
        // serde quotes the name that it was given, and then those that it knows.
        let mut quoted = fault.split('`').skip(1).step_by(2);
        let first = quoted.next().unwrap_or_default();
        match fault.split_once(" `").map(|(opening, _)| opening) {
            Some("unknown field") => unknown("key", first, quoted),
            Some("unknown variant") => unknown(&key, first, quoted),
            Some("missing field") => missing(first),
            _ => {
                let fault = fault
                    .replace("expected usize", "expected a whole number")
                    .replace("expected u64", "expected a whole number")
                    .replace("expected a JSON number", "expected a number")
                    .replace("expected a sequence", "expected a list");
                invalid(format!("`{key}`: {}", shorten(&fault, 200)))
            }
        }
    })
}

pub(crate) fn missing(key: &str) -> Error {
    invalid(format!("`{key}` is missing"))
}

/// A wrong name in a plan is a fault of the input, and not something that was looked for.
pub(crate) fn unknown<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Error {
    let error = Error::unknown(what, name, known);
    let fault = invalid(error.message());
    if let Some(hint) = error.hint() { fault.with_hint(hint) } else { fault }
}
