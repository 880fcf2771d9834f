//! What is kept of a turn for the next one.

use std::collections::BTreeMap;

use hive_facade::models::Message;
use hive_facade::tools::ToolReply;
use hive_facade::{Error, ErrorKind, History, Outcome, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Fingerprint, Item, digest, item_id};
use crate::database::{Listing, Object, Objects, Stored, Task, folder_key};

const ONE_AT_A_TIME: &str =
    "Error: this was not run, since only one call is taken at a time. Make it again.";

/// A conversation as one task left it.
#[derive(Serialize, Deserialize)]
pub(super) struct Turn {
    pub(super) task: String,
    pub(super) owner: String,
    pub(super) folder: String,
    pub(super) container: Option<String>,
    pub(super) system: Vec<String>,
    /// It is stored with no messages.
    pub(super) history: History,
    /// The ids of their [`Part`]s.
    messages: Vec<String>,
    /// The position of the user's last message.
    pub(super) start: Option<usize>,
    /// For each call that the client is to answer, how far from the last message its result goes.
    pub(super) calls: BTreeMap<String, usize>,
    pub(super) seen: Fingerprint,
}

impl Stored for Turn {
    const KIND: &str = "turn";
}

/// A message, which is stored once however many turns follow it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Part(pub(crate) Value);

impl Stored for Part {
    const KIND: &str = "part";
}

impl Part {
    /// Adds it to the objects of a task with this work folder, and gives its id.
    pub(crate) fn store(&self, folder: &str, objects: &mut Vec<Object>) -> String {
        let id = format!("{folder}-{}", digest(&self.0));
        objects.push(Object::new(&id, &folder_key(folder), self));
        id
    }
}

/// The task whose turn ends with the messages of a [key](Fingerprint::key). Its id starts with that key.
#[derive(Serialize, Deserialize)]
struct Pointer(String);

impl Stored for Pointer {
    const KIND: &str = "pointer";
}

pub(super) enum Found {
    None,
    One(Box<Turn>),
    /// Two people who share a token may say the same and be told the same. Nothing shows which of
    /// them goes on, so neither gets what the other's tools did.
    Several,
}

impl Turn {
    pub(super) async fn load(objects: &Objects, task: &str) -> Result<Option<Self>> {
        let Some(mut turn) = objects.get::<Self>(task).await? else { return Ok(None) };
        for Part(message) in objects.get_all(turn.messages.clone()).await? {
            let message = serde_json::from_value(message).map_err(|fault| {
                Error::new(ErrorKind::Io, format!("a stored message is corrupt: {fault}"))
            })?;
            turn.history.messages.push(message);
        }
        Ok(Some(turn).filter(|turn| turn.history.messages.len() == turn.messages.len()))
    }

    pub(super) async fn by_key(objects: &Objects, key: &str) -> Result<Found> {
        let listing = Listing { prefix: key.into(), limit: Some(2), ..Listing::default() };
        Ok(match &objects.list(listing).await?[..] {
            [] => Found::None,
            [Pointer(task)] => {
                Self::load(objects, task).await?.map_or(Found::None, |turn| Found::One(turn.into()))
            }
            _ => Found::Several,
        })
    }
}

/// Saves a turn once it has run.
pub(crate) struct Recorder {
    pub(super) owner: String,
    pub(super) system: Vec<String>,
    pub(super) seen: Fingerprint,
    pub(crate) container: Option<String>,
    /// Up to the user's last message.
    pub(super) earlier: History,
}

impl Recorder {
    /// For a client that will send the conversation again. It was given this text, and so many of the pending calls.
    pub(crate) fn save_findable(
        mut self,
        task: &Task,
        outcome: &Outcome,
        text: String,
        calls: usize,
    ) -> Vec<Object> {
        self.seen.add(&Item::Assistant { id: None, text });
        let id = format!("{}-{}", self.seen.key(&self.owner, &self.system), task.id);
        let mut objects = self.save(task, Some(outcome), calls);
        objects.push(Object::new(&id, &task.id, &Pointer(task.id.clone())));
        objects
    }

    /// A run that failed leaves the conversation as it was.
    pub(crate) fn save(
        self,
        task: &Task,
        outcome: Option<&Outcome>,
        given_calls: usize,
    ) -> Vec<Object> {
        let Self { owner, system, seen, container, earlier } = self;
        let known = earlier.messages.len();
        let mut history = outcome.and_then(Outcome::history).cloned().unwrap_or(earlier);
        let mut messages = std::mem::take(&mut history.messages);
        let start = (known..messages.len()).find(|at| matches!(messages[*at], Message::User(_)));

        let mut calls = BTreeMap::new();
        let pending = outcome.map(Outcome::pending_calls).unwrap_or_default();
        if !pending.is_empty() {
            // The engine has closed the turn with stand-ins for the results, and for an answer.
            messages.pop_if(|last| matches!(last, Message::Assistant(_)));
            let mut pending = pending.iter().enumerate().rev().peekable();
            for (from_end, message) in messages.iter_mut().rev().enumerate() {
                let Message::Tool(call, reply) = message else { break };
                match pending.next_if(|(_, pending)| *pending == call) {
                    Some((index, _)) if index < given_calls => {
                        calls.insert(item_id("call", &task.id, index), from_end);
                    }
                    Some(_) => *reply = ToolReply::failure(ONE_AT_A_TIME),
                    None => {}
                }
            }
        }

        let (task, folder, mut objects) = (task.id.clone(), task.folder.clone(), Vec::new());
        let messages = messages
            .iter()
            .map(|message| Part(json!(message)).store(&folder, &mut objects))
            .collect();
        let turn =
            Turn { task, owner, folder, container, system, history, messages, start, calls, seen };
        objects.push(Object::new(&turn.task, &turn.task, &turn));
        objects
    }
}
