//! Starts steps, releases their outputs, and accepts them. Each change costs only its own edges.

use std::sync::Arc;

use super::{Held, Machine};
use crate::{AttemptRequest, Event, Mode, StepId, Verdict};

impl Machine {
    pub(super) fn can_start(&self) -> bool {
        !self.ready.is_empty() || !self.ready_effects.is_empty() && self.falsified.is_empty()
    }

    pub(super) fn start_ready(&mut self) {
        while self.has_room() && self.can_start() {
            let effect =
                self.falsified.is_empty().then(|| self.ready_effects.pop_front()).flatten();
            let Some(step) = effect.or_else(|| self.ready.pop_front()) else { return };
            if self.is_startable(step) {
                let step_config = self.step_config(step);
                let step_output =
                    |parent: &StepId| Some((*parent, self.attempt(*parent)?.step_output.clone()?));
                self.issue(AttemptRequest {
                    step,
                    number: 0,
                    gates: self.gates(step, &step_config.candidate),
                    step_config,
                    mode: Mode::Run,
                    inputs: self
                        .plan
                        .graph()
                        .parents(step)
                        .iter()
                        .filter_map(step_output)
                        .collect(),
                    has_effect: false,
                });
            }
        }
    }

    fn is_startable(&self, step: StepId) -> bool {
        let state = &self.steps[step];
        state.current.is_none()
            && !self.in_flight.contains_key(&step)
            && state.unreleased_parents == 0
            && (state.unaccepted_parents == 0 || self.is_repeatable(step))
    }

    pub(super) fn receive_forward(&mut self, held: Held) {
        let step = held.order.step;
        self.judge(&held, true);
        let mut verdicts = held.attempt.verdicts.iter().zip(&held.order.gates);
        if verdicts.any(|(verdict, is_gate)| !is_gate && *verdict != Verdict::Unjudged) {
            self.watched.insert(step);
        }
        self.steps[step].current = Some(held);
        self.settle(vec![step]);
    }

    pub(super) fn judge_watched(&mut self) {
        let mut steps: Vec<StepId> = self.watched.iter().copied().collect();
        steps.sort_by_key(|it| self.plan.graph().depth(*it));
        steps.retain(|step| self.judge_rest(*step));
        self.settle(steps);
    }

    /// Whether there was anything left to judge.
    fn judge_rest(&mut self, step: StepId) -> bool {
        let was_watched = self.watched.remove(&step);
        if let Some(held) = self.steps[step].current.take_if(|_| was_watched) {
            self.judge(&held, false);
            self.steps[step].current = Some(held);
        }
        was_watched
    }

    /// An effectful step need not wait for unrelated branches, so all above it are judged now.
    fn demand_above(&mut self, step: StepId) -> Vec<StepId> {
        let is_open = |it: StepId| !self.steps[it].is_demanded && !self.steps[it].is_accepted;
        let mut above = self.plan.graph().above(step, is_open);
        for step in &above {
            self.steps[*step].is_demanded = true;
        }
        above.retain(|step| self.judge_rest(*step));
        above
    }

    /// Brings these steps' standing in line with their attempts, and passes each change down.
    pub(super) fn settle(&mut self, steps: Vec<StepId>) {
        let plan = Arc::clone(&self.plan);
        let mut open = std::collections::VecDeque::from(steps);
        while let Some(step) = open.pop_front() {
            let (is_released, is_accepted) = self.standing(step, &mut open);
            let state = &mut self.steps[step];
            let was_released = std::mem::replace(&mut state.is_released, is_released);
            let was_accepted = std::mem::replace(&mut state.is_accepted, is_accepted);
            if (was_released, was_accepted) == (is_released, is_accepted) {
                continue;
            }
            if is_accepted {
                self.announce_accepted(step);
            }
            for &child in plan.graph().children(step) {
                let state = &mut self.steps[child];
                state.unreleased_parents += usize::from(was_released);
                state.unreleased_parents -= usize::from(is_released);
                state.unaccepted_parents += usize::from(was_accepted);
                state.unaccepted_parents -= usize::from(is_accepted);
                if is_released && state.unreleased_parents == 0
                    || is_accepted && state.unaccepted_parents == 0
                {
                    open.push_back(child);
                }
            }
        }
    }

    /// Files a step where it belongs, and says whether it is released and whether it is accepted.
    fn standing(&mut self, step: StepId, open: &mut impl Extend<StepId>) -> (bool, bool) {
        let state = &self.steps[step];
        let Some(Held { order, attempt }) = &state.current else {
            self.falsified.remove(&step);
            match (state.unreleased_parents, self.is_repeatable(step)) {
                (0, true) => self.ready.push_back(step),
                (0, false) if state.unaccepted_parents == 0 => self.ready_effects.push_back(step),
                (0, false) => open.extend(self.demand_above(step)),
                _ => {}
            }
            return (false, false);
        };
        let is_judged = !self.watched.contains(&step);
        let is_clear_above = state.unaccepted_parents == 0;
        if attempt.failures().any(|(slot, _)| is_judged || order.gates[slot]) {
            self.falsified.insert(step);
            if let Some(action) = self.first_action(step).filter(|_| is_judged && is_clear_above) {
                self.roots.insert((action, self.plan.graph().depth(step), step));
            }
            return (false, false);
        }
        self.falsified.remove(&step);
        let has_product = attempt.step_output.is_some();
        (has_product, has_product && is_judged && is_clear_above)
    }

    pub(super) fn announce_accepted(&mut self, step: StepId) {
        if let Some(Held { order, attempt }) = &self.steps[step].current
            && let Some(step_output) = attempt.step_output.clone()
        {
            self.emit(Event::Accepted {
                node: self.name(step),
                attempt: order.number,
                step_output,
            });
        }
    }
}
