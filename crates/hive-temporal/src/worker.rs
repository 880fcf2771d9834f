use std::time::Duration;

use hive_facade::{ErrorKind, Hive, Result};
use temporalio_client::WorkflowHistory;
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};
use temporalio_sdk::{Runtime, WorkerOptions};

use crate::activities::{HEARTBEAT, Steps};
use crate::workflow::PlanWorkflow;
use crate::{Temporal, failure};

/// Runs the plans of its engine's workspace, with that engine's skills, models and policy.
#[must_use]
pub struct Worker {
    temporal: Temporal,
    hive: Hive,
    concurrency: usize,
    drain: Duration,
}

impl Worker {
    /// A worker that has not joined yet.
    pub fn new(temporal: Temporal, hive: Hive) -> Self {
        Self { temporal, hive, concurrency: 16, drain: Duration::from_secs(25) }
    }

    /// How many steps it runs at once. The default is 16.
    pub fn concurrency(self, steps: usize) -> Self {
        Self { concurrency: steps.max(1), ..self }
    }

    /// How long a stop waits for the steps in flight. The default is 25 seconds.
    pub fn drain(self, drain: Duration) -> Self {
        Self { drain, ..self }
    }

    /// Works until `stop`, and then drains. The future is not `Send`, as the SDK's is not.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let failed = |fault: &(dyn std::error::Error + 'static)| {
            failure(ErrorKind::Unavailable, "work for Temporal", fault)
        };
        let step_worker = self.hive.plans().worker(self.temporal.store.clone()).await?;
        let tuner = TunerHolder::builder()
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(100))
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(self.concurrency))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        let options = WorkerOptions::new(self.temporal.queue(step_worker.workspace()))
            .register_workflow::<PlanWorkflow>()
            .map_err(|it| failed(&it))?
            .register_activities(Steps(step_worker))
            .tuner(tuner.build())
            .max_heartbeat_throttle_interval(HEARTBEAT)
            .graceful_shutdown_period(self.drain)
            .build();
        let runtime =
            Runtime::from_current_tokio(RuntimeOptions::default()).map_err(|it| failed(&it))?;
        let mut worker = temporalio_sdk::Worker::new(&runtime, self.temporal.client, options)
            .map_err(|it| failed(&it))?;
        let shut_down = worker.shutdown_handle();
        let stopping = async {
            stop.await;
            shut_down();
            std::future::pending().await
        };
        tokio::select! {
            ended = Box::pin(worker.run()) => ended.map_err(|it| failed(&it)),
            never = stopping => never,
        }
    }
}

/// Checks that this version of Hive replays what [`Temporal::history`] gave. The SDK does not
/// read the JSON that the program `temporal` prints.
pub async fn replay(history: &[u8]) -> Result<()> {
    let history = WorkflowHistory::from_json(history)
        .map_err(|it| failure(ErrorKind::InvalidInput, "read the history", &it))?;
    let failed = |fault: &(dyn std::error::Error + 'static)| {
        failure(ErrorKind::Refused, "replay the history", fault)
    };
    let options = WorkflowReplayerOptions::new()
        .register_workflow::<PlanWorkflow>()
        .map_err(|it| failed(&it))?;
    let replayer = WorkflowReplayer::new(options.build()).map_err(|it| failed(&it))?;
    Box::pin(replayer.replay_workflow(history)).await.map_err(|it| failed(&it))
}
