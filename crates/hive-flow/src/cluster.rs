//! Runs on other machines.
//!
//! An engine such as Temporal runs the machine on a plan's outline, and has workers carry out its
//! orders at their [`StepWorker`]s. All data goes through a store. The submitter feeds the same inputs
//! to a machine of its own, so its journal, files and events are those of a local run.

mod run_store;
mod step_worker;
mod worker_run;

use std::collections::BTreeMap;
use std::time::SystemTime;

use futures::stream::BoxStream;
use hive_core::{Result, Usage, async_trait};
use hive_plan::{Input, StepId};
use hive_store::Store;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::run_store::RunStore;
pub use self::step_worker::StepWorker;
use crate::files::Tree;

/// An engine that runs plans on workers. A failure that may pass is [`Unavailable`](hive_core::ErrorKind).
#[async_trait]
pub trait Cluster: Send + Sync {
    /// The store that it shares with its workers.
    fn store(&self) -> &Store;

    /// Starts a workflow of this name for a workspace's workers, unless one is running.
    async fn submit(&self, name: &str, workspace: &str, submission: &Submission) -> Result<()>;

    /// All that a workflow has done. With `waits`, the stream goes on until the workflow ends.
    fn follow(&self, name: &str, waits: bool) -> BoxStream<'static, Result<WorkflowEvent>>;

    /// Asks a workflow to end its steps and stop, if it is running.
    async fn cancel(&self, name: &str) -> Result<()>;
}

/// What a workflow starts from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Submission {
    /// The plan's outline.
    pub outline: Value,
    /// What its machine was told before a resume. Their orders are not to be carried out.
    pub earlier: Vec<Input>,
    /// What workers are given.
    #[serde(rename = "ticket")]
    pub run_ref: RunRef,
}

/// Where a worker finds a run's data.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunRef {
    pub(crate) run: String,
    #[serde(rename = "brief")]
    pub(crate) run_spec: String,
    /// The [stored result](WorkerResult::stored_result) of the run's beginning, which every attempt needs.
    pub beginning: Option<String>,
}

/// What a worker gives back.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkerResult {
    /// The digest of its whole result in the store.
    #[serde(rename = "parcel")]
    pub stored_result: String,
    /// For the outline's machine. `None` if the plan is refused, which ends the workflow.
    pub input: Option<Input>,
}

/// One thing that a workflow has done.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum WorkflowEvent {
    /// It took the [stored result](WorkerResult::stored_result) of this digest, at this time.
    Took(String, SystemTime),
    /// It had no more orders.
    Finished,
    /// It was cancelled or terminated.
    Stopped,
    /// It could not go on, for this reason.
    Failed(String),
    /// The engine knows no such workflow.
    Unknown,
}

/// What a submitter leaves in the store for workers.
#[derive(Serialize, Deserialize)]
pub(crate) struct RunSpec {
    pub(crate) plan: Value,
    pub(crate) base: Tree,
    /// Streaks, by the digests of their keys.
    pub(crate) ladder: BTreeMap<String, usize>,
    pub(crate) approved: Vec<StepId>,
    pub(crate) is_in_doubt: bool,
    /// Workers keep what they know of a run by its spec, so each workflow must have its own.
    pub(crate) nonce: u64,
}

/// What a worker leaves there for the submitter.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredResult {
    /// Or why the plan cannot run.
    pub(crate) input: Result<Input>,
    pub(crate) warnings: Vec<String>,
    pub(crate) spent: Usage,
}

impl StoredResult {
    pub(crate) fn new(input: Result<Input>) -> Self {
        Self { input, warnings: Vec::new(), spent: Usage::default() }
    }
}
