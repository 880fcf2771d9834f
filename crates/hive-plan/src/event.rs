use std::fmt;

use serde::{Deserialize, Serialize};

use crate::StepOutput;

/// Something that the machine saw or decided. A run's report is made from these alone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "a field is explained by its variant")]
#[non_exhaustive]
pub enum Event {
    /// The run began, or was resumed.
    Began { resumed: bool },
    /// An attempt was ordered.
    Started { node: String, attempt: usize, skill: String },
    /// It ended. `launched` says whether a script or a model ran.
    Ended { node: String, attempt: usize, launched: bool, adapted: Vec<String> },
    /// A check, at position `slot` of its node, was judged. It failed if there is evidence.
    Judged {
        node: String,
        attempt: usize,
        slot: usize,
        check: String,
        gate: bool,
        evidence: Option<String>,
    },
    /// A model reviewed an output.
    Advised { node: String, attempt: usize, advice: String },
    /// A check became a gate.
    Promoted { node: String, check: String },
    /// A gate failed, and is one no longer.
    Demoted { node: String, check: String },
    /// An attempt passed every check, as have all above it. Its files join the work folder.
    Accepted {
        node: String,
        attempt: usize,
        #[serde(rename = "product")]
        step_output: StepOutput,
    },
    /// A step's result was dropped, to be made again.
    Discarded { node: String },
    /// A repair is being tried for `check`, which failed at `node`.
    Repairing { node: String, check: String, action: RepairAction, change: String },
    /// It is over. `nodes` are those whose configuration it changed, or whose output it found to change.
    Repaired {
        node: String,
        nodes: Vec<String>,
        action: RepairAction,
        change: String,
        outcome: Outcome,
    },
    /// `node` is the root cause of the failure of `check` at `detected_at`.
    Blamed { node: String, detected_at: String, check: String, evidence: String },
    /// Nothing more can be done about a failed check.
    Escalated {
        node: String,
        check: String,
        evidence: String,
        reason: String,
        needs_approval: bool,
    },
    /// The run is over.
    Finished { status: PlanStatus },
}

/// What a repair does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RepairAction {
    /// Stops, keeps what is done, and reports the cause.
    HaltEscalate,
    /// Runs the producing step again.
    ReObserve,
    /// Puts an adapter on an edge.
    SwapAdapter,
    /// Builds the step's agent anew, with an output adapter, another version or the fallback model.
    ReAssemble,
    /// Borrows another skill that offers the intent.
    SwapSkill,
}

/// What came of a repair. Only the first is kept; the others are rolled back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "snake_case")]
#[expect(missing_docs, reason = "a field is explained by its variant")]
#[non_exhaustive]
pub enum Outcome {
    /// The failed check passes, and so does every one that had.
    Stands,
    /// The check still fails.
    Unhelpful,
    /// A check that had passed would fail.
    Regressed { node: String, check: String },
    /// An effectful step has already acted on what the repair would change.
    Blocked { node: String },
    /// The checks would pass, but the new answer to this step has no majority among its skills.
    Disputed { node: String },
}

/// Where a run stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PlanStatus {
    /// A process is working on it.
    Running,
    /// Its process ended first. It can be resumed.
    Interrupted,
    /// Every step passed every check.
    Succeeded,
    /// A check failed that Hive could not repair.
    Escalated,
    /// Hive itself could not go on, as with a full disk. It can be resumed.
    Failed,
}

impl Event {
    /// The node that it is about.
    pub fn node(&self) -> Option<&str> {
        match self {
            Self::Began { .. } | Self::Finished { .. } => None,
            Self::Repaired { node, nodes, .. } => Some(nodes.first().unwrap_or(node)),
            Self::Started { node, .. }
            | Self::Ended { node, .. }
            | Self::Judged { node, .. }
            | Self::Advised { node, .. }
            | Self::Promoted { node, .. }
            | Self::Demoted { node, .. }
            | Self::Accepted { node, .. }
            | Self::Discarded { node }
            | Self::Repairing { node, .. }
            | Self::Blamed { node, .. }
            | Self::Escalated { node, .. } => Some(node),
        }
    }
}

/// One line for people, without the node's name.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Began { resumed } => f.write_str(if *resumed { "resumed" } else { "began" }),
            Self::Started { attempt: 1, skill, .. } => write!(f, "started with {skill}"),
            Self::Started { attempt, skill, .. } => write!(f, "attempt {attempt} with {skill}"),
            Self::Ended { attempt, adapted, .. } if adapted.is_empty() => {
                write!(f, "attempt {attempt} ended")
            }
            Self::Ended { adapted, .. } => write!(f, "the adapter {}", adapted.join("; ")),
            Self::Judged { check, evidence: None, .. } => write!(f, "passed `{check}`"),
            Self::Judged { check, evidence: Some(it), .. } => write!(f, "failed `{check}`: {it}"),
            Self::Advised { advice, .. } => write!(f, "a model's advice: {advice}"),
            Self::Promoted { check, .. } => write!(f, "`{check}` is now a gate"),
            Self::Demoted { check, .. } => write!(f, "`{check}` is no longer a gate"),
            Self::Accepted { .. } => f.write_str("done"),
            Self::Discarded { .. } => f.write_str("will run again"),
            Self::Repairing { action, change, .. } => write!(f, "trying {action}: {change}"),
            Self::Repaired { action, outcome, .. } => write!(f, "{action} {outcome}"),
            Self::Blamed { detected_at, check, .. } => {
                write!(f, "is the root cause of the failure of `{check}` at {detected_at}")
            }
            Self::Escalated { reason, .. } => write!(f, "escalated: {reason}"),
            Self::Finished { status } => status.fmt(f),
        }
    }
}

impl fmt::Display for RepairAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::HaltEscalate => "halt_escalate",
            Self::ReObserve => "re_observe",
            Self::SwapAdapter => "swap_adapter",
            Self::ReAssemble => "re_assemble",
            Self::SwapSkill => "swap_skill",
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stands => f.write_str("stands"),
            Self::Unhelpful => f.write_str("did not help"),
            Self::Regressed { node, check } => {
                write!(f, "was rolled back, since it broke `{check}` at {node}")
            }
            Self::Blocked { node } => {
                write!(f, "was rolled back, since the effectful step {node} has already run")
            }
            Self::Disputed { node } => {
                write!(f, "was rolled back, since its answer at {node} has no majority")
            }
        }
    }
}

impl fmt::Display for PlanStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Interrupted => "interrupted",
            Self::Succeeded => "succeeded",
            Self::Escalated => "escalated",
            Self::Failed => "failed",
        })
    }
}
