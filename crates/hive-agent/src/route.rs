use std::sync::Arc;

use hive_core::text::closest;
use hive_core::{Error, ErrorKind, Result, Skill};
use hive_route::{Command, Listing, Selection};

use crate::{Agent, Bounds, Task};

/// With no skill active, the whole prompt stays within 500 tokens of the message. This is what the
/// standing text and tools leave of that.
const IDLE_SHORTLIST_TOKENS: usize = 280;

/// The skills that a task starts with.
#[derive(Debug, Clone)]
pub struct Route {
    skills: Vec<Arc<Skill>>,
    is_named: bool,
    arguments: String,
    selection: Selection,
}

impl Route {
    /// The skills to activate, best first.
    pub fn skills(&self) -> &[Arc<Skill>] {
        &self.skills
    }

    /// Whether the user asked for them by name.
    pub fn is_named(&self) -> bool {
        self.is_named
    }

    /// The message, without a leading `/name`.
    pub(crate) fn arguments(&self) -> &str {
        &self.arguments
    }

    pub(crate) fn shortlist(&self, bounds: Bounds, is_idle: bool) -> Vec<Listing> {
        let ceiling = if is_idle { IDLE_SHORTLIST_TOKENS } else { usize::MAX };
        self.selection.shortlist(bounds.shortlist_skills, bounds.shortlist_tokens.min(ceiling))
    }
}

impl Agent {
    /// The skills that a task names or, if it names none, those that loading or routing gives it.
    pub(crate) async fn route(&self, task: &Task) -> Result<Route> {
        let named = self.named(task).await?;
        if named.is_named {
            return Ok(named);
        }
        if !self.bounds.eager {
            return self.routed(task).await;
        }
        let catalog = self.source.catalog().await?;
        let skills = catalog.skills().filter(|skill| skill.manifest().model_invocable);
        Ok(Route { skills: skills.cloned().collect(), ..named })
    }

    /// The skills that routing picks for a task's message.
    pub async fn routed(&self, task: &Task) -> Result<Route> {
        let Bounds { max_activated_skills, shortlist_skills, .. } = self.bounds;
        let limit = max_activated_skills.saturating_add(shortlist_skills);
        let matches = self.source.search(&task.message, limit).await?;
        let selection = Selection::new(&matches, max_activated_skills);
        let skills = selection.activated().to_vec();
        Ok(Route { skills, is_named: false, arguments: task.message.clone(), selection })
    }

    /// The skills that a task asks for: in its list, with a leading `/name`, or with `$name`.
    pub async fn named(&self, task: &Task) -> Result<Route> {
        let (mut found, mut arguments) = (Vec::new(), task.message.as_str());
        for name in &task.skills {
            found.push(self.source.require(name).await?);
        }
        if let Some(command) = Command::parse(&task.message)
            && let Some(skill) = self.commanded(command.name).await?
        {
            found.push(skill);
            arguments = command.arguments;
        }
        if let Some(skill) = found.iter().find(|skill| !skill.manifest().user_invocable) {
            let message = format!("the skill `{}` cannot be asked for by name", skill.name());
            return Err(Error::new(ErrorKind::Refused, message)
                .with_hint("it sets `user-invocable: false`; describe the task instead"));
        }
        for name in hive_route::mentions(&task.message) {
            found.extend(self.source.find(name).await?.filter(|it| it.manifest().user_invocable));
        }

        let mut skills: Vec<Arc<Skill>> = Vec::new();
        for skill in found {
            if skills.iter().all(|earlier| earlier.name() != skill.name()) {
                skills.push(skill);
            }
        }
        let is_named = !skills.is_empty();
        Ok(Route {
            skills,
            is_named,
            arguments: arguments.to_owned(),
            selection: Selection::default(),
        })
    }

    /// The skill behind `/name`. A word like no skill's name is plain text, as in "/tmp is full".
    async fn commanded(&self, name: &str) -> Result<Option<Arc<Skill>>> {
        if let Some(skill) = self.source.find(name).await? {
            return Ok(Some(skill));
        }
        let catalog = self.source.catalog().await?;
        let error = catalog.explain_missing(name);
        let is_slip = closest(name, catalog.skills().map(|skill| skill.name().as_str())).is_some();
        if is_slip || error.kind() != ErrorKind::NotFound { Err(error) } else { Ok(None) }
    }
}
