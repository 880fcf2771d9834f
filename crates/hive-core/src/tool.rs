use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ActiveSkill, Error, ErrorKind, Result};

/// Something that a model can call.
#[async_trait]
pub trait Tool: Send + Sync {
    /// What the model is told about the tool.
    fn spec(&self) -> ToolSpec;

    /// Runs the tool with arguments that fit its schema.
    ///
    /// Only `Err` ends the run. What the model could mend goes back as [`ToolReply::failure`].
    async fn call(&self, arguments: Value) -> Result<ToolReply>;
}

/// Gives one run the tools for its active skills.
#[async_trait]
pub trait Toolbox: Send + Sync {
    /// Refuses a skill that asks for more than the host grants.
    async fn admit(&self, skill: &ActiveSkill) -> Result<()>;

    /// The tools that these skills can use.
    fn tools(&self, active: &[ActiveSkill]) -> Vec<Arc<dyn Tool>>;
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
}

impl ToolReply {
    /// The tool did what was asked.
    pub fn success(text: impl Into<String>) -> Self {
        Self { text: text.into(), failed: false }
    }

    /// The tool did not, and the model should hear why.
    pub fn failure(text: impl Into<String>) -> Self {
        Self { text: text.into(), failed: true }
    }

    /// Feedback for the model from an error, unless that is a failure of the host.
    pub fn from_error(error: Error) -> Result<Self> {
        match error.kind() {
            ErrorKind::Io | ErrorKind::Model => Err(error),
            _ => Ok(Self::failure(format!("Error: {error}"))),
        }
    }
}
