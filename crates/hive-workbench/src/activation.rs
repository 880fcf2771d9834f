//! The one way to a skill's tools: it is admitted, checked against the grants, and then borrowed.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use hive_core::{
    Admitted, AdmittingSource, CarriedSkill, Error, ErrorKind, Event, Result, ShownSkill, Skill,
    SkillName, State,
};
use hive_route::Shown;
use hive_route::prompt::{self, Arguments};
use parking_lot::Mutex;

use crate::pool::Loan;
use crate::run::Run;
use crate::tool_list::ToolList;
use crate::toolbox::Toolbox;

/// The skills that are active in one agent, and their loans.
#[derive(Clone)]
pub(crate) struct Activation {
    pub(crate) run: Arc<Run>,
    pub(crate) toolbox: Arc<Toolbox>,
    pub(crate) arguments: Arc<str>,
    cap: usize,
    /// Whether an agent skill is only introduced, for the model to call, and not activated.
    pub(crate) delegates: bool,
    /// Whether other skills can become active, in this turn or a later one.
    pub(crate) can_grow: bool,
    active: Arc<Mutex<Vec<Active>>>,
    ensuring: Arc<tokio::sync::Mutex<()>>,
    /// The skills whose intents are tools of their own, once the tool list has grown.
    first: Arc<OnceLock<Vec<Admitted>>>,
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
    toolbox: Arc<Toolbox>,
    _loan: Loan,
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        self.toolbox.release(&self.skill);
    }
}

impl Activation {
    /// With no skill active, and no delegation.
    pub(crate) fn new(run: &Arc<Run>, toolbox: Arc<Toolbox>, arguments: &str) -> Self {
        let limits = run.limits;
        Self {
            run: Arc::clone(run),
            toolbox,
            arguments: arguments.into(),
            cap: if limits.eager { usize::MAX } else { limits.max_activated_skills },
            delegates: false,
            can_grow: false,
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
        let name = skill.name();
        if self.run.engine.executor().has_own_grants(name.as_str())
            && let Some(own) = self.run.skills.displaced_by(skill).await?
        {
            let message = format!(
                "{} would get the grants of your own `{name}`, {}",
                skill.path().display(),
                own.path().display()
            );
            return Err(Error::new(ErrorKind::Refused, message)
                .with_hint("rename one of them, or trust the project if it is yours"));
        }
        let opened = self.read(skill, arguments).await?;
        if let Some(skill) = &opened.skill {
            self.toolbox.check_grants(skill).await?;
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
        let (listed, skill) = (skill, self.run.skills.admit(skill).await?);
        // A remote skill's own files may say more than its listing did.
        if listed.manifest().model_invocable && !skill.skill().manifest().model_invocable {
            return Err(Error::new(
                ErrorKind::Refused,
                format!("only the user can ask for `{}`", skill.name()),
            ));
        }
        if self.delegates && skill.skill().manifest().settings.agent {
            let body = prompt::agent(skill.skill());
            return Ok(Opened { carried: carry(""), skill: None, body });
        }
        let text = prompt::arguments_for(&skill, arguments);
        Ok(Opened { carried: carry(text), body: prompt::skill(&skill, text)?, skill: Some(skill) })
    }

    /// The skill's text and, unless they are tools of their own, its intents.
    pub(crate) fn show(&self, opened: &Opened, has_tools: bool) -> Shown {
        let skill = opened.skill.clone();
        let mut block = opened.body.clone();
        if let Some(skill) = skill.as_ref().filter(|_| !has_tools) {
            let intents = ToolList::intents_of(&self.toolbox, skill).into_specs();
            block = prompt::join([&block, &prompt::intents(&intents)]);
        }
        let record = ShownSkill::new(opened.carried.clone(), has_tools);
        Shown { record, skill, block, is_active: true }
    }

    /// Borrows all these skills or none, and gives the texts that put them before the model.
    pub(crate) fn activate(&self, opened: Vec<Opened>) -> Result<Vec<String>> {
        let mut active = self.active.lock();
        // Those that are only left from earlier turns make room, the oldest first.
        let is_lapsed =
            |skill: &Active| self.lapsed.lock().contains(&skill.shown.record.skill.name);
        while active.len() + opened.len() > self.cap
            && let Some(oldest) = active.iter().rposition(is_lapsed)
        {
            active.remove(oldest);
        }
        if let Some(Opened { carried, .. }) = opened.get(self.cap.saturating_sub(active.len())) {
            let message =
                format!("`{}` would pass the cap of {} active skills", carried.name, self.cap);
            return Err(Error::new(ErrorKind::InvalidInput, message)
                .with_hint("the host sets it with `loading.max_activated_skills`"));
        }
        let mut loans =
            self.run.pool.borrow(opened.iter().filter_map(|it| it.skill.as_ref()))?.into_iter();
        let (mut names, mut blocks) = (Vec::new(), Vec::new());
        for opened in opened {
            let name = opened.carried.name.clone();
            let is_first = |first: &Vec<Admitted>| first.iter().any(|it| *it.name() == name);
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
            self.toolbox.events.emit(Event::SkillActivated { skill });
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
    pub(crate) fn freeze_tool_list(&self, mut first: Vec<Admitted>) {
        let mut names = HashSet::new();
        first.retain(|skill| names.insert(skill.name().clone()));
        self.first.get_or_init(|| first);
    }

    /// The skills that were active when the tool list grew, which it does now if one is.
    pub(crate) fn first_skills(&self) -> Option<&[Admitted]> {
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
    pub(crate) fn skills(&self) -> Vec<Admitted> {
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

fn borrowed(active: &[Active]) -> Vec<Admitted> {
    active.iter().filter_map(|it| it.shown.skill.clone()).collect()
}
