//! Keeps a model's signed reasoning with its reply, and decides what of it may be sent back.
//!
//! Current Claude models refuse reasoning unless all that came before it is as it was. They allow
//! leaving it out from the start of a conversation, but not from the middle. So each reply stores a
//! digest of what it followed, and everything up to the last stale one is left out.

use hive_core::{Reply, ToolCall, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::answer::{Fields, Part};
use super::outgoing::{Content, Turn};

/// A reply's `provider_state`.
#[derive(Serialize, Deserialize)]
struct State {
    /// No other model, and no other API, can read these parts.
    model: String,
    /// Of the reply and, where the model binds its reasoning, of all before it.
    digest: String,
    /// Whether the provider had refused the reasoning before this reply, and so would again.
    is_first: bool,
    parts: Vec<Part>,
}

/// Follows one request from its start to its end.
pub(super) struct Replay {
    model: String,
    /// `None` for a model whose reasoning holds whatever comes before it.
    prefix: Option<Sha256>,
    is_refused: bool,
}

impl Replay {
    pub(super) fn new(model: String, is_bound: bool, is_refused: bool) -> Self {
        Self { model, prefix: is_bound.then(Sha256::new), is_refused }
    }

    /// Gives each of the model's turns the parts that it came with, as far as they are still valid.
    pub(super) fn restore(&mut self, system: &str, tools: &[ToolSpec], turns: &mut [Turn]) {
        self.pass(|| json!([system, tools]));
        let mut valid = Vec::new();
        for (at, turn) in turns.iter().enumerate() {
            if let Turn::Assistant { parts, state: Some(state) } = turn
                && let Ok(state) = State::deserialize(*state)
                && state.model == self.model
            {
                let is_stale = state.digest != self.digest(parts);
                if state.is_first || is_stale && self.prefix.is_some() {
                    valid.clear();
                }
                if !is_stale && !self.is_refused {
                    valid.push((at, state.parts));
                }
            }
            self.pass(|| outline(turn));
        }
        for (at, mut kept) in valid {
            let Turn::Assistant { parts, .. } = &mut turns[at] else { continue };
            // The calls were stored without their arguments, and their ids may have had to change.
            for (stored, current) in calls(&mut kept).zip(calls(parts)) {
                stored.clone_from(current);
            }
            *parts = kept;
        }
    }

    /// What to store with the reply to this request.
    pub(super) fn state(&self, reply: &Reply, parts: Vec<Part>) -> Option<Value> {
        if parts.iter().all(Part::is_plain) && !self.is_refused {
            return None;
        }
        let digest = self.digest(&plain_parts(reply));
        Some(json!(State { model: self.model.clone(), digest, is_first: self.is_refused, parts }))
    }

    fn pass(&mut self, sent: impl FnOnce() -> Value) {
        if let Some(prefix) = &mut self.prefix {
            prefix.update(sent().to_string());
        }
    }

    /// A host may edit a reply, whose stored parts must then not bring the old text back.
    fn digest(&self, parts: &[Part]) -> String {
        let mut digest = self.prefix.clone().unwrap_or_default();
        for part in parts {
            digest.update(match part {
                Part::Call { call, .. } => json!([call.name, call.arguments]).to_string(),
                other => json!(other.text()).to_string(),
            });
        }
        hex::encode(&digest.finalize()[..16])
    }
}

/// A reply's text and calls, with nothing that belongs to one vendor.
pub(super) fn plain_parts(reply: &Reply) -> Vec<Part> {
    let mut parts = Vec::new();
    if !reply.text.trim().is_empty() {
        parts.push(Part::Text { text: reply.text.clone(), extra: Fields::new() });
    }
    for call in &reply.tool_calls {
        let mut call = call.clone();
        // Providers refuse a history that holds the malformed calls which they themselves sent.
        if !call.arguments.is_object() {
            call.arguments = json!({});
        }
        if call.name.is_empty() || call.name.contains(|c| !ToolSpec::allows_in_name(c)) {
            call.name = ToolSpec::safe_name(&call.name);
        }
        parts.push(Part::Call { call, extra: Fields::new() });
    }
    parts
}

fn calls(parts: &mut [Part]) -> impl Iterator<Item = &mut ToolCall> {
    parts.iter_mut().filter_map(|part| match part {
        Part::Call { call, .. } => Some(call),
        _ => None,
    })
}

/// All that the model sees of a turn, but for reasoning.
fn outline(turn: &Turn) -> Value {
    let content = |content: &Content| {
        let media: Vec<String> =
            content.media.iter().map(|media| hex::encode(Sha256::digest(media.bytes()))).collect();
        json!([content.text, media])
    };
    match turn {
        Turn::User(said) => content(said),
        Turn::Assistant { parts, .. } => json!(parts),
        Turn::Results(results) => {
            results.iter().map(|it| json!([it.id, it.failed, content(&it.content)])).collect()
        }
    }
}
