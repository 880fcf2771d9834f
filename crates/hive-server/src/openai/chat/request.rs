//! From a chat request to Hive's.

use hive_facade::models::{Effort, ModelSettings};
use hive_facade::{Hive, Request};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::message::ChatMessage;
use crate::attachment::Attachment;
use crate::conversation::{Item, Owner};
use crate::failure::{Answer, Failure};
use crate::openai::options::{Function, Options, Verbosity};
use crate::openai::wire::{self, TextOr};

/// OpenAI's fields that change no answer.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "metadata", "prediction", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention",
    "service_tier", "store",
];
/// Those that ask for what Hive cannot do.
#[rustfmt::skip]
const UNSUPPORTED: &[&str] = &[
    "audio", "function_call", "functions", "logit_bias", "logprobs", "modalities", "moderation",
    "top_logprobs", "web_search_options",
];

/// A field of OpenAI's that Hive cannot honour is refused, and any other gives a warning.
#[derive(Deserialize, ToSchema)]
#[schema(example = json!({ "model": "default", "messages": [{ "role": "user", "content": "Hello" }] }))]
pub(crate) struct ChatRequest {
    #[serde(default)]
    pub(super) model: String,
    messages: Vec<ChatMessage>,
    /// The ids from `/uploads` or `/v1/files` of more files for the work folder.
    files: Option<Vec<String>>,
    pub(super) stream: Option<bool>,
    #[schema(inline)]
    stream_options: Option<StreamOptions>,
    /// The client's own functions.
    #[schema(value_type = Option<Vec<Object>>)]
    tools: Option<Vec<Tool>>,
    /// `auto`, `none`, `required`, one of the tools, or those that are allowed.
    tool_choice: Option<Value>,
    pub(super) parallel_tool_calls: Option<bool>,
    #[schema(inline)]
    response_format: Option<ResponseFormat>,
    #[schema(maximum = 1)]
    n: Option<u32>,
    /// For each of the model's answers, also those that only call a skill's tool.
    max_completion_tokens: Option<u32>,
    /// The older name of `max_completion_tokens`.
    max_tokens: Option<u32>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    frequency_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    seed: Option<i64>,
    #[schema(value_type = Option<Vec<String>>)]
    stop: Option<TextOr<String>>,
    #[schema(value_type = Option<String>)]
    reasoning_effort: Option<Effort>,
    #[schema(value_type = Option<String>)]
    verbosity: Option<Verbosity>,
    /// Keeps apart the conversations of users who share a token.
    safety_identifier: Option<String>,
    /// The older name of `safety_identifier`.
    user: Option<String>,
    #[serde(flatten)]
    #[schema(ignore)]
    others: Map<String, Value>,
}

#[derive(Deserialize)]
struct Tool {
    function: Function,
}

#[derive(Deserialize, ToSchema)]
struct StreamOptions {
    include_usage: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ResponseFormat {
    Text,
    JsonObject,
    JsonSchema {
        #[schema(inline)]
        json_schema: NamedSchema,
    },
}

#[derive(Deserialize, ToSchema)]
struct NamedSchema {
    #[schema(value_type = Option<Object>)]
    schema: Option<Value>,
}

impl ChatRequest {
    /// Gives a warning for each field that is not known. Chat programs add some for other servers.
    pub(super) fn check(&self) -> Answer<Vec<String>> {
        if self.n.is_some_and(|n| n != 1) {
            return Err(Failure::invalid("`n` must be 1").code("unsupported_value").param("n"));
        }
        let mut warnings = Vec::new();
        for (field, value) in &self.others {
            if !wire::is_set(value)
                || HARMLESS.contains(&&**field)
                || (&**field, value) == ("modalities", &json!(["text"]))
            {
                continue;
            }
            if field.starts_with("function") && UNSUPPORTED.contains(&&**field) {
                return Err(Failure::unsupported(field)
                    .hint("give `tools` in place of the older `functions`"));
            } else if UNSUPPORTED.contains(&&**field) {
                return Err(Failure::unsupported(field));
            }
            warnings.push(format!(
                "the field `{}` is not known, and has no effect",
                hive_facade::text::shorten(field, 80)
            ));
        }
        Ok(warnings)
    }

    pub(super) fn owner(&self, token: &str) -> Owner {
        Owner::new("chat", token, [&self.user, &self.safety_identifier])
    }

    pub(super) fn take_items(&mut self) -> Answer<Vec<Item>> {
        let mut items = Vec::new();
        for (index, message) in std::mem::take(&mut self.messages).into_iter().enumerate() {
            message
                .add_to(&mut items)
                .map_err(|failure| failure.param(&format!("messages[{index}]")))?;
        }
        Ok(items)
    }

    pub(super) fn stored_files(&self) -> impl Iterator<Item = Attachment> {
        self.files.iter().flatten().cloned().map(Attachment::Stored)
    }

    pub(super) fn streams_usage(&self) -> bool {
        self.stream_options.as_ref().is_some_and(|options| options.include_usage == Some(true))
    }

    pub(super) fn schema(&self) -> Option<Value> {
        match self.response_format.as_ref()? {
            ResponseFormat::Text => None,
            ResponseFormat::JsonSchema { json_schema: NamedSchema { schema: Some(schema) } } => {
                Some(schema.clone())
            }
            _ => Some(json!({ "type": "object" })),
        }
    }

    pub(super) fn apply(&self, mut request: Request, hive: &Hive) -> Answer<Request> {
        for text in self.stop.clone().map(|stop| stop.into_list(|text| text)).unwrap_or_default() {
            request = request.stop_at(text);
        }
        let mut settings = ModelSettings::default();
        settings.max_tokens = self.max_completion_tokens.or(self.max_tokens);
        settings.temperature = self.temperature;
        settings.top_p = self.top_p;
        settings.frequency_penalty = self.frequency_penalty;
        settings.presence_penalty = self.presence_penalty;
        settings.seed = self.seed;
        settings.reasoning_effort = self.reasoning_effort;
        let options = Options {
            model: self.model.clone(),
            settings,
            verbosity: self.verbosity,
            schema: self.schema(),
            functions: self.tools.iter().flatten().map(|tool| tool.function.clone()).collect(),
            has_hosted_shell: false,
            tool_choice: self.tool_choice.clone(),
        };
        options.apply(request, hive)
    }
}
