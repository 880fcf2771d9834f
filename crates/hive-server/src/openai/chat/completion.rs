//! From Hive's events and outcome to a completion, or its chunks.

use std::time::Duration;

use hive_facade::{Ending, Event, Outcome};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::request::ChatRequest;
use crate::conversation::{Recorder, item_id};
use crate::database::{Object, Task};
use crate::failure::Failure;
use crate::openai::delivery::{Writer, failure_of, text_of};
use crate::openai::wire;

pub(super) struct Completion {
    /// The fields that the whole and each chunk have.
    head: Value,
    has_schema: bool,
    streams_usage: bool,
    max_calls: usize,
    recorder: Option<Recorder>,
    retention: Duration,
    /// The text that has been sent as it came.
    streamed: String,
    /// Whether a tool has run since then.
    is_new_step: bool,
    message: Value,
    finish_reason: &'static str,
    usage: Value,
    /// Hive's own fields, `files` and `warnings`, where there are any.
    extras: Vec<(&'static str, Value)>,
}

impl Completion {
    pub(super) fn new(
        chat: &ChatRequest,
        task: &str,
        recorder: Recorder,
        retention: Duration,
    ) -> Self {
        Self {
            head: json!({ "id": format!("chatcmpl-{task}"), "created": crate::unix_time(), "model": chat.model }),
            has_schema: chat.schema().is_some(),
            streams_usage: chat.streams_usage(),
            max_calls: if chat.parallel_tool_calls == Some(false) { 1 } else { usize::MAX },
            recorder: Some(recorder),
            retention,
            streamed: String::new(),
            is_new_step: false,
            message: Value::Null,
            finish_reason: "stop",
            usage: Value::Null,
            extras: Vec::new(),
        }
    }

    fn wrap(&self, object: &str, choice: Option<Value>) -> Value {
        let mut whole = self.head.clone();
        whole["object"] = object.into();
        whole["choices"] = choice.into_iter().collect();
        whole
    }

    fn chunk(&self, delta: &Value, reason: Option<&str>) -> Value {
        self.wrap(
            "chat.completion.chunk",
            Some(json!({ "index": 0, "delta": delta, "finish_reason": reason })),
        )
    }

    fn with_extras(&self, mut document: Value) -> Value {
        for (name, value) in &self.extras {
            document[name] = value.clone();
        }
        document
    }
}

impl Writer for Completion {
    fn open(&mut self) -> Vec<Value> {
        vec![self.chunk(&json!({ "role": "assistant" }), None)]
    }

    fn hear(&mut self, event: &Event) -> Vec<Value> {
        self.is_new_step |= matches!(event, Event::ToolStarted(_));
        let Event::Text { text } = event else { return Vec::new() };
        if text.is_empty() {
            return Vec::new();
        }
        let is_new_paragraph = std::mem::take(&mut self.is_new_step) && !self.streamed.is_empty();
        let text = if is_new_paragraph { format!("\n\n{text}") } else { text.clone() };
        self.streamed.push_str(&text);
        vec![self.chunk(&json!({ "content": text }), None)]
    }

    fn finish(&mut self, task: &Task, outcome: Option<&Outcome>) -> Vec<Object> {
        let answer = outcome.filter(|outcome| failure_of(outcome).is_none());
        let Some((outcome, recorder)) = answer.zip(self.recorder.take()) else { return Vec::new() };
        // A stream also has what the model said between its tool calls.
        let text = if self.streamed.is_empty() {
            text_of(outcome, self.has_schema)
        } else {
            self.streamed.clone()
        };
        self.message =
            json!({ "role": "assistant", "content": Some(&text).filter(|text| !text.is_empty()) });
        let calls = outcome.pending_calls().iter().take(self.max_calls).enumerate().map(|(index, call)| {
            let function = json!({ "name": call.name, "arguments": wire::arguments(call) });
            json!({ "index": index, "id": item_id("call", &task.id, index), "type": "function", "function": function })
        });
        self.finish_reason = match outcome.ending() {
            Ending::Answered => "stop",
            Ending::NeedsTools => {
                self.message["tool_calls"] = calls.collect();
                "tool_calls"
            }
            _ => "length",
        };
        let usage = outcome.usage();
        self.usage = json!({
            "prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens,
            "total_tokens": usage.total_tokens, "prompt_tokens_details": { "cached_tokens": usage.cached_tokens },
        });
        let file = |path: &String| {
            let url = format!(
                "/tasks/{}/file?path={}",
                task.id,
                utf8_percent_encode(path, NON_ALPHANUMERIC)
            );
            json!({ "path": path, "url": url })
        };
        self.extras = vec![
            ("files", recorder.files(task).iter().map(file).collect()),
            ("warnings", json!(task.warnings)),
        ];
        self.extras.retain(|(_, list)| wire::is_set(list));
        recorder.save_findable(task, outcome, text, self.max_calls, self.retention)
    }

    fn close(&mut self, failure: Option<&Failure>) -> Vec<Value> {
        if let Some(failure) = failure {
            return vec![json!(failure), "[DONE]".into()];
        }
        let mut rest = self.message.clone();
        if let Some(fields) = rest.as_object_mut() {
            fields.retain(|name, _| {
                name == "tool_calls" || name == "content" && self.streamed.is_empty()
            });
        }
        let mut chunks = vec![
            self.chunk(&rest, None),
            self.with_extras(self.chunk(&json!({}), Some(self.finish_reason))),
        ];
        if self.streams_usage {
            let mut counts = self.wrap("chat.completion.chunk", None);
            counts["usage"] = self.usage.clone();
            chunks.push(counts);
        }
        chunks.push("[DONE]".into());
        chunks
    }

    fn document(&self) -> Value {
        let choice =
            json!({ "index": 0, "message": self.message, "finish_reason": self.finish_reason });
        let mut whole = self.wrap("chat.completion", Some(choice));
        whole["usage"] = self.usage.clone();
        self.with_extras(whole)
    }
}
