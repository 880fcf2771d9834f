//! From a request for a response to Hive's.

use hive_facade::models::{Effort, ModelSettings};
use hive_facade::{Hive, Request};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::tools::Tools;
use crate::conversation::Owner;
use crate::failure::{Answer, Failure};
use crate::openai::options::{Options, Verbosity};
use crate::openai::wire::{self, TextOr};

/// OpenAI's fields that change no answer. A history that is too long always loses its oldest turns, with a warning.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "client_metadata", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "service_tier",
    "storage_routing", "stream_options", "truncation",
];

/// A field that Hive cannot honour is refused.
#[derive(Deserialize, ToSchema)]
#[schema(example = json!({ "model": "default", "input": "Hello" }))]
pub(crate) struct ResponseRequest {
    /// A configured alias. Any other name stands for the default.
    #[serde(default)]
    model: String,
    /// Text, or a list of items.
    #[schema(value_type = Option<serde_json::Value>)]
    pub(super) input: Option<TextOr<Value>>,
    pub(super) instructions: Option<String>,
    pub(super) previous_response_id: Option<String>,
    /// Of the types `function` and `shell`.
    #[schema(value_type = Option<Vec<Object>>)]
    pub(super) tools: Option<Vec<Value>>,
    tool_choice: Option<Value>,
    pub(super) parallel_tool_calls: Option<bool>,
    /// Its `format` and `verbosity`.
    #[schema(value_type = Option<Object>)]
    text: Option<Text>,
    /// Its `effort`. No summary of the reasoning is given.
    #[schema(value_type = Option<Object>)]
    reasoning: Option<Reasoning>,
    /// For each of the model's answers, also those that only call a tool.
    max_output_tokens: Option<u32>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    frequency_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    pub(super) stream: Option<bool>,
    pub(super) background: Option<bool>,
    pub(super) store: Option<bool>,
    include: Option<Vec<String>>,
    #[schema(value_type = Option<Object>)]
    metadata: Option<Map<String, Value>>,
    /// Keeps apart the conversations of users who share a token.
    safety_identifier: Option<String>,
    /// The older name of `safety_identifier`.
    user: Option<String>,
    #[serde(flatten)]
    #[schema(ignore)]
    others: Map<String, Value>,
}

#[derive(Deserialize)]
struct Text {
    format: Option<Value>,
    verbosity: Option<Verbosity>,
}

#[derive(Deserialize)]
struct Reasoning {
    effort: Option<Effort>,
    mode: Option<String>,
}

impl ResponseRequest {
    pub(super) fn check(&self) -> Answer<()> {
        let asks = |(field, value): &(&String, &Value)| {
            wire::is_set(value) && !HARMLESS.contains(&field.as_str())
        };
        if let Some((field, _)) = self.others.iter().find(asks) {
            return Err(Failure::unsupported(field));
        }
        if self.include.iter().flatten().any(|part| part.ends_with("logprobs")) {
            return Err(Failure::unsupported("logprobs").param("include"));
        }
        if self
            .reasoning
            .iter()
            .flat_map(|reasoning| &reasoning.mode)
            .any(|mode| mode != "standard")
        {
            return Err(Failure::unsupported("reasoning.mode"));
        }
        if self.background == Some(true) && self.store == Some(false) {
            return Err(
                Failure::invalid("a response in the background must be stored").param("store")
            );
        }
        let format = self.format();
        match format["type"].as_str() {
            Some("text" | "json_object") => Ok(()),
            Some("json_schema") if format["schema"].is_object() => Ok(()),
            _ => Err(Failure::invalid(
                "`text.format` must be text, json_object, or json_schema with its `schema`",
            )
            .param("text.format")),
        }
    }

    pub(super) fn owner(&self, token: &str) -> Owner {
        Owner::new("response", token, [&self.user, &self.safety_identifier])
    }

    pub(super) fn schema(&self) -> Option<Value> {
        let format = self.format();
        let any_object = || json!({ "type": "object" });
        (format["type"] != "text").then(|| format.get("schema").cloned().unwrap_or_else(any_object))
    }

    pub(super) fn apply(
        &self,
        tools: &Tools,
        mut request: Request,
        hive: &Hive,
    ) -> Answer<Request> {
        if let Some(skills) = tools.local_skills() {
            request = request.instruct(skills);
        }
        let mut settings = ModelSettings::default();
        settings.max_tokens = self.max_output_tokens;
        settings.temperature = self.temperature;
        settings.top_p = self.top_p;
        settings.frequency_penalty = self.frequency_penalty;
        settings.presence_penalty = self.presence_penalty;
        settings.reasoning_effort = self.effort();
        let options = Options {
            model: self.model.clone(),
            settings,
            verbosity: self.text.as_ref().and_then(|text| text.verbosity),
            schema: self.schema(),
            functions: tools.functions.clone(),
            has_hosted_shell: tools.container.is_some(),
            tool_choice: self.tool_choice.clone(),
        };
        options.apply(request, hive)
    }

    /// The fields that a response repeats, apart from its tools.
    pub(super) fn echo(&self) -> Value {
        json!({
            "model": self.model, "instructions": self.instructions, "previous_response_id": self.previous_response_id,
            "tool_choice": self.tool_choice.clone().unwrap_or_else(|| "auto".into()),
            "parallel_tool_calls": self.parallel_tool_calls != Some(false), "text": { "format": self.format() },
            "reasoning": { "effort": self.effort(), "summary": null }, "max_output_tokens": self.max_output_tokens,
            "temperature": self.temperature, "top_p": self.top_p, "truncation": "auto",
            "background": self.background == Some(true), "store": self.store != Some(false),
            "metadata": self.metadata.clone().unwrap_or_default(), "safety_identifier": self.safety_identifier, "user": self.user,
        })
    }

    fn format(&self) -> Value {
        let format = self.text.as_ref().and_then(|text| text.format.clone());
        format.unwrap_or_else(|| json!({ "type": "text" }))
    }

    fn effort(&self) -> Option<Effort> {
        self.reasoning.as_ref()?.effort
    }
}
