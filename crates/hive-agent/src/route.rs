use std::sync::Arc;

use hive_core::text::closest;
use hive_core::{Error, ErrorKind, Result, Skill};
use hive_route::{Command, Listing, Selection};

use crate::arguments::Arguments;
use crate::{Agent, RunLimits, Task};

/// With no skill active, the whole prompt stays within 500 tokens of the message. This is what the
/// standing text and tools leave of that.
const IDLE_SHORTLIST_TOKENS: usize = 280;

/// A shorter word after a slash is too easily like some skill's name, as `/tmp` is like `temp`.
const MIN_SLIP_BYTES: usize = 5;

/// The skills that a task starts with.
#[derive(Debug, Clone)]
pub struct Route {
    named: Vec<Arc<Skill>>,
    chosen: Vec<Arc<Skill>>,
    /// The message, without a leading `/name`.
    pub(crate) arguments: String,
    is_command: bool,
    pub(crate) selection: Selection,
}

impl Route {
    /// The skills that the user asked for: in the task's list, with `/name`, or with `$name`.
    pub fn named(&self) -> &[Arc<Skill>] {
        &self.named
    }

    /// The others that were chosen for the message, best first.
    pub fn chosen(&self) -> &[Arc<Skill>] {
        &self.chosen
    }

    pub(crate) fn shortlist(&self, limits: RunLimits, is_idle: bool) -> Vec<Listing> {
        let ceiling = if is_idle { IDLE_SHORTLIST_TOKENS } else { usize::MAX };
        self.selection.shortlist(limits.shortlist_skills, limits.shortlist_tokens.min(ceiling))
    }

    /// Those of the named skills.
    pub(crate) fn arguments(&self) -> Arguments<'_> {
        Arguments { text: &self.arguments, is_command: self.is_command }
    }

    /// Forgets what routing chose.
    pub(crate) fn keep_named(&mut self) {
        self.chosen.clear();
        self.selection = Selection::default();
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

impl Agent {
    /// The skills that a task names and those that routing picks, whatever the loading.
    pub async fn route(&self, task: &Task) -> Result<Route> {
        self.route_with(task, false).await
    }

    /// The task's list and `/name` skip the choosing. `$name` does not, as it may be a variable.
    pub(crate) async fn route_with(&self, task: &Task, chooses_all: bool) -> Result<Route> {
        let mut route = self.demanded(task).await?;
        let skips_choosing = !route.named.is_empty();
        for name in hive_route::mentions(&task.message) {
            let mentioned = self.source.catalog().await?.get(name).cloned();
            mentioned
                .into_iter()
                .filter(|it| it.manifest().user_invocable)
                .for_each(|it| route.name(it));
        }
        if skips_choosing {
            return Ok(route);
        }
        if chooses_all {
            let catalog = self.source.catalog().await?;
            let skills =
                catalog.skills().filter(|it| it.manifest().model_invocable && !route.is_named(it));
            return Ok(Route { chosen: skills.cloned().collect(), ..route });
        }
        let RunLimits { max_activated_skills: cap, shortlist_skills, .. } = self.limits;
        let mut matches =
            self.source.search(&task.message, cap.saturating_add(shortlist_skills)).await?;
        matches
            .retain(|found| !route.is_named(&found.skill) && self.pool.lends(found.skill.name()));
        let selection = Selection::new(&matches, cap.saturating_sub(route.named.len()));
        Ok(Route { chosen: selection.activated().to_vec(), selection, ..route })
    }

    async fn demanded(&self, task: &Task) -> Result<Route> {
        let (named, chosen, selection) = Default::default();
        let mut route =
            Route { named, chosen, arguments: task.message.clone(), is_command: false, selection };
        for name in &task.skills {
            route.name(self.source.require(name).await?);
        }
        if let Some(command) = Command::parse(&task.message)
            && let Some(skill) = self.commanded(command.name).await?
        {
            route.name(skill);
            route.is_command = true;
            command.arguments.clone_into(&mut route.arguments);
        }
        if let Some(skill) = route.named.iter().find(|skill| !skill.manifest().user_invocable) {
            let message = format!("the skill `{}` cannot be asked for by name", skill.name());
            return Err(Error::new(ErrorKind::Refused, message)
                .with_hint("it sets `user-invocable: false`; describe the task instead"));
        }
        Ok(route)
    }

    /// The skill behind `/name`. A word like no skill's name is plain text, as in "/tmp is full".
    async fn commanded(&self, name: &str) -> Result<Option<Arc<Skill>>> {
        if let Some(skill) = self.source.find(name).await? {
            return Ok(Some(skill));
        }
        let catalog = self.source.catalog().await?;
        let error = catalog.explain_missing(name);
        let names = catalog.skills().map(|skill| skill.name().as_str());
        let is_slip = name.len() >= MIN_SLIP_BYTES && closest(name, names).is_some()
            || name.split_once('@').is_some_and(|it| catalog.get(it.0).is_some())
            || name.contains(':') && name.split([':', '@']).any(|it| catalog.get(it).is_some());
        if is_slip || error.kind() != ErrorKind::NotFound { Err(error) } else { Ok(None) }
    }
}
