#![allow(unreachable_pub, reason = "the SDK's macros write public items")]

use std::sync::Arc;
use std::time::Duration;

use hive_facade::cluster::{RunRef, StepWorker, WorkerResult};
use hive_facade::{ErrorKind, Result};
use hive_plan::AttemptRequest;
use serde::{Deserialize, Serialize};
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

/// A worker hears of a cancellation only in the answer to a heartbeat.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);

pub(crate) struct Steps(pub(crate) StepWorker);

#[derive(Serialize, Deserialize)]
pub(crate) struct Assignment {
    #[serde(rename = "ticket")]
    pub(crate) run_ref: RunRef,
    pub(crate) order: AttemptRequest,
}

#[activities]
impl Steps {
    #[activity(name = "hive-begin")]
    pub(crate) async fn begin(
        self: Arc<Self>,
        ctx: ActivityContext,
        run_ref: RunRef,
    ) -> Result<WorkerResult, ActivityError> {
        beating(&ctx, self.0.begin(&run_ref)).await
    }

    #[activity(name = "hive-attempt")]
    pub(crate) async fn attempt(
        self: Arc<Self>,
        ctx: ActivityContext,
        assignment: Assignment,
    ) -> Result<WorkerResult, ActivityError> {
        beating(&ctx, self.0.attempt(&assignment.run_ref, assignment.order)).await
    }
}

/// A cancellation drops the work, which ends its scripts.
async fn beating(
    ctx: &ActivityContext,
    work: impl Future<Output = Result<WorkerResult>>,
) -> Result<WorkerResult, ActivityError> {
    let heartbeats = async {
        while ctx.record_heartbeat(()).await.is_ok() {
            tokio::time::sleep(HEARTBEAT).await;
        }
    };
    let result = tokio::select! {
        biased;
        result = work => result,
        () = ctx.cancelled() => return Err(ActivityError::cancelled()),
        () = heartbeats => return Err(ApplicationFailure::new("the heartbeat failed").into()),
    };
    result.map_err(|error| match error.kind() {
        // Trying again would fetch the same corrupt object.
        ErrorKind::Refused => ApplicationFailure::non_retryable(error.to_string()).into(),
        _ => ApplicationFailure::new(error.to_string()).into(),
    })
}
