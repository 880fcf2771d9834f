//! Decides what runs, what is judged, and what is repaired.
//!
//! A run alternates between two phases. Going forward, every step that can run does. Once nothing
//! is in flight, the checks that were only watched are judged, and one root cause is repaired.

mod blame;
mod forward;
mod ladder;
mod remedy;
mod repair;
mod resume;
mod trial;
mod vote;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::blame::Halt;
pub use self::ladder::CheckStats;
pub use self::remedy::dispatch;
use self::repair::Repair;
pub use self::resume::Settled;
use self::vote::Ballot;
use crate::bindings::Rules;
use crate::{
    Attempt, AttemptRequest, Bindings, Event, Mode, Plan, PlanStatus, RepairAction, Slot,
    StepConfig, StepId, StepOutput,
};

/// The state of one run.
pub struct Machine {
    plan: Arc<Plan>,
    bindings: Arc<Bindings>,
    steps: Vec<Step>,
    /// How often each check has passed in a row.
    streaks: BTreeMap<String, usize>,
    in_flight: BTreeMap<StepId, AttemptRequest>,
    /// Steps that may be able to start. Each is looked at again when its turn comes.
    ready: VecDeque<StepId>,
    /// The same for effectful steps, which wait while any check is falsified.
    ready_effects: VecDeque<StepId>,
    /// Steps with checks that are not yet judged.
    watched: BTreeSet<StepId>,
    falsified: BTreeSet<StepId>,
    /// Falsified steps with none above them, by first action and depth, which no name affects.
    roots: BTreeSet<(RepairAction, usize, StepId)>,
    repair: Option<Repair>,
    /// Whether every check is a gate for the rest of the run.
    is_wary: bool,
    status: Option<PlanStatus>,
    decisions: Decisions,
}

/// What a machine is told.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "input", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Input {
    /// Start, or go on after an interruption or an escalation.
    Begin {
        /// Who may serve the steps now.
        #[serde(rename = "casting")]
        bindings: Arc<Bindings>,
        /// The ladder's history, by [`Bindings::ladder_keys`].
        streaks: BTreeMap<String, usize>,
        /// The effectful steps that a person allows to run again.
        approved: Vec<StepId>,
    },
    /// An order has been carried out.
    Attempted {
        /// Its step.
        step: StepId,
        /// What came of it.
        attempt: Attempt,
    },
    /// The run's own files have changed. Every result is dropped but those of the steps that are
    /// [settled](Machine::settled), and the run waits for [`Input::Begin`].
    FilesChanged {
        /// The effectful steps that a person allows to run again.
        approved: Vec<StepId>,
    },
}

impl Input {
    /// What an attempt made, if anything.
    pub fn step_output(&self) -> Option<&StepOutput> {
        if let Self::Attempted { attempt, .. } = self { attempt.step_output.as_ref() } else { None }
    }
}

/// What a machine answers.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Decisions {
    /// For the journal, before any order is carried out.
    pub events: Vec<Event>,
    /// The attempts to start, side by side.
    pub orders: Vec<AttemptRequest>,
    /// For the ladder's history.
    pub tallies: Vec<CheckStats>,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "they vary independently")]
struct Step {
    /// Set once a repair has changed it.
    config: Option<StepConfig>,
    /// The attempt that counts. A repair replaces it only if the repair stands.
    current: Option<Held>,
    attempts: usize,
    repairs: usize,
    /// Whether the steps below may use its output.
    is_released: bool,
    is_accepted: bool,
    /// Whether an effectful step has had everything from here up judged.
    is_demanded: bool,
    unreleased_parents: usize,
    unaccepted_parents: usize,
    halt: Option<Halt>,
    /// Whether it and the steps above it gave the same outputs when they ran again.
    is_steady: bool,
    ballots: Vec<Ballot>,
}

impl Step {
    /// What repairs have found out holds only for one attempt, with the skills as they were.
    fn forget_findings(&mut self) {
        self.is_steady = false;
        self.ballots.clear();
    }
}

struct Held {
    order: AttemptRequest,
    attempt: Attempt,
}

impl Machine {
    /// A run that waits for [`Input::Begin`].
    pub fn new(plan: Arc<Plan>) -> Self {
        Self {
            steps: plan.nodes().iter().map(|_| Step::default()).collect(),
            plan,
            bindings: Arc::default(),
            streaks: BTreeMap::new(),
            in_flight: BTreeMap::new(),
            ready: VecDeque::new(),
            ready_effects: VecDeque::new(),
            watched: BTreeSet::new(),
            falsified: BTreeSet::new(),
            roots: BTreeSet::new(),
            repair: None,
            is_wary: false,
            status: None,
            decisions: Decisions::default(),
        }
    }

    /// Takes one input. `None` means that it does not belong to this run at this point.
    pub fn handle(&mut self, input: Input) -> Option<Decisions> {
        match input {
            Input::Begin { bindings, streaks, approved } => {
                bindings.fits(&self.plan).then(|| self.begin(bindings, streaks, &approved))?;
            }
            Input::Attempted { step, attempt } => {
                self.in_flight.get(&step).filter(|it| it.gates.len() == attempt.verdicts.len())?;
                self.receive(step, attempt);
            }
            Input::FilesChanged { approved } => self.start_over(&approved)?,
        }
        self.advance();
        Some(std::mem::take(&mut self.decisions))
    }

    /// Where the run stands. `None` before it begins.
    pub fn status(&self) -> Option<PlanStatus> {
        self.status
    }

    /// What each accepted step made.
    pub fn accepted(&self) -> impl Iterator<Item = (StepId, &StepOutput)> {
        let accepted = self.steps.iter().enumerate().filter(|(_, it)| it.is_accepted);
        accepted.filter_map(|(step, it)| {
            Some((step, it.current.as_ref()?.attempt.step_output.as_ref()?))
        })
    }

    fn receive(&mut self, step: StepId, attempt: Attempt) {
        let Some(order) = self.in_flight.remove(&step) else { return };
        let (node, number) = (self.name(step), order.number);
        let (launched, adapted) = (attempt.launched, attempt.adapted.clone());
        self.emit(Event::Ended { node: node.clone(), attempt: number, launched, adapted });
        if let Some(advice) = attempt.advice.clone() {
            self.emit(Event::Advised { node, attempt: number, advice });
        }
        let held = Held { order, attempt };
        match self.repair.take() {
            Some(mut repair) => {
                self.receive_in_repair(&mut repair, held);
                self.repair = Some(repair);
            }
            None => self.receive_forward(held),
        }
    }

    fn advance(&mut self) {
        while self.status == Some(PlanStatus::Running) {
            match self.repair.take() {
                Some(repair) => self.repair = self.continue_repair(repair),
                None => self.start_ready(),
            }
            if !self.in_flight.is_empty() {
                return;
            }
            if self.repair.is_some() || self.can_start() {
                continue;
            }
            if !self.watched.is_empty() {
                self.judge_watched();
            } else if let Some((.., root)) = self.roots.pop_first() {
                self.repair = self.open_repair(root);
            } else {
                self.finish();
            }
        }
    }

    fn finish(&mut self) {
        self.escalate_halts();
        let is_done = self.steps.iter().all(|it| it.is_accepted);
        let status = if is_done { PlanStatus::Succeeded } else { PlanStatus::Escalated };
        self.status = Some(status);
        self.emit(Event::Finished { status });
    }

    fn issue(&mut self, mut order: AttemptRequest) {
        let step = order.step;
        self.steps[step].attempts += 1;
        order.number = self.steps[step].attempts;
        order.has_effect = order.mode == Mode::Run && !self.is_repeatable(step);
        let skill = order.step_config.candidate.label();
        self.emit(Event::Started { node: self.name(step), attempt: order.number, skill });
        self.decisions.orders.push(order.clone());
        self.in_flight.insert(step, order);
    }

    fn rules(&self) -> Rules {
        self.bindings.rules
    }

    fn has_room(&self) -> bool {
        self.in_flight.len() < self.plan.max_parallel
    }

    fn step_config(&self, step: StepId) -> StepConfig {
        let own = || StepConfig::plain(&self.bindings.of(step).own);
        self.steps[step].config.clone().unwrap_or_else(own)
    }

    /// A step that ran as an effectful one stays so, whatever its skill declares at a resume.
    fn is_repeatable(&self, step: StepId) -> bool {
        self.bindings.of(step).own.repeatable && !self.has_acted(step)
    }

    /// Whether it has changed the world, or may have.
    fn has_acted(&self, step: StepId) -> bool {
        self.steps[step].current.as_ref().is_some_and(|held| {
            held.order.has_effect && held.attempt.launched
                || matches!(held.order.mode, Mode::Readapt(_))
        })
    }

    fn attempt(&self, step: StepId) -> Option<&Attempt> {
        self.steps[step].current.as_ref().map(|held| &held.attempt)
    }

    fn slots(&self, step: StepId) -> &[Slot] {
        self.plan.nodes()[step].slots()
    }

    fn name(&self, step: StepId) -> String {
        self.plan.nodes()[step].id.clone()
    }

    fn emit(&mut self, event: Event) {
        self.decisions.events.push(event);
    }
}
