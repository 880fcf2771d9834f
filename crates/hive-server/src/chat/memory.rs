//! What a client of chat completions never sees of its conversation: the skills and their tools.
//!
//! The client sends only its own messages, so their digest is what finds the rest again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hive_facade::History;
use hive_facade::models::Message;
use moka::future::Cache;
use moka::policy::EvictionPolicy;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const MAX_BYTES: u64 = 32 << 20;
const KEPT_FOR: Duration = Duration::from_hours(1);

pub(crate) struct Memory {
    /// Conversations whose last turn has been answered. `None` marks messages that several have had.
    answered: Cache<Key, Option<Arc<Answered>>>,
    /// Turns that wait for the client's tools, by their owner and the id of the first such call.
    pub(super) paused: Cache<(Key, String), Arc<Paused>>,
}

impl Memory {
    pub(crate) fn new() -> Self {
        // The default policy would turn away each new entry once the cache is full.
        Self {
            answered: Cache::builder()
                .eviction_policy(EvictionPolicy::lru())
                .weigher(|key, turn: &Option<Arc<Answered>>| {
                    weight(&json!([key, turn.as_ref().map(|turn| &turn.history)]))
                })
                .max_capacity(MAX_BYTES)
                .time_to_live(KEPT_FOR)
                .build(),
            paused: Cache::builder()
                .eviction_policy(EvictionPolicy::lru())
                .weigher(|_, turn: &Arc<Paused>| weight(&json!([turn.history, turn.since])))
                .max_capacity(MAX_BYTES)
                .time_to_live(KEPT_FOR)
                .build(),
        }
    }

    pub(super) async fn recall(&self, key: &Key) -> Option<Arc<Answered>> {
        self.answered.get(key).await.flatten()
    }

    /// Two people who share a token may say the same and be told the same. Nothing shows which of
    /// them goes on, so neither gets back what the other's tools did.
    pub(super) async fn remember(&self, key: Key, turn: Answered) {
        let entry = self.answered.entry(key);
        entry.and_upsert_with(async |earlier| earlier.is_none().then(|| Arc::new(turn))).await;
    }
}

fn weight(value: &Value) -> u32 {
    u32::try_from(value.to_string().len()).unwrap_or(u32::MAX)
}

/// A conversation between two turns.
pub(super) struct Answered {
    pub(super) history: History,
    /// The task whose work folder it uses.
    pub(super) task: String,
}

/// What a turn had done with Hive's own tools when it called the client's.
pub(super) struct Paused {
    /// That of the client's messages before the turn.
    pub(super) earlier: Key,
    /// With the messages before the turn.
    pub(super) history: History,
    /// Those since the user's.
    pub(super) since: Vec<Message>,
    /// The model's id for each call, by the one that the client was given.
    pub(super) calls: HashMap<String, String>,
    /// The task whose work folder the turn uses.
    pub(super) task: String,
}

pub(super) type Key = [u8; 32];

/// A conversation as its client has it, read one message at a time.
#[derive(Clone)]
pub(super) struct Fingerprint(Sha256);

impl Fingerprint {
    /// `owner` is all that must be the same besides the messages, such as the system prompt.
    pub(super) fn new(owner: &Value) -> Self {
        Self(Sha256::new_with_prefix(owner.to_string()))
    }

    pub(super) fn add(&mut self, message: &Message) {
        let entry = match message {
            // Clients trim an answer before they send it back.
            Message::Assistant(reply) => json!([reply.text.trim(), reply.tool_calls]),
            other => json!(other),
        };
        self.0.update(entry.to_string());
    }

    pub(super) fn key(&self) -> Key {
        self.0.clone().finalize().into()
    }
}
