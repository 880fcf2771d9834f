//! Runs plans: it carries out what `hive-plan` decides, and keeps the files and the journal.
//!
//! It meets skills and models only as a [`Crew`].

mod attempt;
mod cast;
mod cluster;
mod crew;
mod driver;
mod files;
mod flows;
mod health;
mod journal;
mod message;
mod planner;
mod report;
mod values;

use sha2::{Digest, Sha256};

pub use crate::cast::check;
pub use crate::cluster::{Cluster, News, Receipt, Station, Submission, Ticket};
pub use crate::crew::{Crew, Job, Mishap, Task};
pub use crate::flows::{Flows, NewRun, Site};
pub use crate::health::{ActionHealth, PlanHealth, SkillHealth};
pub use crate::journal::PlanRun;
pub use crate::planner::{DroppedCheck, write_plan};
pub use crate::report::{
    CheckResult, Escalation, PlanReport, Repair, RootCause, StepAttempt, StepReport, StepState,
};

/// Runs blocking work off the async threads, and passes on its panic.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// No holder of these locks leaves its data half changed, so a panic need not spread.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
