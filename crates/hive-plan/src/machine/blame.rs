//! Names the cause of a failure that no remedy helped, and escalates it.

use super::Machine;
use super::repair::Repair;
use crate::{Event, FailureKind, Kind, Slot, StepId};

/// A failure that no remedy helped.
pub(super) struct Halt {
    slot: usize,
    evidence: String,
    reason: String,
    pub(super) causes: Vec<StepId>,
}

impl Machine {
    pub(super) fn halt(&mut self, repair: Repair, is_cut_short: bool) {
        let causes = self.causes(&repair);
        let Repair { step, slot, failure, conflicts, .. } = repair;
        let approve = "it is effectful, and runs again only with approval";
        let reason = match (failure.failure_kind, conflicts.last()) {
            (FailureKind::Refusal, _) => "policy refuses it".to_owned(),
            (FailureKind::Interrupted, _) => {
                format!("it was in flight when the run ended; {approve}")
            }
            _ if self.slots(step)[slot].kind() == Kind::Invariant => {
                "an invariant failed".to_owned()
            }
            _ if self.has_acted(step) => approve.to_owned(),
            (_, Some(conflict)) => format!(
                "a conflict: its skills give different answers at {}, and none has a majority",
                self.name(*conflict)
            ),
            _ if is_cut_short => {
                format!("its budget of {} repairs is spent", self.plan.max_repairs)
            }
            _ => "no remedy is left".to_owned(),
        };
        self.steps[step].halt = Some(Halt { slot, evidence: failure.evidence, reason, causes });
    }

    fn causes(&self, repair: &Repair) -> Vec<StepId> {
        if !repair.unsteady.is_empty() {
            return repair.unsteady.clone();
        }
        if let Some(conflict) = repair.conflicts.last() {
            return vec![*conflict];
        }
        let mut suspects = Vec::new();
        // Two skills agree on what follows from its inputs, so the fault came in with those.
        if self.rules().has_votes() && self.is_confirmed(repair.step) {
            suspects = self.plan.graph().above(repair.step, |_| true);
            suspects.retain(|step| !self.is_confirmed(*step));
        }
        let is_unchecked = |step: &StepId| {
            let is_own = |slot: &Slot| matches!(slot, Slot::Own(check) if check.kind != Kind::Pre);
            !self.slots(*step).iter().any(is_own)
        };
        if suspects.iter().any(is_unchecked) {
            suspects.retain(is_unchecked);
        }
        if suspects.is_empty() { vec![repair.step] } else { suspects }
    }

    /// Left to the end, since the repair of another cause may yet put a halted step right.
    pub(super) fn escalate_halts(&mut self) {
        let mut halted: Vec<StepId> = self.falsified.iter().copied().collect();
        halted.sort_by_key(|step| self.plan.graph().depth(*step));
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

    pub(super) fn blame(&mut self, causes: &[StepId], step: StepId, slot: usize, evidence: &str) {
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
