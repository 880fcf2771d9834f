//! Runs plans: it carries out what `hive-plan` decides, and keeps the files and the journal.
//!
//! It meets skills and models only as a [`StepRunner`].
//!
//! ```
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let home = tempfile::tempdir()?;
//!     let flows = hive_flow::Flows::open(home.path(), None).await?;
//!     assert!(flows.list(10).await?.is_empty(), "a new journal has no runs");
//!     Ok(())
//! }
//! ```

mod attempt;
mod cast;
mod cluster;
mod driver;
mod files;
mod flows;
mod health;
mod inputs;
mod journal;
mod message;
mod planner;
mod report;
mod runner;
mod values;

use sha2::{Digest, Sha256};

pub use {hive_core, hive_plan, hive_store};

pub use crate::cast::{check, check_run};
pub use crate::cluster::{Cluster, RunRef, StepWorker, Submission, WorkerResult, WorkflowEvent};
pub use crate::flows::{Flows, NewRun, Site};
pub use crate::health::{ActionHealth, PlanHealth, SkillHealth};
pub use crate::journal::PlanRun;
pub use crate::planner::{DroppedCheck, write_plan};
pub use crate::report::{
    CheckResult, Escalation, PlanReport, Repair, RootCause, StepAttempt, StepReport, StepState,
};
pub use crate::runner::{Job, StepError, StepRunner, Task};

fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
