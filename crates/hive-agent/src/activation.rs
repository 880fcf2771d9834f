use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use hive_admit::{Admitted, AdmittingSource};
use hive_core::{
    ActiveSkill, CarriedSkill, Error, ErrorKind, Event, Events, Result, ShownSkill, Skill,
    SkillName, State, Toolbox,
};
use parking_lot::Mutex;

use crate::arguments::{Arguments, Template};
use crate::tool_list::ToolList;
use crate::transcript::Shown;
use crate::{Agent, Loan, Pool, Task, briefing};

/// The skills that are active in one agent, and their loans.
#[derive(Clone)]
pub(crate) struct Activation {
    pub(crate) source: Arc<dyn AdmittingSource>,
    pool: Pool,
    pub(crate) toolbox: Arc<dyn Toolbox>,
    events: Events,
    pub(crate) arguments: Arc<str>,
    cap: usize,
    /// Whether an agent skill is only introduced, for the model to call, and not activated.
    pub(crate) delegates: bool,
    /// Whether other skills can become active, in this turn or a later one.
    pub(crate) can_grow: bool,
    active: Arc<Mutex<Vec<Active>>>,
    ensuring: Arc<tokio::sync::Mutex<()>>,
    /// The skills whose intents are tools of their own, once the tool list has grown.
    first: Arc<OnceLock<Vec<ActiveSkill>>>,
    /// The skills that are only left from an earlier turn, whose `disallowed-tools` ended with it.
    pub(crate) lapsed: Arc<Mutex<HashSet<SkillName>>>,
}

/// A skill that is ready to go before the model.
pub(crate) struct Opened {
    pub(crate) carried: CarriedSkill,
    /// `None` for an agent that is only introduced.
    skill: Option<Admitted>,
    pub(crate) body: String,
}

struct Active {
    shown: Shown,
    borrowed: Option<Borrowed>,
}

struct Borrowed {
    skill: Admitted,
    toolbox: Arc<dyn Toolbox>,
    _loan: Loan,
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        self.toolbox.release(&self.skill);
    }
}

impl Activation {
    pub(crate) fn new(agent: &Agent, task: &Task, arguments: &str) -> Self {
        let limits = agent.limits;
        Self {
            source: Arc::clone(&agent.source),
            pool: agent.pool.clone(),
            toolbox: Arc::clone(&task.toolbox),
            events: task.events.clone(),
            arguments: arguments.into(),
            cap: if limits.eager { usize::MAX } else { limits.max_activated_skills },
            delegates: limits.max_call_depth > 0,
            can_grow: !limits.eager || task.history.is_some(),
            active: Arc::default(),
            ensuring: Arc::default(),
            first: Arc::default(),
            lapsed: Arc::default(),
        }
    }

    /// Admits a skill and checks it against the grants. It is not yet borrowed.
    pub(crate) async fn open(
        &self,
        skill: &Arc<Skill>,
        arguments: Arguments<'_>,
    ) -> Result<Opened> {
        let opened = self.read(skill, arguments).await?;
        if let Some(skill) = &opened.skill {
            self.toolbox.admit(skill).await?;
        }
        Ok(opened)
    }

    /// Admits a skill for its text alone.
    pub(crate) async fn read(
        &self,
        skill: &Arc<Skill>,
        arguments: Arguments<'_>,
    ) -> Result<Opened> {
        let carry = |arguments| {
            let mut carried = CarriedSkill::new(skill.name().clone(), arguments);
            carried.version =
                skill.manifest().version.clone().filter(|_| *skill.state() != State::Active);
            carried
        };
        let (listed, skill) = (skill, self.source.admit(skill).await?);
        // A remote skill's own files may say more than its listing did.
        if listed.manifest().model_invocable && !skill.skill().manifest().model_invocable {
            return Err(Error::new(
                ErrorKind::Refused,
                format!("only the user can ask for `{}`", skill.name()),
            ));
        }
        if self.delegates && skill.skill().manifest().settings.agent {
            let body = briefing::agent(skill.skill());
            return Ok(Opened { carried: carry(""), skill: None, body });
        }
        let is_taken = Template::of(&skill).takes_arguments(arguments.is_command);
        let text = if is_taken { arguments.text } else { "" };
        Ok(Opened {
            carried: carry(text),
            body: briefing::skill(&skill, text)?,
            skill: Some(skill),
        })
    }

    /// The skill's text and, unless they are tools of their own, its intents.
    pub(crate) fn show(&self, opened: &Opened, has_tools: bool) -> Shown {
        let skill = opened.skill.as_deref().cloned();
        let mut block = opened.body.clone();
        if let Some(skill) = skill.as_ref().filter(|_| !has_tools) {
            let intents = ToolList::intents_of(&*self.toolbox, skill).into_specs();
            block = briefing::join([&block, &briefing::intents(&intents)]);
        }
        let record = ShownSkill::new(opened.carried.clone(), has_tools);
        Shown { record, skill, block, is_active: true }
    }

    /// Borrows all these skills or none, and gives the texts that put them before the model.
    pub(crate) fn activate(&self, opened: Vec<Opened>) -> Result<Vec<String>> {
        let mut active = self.active.lock();
        if let Some(Opened { carried, .. }) = opened.get(self.cap.saturating_sub(active.len())) {
            let message =
                format!("`{}` would pass the cap of {} active skills", carried.name, self.cap);
            return Err(Error::new(ErrorKind::InvalidInput, message)
                .with_hint("the host sets it with `loading.max_activated_skills`"));
        }
        let mut loans =
            self.pool.borrow(opened.iter().filter_map(|it| it.skill.as_ref()))?.into_iter();
        let (mut names, mut blocks) = (Vec::new(), Vec::new());
        for opened in opened {
            let name = opened.carried.name.clone();
            let is_first = |first: &Vec<ActiveSkill>| first.iter().any(|it| *it.name() == name);
            let shown = self.show(&opened, self.first.get().is_none_or(is_first));
            let borrow = |skill| {
                Some(Borrowed { skill, toolbox: Arc::clone(&self.toolbox), _loan: loans.next()? })
            };
            names.push(name);
            blocks.push(shown.block.clone());
            active.push(Active { shown, borrowed: opened.skill.and_then(borrow) });
        }
        drop(active);
        for skill in names {
            self.events.emit(Event::SkillActivated { skill });
        }
        Ok(blocks)
    }

    /// Activates a skill unless it is active, also if another call is doing the same.
    pub(crate) async fn ensure(
        &self,
        skill: &Arc<Skill>,
        arguments: Arguments<'_>,
    ) -> Result<Shown> {
        let (name, _turn) = (skill.name().as_str(), self.ensuring.lock().await);
        if self.find(name).is_none() {
            self.activate(vec![self.open(skill, arguments).await?])?;
        }
        self.find(name).ok_or_else(|| Error::unknown("active skill", name, []))
    }

    pub(crate) fn find(&self, name: &str) -> Option<Shown> {
        let active = self.active.lock();
        active.iter().map(|it| &it.shown).find(|shown| shown.record.skill.name == name).cloned()
    }

    /// Takes these for the skills that were active when the tool list grew.
    pub(crate) fn freeze_tool_list(&self, mut first: Vec<ActiveSkill>) {
        let mut names = HashSet::new();
        first.retain(|skill| names.insert(skill.name().clone()));
        self.first.get_or_init(|| first);
    }

    /// The skills that were active when the tool list grew, which it does now if one is.
    pub(crate) fn first_skills(&self) -> Option<&[ActiveSkill]> {
        let active = self.active.lock();
        if !active.is_empty() {
            self.first.get_or_init(|| borrowed(&active));
        }
        self.first.get().map(Vec::as_slice)
    }

    pub(crate) fn has_room(&self) -> bool {
        self.active.lock().len() < self.cap
    }

    /// The skills that are borrowed.
    pub(crate) fn skills(&self) -> Vec<ActiveSkill> {
        borrowed(&self.active.lock())
    }

    pub(crate) fn introduces_agents(&self) -> bool {
        self.active.lock().iter().any(|it| it.borrowed.is_none())
    }

    pub(crate) fn shown(&self) -> Vec<Shown> {
        self.active.lock().iter().map(|it| it.shown.clone()).collect()
    }

    pub(crate) fn carried(&self) -> Vec<CarriedSkill> {
        self.active.lock().iter().map(|it| it.shown.record.skill.clone()).collect()
    }

    pub(crate) fn names(&self) -> Vec<SkillName> {
        self.active.lock().iter().map(|it| it.shown.record.skill.name.clone()).collect()
    }
}

fn borrowed(active: &[Active]) -> Vec<ActiveSkill> {
    active.iter().filter_map(|it| it.shown.skill.clone()).collect()
}
