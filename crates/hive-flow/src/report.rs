//! What came of a run, folded from its events.

mod drawing;
mod html;
mod markdown;

use std::collections::HashSet;
use std::path::PathBuf;

use hive_core::Result;
use hive_plan::{Event, Outcome, Plan, RepairAction, Slot};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::PlanRun;

/// All that is known of one run of a plan. Everything in it is masked by the plan's `redact`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PlanReport {
    /// Its id and its status.
    #[serde(flatten)]
    pub run: PlanRun,
    /// The output of each step that is done, by node. One over 1 MB is `{"$file": …, "bytes": …}`.
    pub outputs: Map<String, Value>,
    /// The steps where things first went wrong.
    pub root_causes: Vec<RootCause>,
    /// What was tried, in order.
    pub repairs: Vec<Repair>,
    /// What a person must now look at.
    pub escalations: Vec<Escalation>,
    /// The files that the steps made or changed in the work folder.
    pub files: Vec<PathBuf>,
    /// The ledger, in the plan's order.
    pub steps: Vec<StepReport>,
}

/// A step where things first went wrong.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RootCause {
    /// The step.
    pub node: String,
    /// The step whose check failed: the same, or one below it.
    pub detected_at: String,
    /// That check.
    pub check: String,
    /// What it found.
    pub evidence: String,
}

/// One action on one step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Repair {
    /// The step.
    pub node: String,
    /// The action.
    pub action: RepairAction,
    /// What it changed, in words.
    pub change: String,
    /// Whether it stands. If not, it was rolled back.
    pub stands: bool,
    /// What came of it, in words.
    pub result: String,
}

/// A failed check that Hive could not repair.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Escalation {
    /// Its step.
    pub node: String,
    /// The check.
    pub check: String,
    /// What it found.
    pub evidence: String,
    /// Why Hive stopped.
    pub reason: String,
    /// Whether it is effectful and may have acted, so that a resume must approve it to run it again.
    pub needs_approval: bool,
}

/// One step's part of the ledger.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepReport {
    /// The step.
    pub node: String,
    /// How far it got.
    pub state: StepState,
    /// The steps that it waits for.
    pub after: Vec<String>,
    /// Each attempt, those that were rolled back too.
    pub attempts: Vec<StepAttempt>,
    /// The number of the attempt whose output counts.
    pub accepted: Option<usize>,
    /// Its checks that no attempt got as far as.
    pub unverified: Vec<String>,
    #[serde(skip)]
    depth: usize,
}

/// How far a step got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepState {
    /// It has not started.
    Waiting,
    /// It has, but not every check at it and above it has passed.
    Unconfirmed,
    /// Every one has.
    Done,
    /// One of its checks could not be repaired.
    Escalated,
}

/// One attempt at a step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepAttempt {
    /// From 1.
    pub number: usize,
    /// Who served it.
    pub skill: String,
    /// Whether a script or a model is known to have run.
    pub launched: bool,
    /// The checks that were judged.
    pub checks: Vec<CheckResult>,
    /// What adapters did.
    pub adapted: Vec<String>,
    /// A model's review, which decides nothing.
    pub advice: Option<String>,
}

/// One check in one attempt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CheckResult {
    /// `params`, `runs`, `returns`, or one from the plan.
    pub check: String,
    /// Whether it held.
    pub passed: bool,
    /// Whether it was judged before the output was released.
    pub gate: bool,
    /// What was found, if it failed.
    pub evidence: Option<String>,
}

impl PlanReport {
    pub(crate) fn new(
        run: PlanRun,
        plan: &Plan,
        events: Vec<Event>,
        files: Vec<PathBuf>,
        output: impl Fn(&str) -> Result<Value>,
    ) -> Result<Self> {
        let steps = (0..plan.nodes().len()).map(|step| StepReport::new(plan, step)).collect();
        let mut report = Self {
            run,
            outputs: Map::new(),
            root_causes: Vec::new(),
            repairs: Vec::new(),
            escalations: Vec::new(),
            files,
            steps,
        };
        let mut digests = vec![None; report.steps.len()];
        for event in events {
            if let Some(step) = event.node().map(|it| plan.step(it)).transpose()? {
                match &event {
                    Event::Accepted { step_output, .. } => {
                        digests[step] = Some(step_output.value.clone());
                    }
                    Event::Discarded { .. } => digests[step] = None,
                    _ => {}
                }
                report.steps[step].follow(&event);
            }
            report.follow(event);
        }
        for (step, digest) in report.steps.iter().zip(digests) {
            report.outputs.extend(
                digest.map(|it| output(&it)).transpose()?.map(|it| (step.node.clone(), it)),
            );
        }
        let mut seen = HashSet::new();
        report.root_causes.retain(|it| seen.insert(it.node.clone()));
        Ok(report)
    }

    fn follow(&mut self, event: Event) {
        match event {
            Event::Began { .. } => self.escalations.clear(),
            Event::Blamed { node, detected_at, check, evidence } => {
                self.root_causes.push(RootCause { node, detected_at, check, evidence });
            }
            Event::Repaired { nodes, action, change, outcome, .. } => {
                self.repairs.extend(nodes.into_iter().map(|node| Repair {
                    node,
                    action,
                    change: change.clone(),
                    stands: outcome == Outcome::Stands,
                    result: outcome.to_string(),
                }));
            }
            Event::Escalated { node, check, evidence, reason, needs_approval } => {
                self.repairs.push(Repair {
                    node: node.clone(),
                    action: RepairAction::HaltEscalate,
                    change: "stop, and keep what is done".into(),
                    stands: false,
                    result: reason.clone(),
                });
                self.escalations.push(Escalation { node, check, evidence, reason, needs_approval });
            }
            _ => {}
        }
    }
}

impl StepReport {
    fn new(plan: &Plan, step: usize) -> Self {
        let (node, graph) = (&plan.nodes()[step], plan.graph());
        let own = node.slots().iter().filter(|it| matches!(it, Slot::Own(_)));
        Self {
            node: node.id.clone(),
            state: StepState::Waiting,
            after: graph.parents(step).iter().map(|it| plan.nodes()[*it].id.clone()).collect(),
            attempts: Vec::new(),
            accepted: None,
            unverified: own.map(|it| plan.redaction().mask_text(&it.to_string())).collect(),
            depth: graph.depth(step),
        }
    }

    fn follow(&mut self, event: &Event) {
        match event.clone() {
            Event::Started { attempt: number, skill, .. } => {
                self.attempts.push(StepAttempt {
                    number,
                    skill,
                    launched: false,
                    checks: Vec::new(),
                    adapted: Vec::new(),
                    advice: None,
                });
                if self.state == StepState::Waiting {
                    self.state = StepState::Unconfirmed;
                }
            }
            Event::Ended { attempt, launched, adapted, .. } => {
                self.change(attempt, |it| {
                    it.launched = launched;
                    it.adapted = adapted;
                });
            }
            Event::Advised { attempt, advice, .. } => {
                self.change(attempt, |it| it.advice = Some(advice));
            }
            Event::Judged { attempt, check, gate, evidence, .. } => {
                self.unverified.retain(|it| *it != check);
                let result = CheckResult { check, passed: evidence.is_none(), gate, evidence };
                self.change(attempt, |it| it.checks.push(result));
            }
            Event::Accepted { attempt, .. } => {
                self.state = StepState::Done;
                self.accepted = Some(attempt);
            }
            Event::Discarded { .. } => {
                self.state = StepState::Waiting;
                self.accepted = None;
            }
            Event::Escalated { .. } => self.state = StepState::Escalated,
            _ => {}
        }
    }

    fn change(&mut self, number: usize, change: impl FnOnce(&mut StepAttempt)) {
        self.attempts.iter_mut().rfind(|it| it.number == number).map(change);
    }
}
