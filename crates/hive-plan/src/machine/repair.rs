//! Takes one root cause through its remedies, until one stands or none is left.

use std::collections::VecDeque;

use super::remedy::{Line, Purpose, Remedy};
use super::trial::Trial;
use super::vote::Support;
use super::{Held, Machine};
use crate::{Event, Failure, Kind, Mode, Outcome, RepairAction, StepId, StepOutput};

pub(super) struct Repair {
    pub(super) step: StepId,
    pub(super) slot: usize,
    pub(super) failure: Failure,
    /// The repeatable steps that made the value at fault.
    suspects: Vec<StepId>,
    lines: VecDeque<Line>,
    remedies: VecDeque<Remedy>,
    trial: Option<(Remedy, Trial)>,
    /// Whether the attempt in flight is for a vote, and no part of a trial.
    is_polling: bool,
    /// Whether a suspect gave another output when it ran again.
    varies: bool,
    /// The first steps above whose output changed when they ran again.
    pub(super) unsteady: Vec<StepId>,
    /// The steps where another skill's answer would have helped, but only tied the vote.
    pub(super) conflicts: Vec<StepId>,
}

impl Machine {
    /// `None` if another repair has put the step right meanwhile.
    pub(super) fn open_repair(&self, step: StepId) -> Option<Repair> {
        let state = &self.steps[step];
        let is_root = state.halt.is_none() && state.unaccepted_parents == 0;
        let (slot, failure, action) = self.first_failure(step).filter(|_| is_root)?;
        let is_input = self.slots(step)[slot].kind() == Kind::Pre;
        let mut suspects = if is_input { failure.sources.clone() } else { vec![step] };
        suspects.retain(|it| self.is_repeatable(*it));
        // A dry run shows nothing about an effectful step but whether its parameters fit.
        let is_beyond_trial = !is_input && suspects.is_empty() && !self.has_acted(step);
        let action = if is_beyond_trial { RepairAction::HaltEscalate } else { action };
        Some(Repair {
            step,
            slot,
            lines: self.lines(step, failure, action),
            failure: failure.clone(),
            suspects,
            remedies: VecDeque::new(),
            trial: None,
            is_polling: false,
            varies: false,
            unsteady: Vec::new(),
            conflicts: Vec::new(),
        })
    }

    pub(super) fn receive_in_repair(&mut self, repair: &mut Repair, held: Held) {
        self.cast_ballot(&held);
        if !std::mem::take(&mut repair.is_polling)
            && let Some((_, trial)) = &mut repair.trial
        {
            self.judge(&held, true);
            self.judge(&held, false);
            trial.receive(self, held);
        }
    }

    /// Gives the repair back unless it is over.
    pub(super) fn continue_repair(&mut self, mut repair: Repair) -> Option<Repair> {
        if !self.in_flight.is_empty() && repair.is_polling {
            return Some(repair);
        }
        if let Some((remedy, mut trial)) = repair.trial.take() {
            while let Some(order) = self.has_room().then(|| trial.next_order(self)).flatten() {
                self.issue(order);
            }
            if self.in_flight.is_empty()
                && let Some((step, _)) = remedy.swap()
                && trial.outcome(self) == Outcome::Stands
            {
                self.poll(&mut repair, step);
            }
            if !self.in_flight.is_empty() {
                repair.trial = Some((remedy, trial));
            } else if self.conclude(&mut repair, remedy, trial) {
                return None;
            }
            return Some(repair);
        }
        let remedy = self.next_remedy(&mut repair);
        let is_spent = self.steps[repair.step].repairs >= self.plan.max_repairs;
        let is_cut_short = is_spent && remedy.is_some();
        let Some(remedy) = remedy.filter(|_| !is_spent) else {
            self.halt(repair, is_cut_short);
            return None;
        };
        // Most steps above are sound, which a vote shows without running all below them again.
        if let Some((step, _)) = remedy.swap()
            && !repair.suspects.contains(&step)
            && self.poll(&mut repair, step)
        {
            repair.remedies.push_front(remedy);
            return Some(repair);
        }
        self.steps[repair.step].repairs += 1;
        self.emit(Event::Repairing {
            node: self.name(repair.step),
            check: self.label(repair.step, repair.slot),
            action: remedy.action,
            change: remedy.change.clone(),
        });
        let trial = Trial::new(self, (repair.step, repair.slot), &remedy.targets);
        repair.trial = Some((remedy, trial));
        Some(repair)
    }

    /// Whether there was a skill left to ask.
    fn poll(&mut self, repair: &mut Repair, step: StepId) -> bool {
        let Some(order) = self.ask_next(step) else { return false };
        self.issue(order);
        repair.is_polling = true;
        true
    }

    fn next_remedy(&self, repair: &mut Repair) -> Option<Remedy> {
        let kind = self.slots(repair.step)[repair.slot].kind();
        loop {
            while let Some(remedy) = repair.remedies.pop_front() {
                if !self.is_futile(repair, &remedy) {
                    return Some(remedy);
                }
            }
            let line = repair.lines.pop_front()?;
            if !(matches!(line, Line::Probe) && repair.varies) {
                repair.remedies = self.remedies(line, repair.step, kind, &repair.suspects).into();
            }
        }
    }

    /// Whether a finished vote shows that a swap could neither stand nor tell anything new.
    fn is_futile(&self, repair: &Repair, remedy: &Remedy) -> bool {
        let Some((step, candidate)) = remedy.swap() else { return false };
        if self.ask_next(step).is_some() {
            return false;
        }
        match self.dissent(step, candidate).map(|answer| self.support(repair, step, answer)) {
            Some(Support::Leads) => false,
            Some(Support::Tied) => repair.conflicts.contains(&step),
            Some(Support::Outvoted) | None => true,
        }
    }

    fn support(&self, repair: &Repair, step: StepId, answer: &StepOutput) -> Support {
        let is_void = repair.failure.is_malformed && repair.failure.sources.contains(&step);
        self.votes(step, is_void).support(answer)
    }

    /// Whether the remedy stands. If not, the trial is dropped, and nothing has seen its results.
    fn conclude(&mut self, repair: &mut Repair, remedy: Remedy, trial: Trial) -> bool {
        let (mut outcome, changed) = (trial.outcome(self), trial.first_changed(self));
        if outcome == Outcome::Stands
            && let Some((step, _)) = remedy.swap()
            && let Some(answer) = trial.step_output(self, step)
        {
            let support = self.support(repair, step, answer);
            if support != Support::Leads {
                outcome = Outcome::Disputed { node: self.name(step) };
            }
            repair.conflicts.extend((support == Support::Tied).then_some(step));
        }
        let Remedy { action, purpose, change, targets } = remedy;
        let targets: Vec<StepId> = targets.into_iter().map(|(step, _)| step).collect();
        let culprits = match purpose {
            Purpose::Probe | Purpose::CrossCheck => &changed,
            Purpose::Repeat if targets.len() > 1 && !changed.is_empty() => &changed,
            Purpose::Repeat | Purpose::Change | Purpose::Swap => &targets,
        };
        let stands = outcome == Outcome::Stands;
        let nodes = culprits.iter().map(|it| self.name(*it)).collect();
        self.emit(Event::Repaired { node: self.name(repair.step), nodes, action, change, outcome });
        if stands {
            self.blame(culprits, repair.step, repair.slot, &repair.failure.evidence);
            self.commit(trial);
            return true;
        }
        match purpose {
            Purpose::Repeat => repair.varies |= !changed.is_empty(),
            Purpose::Probe if self.rules().has_votes() && !trial.has_changes(self) => {
                for step in targets {
                    self.steps[step].is_steady = true;
                }
            }
            Purpose::Probe => repair.unsteady = changed,
            Purpose::CrossCheck | Purpose::Change | Purpose::Swap => {}
        }
        false
    }

    fn commit(&mut self, trial: Trial) {
        let mut steps = if self.rules().has_votes() { trial.unreached(self) } else { Vec::new() };
        // Running ahead of a chain of failures would run all below again for each of them.
        self.is_wary |= !steps.is_empty();
        for &step in &steps {
            let state = &mut self.steps[step];
            state.current = None;
            state.halt = None;
            state.forget_findings();
            self.emit(Event::Discarded { node: self.name(step) });
        }
        for held in trial.into_attempts() {
            let step = held.order.step;
            let is_cleared =
                held.order.mode == Mode::Rehearse && held.attempt.failures().count() == 0;
            let state = &mut self.steps[step];
            state.config = Some(held.order.step_config.clone());
            state.current = (!is_cleared).then_some(held);
            state.halt = None;
            state.forget_findings();
            if state.is_accepted {
                self.announce_accepted(step);
            }
            steps.push(step);
        }
        self.settle(steps);
    }
}
