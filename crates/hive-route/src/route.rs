use std::sync::Arc;

use hive_core::text::closest;
use hive_core::{Catalog, Error, ErrorKind, Match, Result, Skill};

use crate::prompt::Arguments;
use crate::{Command, Selection};

/// A shorter word after a slash is too easily like some skill's name, as `/tmp` is like `temp`.
const MIN_SLIP_BYTES: usize = 5;

/// The skills that a request starts with. The caller looks them up, so that it reads no more of a
/// lazy catalog than the message needs.
#[derive(Debug, Clone, Default)]
pub struct Route {
    named: Vec<Arc<Skill>>,
    chosen: Vec<Arc<Skill>>,
    /// The message, without a leading `/name`.
    arguments: String,
    is_command: bool,
    is_demanded: bool,
    selection: Selection,
}

impl Route {
    /// A message for which nothing has been chosen yet.
    pub fn new(message: &str) -> Self {
        Self { arguments: message.to_owned(), ..Self::default() }
    }

    /// Adds a skill that the request names, which then skips the choosing.
    pub fn demand(&mut self, skill: Arc<Skill>) -> Result<()> {
        if !skill.manifest().user_invocable {
            let message = format!("the skill `{}` cannot be asked for by name", skill.name());
            return Err(Error::new(ErrorKind::Refused, message)
                .with_hint("it sets `user-invocable: false`; describe the task instead"));
        }
        self.is_demanded = true;
        self.name(skill);
        Ok(())
    }

    /// The same for the skill behind the message's `/name`.
    pub fn command(&mut self, command: Command<'_>, skill: Arc<Skill>) -> Result<()> {
        self.is_command = true;
        command.arguments.clone_into(&mut self.arguments);
        self.demand(skill)
    }

    /// Refuses a `/name` that finds no skill, if one was meant. Any other is plain text, as in "/tmp is full".
    pub fn check_unknown(Command { name, .. }: Command<'_>, catalog: &Catalog) -> Result<()> {
        let error = catalog.explain_missing(name);
        let names = catalog.skills().map(|skill| skill.name().as_str());
        let is_slip = name.len() >= MIN_SLIP_BYTES && closest(name, names).is_some()
            || name.split_once('@').is_some_and(|(skill, _)| catalog.get(skill).is_some())
            || name.contains(':') && name.split([':', '@']).any(|part| catalog.get(part).is_some());
        if is_slip || error.kind() != ErrorKind::NotFound { Err(error) } else { Ok(()) }
    }

    /// Adds the skills among a message's [`mentions`](crate::mentions). These do not skip the
    /// choosing, since `$name` may be a variable.
    pub fn mention(&mut self, names: &[&str], catalog: &Catalog) {
        for skill in names.iter().filter_map(|name| catalog.get(name)) {
            if skill.manifest().user_invocable {
                self.name(Arc::clone(skill));
            }
        }
    }

    /// Whether the request has named its skills, so that no others are to be chosen.
    pub fn is_demanded(&self) -> bool {
        self.is_demanded
    }

    /// Chooses among the matches for the message, up to `cap` skills with the named ones.
    pub fn choose(&mut self, mut matches: Vec<Match>, cap: usize) {
        matches.retain(|found| !self.is_named(&found.skill));
        self.selection = Selection::new(&matches, cap.saturating_sub(self.named.len()));
        self.chosen = self.selection.activated().to_vec();
    }

    /// Chooses every skill that a model may use, as eager loading does.
    pub fn choose_all(&mut self, catalog: &Catalog) {
        let is_open =
            |skill: &&Arc<Skill>| skill.manifest().model_invocable && !self.is_named(skill);
        self.chosen = catalog.skills().filter(is_open).cloned().collect();
    }

    /// The skills that the user asked for: in the request's list, with `/name`, or with `$name`.
    pub fn named(&self) -> &[Arc<Skill>] {
        &self.named
    }

    /// The others that were chosen for the message, best first.
    pub fn chosen(&self) -> &[Arc<Skill>] {
        &self.chosen
    }

    /// Those of the named skills: the message, without a leading `/name`.
    pub fn arguments(&self) -> Arguments<'_> {
        Arguments { text: &self.arguments, is_command: self.is_command }
    }

    /// Forgets what was chosen.
    pub fn keep_named(&mut self) {
        self.chosen.clear();
        self.selection = Selection::default();
    }

    /// What is left to shortlist, with the chosen skills that found no room at its top.
    pub fn into_selection(mut self, left_out: Vec<Arc<Skill>>) -> Selection {
        self.selection.defer(left_out);
        self.selection
    }

    fn name(&mut self, skill: Arc<Skill>) {
        if !self.is_named(&skill) {
            self.named.push(skill);
        }
    }

    fn is_named(&self, skill: &Skill) -> bool {
        self.named.iter().any(|named| named.name() == skill.name())
    }
}
