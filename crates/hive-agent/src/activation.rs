use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hive_core::{
    ActiveSkill, Error, ErrorKind, Event, Events, Result, Skill, SkillName, SkillSource, Toolbox,
};
use hive_route::TokenBudget;

use crate::{Task, briefing};

/// The skills that are active in one run.
#[derive(Clone)]
pub(crate) struct Activation {
    pub(crate) source: Arc<dyn SkillSource>,
    toolbox: Arc<dyn Toolbox>,
    events: Events,
    arguments: Arc<str>,
    cap: usize,
    active: Arc<Mutex<Vec<ActiveSkill>>>,
}

impl Activation {
    pub(crate) fn new(
        source: Arc<dyn SkillSource>,
        task: &Task,
        arguments: &str,
        cap: usize,
    ) -> Self {
        let (toolbox, events) = (Arc::clone(&task.toolbox), task.events.clone());
        Self { source, toolbox, events, arguments: arguments.into(), cap, active: Arc::default() }
    }

    /// Activates a skill, and gives the text that puts it before the model.
    pub(crate) async fn activate(&self, skill: &Arc<Skill>) -> Result<String> {
        let (skill, block) = self.open(skill).await?;
        self.admit(skill).await.map(|()| block)
    }

    /// The same, if the budget has room for that text.
    pub(crate) async fn activate_within(
        &self,
        skill: &Arc<Skill>,
        budget: &mut TokenBudget,
    ) -> Result<Option<String>> {
        let (skill, block) = self.open(skill).await?;
        if budget.take(&block) { self.admit(skill).await.map(|()| Some(block)) } else { Ok(None) }
    }

    async fn open(&self, skill: &Arc<Skill>) -> Result<(ActiveSkill, String)> {
        if self.active().len() >= self.cap {
            let message =
                format!("`{}` would pass the cap of {} active skills", skill.name(), self.cap);
            return Err(Error::new(ErrorKind::InvalidInput, message)
                .with_hint("the host sets it with `loading.max_activated_skills`"));
        }
        let skill = self.source.open(skill).await?;
        let block = briefing::skill(&skill, &self.arguments)?;
        Ok((skill, block))
    }

    async fn admit(&self, skill: ActiveSkill) -> Result<()> {
        self.toolbox.admit(&skill).await?;
        self.events.emit(Event::SkillActivated { skill: skill.name().clone() });
        self.active().push(skill);
        Ok(())
    }

    pub(crate) fn skills(&self) -> Vec<ActiveSkill> {
        self.active().clone()
    }

    pub(crate) fn names(&self) -> Vec<SkillName> {
        self.active().iter().map(|skill| skill.name().clone()).collect()
    }

    fn active(&self) -> MutexGuard<'_, Vec<ActiveSkill>> {
        self.active.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
