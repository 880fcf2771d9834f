//! Tries a remedy beside the run. Its attempts replace the run's own only if it stands, so a
//! rollback is no more than dropping it.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::{Held, Machine};
use crate::{Attempt, AttemptRequest, Mode, Outcome, StepConfig, StepId, StepOutput, Verdict};

pub(super) struct Trial {
    /// The step and the slot that the remedy is for.
    goal: (StepId, usize),
    targets: HashMap<StepId, StepConfig>,
    /// The targets and the attempted steps below them, with how many of their parents are open.
    waiting: HashMap<StepId, usize>,
    ready: VecDeque<StepId>,
    /// By depth, so that what is reported first does not depend on timing.
    fresh: BTreeMap<(usize, StepId), Held>,
    /// Members that have no output to pass on.
    stopped: HashSet<StepId>,
    /// Effectful steps that have acted on inputs that are now different.
    blocked: Vec<StepId>,
}

impl Trial {
    pub(super) fn new(
        run: &Machine,
        goal: (StepId, usize),
        targets: &[(StepId, StepConfig)],
    ) -> Self {
        let graph = run.plan.graph();
        let starts: Vec<StepId> = targets.iter().map(|it| it.0).collect();
        let members = graph.cone(&starts, |it| run.attempt(it).is_some());
        let mut waiting: HashMap<StepId, usize> = members.iter().map(|it| (*it, 0)).collect();
        for child in members.iter().flat_map(|it| graph.children(*it)) {
            waiting.entry(*child).and_modify(|it| *it += 1);
        }
        Self {
            goal,
            targets: targets.iter().cloned().collect(),
            ready: members.into_iter().filter(|it| waiting[it] == 0).collect(),
            waiting,
            fresh: BTreeMap::new(),
            stopped: HashSet::new(),
            blocked: Vec::new(),
        }
    }

    /// The next member that has to run. One whose inputs are as they were keeps its attempt.
    pub(super) fn next_order(&mut self, run: &Machine) -> Option<AttemptRequest> {
        while let Some(step) = self.ready.pop_front() {
            let parents = run.plan.graph().parents(step);
            let has_new_inputs = parents.iter().any(|it| self.has_changed(run, *it));
            if parents.iter().any(|it| self.holds_back(run, *it)) {
                self.stopped.insert(step);
            } else if has_new_inputs && run.has_acted(step) {
                self.stopped.insert(step);
                self.blocked.push(step);
            } else if (has_new_inputs || self.targets.contains_key(&step))
                && let Some(order) = self.order(run, step)
            {
                return Some(order);
            }
            self.close(run, step);
        }
        None
    }

    /// Below a check that still fails, a step would only have to run once more after its repair.
    fn holds_back(&self, run: &Machine, step: StepId) -> bool {
        let fails = |attempt: &Attempt| attempt.failures().next().is_some();
        self.stopped.contains(&step)
            || run.rules().has_votes() && self.attempt(run, step).is_some_and(fails)
    }

    fn order(&self, run: &Machine, step: StepId) -> Option<AttemptRequest> {
        let before = run.attempt(step)?;
        let mode = match (run.is_repeatable(step), run.has_acted(step)) {
            (true, _) => Mode::Run,
            (false, true) => Mode::Readapt(before.step_output.clone()?),
            (false, false) => Mode::Rehearse,
        };
        let slots = run.slots(step).iter().zip(&before.verdicts).enumerate();
        let gates = slots.map(|(position, (slot, verdict))| {
            slot.is_pinned() || *verdict == Verdict::Passed || (step, position) == self.goal
        });
        let step_output = |it: &StepId| Some((*it, self.attempt(run, *it)?.step_output.clone()?));
        Some(AttemptRequest {
            step,
            number: 0,
            step_config: self.targets.get(&step).cloned().unwrap_or_else(|| run.step_config(step)),
            mode,
            gates: gates.collect(),
            inputs: run.plan.graph().parents(step).iter().filter_map(step_output).collect(),
            has_effect: false,
        })
    }

    pub(super) fn receive(&mut self, run: &Machine, held: Held) {
        let Held { order, attempt } = &held;
        let step = order.step;
        if attempt.step_output.is_none() || attempt.failures().any(|(slot, _)| order.gates[slot]) {
            self.stopped.insert(step);
        }
        self.fresh.insert((run.plan.graph().depth(step), step), held);
        self.close(run, step);
    }

    fn close(&mut self, run: &Machine, step: StepId) {
        for child in run.plan.graph().children(step) {
            if let Some(open) = self.waiting.get_mut(child) {
                *open -= 1;
                self.ready.extend((*open == 0).then_some(child));
            }
        }
    }

    /// The regression gate.
    pub(super) fn outcome(&self, run: &Machine) -> Outcome {
        let (goal, slot) = self.goal;
        let verdict = self.fresh(run, goal).map(|it| &it.verdicts[slot]);
        let regression = self.fresh.values().find_map(|Held { order, attempt }| {
            let before = &run.attempt(order.step)?.verdicts;
            let (slot, _) =
                attempt.failures().find(|(slot, _)| before[*slot] == Verdict::Passed)?;
            Some(Outcome::Regressed {
                node: run.name(order.step),
                check: run.label(order.step, slot),
            })
        });
        let blocked = self.blocked.iter().min().map(|it| Outcome::Blocked { node: run.name(*it) });
        match (verdict, regression.or(blocked)) {
            (Some(Verdict::Passed), None) => Outcome::Stands,
            (Some(Verdict::Passed) | None, Some(setback)) => setback,
            _ => Outcome::Unhelpful,
        }
    }

    /// The targets whose output changed although their inputs did not.
    pub(super) fn first_changed(&self, run: &Machine) -> Vec<StepId> {
        let is_first = |step: &StepId| {
            self.has_changed(run, *step)
                && (!self.stopped.contains(step) || *step == self.goal.0)
                && !run.plan.graph().parents(*step).iter().any(|it| self.has_changed(run, *it))
        };
        self.fresh.keys().map(|(_, step)| *step).filter(is_first).collect()
    }

    pub(super) fn has_changes(&self, run: &Machine) -> bool {
        self.fresh.keys().any(|(_, step)| self.has_changed(run, *step))
    }

    pub(super) fn step_output(&self, run: &Machine, step: StepId) -> Option<&StepOutput> {
        self.fresh(run, step)?.step_output.as_ref()
    }

    /// The members that were held back, whose attempts may rest on what the trial replaces.
    pub(super) fn unreached(&self, run: &Machine) -> Vec<StepId> {
        let mut steps: Vec<StepId> = self.stopped.iter().copied().collect();
        steps.retain(|step| self.fresh(run, *step).is_none());
        steps.sort_unstable();
        steps
    }

    pub(super) fn into_attempts(self) -> Vec<Held> {
        self.fresh.into_values().collect()
    }

    fn has_changed(&self, run: &Machine, step: StepId) -> bool {
        self.fresh(run, step).zip(run.attempt(step)).is_some_and(|(now, was)| now.differs_from(was))
    }

    fn fresh(&self, run: &Machine, step: StepId) -> Option<&Attempt> {
        self.fresh.get(&(run.plan.graph().depth(step), step)).map(|held| &held.attempt)
    }

    fn attempt<'a>(&'a self, run: &'a Machine, step: StepId) -> Option<&'a Attempt> {
        self.fresh(run, step).or_else(|| run.attempt(step))
    }
}
