//! Begins a run, or takes it up again.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Machine, Step};
use crate::{Casting, Event, Exam, PlanStatus, Role, StepId};

impl Machine {
    pub(super) fn begin(
        &mut self,
        casting: Arc<Casting>,
        streaks: BTreeMap<String, usize>,
        approved: &[StepId],
    ) {
        (self.casting, self.streaks) = (casting, streaks);
        let before = self.status.replace(PlanStatus::Running);
        self.emit(Event::Began { resumed: before.is_some() });
        for (step, state) in self.steps.iter_mut().enumerate() {
            if let Some(it) = state.assembly.as_mut().filter(|it| it.offer.role == Role::Own) {
                it.offer = Arc::clone(&self.casting.of(step).own);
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
            self.receive(step, Exam::interrupted(&plan, &order));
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
            self.steps[step] = Step { attempts: self.steps[step].attempts, ..Step::default() };
            self.emit(Event::Discarded { node: self.name(step) });
        }
    }

    fn recount(&mut self) {
        let plan = Arc::clone(&self.plan);
        for step in 0..self.steps.len() {
            let parents = || plan.graph().parents(step).iter().map(|it| &self.steps[*it]);
            let unreleased = parents().filter(|it| !it.is_released).count();
            let unaccepted = parents().filter(|it| !it.is_accepted).count();
            let state = &mut self.steps[step];
            (state.unreleased_parents, state.unaccepted_parents) = (unreleased, unaccepted);
            state.is_demanded = false;
        }
        self.ready_effects.clear();
        self.settle((0..self.steps.len()).collect());
    }
}
