//! Joins what a client sends of a conversation to what only the server knows: the work folder, the
//! active skills, and the calls of their tools.

mod fingerprint;
mod saved;

use std::collections::HashMap;

use hive_facade::models::{Message, Reply};
use hive_facade::tools::{ToolCall, ToolReply};
use hive_facade::{History, Request};

pub(crate) use self::fingerprint::Owner;
use self::fingerprint::{Fingerprint, digest};
use self::saved::{Found, Turn};
pub(crate) use self::saved::{Part, Recorder, expire};
use crate::attachment::{Attachment, Inputs};
use crate::database::{Objects, Task};
use crate::failure::{Answer, Failure};
use crate::tasks::Run;
use crate::tenant::Tenant;

/// How the ids of calls start that the server has run itself, and only shown to the client.
pub(crate) const HOSTED_CALL: &str = "shell";

/// One entry of a conversation as a client has it.
#[derive(Clone)]
pub(crate) enum Item {
    System(String),
    User(String, Vec<Attachment>),
    Assistant { id: Option<String>, text: String },
    Call(ToolCall),
    Result { call: String, reply: ToolReply },
}

/// An id for a part of a task's answer. Providers repeat their own ids, so those could not tell two conversations apart.
pub(crate) fn item_id(prefix: &str, task: &str, index: usize) -> String {
    format!("{prefix}_{task}_{index}")
}

/// The task that an [`item_id`] names.
pub(crate) fn task_of(id: &str) -> Option<&str> {
    let mut parts = id.split('_');
    parts.nth(1).filter(|task| task.len() == 16 && parts.next().is_some())
}

impl Item {
    fn is_from_model(&self) -> bool {
        matches!(self, Self::Assistant { .. } | Self::Call(_))
    }

    fn task(&self) -> Option<&str> {
        match self {
            Self::Assistant { id: Some(id), .. } | Self::Call(ToolCall { id, .. }) => task_of(id),
            _ => None,
        }
    }
}

/// A conversation up to the turn that is about to run.
#[derive(Default)]
pub(crate) struct Conversation {
    owner: Owner,
    system: Vec<String>,
    /// Its messages include those of this turn so far.
    history: History,
    /// The position of the user's last message.
    start: Option<usize>,
    /// The calls that have no result yet, by the ids that the client has.
    open_calls: HashMap<String, ToolCall>,
    seen: Fingerprint,
    /// Those that the work folder does not have yet.
    pub(crate) files: Vec<Attachment>,
    /// The task that it goes on from.
    previous: Option<String>,
    folder: Option<String>,
    pub(crate) had_container: bool,
    has_files: bool,
    /// The files that this turn made before it called the client's tools.
    made: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

impl Conversation {
    /// For a client that sends the whole conversation each time.
    pub(crate) async fn find(objects: &Objects, owner: Owner, items: Vec<Item>) -> Answer<Self> {
        let (system, mut known): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|item| matches!(item, Item::System(_)));
        let mut conversation = Self { owner, ..Self::default() };
        conversation.extend(system)?;
        let mut new =
            known.split_off(known.iter().rposition(Item::is_from_model).map_or(0, |last| last + 1));

        let mut found = Found::None;
        if known.last().is_some_and(|last| last.task().is_none()) {
            let key = Fingerprint::of(&known).key(&conversation.owner, &conversation.system);
            found = Turn::by_key(objects, &key, &conversation.owner).await?;
        }
        // An id of the server's also finds a conversation that the client has since edited.
        if !matches!(found, Found::One(_))
            && let Some(last) = known.iter().rposition(|item| item.task().is_some())
            && let Some(turn) = Turn::load(objects, known[last].task().unwrap_or_default()).await?
            && turn.owner == conversation.owner
        {
            let mut later = known.split_off(last + 1);
            later.append(&mut new);
            (found, new) = (Found::One(turn.into()), later);
        }
        match found {
            Found::One(turn) => {
                // Anybody may have said the same, and an empty folder is not worth that risk.
                let is_worth_sharing =
                    turn.has_files || turn.has_container || !turn.calls.is_empty();
                conversation.resume_with_edits(*turn, known, &mut new)?;
                conversation.folder.take_if(|_| !is_worth_sharing);
            }
            Found::None => conversation.extend(known)?,
            Found::Several => {
                conversation.warnings.push(
                    "several conversations have had these very messages, so this one goes on in a new \
                    work folder; send `safety_identifier` to keep them apart".into(),
                );
                conversation.extend(known)?;
            }
        }
        conversation.extend(new).map(|()| conversation)
    }

    /// For a client that names the task before, and sends only what is new.
    pub(crate) async fn after(
        objects: &Objects,
        previous: Option<&Task>,
        owner: Owner,
        mut new: Vec<Item>,
    ) -> Answer<Self> {
        let mut conversation = Self { owner, ..Self::default() };
        if let Some(task) = previous {
            if let Some(turn) = Turn::latest(objects, &task.id).await? {
                conversation.system.clone_from(&turn.system);
                conversation.resume(turn, &mut new)?;
            }
            (conversation.previous, conversation.folder) =
                (Some(task.id.clone()), Some(task.folder.clone()));
        }
        conversation.extend(new).map(|()| conversation)
    }

    /// What the user has last written.
    pub(crate) fn message(&self) -> Answer<&str> {
        let message = self.start.and_then(|start| self.history.messages.get(start));
        message
            .map(Message::text)
            .ok_or_else(|| Failure::invalid("there is no message from the user"))
    }

    /// Whether the client has written this anywhere.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        let is_users = |message: &&Message| matches!(message, Message::User(_));
        let messages = self.history.messages.iter().filter(is_users).map(Message::text);
        messages.chain(self.system.iter().map(String::as_str)).any(|said| said.contains(text))
    }

    /// Gives a new task its place in the conversation, and the work folder if there is one.
    pub(crate) fn place(&self, task: &mut Task) {
        task.previous.clone_from(&self.previous);
        if let Some(folder) = &self.folder {
            task.folder.clone_from(folder);
        }
    }

    /// Tells the model of files that were put in the work folder by other means.
    pub(crate) fn add_file_names(&mut self, names: Vec<String>) {
        self.history.files.extend(names);
    }

    /// The run of this turn, and what saves the turn afterwards. `instructions` hold for it alone.
    pub(crate) async fn into_run(
        mut self,
        tenant: &Tenant,
        instructions: Option<&str>,
    ) -> Answer<(Run, Recorder)> {
        if let Some(id) = self.open_calls.keys().min() {
            return Err(unanswered(id));
        }
        let mut request = Request::new(self.message()?);
        let system: Vec<_> =
            instructions.into_iter().chain(self.system.iter().map(String::as_str)).collect();
        if !system.is_empty() {
            request = request.system_prompt(system.join("\n\n"));
        }
        let start = self.start.unwrap_or_default();
        let since = self.history.messages.split_off(start + 1);
        self.history.messages.truncate(start);
        let Self { owner, system, history, seen, has_files, made, files, warnings, .. } = self;
        let recorder = Recorder {
            owner,
            system,
            seen,
            has_container: false,
            has_files,
            made,
            earlier: history.clone(),
        };
        let request = request.history(history).continued(since);
        let mut run = Run::new(tenant.hive.clone(), request, Inputs::stage(tenant, files).await?);
        run.warnings = warnings;
        Ok((run, recorder))
    }

    /// Goes on from a saved turn, with the client's own earlier messages if it has changed them.
    fn resume_with_edits(
        &mut self,
        mut turn: Turn,
        mut known: Vec<Item>,
        new: &mut Vec<Item>,
    ) -> Answer<()> {
        let seen = Fingerprint::of(&known);
        if seen != turn.seen {
            // The client cannot have what the skills' tools have done in a turn that is not over.
            let last_user = known.iter().rposition(|item| matches!(item, Item::User(..)));
            let mut open = Vec::new();
            if let Some(start) = turn.start.filter(|_| !turn.calls.is_empty()) {
                known.truncate(last_user.unwrap_or(0));
                open = turn.history.messages.split_off(start);
            }
            self.extend(known)?;
            self.files.clear();
            turn.start =
                if open.is_empty() { self.start } else { Some(self.history.messages.len()) };
            turn.history.messages = [std::mem::take(&mut self.history.messages), open].concat();
            // They go by position.
            turn.history.briefings.clear();
            turn.seen = seen;
        }
        self.resume(turn, new)
    }

    /// Also takes from the new items the results that the turn has been waiting for.
    fn resume(&mut self, turn: Turn, new: &mut Vec<Item>) -> Answer<()> {
        let mut calls = turn.calls;
        self.previous = Some(turn.task);
        self.folder = Some(turn.folder);
        self.had_container = turn.has_container;
        self.has_files = turn.has_files;
        self.made = turn.made;
        self.history = turn.history;
        self.start = turn.start;
        self.seen = turn.seen;
        for item in std::mem::take(new) {
            if let Item::Result { call, reply } = &item
                && let Some(from_end) = calls.remove(call)
                && let Some(Message::Tool(_, place)) =
                    self.history.messages.iter_mut().nth_back(from_end)
            {
                place.clone_from(reply);
                self.seen.add(&item);
                continue;
            }
            let is_hosted =
                matches!(&item, Item::Result { call, .. } if call.starts_with(HOSTED_CALL));
            // The turn has its own last result already.
            if !(is_hosted && new.is_empty()) {
                new.push(item);
            }
        }
        calls.keys().next().map_or(Ok(()), |id| Err(unanswered(id)))
    }

    fn extend(&mut self, items: Vec<Item>) -> Answer<()> {
        let messages = &mut self.history.messages;
        for item in items {
            self.seen.add(&item);
            match item {
                Item::System(text) => self.system.push(text),
                Item::User(text, files) => {
                    self.start = Some(messages.len());
                    let labels: Vec<_> = files.iter().map(Attachment::label).collect();
                    let is_bare = text.trim().is_empty() && !files.is_empty();
                    messages.push(Message::User(if is_bare {
                        format!("(Attached: {})", labels.join(", "))
                    } else {
                        text
                    }));
                    self.files.extend(files);
                }
                // Providers refuse a history with an empty turn in it.
                Item::Assistant { text, .. } if text.trim().is_empty() => {}
                Item::Assistant { text, .. } => messages.push(Message::Assistant(Reply::say(text))),
                Item::Call(call) => {
                    if !matches!(messages.last(), Some(Message::Assistant(_))) {
                        messages.push(Message::Assistant(Reply::default()));
                    }
                    if let Some(Message::Assistant(reply)) = messages.last_mut() {
                        reply.tool_calls.push(call.clone());
                    }
                    self.open_calls.insert(call.id.clone(), call);
                }
                Item::Result { call, reply } => {
                    let call = self.open_calls.remove(&call);
                    let call = call.ok_or_else(|| {
                        Failure::invalid("a tool's result answers no earlier call")
                    })?;
                    messages.push(Message::Tool(call, reply));
                }
            }
        }
        Ok(())
    }
}

fn unanswered(call: &str) -> Failure {
    Failure::invalid(format!(
        "the tool call `{}` has no result",
        hive_facade::text::shorten(call, 80)
    ))
}
