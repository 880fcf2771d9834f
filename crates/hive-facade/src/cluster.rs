//! Several machines: their shared store, a node's policy, and what it takes to put plans on a
//! workflow engine, as `hive-temporal` does.

use hive_core::Result;
pub use hive_flow::{Cluster, RunRef, Submission, WorkerResult, WorkflowEvent};
pub use hive_plan;
use hive_plan::AttemptRequest;
pub use hive_store::Store;

pub use crate::node::{Following, NodePolicy};
use crate::planning::StepRunner;
use crate::{Hive, Request};

/// Carries out a workflow's orders with one engine's skills, models and policy, as they are then.
pub struct StepWorker {
    hive: Hive,
    step_worker: hive_flow::StepWorker,
}

impl StepWorker {
    /// A worker that keeps its copies in the engine's home.
    pub async fn open(hive: Hive, store: Store) -> Result<Self> {
        let workspace = hive.0.settings.workspace.as_deref();
        Ok(Self {
            step_worker: hive_flow::StepWorker::open(hive.home(), workspace, store).await?,
            hive,
        })
    }

    /// The workspace whose runs it is for. It is empty for none.
    pub fn workspace(&self) -> &str {
        self.hive.0.settings.workspace.as_deref().unwrap_or_default()
    }

    /// Finds who serves each step of a run, or why it cannot run.
    pub async fn begin(&self, ticket: &RunRef) -> Result<WorkerResult> {
        let runner = StepRunner::new(&self.hive.0, &Request::default()).await?;
        Box::pin(self.step_worker.begin(ticket, &runner, &self.hive.0.events)).await
    }

    /// Carries out an order. However often one with an effect is given, it is carried out once at most.
    pub async fn attempt(&self, ticket: &RunRef, order: AttemptRequest) -> Result<WorkerResult> {
        let runner = StepRunner::new(&self.hive.0, &Request::default()).await?;
        Box::pin(self.step_worker.attempt(ticket, order, &runner, &self.hive.0.events)).await
    }
}
