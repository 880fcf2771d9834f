use std::borrow::Cow;
use std::ops::AddAssign;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Event, Events, Media, ModelSettings, Result, ToolCall, ToolReply, ToolSpec};

/// A language model that can call tools.
#[async_trait]
pub trait Model: Send + Sync {
    /// `PROVIDER:NAME`, for traces.
    fn name(&self) -> Cow<'_, str> {
        "custom:custom".into()
    }

    /// Its own settings, over which a prompt's go. Hive keeps prompts within its `context_tokens`.
    fn settings(&self) -> ModelSettings {
        ModelSettings::default()
    }

    /// Whether it takes images and PDFs. If not, its prompts say so in place of each.
    fn can_see(&self) -> bool {
        false
    }

    /// The model's next turn.
    async fn complete(&self, prompt: &Prompt) -> Result<Reply>;

    /// The same, with its text also sent as [`Event::Text`] while it is written.
    async fn stream(&self, prompt: &Prompt, events: &Events) -> Result<Reply> {
        let reply = self.complete(prompt).await?;
        if !reply.text.is_empty() {
            events.emit(Event::Text { text: reply.text.clone() });
        }
        Ok(reply)
    }
}

/// All that a model is sent for one turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prompt {
    /// The system prompt.
    pub system: String,
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
    /// The request's settings, which go over the model's own.
    #[serde(skip)]
    pub settings: ModelSettings,
    /// Texts at which the answer is to end.
    #[serde(skip)]
    pub stop: Vec<String>,
    /// Whether the answer must be a call.
    #[serde(skip)]
    pub tool_choice: ToolChoice,
    /// A JSON Schema for the provider to hold the answer to, once asking in words has failed.
    #[serde(skip)]
    pub answer_schema: Option<Value>,
}

/// Whether a model must call a tool.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// It may also answer in words.
    #[default]
    Auto,
    /// It must answer in words.
    None,
    /// It must call one.
    Required,
    /// It must call this one.
    Named(String),
}

impl Prompt {
    /// Whether `needle` is anywhere in the system prompt, a message or a tool's description.
    pub fn contains(&self, needle: &str) -> bool {
        self.system.contains(needle)
            || self.messages.iter().any(|message| message.text().contains(needle))
            || self.tools.iter().any(|tool| tool.description.contains(needle))
    }
}

/// One turn of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// What the user wrote.
    User(String),
    /// What the model answered.
    Assistant(Reply),
    /// A call of the model's, and what the tool answered.
    Tool(ToolCall, ToolReply),
    /// The images and PDFs that belong to the user's next message, after a line about each.
    Attachments(String, Vec<Media>),
}

impl Message {
    /// The text of the turn.
    pub fn text(&self) -> &str {
        match self {
            Self::User(text) | Self::Attachments(text, _) => text,
            Self::Assistant(reply) => &reply.text,
            Self::Tool(_, reply) => &reply.text,
        }
    }

    /// The images and PDFs that it shows.
    pub fn media(&self) -> &[Media] {
        match self {
            Self::Attachments(_, media) | Self::Tool(_, ToolReply { media, .. }) => media,
            Self::User(_) | Self::Assistant(_) => &[],
        }
    }

    /// Its text and its media, if it is of a kind that can have any.
    pub fn media_mut(&mut self) -> Option<(&mut String, &mut Vec<Media>)> {
        match self {
            Self::Attachments(text, media) | Self::Tool(_, ToolReply { text, media, .. }) => {
                Some((text, media))
            }
            Self::User(_) | Self::Assistant(_) => None,
        }
    }
}

/// A model's turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// What it said.
    pub text: String,
    /// The tools that it wants run.
    pub tool_calls: Vec<ToolCall>,
    /// What the turn cost.
    pub usage: Usage,
    /// Whether the provider stopped it early, at a token limit or a filter.
    pub cut_short: bool,
    /// What the provider must be sent back unchanged, such as signed reasoning.
    pub provider_state: Option<Value>,
    /// What the user should know, such as that an image was left out. The run sends them on as events.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Reply {
    /// A turn that only says something.
    pub fn say(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A turn that calls one tool.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::default().and_call(tool, arguments)
    }

    /// Records what the turn cost.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    /// Adds a tool call to the turn.
    #[must_use]
    pub fn and_call(mut self, tool: &str, arguments: Value) -> Self {
        let id = format!("call_{}", self.tool_calls.len());
        self.tool_calls.push(ToolCall::new(id, tool, arguments));
        self
    }
}

/// Tokens spent, as the provider counts them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens sent, the cached ones included.
    pub prompt_tokens: u64,
    /// Those of them that came from the provider's cache.
    pub cached_tokens: u64,
    /// Tokens written.
    pub completion_tokens: u64,
    /// Tokens sent and written.
    pub total_tokens: u64,
}

impl Usage {
    /// The counts of one turn.
    pub fn new(prompt_tokens: u64, cached_tokens: u64, completion_tokens: u64) -> Self {
        let total_tokens = prompt_tokens + completion_tokens;
        Self { prompt_tokens, cached_tokens, completion_tokens, total_tokens }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = Self::new(
            self.prompt_tokens + other.prompt_tokens,
            self.cached_tokens + other.cached_tokens,
            self.completion_tokens + other.completion_tokens,
        );
    }
}
