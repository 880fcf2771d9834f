use std::sync::Arc;

use hive_admit::{Admitted, Gate};
use hive_core::{
    ActiveSkill, CarriedSkill, Error, ErrorKind, Event, Events, Result, Skill, SkillName, State,
    Toolbox,
};
use parking_lot::Mutex;

use crate::{Agent, Loan, Pool, Task, briefing};

/// The skills that are active in one agent, and their loans.
#[derive(Clone)]
pub(crate) struct Activation {
    pub(crate) source: Arc<dyn Gate>,
    pool: Pool,
    toolbox: Arc<dyn Toolbox>,
    events: Events,
    pub(crate) arguments: Arc<str>,
    pub(crate) cap: usize,
    /// Whether an agent skill is only introduced, for the model to call, and not activated.
    pub(crate) delegates: bool,
    active: Arc<Mutex<Vec<Active>>>,
}

/// A skill that is ready to go before the model.
pub(crate) struct Opened {
    carried: CarriedSkill,
    /// `None` for an agent that is only introduced.
    skill: Option<Admitted>,
    pub(crate) block: String,
}

struct Active {
    carried: CarriedSkill,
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
        let bounds = agent.bounds;
        Self {
            source: Arc::clone(&agent.source),
            pool: agent.pool.clone(),
            toolbox: Arc::clone(&task.toolbox),
            events: task.events.clone(),
            arguments: arguments.into(),
            cap: if bounds.eager { usize::MAX } else { bounds.max_activated_skills },
            delegates: bounds.max_call_depth > 0,
            active: Arc::default(),
        }
    }

    /// Admits a skill and checks it against the grants. It is not yet borrowed.
    pub(crate) async fn open(&self, skill: &Arc<Skill>, arguments: &str) -> Result<Opened> {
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
            return Ok(Opened {
                carried: carry(""),
                skill: None,
                block: briefing::agent(skill.skill()),
            });
        }
        self.toolbox.admit(&skill).await?;
        let carried =
            carry(if skill.body().contains(briefing::ARGUMENTS) { arguments } else { "" });
        Ok(Opened { carried, block: briefing::skill(&skill, arguments)?, skill: Some(skill) })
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
        for Opened { carried, skill, block } in opened {
            let borrow = |skill| {
                Some(Borrowed { skill, toolbox: Arc::clone(&self.toolbox), _loan: loans.next()? })
            };
            names.push(carried.name.clone());
            blocks.push(block);
            active.push(Active { carried, borrowed: skill.and_then(borrow) });
        }
        drop(active);
        for skill in names {
            self.events.emit(Event::SkillActivated { skill });
        }
        Ok(blocks)
    }

    /// The skills that are borrowed.
    pub(crate) fn skills(&self) -> Vec<ActiveSkill> {
        self.active
            .lock()
            .iter()
            .filter_map(|it| Some(ActiveSkill::clone(&it.borrowed.as_ref()?.skill)))
            .collect()
    }

    pub(crate) fn introduces_agents(&self) -> bool {
        self.active.lock().iter().any(|it| it.borrowed.is_none())
    }

    pub(crate) fn carried(&self) -> Vec<CarriedSkill> {
        self.active.lock().iter().map(|it| it.carried.clone()).collect()
    }

    pub(crate) fn names(&self) -> Vec<SkillName> {
        self.active.lock().iter().map(|it| it.carried.name.clone()).collect()
    }
}
