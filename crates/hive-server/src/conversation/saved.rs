//! What is kept of a turn for the next one.

use std::collections::BTreeMap;
use std::time::Duration;

use hive_facade::models::Message;
use hive_facade::tools::ToolReply;
use hive_facade::{Error, ErrorKind, History, Outcome, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Fingerprint, Item, Owner, digest, item_id};
use crate::database::{Listing, Object, Objects, Stored, Task, folder_key};

/// Enough to tell whether a key that many share has cost anybody anything.
const MAX_POINTERS: u32 = 20;
const ONE_AT_A_TIME: &str =
    "Error: this was not run, since only one call is taken at a time. Make it again.";

/// A conversation as one task left it.
#[derive(Serialize, Deserialize)]
pub(super) struct Turn {
    pub(super) task: String,
    pub(super) owner: Owner,
    pub(super) folder: String,
    pub(super) has_container: bool,
    /// Whether its work folder may have anything in it.
    pub(super) has_files: bool,
    /// The files that it has made, if it is waiting for the client's tools.
    pub(super) made: Vec<String>,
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

/// Leads from a [key](Fingerprint::key) to the turn that ends with those messages. There is one for
/// each work folder. It outlasts its task, or that task's user would later find another's.
#[derive(Serialize, Deserialize)]
struct Pointer {
    task: String,
    created: String,
    is_private: bool,
}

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

    /// That of this task or, if its server died before it had one, of the task before.
    pub(super) async fn latest(objects: &Objects, task: &str) -> Result<Option<Self>> {
        let mut next = Some(task.to_owned());
        while let Some(task) = next {
            if let Some(turn) = Self::load(objects, &task).await? {
                return Ok(Some(turn));
            }
            next = objects.change(move |table| table.previous_task(&task)).await?;
        }
        Ok(None)
    }

    pub(super) async fn by_key(objects: &Objects, key: &str, owner: &Owner) -> Result<Found> {
        let limit = (!owner.is_named).then_some(MAX_POINTERS);
        let mut pointers = objects
            .list::<Pointer>(Listing { prefix: key.into(), limit, ..Listing::default() })
            .await?;
        if owner.is_named {
            // One who has said all this twice is most likely going on with the second time.
            pointers.sort_by(|a, b| b.created.cmp(&a.created));
            pointers.truncate(1);
        }
        Ok(match &pointers[..] {
            [Pointer { task, .. }] => {
                Self::load(objects, task).await?.map_or(Found::None, |turn| Found::One(turn.into()))
            }
            several if several.iter().any(|pointer| pointer.is_private) => Found::Several,
            // Such as a greeting, of which nothing is worth keeping.
            _ => Found::None,
        })
    }
}

pub(crate) async fn expire(objects: &Objects) -> Result<()> {
    objects.remove_expired::<Pointer>().await
}

/// Saves a turn once it has run.
pub(crate) struct Recorder {
    pub(super) owner: Owner,
    pub(super) system: Vec<String>,
    pub(super) seen: Fingerprint,
    pub(crate) has_container: bool,
    pub(super) has_files: bool,
    pub(super) made: Vec<String>,
    /// Up to the user's last message.
    pub(super) earlier: History,
}

impl Recorder {
    /// The paths of the files that the turn has made or changed, also before it called the client's tools.
    pub(crate) fn files(&self, task: &Task) -> Vec<String> {
        let listed = task.result.as_ref().and_then(|result| result["files"].as_array());
        let mut files: Vec<_> =
            listed.into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect();
        files.extend_from_slice(&self.made);
        files.sort();
        files.dedup();
        files
    }

    /// For a client that will send the conversation again. It was given this text, and so many of the
    /// pending calls. Tasks are kept for `retention`.
    pub(crate) fn save_findable(
        mut self,
        task: &Task,
        outcome: &Outcome,
        text: String,
        calls: usize,
        retention: Duration,
    ) -> Vec<Object> {
        self.seen.add(&Item::Assistant { id: None, text });
        let id = format!("{}-{}", self.seen.key(&self.owner, &self.system), task.folder);
        let is_private = self.has_files
            || !outcome.tool_calls().is_empty()
            || outcome.history().is_some_and(|history| !history.files.is_empty());
        let expiry = crate::since_epoch().saturating_add(retention.saturating_mul(3)).as_secs();
        let mut objects = self.save(task, Some(outcome), calls);
        objects.push(
            Object::new(
                &id,
                "",
                &Pointer { task: task.id.clone(), created: task.created.clone(), is_private },
            )
            .expiring(Some(expiry)),
        );
        objects
    }

    /// A run that failed leaves the conversation as it was.
    pub(crate) fn save(
        self,
        task: &Task,
        outcome: Option<&Outcome>,
        given_calls: usize,
    ) -> Vec<Object> {
        let mut made = self.files(task);
        let Self { owner, system, seen, has_container, has_files, earlier, .. } = self;
        let known = earlier.messages.len();
        let mut history = outcome.and_then(Outcome::history).cloned().unwrap_or(earlier);
        let mut messages = std::mem::take(&mut history.messages);
        let start = (known..messages.len()).find(|at| matches!(messages[*at], Message::User(_)));

        // A tool may leave what is not listed, such as a repository.
        let has_run_tool = outcome.is_none_or(|outcome| !outcome.tool_calls().is_empty());
        let has_files = has_files || has_run_tool || !made.is_empty() || !history.files.is_empty();

        let mut calls = BTreeMap::new();
        let pending = outcome.map(Outcome::pending_calls).unwrap_or_default();
        if pending.is_empty() {
            made.clear();
        } else {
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
        let turn = Turn {
            task,
            owner,
            folder,
            has_container,
            has_files,
            made,
            system,
            history,
            messages,
            start,
            calls,
            seen,
        };
        objects.push(Object::new(&turn.task, &turn.task, &turn));
        objects
    }
}
