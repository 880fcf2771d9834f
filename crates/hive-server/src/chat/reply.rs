//! From Hive's outcome to OpenAI's completion, or its chunks.

use hive_facade::tools::ToolCall;
use hive_facade::{Ending, Outcome};
use serde_json::{Value, json};

/// What all the parts of one answer share.
#[derive(Clone)]
pub(super) struct Completion {
    pub(super) task: String,
    pub(super) created: u64,
    pub(super) model: String,
    pub(super) has_schema: bool,
    pub(super) streams_usage: bool,
}

impl Completion {
    pub(super) fn whole(&self, outcome: &Outcome) -> Value {
        let message = self.with_calls(self.message(outcome), outcome);
        let choice =
            json!({ "index": 0, "message": message, "finish_reason": finish_reason(outcome) });
        let mut whole = self.wrap("chat.completion", json!([choice]));
        whole["usage"] = usage(outcome);
        with_warnings(whole, outcome)
    }

    pub(super) fn chunk(&self, delta: Value, reason: Option<&str>) -> Value {
        let mut choice = json!({ "index": 0, "finish_reason": reason });
        choice["delta"] = delta;
        self.wrap("chat.completion.chunk", json!([choice]))
    }

    /// With the text too, unless that has been sent.
    pub(super) fn last_chunks(&self, outcome: &Outcome, has_spoken: bool) -> Vec<Value> {
        let delta = if has_spoken { json!({}) } else { self.message(outcome) };
        let mut counts = self.wrap("chat.completion.chunk", json!([]));
        counts["usage"] = usage(outcome);
        let chunks = [
            self.chunk(self.with_calls(delta, outcome), None),
            with_warnings(self.chunk(json!({}), Some(finish_reason(outcome))), outcome),
        ];
        chunks.into_iter().chain(self.streams_usage.then_some(counts)).collect()
    }

    /// Providers repeat their own ids, so those could not tell two conversations apart.
    pub(super) fn call_id(&self, index: usize) -> String {
        format!("call_{}_{index}", self.task)
    }

    pub(super) fn content(&self, outcome: &Outcome) -> String {
        let value = outcome.value().filter(|_| self.has_schema);
        value.map_or_else(|| outcome.text().to_owned(), Value::to_string)
    }

    fn message(&self, outcome: &Outcome) -> Value {
        let content = Some(self.content(outcome)).filter(|text| !text.is_empty());
        json!({ "role": "assistant", "content": content })
    }

    fn with_calls(&self, mut message: Value, outcome: &Outcome) -> Value {
        let call = |(index, ToolCall { name, arguments, .. }): (usize, &ToolCall)| {
            let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
            json!({ "index": index, "id": self.call_id(index), "type": "function", "function": { "name": name, "arguments": arguments } })
        };
        if !outcome.pending_calls().is_empty() {
            message["tool_calls"] = outcome.pending_calls().iter().enumerate().map(call).collect();
        }
        message
    }

    fn wrap(&self, object: &str, choices: Value) -> Value {
        let id = format!("chatcmpl-{}", self.task);
        let mut whole =
            json!({ "id": id, "object": object, "created": self.created, "model": self.model });
        whole["choices"] = choices;
        whole
    }
}

fn with_warnings(mut document: Value, outcome: &Outcome) -> Value {
    if !outcome.warnings().is_empty() {
        document["warnings"] = outcome.warnings().into();
    }
    document
}

fn finish_reason(outcome: &Outcome) -> &'static str {
    match outcome.ending() {
        Ending::Answered => "stop",
        Ending::NeedsTools => "tool_calls",
        _ => "length",
    }
}

fn usage(outcome: &Outcome) -> Value {
    let usage = outcome.usage();
    json!({
        "prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.total_tokens, "prompt_tokens_details": { "cached_tokens": usage.cached_tokens },
    })
}
