//! Which repairs to try for a failed check, and in what order.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Machine;
use crate::{
    Adapter, Class, Failure, FailureKind, Kind, RepairAction, Role, StepCandidate, StepConfig,
    StepId,
};

/// The first action for a failure.
pub fn dispatch(kind: Kind, failure_kind: FailureKind) -> RepairAction {
    let class = match failure_kind {
        FailureKind::Check(class) => class,
        FailureKind::Crash => return RepairAction::ReObserve,
        FailureKind::Refusal | FailureKind::Interrupted => return RepairAction::HaltEscalate,
    };
    match (kind, class) {
        (Kind::Pre, Class::Shape | Class::Threshold) => RepairAction::SwapAdapter,
        (Kind::Pre, Class::Value | Class::Existence) | (Kind::Post, Class::Value) => {
            RepairAction::ReObserve
        }
        (Kind::Post, Class::Shape | Class::Existence) => RepairAction::ReAssemble,
        (Kind::Post, Class::Threshold) => RepairAction::SwapSkill,
        (Kind::Invariant, Class::Shape | Class::Threshold | Class::Value | Class::Existence) => {
            RepairAction::HaltEscalate
        }
    }
}

/// One change to try.
pub(super) struct Remedy {
    pub(super) action: RepairAction,
    pub(super) purpose: Purpose,
    /// In words.
    pub(super) change: String,
    /// The steps to run, each as it is then assembled.
    pub(super) targets: Vec<(StepId, StepConfig)>,
}

impl Remedy {
    /// The step and the other skill, if it is one that needs a vote.
    pub(super) fn swap(&self) -> Option<(StepId, &StepCandidate)> {
        let (step, step_config) = self.targets.first().filter(|_| self.purpose == Purpose::Swap)?;
        Some((*step, &step_config.candidate))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// It runs the suspect as it was, so it shows whether its output varies.
    Repeat,
    /// It runs the steps above, to find one whose output changes. It waits on a steady `Repeat`.
    Probe,
    /// It gives all the steps above other skills at once, as only the first rules did.
    CrossCheck,
    /// It gives one step another skill.
    Swap,
    Change,
}

/// A group of remedies. Those that walk the graph are worked out only when their turn comes.
#[derive(Clone, Copy)]
pub(super) enum Line {
    Observe,
    Probe,
    BuiltInAdapter,
    SkillAdapters,
    Offers(Role),
    CrossCheck,
}

impl Machine {
    /// The check to repair first: one that halts, or else the earliest.
    pub(super) fn first_failure(&self, step: StepId) -> Option<(usize, &Failure, RepairAction)> {
        let failures = self.attempt(step)?.failures().map(|(slot, failure)| {
            (slot, failure, dispatch(self.slots(step)[slot].kind(), failure.failure_kind))
        });
        failures.min_by_key(|(slot, _, action)| (*action != RepairAction::HaltEscalate, *slot))
    }

    pub(super) fn first_action(&self, step: StepId) -> Option<RepairAction> {
        self.first_failure(step).filter(|_| self.steps[step].halt.is_none()).map(|it| it.2)
    }

    pub(super) fn lines(
        &self,
        step: StepId,
        failure: &Failure,
        first: RepairAction,
    ) -> VecDeque<Line> {
        use Line::{BuiltInAdapter, CrossCheck, Observe, Probe, SkillAdapters};
        let (swaps, variants) = (Line::Offers(Role::Substitute), Line::Offers(Role::Variant));
        let adapter = failure.adaptable.then_some(BuiltInAdapter);
        let mut lines = VecDeque::new();
        match first {
            RepairAction::HaltEscalate => {}
            _ if self.has_acted(step) => {
                let is_shape = failure.failure_kind == FailureKind::Check(Class::Shape);
                lines.extend(adapter.into_iter().chain(is_shape.then_some(SkillAdapters)));
            }
            RepairAction::ReObserve => {
                lines.extend([Observe].into_iter().chain(adapter));
                lines.extend([Probe, swaps, variants, CrossCheck]);
            }
            RepairAction::SwapSkill => {
                lines.extend([swaps].into_iter().chain(adapter));
                lines.extend([Observe, Probe, variants, CrossCheck]);
            }
            RepairAction::ReAssemble => {
                lines.extend([BuiltInAdapter, Probe, SkillAdapters, variants, swaps, CrossCheck]);
            }
            RepairAction::SwapAdapter => {
                lines.extend([BuiltInAdapter, Observe, Probe, SkillAdapters]);
                lines.extend([swaps, variants, CrossCheck]);
            }
        }
        lines
    }

    /// `suspects` made the value that failed the check, which is one of this `kind` at `step`.
    pub(super) fn remedies(
        &self,
        line: Line,
        step: StepId,
        kind: Kind,
        suspects: &[StepId],
    ) -> Vec<Remedy> {
        let as_it_is = |step: StepId| (step, self.step_config(step));
        let above = || {
            let is_known = |it: StepId| matches!(line, Line::Probe) && self.steps[it].is_steady;
            let above = self.plan.graph().above(step, |it| self.is_repeatable(it) && !is_known(it));
            above.into_iter().filter(|it| suspects.binary_search(it).is_err())
        };
        let remedy = |action, purpose, change: &str, targets| {
            vec![Remedy { action, purpose, change: change.to_owned(), targets }]
        };
        let mut remedies = match line {
            Line::Observe => {
                let targets = suspects.iter().copied().map(as_it_is).collect();
                remedy(RepairAction::ReObserve, Purpose::Repeat, "run it again", targets)
            }
            Line::Probe => {
                let change = "run the steps above again, and compare";
                remedy(
                    RepairAction::ReObserve,
                    Purpose::Probe,
                    change,
                    above().map(as_it_is).collect(),
                )
            }
            Line::CrossCheck if self.rules().has_votes() => {
                above().flat_map(|it| self.swaps(it, Role::Substitute)).collect()
            }
            Line::CrossCheck => {
                let targets = above().filter_map(|it| self.swaps(it, Role::Substitute).next());
                let targets = targets.flat_map(|swap| swap.targets);
                let change = "give the steps above other skills, and compare";
                remedy(RepairAction::SwapSkill, Purpose::CrossCheck, change, targets.collect())
            }
            Line::BuiltInAdapter => vec![self.adapt(step, kind, Adapter::BuiltIn)],
            Line::SkillAdapters => {
                let adapters = self.bindings.adapters.iter().cloned().map(Adapter::Skill);
                adapters.map(|it| self.adapt(step, kind, it)).collect()
            }
            Line::Offers(role) => suspects.iter().flat_map(|it| self.swaps(*it, role)).collect(),
        };
        remedies.retain(|it| !it.targets.is_empty());
        remedies
    }

    fn adapt(&self, step: StepId, kind: Kind, adapter: Adapter) -> Remedy {
        let (name, purpose) = match &adapter {
            Adapter::BuiltIn if kind == Kind::Pre => {
                ("the built-in adapter".into(), Purpose::Change)
            }
            Adapter::BuiltIn => ("the built-in adapter".into(), Purpose::Repeat),
            Adapter::Skill(candidate) => {
                (format!("the adapter {}", candidate.label()), Purpose::Change)
            }
        };
        let mut step_config = self.step_config(step);
        let (action, side, place) = match kind {
            Kind::Pre => (RepairAction::SwapAdapter, "input", &mut step_config.input),
            Kind::Post | Kind::Invariant => {
                (RepairAction::ReAssemble, "output", &mut step_config.output)
            }
        };
        *place = Some(adapter);
        let change = format!("build it anew, with {name} on its {side}");
        Remedy { action, purpose, change, targets: vec![(step, step_config)] }
    }

    fn swaps(&self, step: StepId, role: Role) -> impl Iterator<Item = Remedy> {
        let in_use = self.step_config(step).candidate;
        let action =
            if role == Role::Variant { RepairAction::ReAssemble } else { RepairAction::SwapSkill };
        self.bindings.of(step).others.iter().filter_map(move |candidate| {
            // The fallback model runs the same skill, so it is one more try, and needs no vote.
            let needs_vote = self.rules().has_votes() && candidate.digest != in_use.digest;
            (candidate.role == role && *candidate != in_use).then(|| Remedy {
                action,
                purpose: if needs_vote { Purpose::Swap } else { Purpose::Change },
                change: format!("use {}", candidate.label()),
                targets: vec![(step, self.swapped(step, candidate))],
            })
        })
    }

    /// Another skill may wrap its data otherwise, so it comes with the built-in adapter.
    pub(super) fn swapped(&self, step: StepId, candidate: &Arc<StepCandidate>) -> StepConfig {
        let StepConfig { input, output, .. } = self.step_config(step);
        let [input, output] = [input, output].map(|adapter| adapter.or(Some(Adapter::BuiltIn)));
        StepConfig { candidate: Arc::clone(candidate), input, output }
    }
}
