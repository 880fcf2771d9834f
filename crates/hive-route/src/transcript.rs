//! A conversation's messages, and where in them the model was told of each skill.
//!
//! A conversation only grows, so that providers' caches hold and signed reasoning stays valid. The
//! first turn's skills are in the system prompt, and a later turn's go in front of its message. A
//! stored [`History`] has only their names and places, and each turn reads their bodies anew.

mod trimming;

use std::borrow::Cow;
use std::collections::BTreeMap;

use hive_core::{
    Admitted, Briefing, CarriedSkill, Counted, History, Message, Prompt, ShownSkill, ToolSpec,
};

use crate::prompt;

/// A conversation as the model is sent it.
#[derive(Clone, Default)]
pub struct Transcript {
    /// The start of the system prompt.
    standing: String,
    /// The rest of it.
    opening: Note,
    /// The oldest messages, which the model no longer gets.
    skipped: Vec<Entry>,
    entries: Vec<Entry>,
    /// Where this turn starts.
    current: usize,
    /// The opening and the number of skipped messages before this turn left any out.
    untrimmed: Option<(Note, usize)>,
    counted: Counted,
    /// This turn's attachments, for as long as an earlier turn shows the same.
    pub repeated: Option<Message>,
    /// What was left out, for the user.
    pub warnings: Vec<String>,
}

#[derive(Clone)]
struct Entry {
    /// As the model gets it.
    message: Message,
    /// The whole of it, if that had to be cut.
    whole: Option<Message>,
    /// It goes in front of a user's message, and in place of an activation's result.
    note: Note,
}

/// What Hive tells the model at one point. It is a [`Briefing`] with the skills' bodies.
#[derive(Clone, Default)]
pub struct Note {
    /// The skills that it shows.
    pub skills: Vec<Shown>,
    /// The user's files that it names.
    pub files: Vec<String>,
    /// The rest, such as a shortlist.
    pub text: String,
}

/// A skill as the model is shown it.
#[derive(Clone)]
pub struct Shown {
    /// What a history keeps of it.
    pub record: ShownSkill,
    /// `None` for an agent that is only introduced.
    pub skill: Option<Admitted>,
    /// Its text in the prompt.
    pub block: String,
    /// Whether it holds in this turn.
    pub is_active: bool,
}

impl Transcript {
    /// The earlier turns' messages, and those of this one so far.
    pub fn new(standing: String, earlier: Vec<Message>, turn: Vec<Message>) -> Self {
        let current = earlier.len();
        let entries = earlier.into_iter().chain(turn).map(Entry::new).collect();
        Self { standing, entries, current, ..Self::default() }
    }

    /// The note of the message at this position, or with `None` that of the system prompt.
    /// A host may have edited the messages, so there may be no such place.
    pub fn note_at(&mut self, position: Option<usize>) -> Option<&mut Note> {
        let Some(position) = position else { return Some(&mut self.opening) };
        let entry = self.entries.get_mut(position)?;
        let takes_note = matches!(entry.message, Message::User(_)) || entry.is_activation();
        takes_note.then_some(&mut entry.note)
    }

    /// Cuts the messages as earlier turns had to. It comes last, since it changes their positions.
    pub fn trim_as_before(&mut self, briefings: &[Briefing]) {
        for Briefing { message, abridged, .. } in briefings {
            if let Some((position, abridged)) = message.zip(abridged.as_ref())
                && let Some(entry) = self.entries[..self.current].get_mut(position)
            {
                entry.abridge().clone_from(abridged);
            }
        }
        self.counted = briefings.iter().find_map(|briefing| briefing.counted).unwrap_or_default();
        let count = briefings.iter().find_map(|briefing| briefing.skipped).unwrap_or(0);
        if count <= self.current && self.starts_turn(count) {
            self.skipped = self.entries.drain(..count).collect();
            self.current -= count;
        }
    }

    /// The position of this turn's message from the user.
    pub fn request_position(&self) -> Option<usize> {
        let is_user = |at: &usize| matches!(self.entries[*at].message, Message::User(_));
        (self.current..self.entries.len()).find(is_user)
    }

    /// All that the model has been told, in order.
    pub fn notes(&self) -> impl Iterator<Item = &Note> {
        [&self.opening].into_iter().chain(self.entries.iter().map(|entry| &entry.note))
    }

    /// Every showing of a skill, in order.
    pub fn shown(&self) -> impl Iterator<Item = &Shown> {
        self.notes().flat_map(|note| &note.skills)
    }

    /// Each skill as it was last shown. One with other arguments is shown again.
    pub fn known(&self) -> Vec<CarriedSkill> {
        let latest: BTreeMap<_, _> =
            self.shown().map(|shown| (&shown.record.skill.name, &shown.record.skill)).collect();
        latest.into_values().cloned().collect()
    }

    /// Marks the last showing of each of these skills as the one that holds.
    pub fn mark_active(&mut self, active: &[CarriedSkill]) {
        let mut unmarked = active.to_vec();
        let notes = self.entries.iter_mut().rev().map(|entry| &mut entry.note);
        for shown in notes.chain([&mut self.opening]).flat_map(|note| note.skills.iter_mut().rev())
        {
            let is_it = |skill: &mut CarriedSkill| *skill == shown.record.skill;
            shown.is_active = unmarked.extract_if(.., is_it).count() > 0;
        }
    }

    /// Adds a message to this turn.
    pub fn push(&mut self, message: Message) {
        self.entries.push(Entry::new(message));
    }

    /// The newest message.
    pub fn last(&self) -> Option<&Message> {
        self.entries.last().map(|entry| &entry.message)
    }

    /// What the model is sent.
    pub fn prompt(&self, tools: Vec<ToolSpec>) -> Prompt {
        let mut whole = Prompt::default();
        whole.system = self.system();
        whole.messages = self.entries.iter().map(Entry::as_sent).collect();
        whole.tools = tools;
        whole
    }

    fn system(&self) -> String {
        prompt::join([&self.standing, &self.opening.as_sent()])
    }

    /// Writes the messages and the notes' places to `history`. `activated` has this run's skills.
    pub fn store(mut self, activated: &[Shown], history: &mut History) {
        let skipped = self.skipped.len();
        let mut opening = self.opening.record(None);
        opening.skipped = Some(skipped).filter(|count| *count > 0);
        opening.counted = Some(self.counted).filter(|counted| counted.messages > 0);
        history.briefings = vec![opening];
        // This turn's has a briefing even if that is empty, which shows that the turn has begun.
        let request = self.request_position();
        for (position, entry) in self.entries.iter_mut().enumerate() {
            if entry.is_activation()
                && let Message::Tool(_, reply) = &mut entry.message
                && let Some(shown) = activated.iter().find(|shown| shown.block == reply.text)
            {
                "Activated.".clone_into(&mut reply.text);
                entry.note.skills = vec![shown.clone()];
            }
            let is_cut = entry.whole.as_ref().is_some_and(|whole| *whole != entry.message);
            if !entry.note.is_empty() || is_cut || Some(position) == request {
                let mut briefing = entry.note.record(Some(skipped + position));
                briefing.abridged = is_cut.then(|| entry.message.clone());
                history.briefings.push(briefing);
            }
        }
        let entries = self.skipped.into_iter().chain(self.entries);
        history.messages = entries.map(|entry| entry.whole.unwrap_or(entry.message)).collect();
    }
}

impl Entry {
    fn new(message: Message) -> Self {
        Self { message, whole: None, note: Note::default() }
    }

    /// The message, to be cut. The whole of it stays in the history.
    fn abridge(&mut self) -> &mut Message {
        self.whole.get_or_insert_with(|| self.message.clone());
        &mut self.message
    }

    fn is_activation(&self) -> bool {
        matches!(&self.message, Message::Tool(call, reply) if call.name == prompt::ACTIVATE && !reply.failed)
    }

    fn as_sent(&self) -> Message {
        match &self.message {
            Message::User(_) => Message::User(self.text_as_sent().into_owned()),
            Message::Tool(call, reply) if !self.note.is_empty() => {
                let mut reply = reply.clone();
                reply.text = self.note.as_sent();
                Message::Tool(call.clone(), reply)
            }
            other => other.clone(),
        }
    }

    fn text_as_sent(&self) -> Cow<'_, str> {
        match &self.message {
            Message::User(text) => prompt::before_message(&self.note.as_sent(), text).into(),
            Message::Tool(..) if !self.note.is_empty() => self.note.as_sent().into(),
            other => other.text().into(),
        }
    }
}

impl Note {
    fn is_empty(&self) -> bool {
        self.skills.is_empty() && self.files.is_empty() && self.text.is_empty()
    }

    fn as_sent(&self) -> String {
        let files = prompt::files(&self.files);
        prompt::join(self.skills.iter().map(|shown| &shown.block).chain([&files, &self.text]))
    }

    fn record(&self, position: Option<usize>) -> Briefing {
        let mut briefing = Briefing::default();
        briefing.message = position;
        briefing.skills = self.skills.iter().map(|shown| shown.record.clone()).collect();
        briefing.files.clone_from(&self.files);
        briefing.text.clone_from(&self.text);
        briefing
    }
}
