//! The parts of OpenAI's chat request.

use hive_facade::tools::{ToolCall, ToolSpec};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::failure::{Answer, Failure};

#[derive(Deserialize, ToSchema)]
pub(super) struct ChatMessage {
    #[schema(inline)]
    pub(super) role: Role,
    #[schema(inline)]
    content: Option<Content>,
    #[schema(inline)]
    pub(super) tool_calls: Option<Vec<Call>>,
    pub(super) tool_call_id: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "it must be text, or a list of parts")]
enum Content {
    Text(String),
    Parts(#[schema(inline)] Vec<Part>),
}

/// Only text is taken.
#[derive(Deserialize, ToSchema)]
struct Part {
    text: Option<String>,
}

impl ChatMessage {
    pub(super) fn text(&self) -> Answer<String> {
        match &self.content {
            None => Ok(String::new()),
            Some(Content::Text(text)) => Ok(text.clone()),
            Some(Content::Parts(parts)) => {
                let texts: Option<Vec<_>> = parts.iter().map(|part| part.text.as_deref()).collect();
                texts.map(|texts| texts.join("\n")).ok_or_else(|| {
                    Failure::invalid(
                        "a message's content must be text; send files to /uploads and /tasks",
                    )
                })
            }
        }
    }
}

#[derive(Deserialize, ToSchema)]
pub(super) struct Call {
    id: String,
    #[schema(inline)]
    function: CalledFunction,
}

#[derive(Deserialize, ToSchema)]
struct CalledFunction {
    name: String,
    /// JSON, as text.
    arguments: Option<String>,
}

impl From<&Call> for ToolCall {
    fn from(call: &Call) -> Self {
        let text = call.function.arguments.as_deref().unwrap_or("{}");
        let arguments = serde_json::from_str(text).unwrap_or_else(|_| text.into());
        Self::new(&call.id, &call.function.name, arguments)
    }
}

#[derive(Deserialize, ToSchema)]
pub(super) struct ChatTool {
    #[schema(inline)]
    function: Function,
}

#[derive(Deserialize, ToSchema)]
struct Function {
    name: String,
    description: Option<String>,
    #[schema(value_type = Option<Object>)]
    parameters: Option<Value>,
}

impl From<&ChatTool> for ToolSpec {
    fn from(ChatTool { function }: &ChatTool) -> Self {
        let parameters = match &function.parameters {
            Some(parameters) if parameters.is_object() => parameters.clone(),
            // PHP writes an empty object as a list.
            _ => json!({ "type": "object", "properties": {} }),
        };
        Self::new(&function.name, function.description.as_deref().unwrap_or_default(), parameters)
    }
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum ToolChoice {
    Auto,
    None,
    #[serde(untagged)]
    Other(Value),
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default)]
pub(super) struct StreamOptions {
    pub(super) include_usage: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ResponseFormat {
    Text,
    JsonObject,
    JsonSchema {
        #[schema(inline)]
        json_schema: NamedSchema,
    },
}

#[derive(Deserialize, ToSchema)]
pub(super) struct NamedSchema {
    #[schema(value_type = Option<Object>)]
    schema: Option<Value>,
}

impl ResponseFormat {
    pub(super) fn schema(&self) -> Option<Value> {
        match self {
            Self::Text => None,
            Self::JsonSchema { json_schema: NamedSchema { schema: Some(schema) } } => {
                Some(schema.clone())
            }
            Self::JsonObject | Self::JsonSchema { .. } => Some(json!({ "type": "object" })),
        }
    }
}
