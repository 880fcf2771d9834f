//! A model's answer while it arrives, in the same shape for every format.

use std::collections::HashMap;

use hive_core::{Reply, ToolCall, Usage};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Failure, Outgoing, call_ids};

/// The reasons, in lower case, for which a model stops when it has said all that it meant to.
const FINISHED: &[&str] = &[
    "",
    "complete",
    "end",
    "end_turn",
    "eos",
    "eos_token",
    "function_call",
    "stop",
    "stop_sequence",
    "tool_call",
    "tool_calls",
    "tool_use",
];
const ABORTED: &[&str] = &["abort", "error", "insufficient_system_resource", "network_error"];
const MALFORMED: &[&str] = &[
    "malformed_function_call",
    "malformed_model_output",
    "malformed_response",
    "malformed_tool_use",
    "unexpected_tool_call",
];

pub(super) type Fields = Map<String, Value>;

/// A piece of a model's turn. `extra` holds what the vendor wants back with it, such as a signature.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Part {
    Text { text: String, extra: Fields },
    Call { call: ToolCall, extra: Fields },
    Reasoning(Fields),
}

impl Part {
    pub(super) fn is_plain(&self) -> bool {
        match self {
            Self::Text { extra, .. } | Self::Call { extra, .. } => extra.is_empty(),
            Self::Reasoning(_) => false,
        }
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text { text, .. } = self { Some(text) } else { None }
    }
}

#[derive(Default)]
pub(super) struct Answer {
    parts: Vec<Part>,
    /// Where in `parts` each of a stream's numbered blocks is.
    positions: HashMap<u64, usize>,
    text: String,
    pub(super) usage: Usage,
    pub(super) stop_reason: String,
    /// Whether anything of the format was recognised.
    pub(super) has_begun: bool,
    pub(super) is_whole: bool,
}

impl Answer {
    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Continues the last text, unless that or this has fields of its own.
    pub(super) fn add_text(&mut self, more: &str, extra: Fields) {
        self.text.push_str(more);
        match self.parts.last_mut() {
            Some(Part::Text { text, extra: own }) if own.is_empty() && extra.is_empty() => {
                text.push_str(more);
            }
            _ if more.is_empty() && extra.is_empty() => {}
            _ => self.parts.push(Part::Text { text: more.into(), extra }),
        }
    }

    /// Starts the part that a stream knows by this number.
    pub(super) fn start(&mut self, index: Option<u64>, part: Part) {
        if let Some(index) = index {
            self.positions.insert(index, self.parts.len());
        }
        self.text.push_str(part.text().unwrap_or_default());
        self.parts.push(part);
    }

    /// `arguments` is an object, or as much of its text as has come.
    pub(super) fn start_call(
        &mut self,
        index: Option<u64>,
        [id, name, arguments]: [&Value; 3],
        extra: Fields,
    ) {
        let call = ToolCall::new(text_of(id), text_of(name), arguments.clone());
        self.start(index, Part::Call { call, extra });
    }

    pub(super) fn part(&mut self, index: u64) -> Option<&mut Part> {
        self.parts.get_mut(*self.positions.get(&index)?)
    }

    /// Continues a numbered text, or a call's arguments.
    pub(super) fn append(&mut self, index: u64, more: &str) {
        match self.part(index) {
            _ if more.is_empty() => {}
            Some(Part::Call { call, .. }) => append(&mut call.arguments, more),
            Some(Part::Text { text, .. }) => {
                text.push_str(more);
                self.text.push_str(more);
            }
            _ => self.add_text(more, Fields::new()),
        }
    }

    /// The reasoning of this number, which starts here if it is new.
    pub(super) fn reasoning(&mut self, index: u64) -> Option<&mut Fields> {
        if !self.positions.contains_key(&index) {
            self.start(Some(index), Part::Reasoning(Fields::new()));
        }
        if let Part::Reasoning(fields) = self.part(index)? { Some(fields) } else { None }
    }

    /// Records why the model stopped, if this is a reason, which makes the answer whole.
    pub(super) fn stop(&mut self, reason: &Value) {
        if let Some(reason) = reason.as_str().filter(|reason| !reason.is_empty()) {
            self.stop_reason = reason.to_lowercase();
            self.is_whole = true;
        }
    }

    pub(super) fn into_reply(mut self, request: &Outgoing) -> Result<Reply, Failure> {
        if !self.is_whole {
            return Err(Failure::closed());
        }
        if MALFORMED.contains(&&*self.stop_reason) {
            return Err(Failure::malformed_call());
        }
        if ABORTED.contains(&&*self.stop_reason) {
            return Err(Failure::aborted(&self.stop_reason));
        }
        let mut reply = Reply::say(self.text).with_usage(self.usage);
        reply.cut_short = !FINISHED.contains(&&*self.stop_reason);
        for part in &mut self.parts {
            if let Part::Call { call, .. } = part {
                let id = if call.id.is_empty() { call_ids::random() } else { call.id.clone() };
                let arguments = parse_arguments(call.arguments.take());
                reply.tool_calls.push(ToolCall::new(id, &call.name, arguments));
            }
        }
        reply.provider_state = request.replay.state(&reply, self.parts);
        Ok(reply)
    }
}

/// Arguments come as an object or as its text, which is empty for a tool that takes none.
fn parse_arguments(sent: Value) -> Value {
    match &sent {
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(text).unwrap_or(sent),
        Value::Null => json!({}),
        _ => sent,
    }
}

/// Adds to a text that a stream sends in pieces. Anything else there was a placeholder.
pub(super) fn append(value: &mut Value, more: &str) {
    match value {
        Value::String(text) => text.push_str(more),
        _ => *value = more.into(),
    }
}

pub(super) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A count of tokens. It is capped so that no sum of counts overflows.
pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(u32::MAX.into())
}

/// The field of this name, if the object has it, as a part's `extra`.
pub(super) fn field(object: &Value, name: &str) -> Fields {
    let value = object.get(name).filter(|value| !value.is_null());
    value.map(|value| (name.to_owned(), value.clone())).into_iter().collect()
}
