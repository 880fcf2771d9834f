//! Begins a run, or takes it up again.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::{Machine, Step};
use crate::{Bindings, Checker, Event, PlanStatus, Role, StepId, StepOutput};

/// A step whose result cannot be taken back, since an effect rests on it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Settled<'a> {
    /// The step.
    pub step: StepId,
    /// The effectful step that has acted, or may have: the same, or one below it.
    pub effect: StepId,
    /// What it made, if it got that far.
    pub step_output: Option<&'a StepOutput>,
}

impl Machine {
    /// The steps that have acted and are not `approved` to run again, and all those above them.
    pub fn settled(&self, approved: &[StepId]) -> Vec<Settled<'_>> {
        let (mut settled, mut seen) = (Vec::new(), HashSet::new());
        for effect in (0..self.steps.len()).filter(|step| !approved.contains(step)) {
            let is_acting = self.in_flight.get(&effect).is_some_and(|order| order.has_effect);
            if !(is_acting || self.has_acted(effect)) || !seen.insert(effect) {
                continue;
            }
            let above = self.plan.graph().above(effect, |step| !seen.contains(&step));
            seen.extend(&above);
            for step in [effect].into_iter().chain(above) {
                let step_output =
                    self.attempt(step).and_then(|attempt| attempt.step_output.as_ref());
                settled.push(Settled { step, effect, step_output });
            }
        }
        settled
    }

    /// `None` if an effect is in flight that may not be repeated.
    pub(super) fn start_over(&mut self, approved: &[StepId]) -> Option<()> {
        let kept: HashSet<StepId> = self.settled(approved).iter().map(|it| it.step).collect();
        if kept.iter().any(|step| self.attempt(*step).is_none()) {
            return None;
        }
        *self.status.as_mut()? = PlanStatus::Interrupted;
        self.repair = None;
        self.in_flight.clear();
        self.ready.clear();
        self.roots.clear();
        for step in (0..self.steps.len()).filter(|step| !kept.contains(step)) {
            if self.steps[step].attempts > 0 {
                self.discard(step);
            }
            self.watched.remove(&step);
        }
        Some(())
    }

    pub(super) fn begin(
        &mut self,
        bindings: Arc<Bindings>,
        streaks: BTreeMap<String, usize>,
        approved: &[StepId],
    ) {
        // A repair that began under other rules starts anew.
        if bindings.rules != self.rules()
            && let Some(repair) = self.repair.take()
        {
            self.in_flight.clear();
            self.settle(vec![repair.step]);
        }
        self.bindings = bindings;
        self.streaks = streaks;
        let before = self.status.replace(PlanStatus::Running);
        self.emit(Event::Began { resumed: before.is_some() });
        for (step, state) in self.steps.iter_mut().enumerate() {
            if let Some(it) = state.config.as_mut().filter(|it| it.candidate.role == Role::Own) {
                it.candidate = Arc::clone(&self.bindings.of(step).own);
            }
        }
        if before == Some(PlanStatus::Running) {
            return self.take_up_in_flight(approved);
        }
        for step in std::mem::take(&mut self.falsified) {
            self.give_another_chance(step, approved);
        }
        self.recount();
    }

    fn take_up_in_flight(&mut self, approved: &[StepId]) {
        let plan = Arc::clone(&self.plan);
        for (step, order) in self.in_flight.clone() {
            if !order.has_effect || approved.contains(&step) {
                self.issue(order);
                continue;
            }
            self.receive(step, Checker::interrupted(&plan, &order));
        }
    }

    /// A person has had the chance to fix things, so the cause runs again, with a new budget.
    fn give_another_chance(&mut self, step: StepId, approved: &[StepId]) {
        let Some(halt) = &self.steps[step].halt else { return };
        let with_causes = [&halt.causes[..], &[step]].concat();
        let cones = [with_causes, vec![step]]
            .map(|from| self.plan.graph().cone(&from, |it| self.attempt(it).is_some()));
        let is_allowed = |it: &StepId| !self.has_acted(*it) || approved.contains(it);
        let cone = cones.into_iter().find(|cone| cone.iter().all(is_allowed));
        for step in cone.unwrap_or_default() {
            self.discard(step);
        }
    }

    fn discard(&mut self, step: StepId) {
        self.steps[step] = Step { attempts: self.steps[step].attempts, ..Step::default() };
        self.emit(Event::Discarded { node: self.name(step) });
    }

    fn recount(&mut self) {
        let plan = Arc::clone(&self.plan);
        for step in 0..self.steps.len() {
            let parents = || plan.graph().parents(step).iter().map(|it| &self.steps[*it]);
            let unreleased = parents().filter(|it| !it.is_released).count();
            let unaccepted = parents().filter(|it| !it.is_accepted).count();
            let state = &mut self.steps[step];
            state.unreleased_parents = unreleased;
            state.unaccepted_parents = unaccepted;
            state.is_demanded = false;
            state.forget_findings();
        }
        self.ready_effects.clear();
        self.settle((0..self.steps.len()).collect());
    }
}
