//! Judges checks, and moves them between being watched and being gates.

use super::{Held, Machine};
use crate::{Event, Kind, Slot, StepCandidate, StepId, Verdict};

/// One result, for the history that outlives the run.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckStats {
    /// The skill's digest, the intent and the check.
    pub key: String,
    /// Whether the streak goes on.
    pub passed: bool,
}

impl Machine {
    pub(super) fn gates(&self, step: StepId, candidate: &StepCandidate) -> Vec<bool> {
        let node = &self.plan.nodes()[step];
        let has_climbed =
            |key: String| self.streaks.get(&key).is_some_and(|it| *it >= self.plan.gate_after);
        let guards_effect = |slot: &Slot| slot.kind() == Kind::Pre && !self.is_repeatable(step);
        let is_gate = |slot| {
            self.is_wary
                || guards_effect(slot)
                || candidate.ladder_key(node, slot).is_none_or(has_climbed)
        };
        node.slots().iter().map(is_gate).collect()
    }

    /// Enters in the ledger the verdicts of an attempt's gates, or of its other checks.
    pub(super) fn judge(&mut self, Held { order, attempt }: &Held, gates: bool) {
        let plan = std::sync::Arc::clone(&self.plan);
        let node = &plan.nodes()[order.step];
        for (position, (slot, verdict)) in node.slots().iter().zip(&attempt.verdicts).enumerate() {
            if order.gates[position] != gates || *verdict == Verdict::Unjudged {
                continue;
            }
            let check = plan.redaction().mask_text(&slot.to_string());
            self.emit(Event::Judged {
                node: node.id.clone(),
                attempt: order.number,
                slot: position,
                check: check.clone(),
                gate: gates,
                evidence: verdict.failure().map(|it| it.evidence.clone()),
            });
            let Some(key) = order.step_config.candidate.ladder_key(node, slot) else { continue };
            let passed = *verdict == Verdict::Passed;
            let streak = self.streaks.entry(key.clone()).or_default();
            let was_gate = *streak >= plan.gate_after;
            *streak = if passed { *streak + 1 } else { 0 };
            let node = node.id.clone();
            match (was_gate, *streak >= plan.gate_after) {
                (false, true) => self.emit(Event::Promoted { node, check }),
                (true, false) => self.emit(Event::Demoted { node, check }),
                _ => {}
            }
            self.decisions.tallies.push(CheckStats { key, passed });
        }
    }
}
