use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use crate::{History, SkillName, ToolCall, ToolReply, Usage};

/// What a run came to.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Outcome {
    text: String,
    mode: Mode,
    ending: Ending,
    activated: Vec<SkillName>,
    tool_calls: Vec<ToolUse>,
    #[serde(serialize_with = "crate::text::serialize_paths")]
    files: Vec<PathBuf>,
    usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pending_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip)]
    history: Option<History>,
}

/// Who answered a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// A model.
    Model,
    /// An intent, with no model.
    Direct,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// The request was answered.
    Answered,
    /// The model still wanted tools at its last step.
    OutOfSteps,
    /// The next step would have passed the budget of tokens.
    OutOfTokens,
    /// The deadline passed.
    TimedOut,
    /// The host cancelled the run.
    Cancelled,
    /// The model did not give JSON that fits the schema, though it was told what was wrong.
    InvalidOutput,
    /// The provider stopped the answer early.
    CutShort,
    /// The intent's script failed, or its result was not as declared.
    IntentFailed,
    /// No model is named, and no intent honours the whole request.
    NeedsModel,
    /// No model is named, and the best intent may change something, so it runs only if the request names it.
    /// [`Outcome::pending_calls`] has the call.
    NeedsConfirmation,
    /// The model has called tools that the host's client runs. See [`Outcome::pending_calls`].
    NeedsTools,
}

/// A tool call and its result.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolUse {
    /// The tool.
    pub name: String,
    /// What it was given.
    pub arguments: Value,
    /// What it answered.
    pub result: String,
    /// Whether it failed.
    pub failed: bool,
}

impl ToolUse {
    /// The record of a call.
    pub fn new(call: ToolCall, reply: ToolReply) -> Self {
        let ToolCall { name, arguments, .. } = call;
        Self { name, arguments, result: reply.text, failed: reply.failed }
    }
}

impl Outcome {
    /// An outcome with no skills, calls, files or cost.
    pub fn new(mode: Mode, ending: Ending, text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            mode,
            ending,
            activated: Vec::new(),
            tool_calls: Vec::new(),
            files: Vec::new(),
            usage: Usage::default(),
            value: None,
            pending_calls: Vec::new(),
            warnings: Vec::new(),
            history: None,
        }
    }

    /// Records the active skills.
    #[must_use]
    pub fn with_activated(self, activated: Vec<SkillName>) -> Self {
        Self { activated, ..self }
    }

    /// Records the tool calls.
    #[must_use]
    pub fn with_tool_calls(self, tool_calls: Vec<ToolUse>) -> Self {
        Self { tool_calls, ..self }
    }

    /// Records the files that were produced.
    #[must_use]
    pub fn with_files(self, files: Vec<PathBuf>) -> Self {
        Self { files, ..self }
    }

    /// Records the cost.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    /// Records a result that is JSON.
    #[must_use]
    pub fn with_value(self, value: Value) -> Self {
        Self { value: Some(value), ..self }
    }

    /// Records the conversation so far.
    #[must_use]
    pub fn with_history(self, history: Option<History>) -> Self {
        Self { history, ..self }
    }

    /// Records the calls that are left to the host's client.
    #[must_use]
    pub fn with_pending_calls(self, pending_calls: Vec<ToolCall>) -> Self {
        Self { pending_calls, ..self }
    }

    /// Records the warnings.
    #[must_use]
    pub fn with_warnings(self, warnings: Vec<String>) -> Self {
        Self { warnings, ..self }
    }

    /// What the run and its delegates warned of, each once.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The calls that are left to the host's client, if it ended with [`Ending::NeedsTools`].
    pub fn pending_calls(&self) -> &[ToolCall] {
        &self.pending_calls
    }

    /// The conversation with this turn in it, if the request was part of one.
    pub fn history(&self) -> Option<&History> {
        self.history.as_ref()
    }

    /// The answer or, where there is none, why not.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Who answered.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// How the run ended.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// Whether the request was answered in full.
    pub fn is_answered(&self) -> bool {
        self.ending == Ending::Answered
    }

    /// The skills that were active, in the order of their activation.
    pub fn activated(&self) -> &[SkillName] {
        &self.activated
    }

    /// The tool calls, in order.
    pub fn tool_calls(&self) -> &[ToolUse] {
        &self.tool_calls
    }

    /// The files that the run made or changed in its work folder.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The tokens of all steps together, the delegates' included.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The intent's result in direct mode, or the answer that was held to a schema.
    pub fn value(&self) -> Option<&Value> {
        self.value.as_ref()
    }
}
