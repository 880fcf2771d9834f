use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::text::shorten;
use crate::{Phrase, SkillName, ToolSpec};

/// A typed operation that a skill declares. It can be called with no model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Intent {
    /// The name, unique in its skill.
    pub name: String,
    /// What it does.
    pub description: Option<String>,
    /// The script that serves it. With `None`, the skill's entry module does.
    pub script: Option<String>,
    /// The JSON Schema of its parameters. One with `"format": "file"` is a file in the work folder,
    /// and one with `"format": "path"` is a place among the files that are already there.
    pub params: Value,
    /// The JSON Schema of its result.
    pub returns: Option<Value>,
    /// What calling it again would do.
    pub effect: Effect,
    /// How a request with no model gives the parameters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub phrases: Vec<Phrase>,
}

/// What calling an intent again would do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing.
    Pure,
    /// Twice is the same as once.
    Idempotent,
    /// It may change something each time.
    #[default]
    Effectful,
}

impl Intent {
    /// An intent with no parameters.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: None,
            script: None,
            params: json!({ "type": "object", "properties": {} }),
            returns: None,
            effect: Effect::default(),
            phrases: Vec::new(),
        }
    }

    /// What a model is told about it. If its name has no Latin letter, it is known by its number in the skill.
    pub fn tool_spec(&self, skill: &SkillName, number: usize) -> ToolSpec {
        /// As for a skill's own description.
        const MAX_DESCRIPTION: usize = 1024;
        let tool = if self.name.contains(|c: char| c.is_ascii_alphabetic()) {
            ToolSpec::safe_name(&self.name)
        } else {
            format!("intent_{number}")
        };
        let Intent { name, description, params, .. } = self;
        let fallback = || format!("The `{name}` operation of the skill `{skill}`.");
        let own_name = if name.is_ascii() { String::new() } else { format!("{name}: ") };
        let description = description.as_ref().map_or_else(fallback, |it| own_name + it);
        let mut parameters = params.clone();
        // Providers know no such format, and some refuse one that they do not know.
        for (name, schema) in self.parameters() {
            let meaning = match schema["format"].as_str() {
                Some("file") => "a file's name in the work folder",
                Some("path") => "a path in the work folder",
                _ => continue,
            };
            if let Some(schema) = parameters["properties"][name].as_object_mut() {
                schema.shift_remove("format");
                schema.entry("description").or_insert(meaning.into());
            }
        }
        ToolSpec::new(tool, shorten(&description, MAX_DESCRIPTION), parameters)
    }

    /// Each parameter's name and schema.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, &Value)> {
        let properties = self.params["properties"].as_object();
        properties.into_iter().flatten().map(|(name, schema)| (name.as_str(), schema))
    }

    /// The names of the parameters that are files.
    pub fn file_parameters(&self) -> impl Iterator<Item = &str> {
        self.parameters().filter(|(_, schema)| schema["format"] == "file").map(|(name, _)| name)
    }

    /// The names of the parameters that must be given.
    pub fn required_parameters(&self) -> impl Iterator<Item = &str> {
        self.params["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}
