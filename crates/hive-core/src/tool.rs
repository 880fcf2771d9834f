use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, ErrorKind, Media, Result};

/// Something that a model can call.
#[async_trait]
pub trait Tool: Send + Sync {
    /// What the model is told about the tool.
    fn spec(&self) -> ToolSpec;

    /// Runs the tool with arguments that fit its schema.
    ///
    /// Only `Err` ends the run. What the model could mend goes back as [`ToolReply::failure`].
    async fn call(&self, arguments: Value) -> Result<ToolReply>;

    /// Whether its calls may overlap with others of the same turn. By default they run in order.
    fn is_parallel(&self) -> bool {
        false
    }
}

/// Tools that another process serves, such as an MCP server's.
#[async_trait]
pub trait ToolServer: Send + Sync {
    /// The name that the host gave it.
    fn name(&self) -> &str;

    /// The tools that it has now. If `patience` runs out first, connecting goes on, for a later caller.
    async fn tools(&self, patience: Option<Duration>) -> Result<Vec<Arc<dyn Tool>>>;

    /// The tools that it had at the last call of one, or of [`Self::tools`].
    fn known_tools(&self) -> Vec<Arc<dyn Tool>>;

    /// Ends the connection, and waits for a program to exit.
    async fn close(&self);
}

/// What a model is told about a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name that the model calls it by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

impl ToolSpec {
    /// The names of Hive's own tools, which no other may take.
    pub const RESERVED: &[&str] = &[
        "activate_skill",
        "call_skill",
        "edit_file",
        "list_skill_files",
        "read_file",
        "read_resource",
        "run_command",
        "run_intent",
        "run_script",
        "search_skills",
        "write_file",
    ];

    /// Providers allow 64 characters, and this leaves room for a number after a name.
    pub const MAX_NAME_LENGTH: usize = 58;

    /// The nearest name that every provider takes.
    pub fn safe_name(name: &str) -> String {
        let safe = |c: char| if Self::allows_in_name(c) { c } else { '_' };
        // Gemini also wants a letter or an underscore first.
        let lead =
            (!name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')).then_some('_');
        lead.into_iter().chain(name.chars().map(safe)).take(Self::MAX_NAME_LENGTH).collect()
    }

    /// Whether every provider takes this character in a name.
    pub fn allows_in_name(character: char) -> bool {
        character.is_ascii_alphanumeric() || matches!(character, '-' | '_')
    }

    /// A tool's name, description and argument schema.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self { name: name.into(), description: description.into(), parameters }
    }

    /// The same, with the schema derived from the type of the arguments.
    #[cfg(feature = "schema")]
    pub fn typed<A: schemars::JsonSchema>(name: &str, description: &str) -> Self {
        // Not every provider follows a reference.
        let mut settings = schemars::generate::SchemaSettings::draft2020_12();
        settings.inline_subschemas = true;
        settings.meta_schema = None;
        let mut schema = settings.into_generator().into_root_schema_for::<A>();
        // The type's name tells a model nothing, and costs tokens in every request.
        schema.remove("title");
        // An optional argument is left out, and some providers refuse a list of types or `uint32`.
        // What is left out here, reading the arguments still checks.
        let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
        for property in
            properties.into_iter().flat_map(|all| all.values_mut()).filter_map(Value::as_object_mut)
        {
            if let Some([kind, null]) =
                property.get("type").and_then(Value::as_array).map(Vec::as_slice)
                && null == "null"
            {
                property["type"] = kind.clone();
            }
            if property.get("type").is_some_and(|kind| kind == "integer" || kind == "number") {
                property.retain(|key, value| key != "format" && (key != "minimum" || *value != 0));
            }
        }
        Self::new(name, description, schema.into())
    }
}

/// A model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The provider's name for this call.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments, or their text if they were not JSON.
    pub arguments: Value,
}

impl ToolCall {
    /// A call of the named tool.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        Self { id: id.into(), name: name.into(), arguments }
    }
}

/// What a tool tells the model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolReply {
    /// The result, or what went wrong.
    pub text: String,
    /// Whether the tool failed to do what was asked.
    pub failed: bool,
    /// Images and PDFs for the model to look at.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<Media>,
}

impl ToolReply {
    /// The tool did what was asked.
    pub fn success(text: impl Into<String>) -> Self {
        Self { text: text.into(), failed: false, media: Vec::new() }
    }

    /// The tool did not, and the model should hear why.
    pub fn failure(text: impl Into<String>) -> Self {
        Self { text: text.into(), failed: true, media: Vec::new() }
    }

    /// Adds an image or a PDF.
    #[must_use]
    pub fn with_media(mut self, media: Media) -> Self {
        self.media.push(media);
        self
    }

    /// Feedback for the model from an error, unless that is a failure of the host.
    pub fn from_error(error: Error) -> Result<Self> {
        match error.kind() {
            ErrorKind::Io | ErrorKind::Model | ErrorKind::ContextOverflow => Err(error),
            _ => Ok(Self::failure(format!("Error: {error}"))),
        }
    }
}
