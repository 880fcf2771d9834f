use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ActiveSkill, Error, ErrorKind, Events, Media, Result};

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

/// Gives one run the tools for its active skills.
#[async_trait]
pub trait Toolbox: Send + Sync {
    /// Refuses a skill that asks for more than the host grants.
    async fn admit(&self, skill: &ActiveSkill) -> Result<()>;

    /// The tools that these skills can use, apart from their intents.
    fn tools(&self, active: &[ActiveSkill]) -> Vec<Arc<dyn Tool>>;

    /// Those tools, and the others that some skill could use. The list is the same for any skills.
    fn all_tools(&self, active: &[ActiveSkill]) -> Vec<Arc<dyn Tool>>;

    /// The tools that belong to this skill alone.
    fn intents(&self, skill: &ActiveSkill) -> Vec<Arc<dyn Tool>>;

    /// Whether any skill can have such tools.
    fn has_intents(&self) -> bool;

    /// Ends whatever was kept running for a skill, whose loan is over.
    fn release(&self, skill: &ActiveSkill);

    /// The toolbox of a delegate of these skills. It allows nothing that they may not do.
    async fn for_delegate(
        &self,
        callers: &[ActiveSkill],
        events: Events,
    ) -> Result<Arc<dyn Toolbox>>;
}

/// What a model is told about a tool.
#[derive(Debug, Clone, PartialEq, Serialize)]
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
