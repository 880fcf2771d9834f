//! Runs plans: it carries out what `hive-plan` decides, and keeps the files and the journal.
//!
//! [`Plans`] writes, checks, runs and resumes a [`Plan`]. Each step runs on a workbench of its own,
//! in a staged copy of the work folder. What happens goes into the journal, from which a
//! [`PlanReport`] is made. With a [`Cluster`], the steps go to [`StepWorker`]s on other machines.
//!
//! ```
//! use hive_flow::Plan;
//!
//! let step = serde_json::json!({ "id": "count", "intent": "analyze_text", "params": { "text": "a b" } });
//! let plan = Plan::from_value(serde_json::json!({ "version": 1, "nodes": [step] }))?;
//! assert_eq!(plan.as_value()["nodes"][0]["id"], "count");
//! # Ok::<(), hive_flow::hive_core::Error>(())
//! ```

mod attempt;
mod bind;
mod cluster;
mod driver;
mod files;
mod flows;
mod health;
mod inputs;
mod journal;
mod message;
mod planner;
mod plans;
mod report;
mod runner;
mod values;

use sha2::{Digest, Sha256};

pub use {hive_core, hive_plan, hive_store};

use crate::bind::check;
pub use crate::cluster::{Cluster, RunRef, StepWorker, Submission, WorkerResult, WorkflowEvent};
use crate::flows::NewRun;
pub use crate::health::{ActionHealth, PlanHealth, SkillHealth};
pub use crate::journal::PlanRun;
pub use crate::planner::DroppedCheck;
pub use crate::plans::{Draft, Plan, PlanRequest, Plans};
pub use crate::report::{
    CheckResult, Escalation, PlanReport, Repair, RootCause, StepAttempt, StepReport, StepState,
};
use crate::runner::{Job, StepError, StepRunner, Task};

fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
