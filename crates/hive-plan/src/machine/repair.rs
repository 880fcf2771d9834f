//! Takes one root cause through its remedies, until one stands or none is left.

use std::collections::VecDeque;

use super::remedy::{Line, Purpose, Remedy};
use super::trial::Trial;
use super::{Held, Machine};
use crate::{Event, Failure, Kind, Mode, Outcome, RepairAction, StepId, Symptom};

pub(super) struct Repair {
    step: StepId,
    slot: usize,
    failure: Failure,
    /// The repeatable steps that made the value at fault.
    suspects: Vec<StepId>,
    lines: VecDeque<Line>,
    remedies: VecDeque<Remedy>,
    trial: Option<(Remedy, Trial)>,
    /// Whether a suspect gave another output when it ran again.
    varies: bool,
    /// The first steps above whose output changed when they ran again.
    unsteady: Vec<StepId>,
}

/// A failure that no remedy helped.
pub(super) struct Halt {
    slot: usize,
    evidence: String,
    reason: String,
    pub(super) causes: Vec<StepId>,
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
        // A rehearsal shows nothing about an effectful step but whether its parameters fit.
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
            varies: false,
            unsteady: Vec::new(),
        })
    }

    pub(super) fn receive_in_trial(&mut self, repair: &mut Repair, held: Held) {
        if let Some((_, trial)) = &mut repair.trial {
            self.judge(&held, true);
            self.judge(&held, false);
            trial.receive(self, held);
        }
    }

    /// Gives the repair back unless it is over.
    pub(super) fn continue_repair(&mut self, mut repair: Repair) -> Option<Repair> {
        if let Some((remedy, mut trial)) = repair.trial.take() {
            while let Some(order) = self.has_room().then(|| trial.next_order(self)).flatten() {
                self.issue(order);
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

    fn next_remedy(&self, repair: &mut Repair) -> Option<Remedy> {
        let kind = self.slots(repair.step)[repair.slot].kind();
        while repair.remedies.is_empty() {
            let line = repair.lines.pop_front()?;
            if !(matches!(line, Line::Probe) && repair.varies) {
                repair.remedies = self.remedies(line, repair.step, kind, &repair.suspects).into();
            }
        }
        repair.remedies.pop_front()
    }

    /// Whether the remedy stands. If not, the trial is dropped, and nothing has seen its results.
    fn conclude(&mut self, repair: &mut Repair, remedy: Remedy, trial: Trial) -> bool {
        let (outcome, changed) = (trial.outcome(self), trial.first_changed(self));
        let Remedy { action, purpose, change, targets } = remedy;
        let culprits = match purpose {
            Purpose::Probe | Purpose::CrossCheck => changed.clone(),
            Purpose::Repeat if targets.len() > 1 && !changed.is_empty() => changed.clone(),
            Purpose::Repeat | Purpose::Change => targets.iter().map(|it| it.0).collect(),
        };
        let stands = outcome == Outcome::Stands;
        let nodes = culprits.iter().map(|it| self.name(*it)).collect();
        self.emit(Event::Repaired { node: self.name(repair.step), nodes, action, change, outcome });
        if stands {
            self.blame(&culprits, repair.step, repair.slot, &repair.failure.evidence);
            self.commit(trial.into_attempts());
            return true;
        }
        match purpose {
            Purpose::Repeat => repair.varies |= !changed.is_empty(),
            Purpose::Probe => repair.unsteady = changed,
            Purpose::CrossCheck | Purpose::Change => {}
        }
        false
    }

    fn commit(&mut self, attempts: Vec<Held>) {
        let steps: Vec<StepId> = attempts.iter().map(|it| it.order.step).collect();
        for held in attempts {
            let step = held.order.step;
            let is_cleared =
                held.order.mode == Mode::Rehearse && held.attempt.failures().count() == 0;
            let state = &mut self.steps[step];
            state.assembly = Some(held.order.assembly.clone());
            (state.current, state.halt) = ((!is_cleared).then_some(held), None);
            if state.is_accepted {
                self.announce_accepted(step);
            }
        }
        self.settle(steps);
    }

    fn halt(&mut self, repair: Repair, is_cut_short: bool) {
        let Repair { step, slot, failure, unsteady, .. } = repair;
        let approve = "it is effectful, and runs again only with approval";
        let reason = match failure.symptom {
            Symptom::Refusal => "policy refuses it".to_owned(),
            Symptom::Interrupted => format!("it was in flight when the run ended; {approve}"),
            _ if self.slots(step)[slot].kind() == Kind::Invariant => {
                "an invariant failed".to_owned()
            }
            _ if self.has_acted(step) => approve.to_owned(),
            _ if is_cut_short => {
                format!("its budget of {} repairs is spent", self.plan.max_repairs)
            }
            _ => "no remedy is left".to_owned(),
        };
        let causes = if unsteady.is_empty() { vec![step] } else { unsteady };
        self.steps[step].halt = Some(Halt { slot, evidence: failure.evidence, reason, causes });
    }

    /// Left to the end, since the repair of another cause may yet put a halted step right.
    pub(super) fn escalate_halts(&mut self) {
        let mut halted: Vec<StepId> = self.falsified.iter().copied().collect();
        halted.sort_by_key(|it| self.plan.graph().depth(*it));
        for step in halted {
            let Some(halt) = self.steps[step].halt.take() else { continue };
            self.blame(&halt.causes, step, halt.slot, &halt.evidence);
            self.emit(Event::Escalated {
                node: self.name(step),
                check: self.label(step, halt.slot),
                evidence: halt.evidence.clone(),
                reason: halt.reason.clone(),
                needs_approval: self.has_acted(step),
            });
            self.steps[step].halt = Some(halt);
        }
    }

    fn blame(&mut self, causes: &[StepId], step: StepId, slot: usize, evidence: &str) {
        for cause in causes {
            self.emit(Event::Blamed {
                node: self.name(*cause),
                detected_at: self.name(step),
                check: self.label(step, slot),
                evidence: evidence.to_owned(),
            });
        }
    }

    pub(super) fn label(&self, step: StepId, slot: usize) -> String {
        self.plan.redaction().mask_text(&self.slots(step)[slot].to_string())
    }
}
