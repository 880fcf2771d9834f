//! The workflow. Recorded histories must replay on it, so a change to what it or the machine
//! orders needs `patched`.
#![allow(unreachable_pub, reason = "the SDK's macros write public items")]

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::select_all;
use hive_facade::cluster::{Submission, WorkerResult};
use hive_plan::{Machine, Plan};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ApplicationFailure,
    MemoValue, WorkflowContext, WorkflowResult, WorkflowTermination,
};

use crate::activities::{Assignment, Steps};

/// The memo that names each stored result as the machine takes it. Followers read these from the history,
/// which needs no worker and gives them the machine's own order.
pub(crate) const TOOK: &str = "took";
/// How long a worker may be silent before it counts as dead.
pub(crate) const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(15);
/// A step's own limits are the worker's. This one is for a worker that lives, and never answers.
const LONGEST_ATTEMPT: Duration = Duration::from_hours(24);
/// For a dead worker, or a store that is down. A step that fails is a verdict, and no retry.
const TRIES: u32 = 30;

#[workflow]
#[derive(Default)]
pub(crate) struct PlanWorkflow;

#[workflow_methods]
impl PlanWorkflow {
    #[run(name = "hive-plan")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        submission: Submission,
    ) -> WorkflowResult<()> {
        let Submission { outline, earlier, mut run_ref, .. } = submission;
        let plan = Arc::new(Plan::from_value(outline).map_err(ApplicationFailure::non_retryable)?);
        let mut machine = Machine::new(Arc::clone(&plan));
        for input in earlier {
            machine.handle(input).ok_or_else(misfit)?;
        }
        let begin = ctx.execute_activity(Steps::begin, run_ref.clone(), options("begin"));
        let (mut running, mut failure) = (vec![begin.boxed_local()], None);
        // After a failure the other steps still end, since one may be having its effect.
        while !running.is_empty() {
            let ended: Result<WorkerResult, ActivityExecutionError>;
            (ended, _, running) = select_all(running).await;
            let Ok(WorkerResult { stored_result, input, .. }) =
                ended.map_err(|fault| failure = Some(fault))
            else {
                continue;
            };
            ctx.upsert_memo([(TOOK, Some(MemoValue::new(stored_result.clone())))])
                .map_err(ApplicationFailure::non_retryable)?;
            run_ref.beginning.get_or_insert(stored_result);
            let Some(input) = input else { break };
            for order in machine.handle(input).ok_or_else(misfit)?.orders {
                let options = options(&plan.nodes()[order.step].id);
                running.push(
                    ctx.execute_activity(
                        Steps::attempt,
                        Assignment { run_ref: run_ref.clone(), order },
                        options,
                    )
                    .boxed_local(),
                );
            }
        }
        match failure {
            None => Ok(()),
            Some(_) if ctx.cancellation_token().is_cancelled() => {
                Err(WorkflowTermination::cancelled())
            }
            Some(fault) => Err(fault.into()),
        }
    }
}

fn options(summary: &str) -> ActivityOptions {
    let retry =
        RetryPolicy::builder().maximum_interval(Duration::from_secs(30)).maximum_attempts(TRIES);
    ActivityOptions::with_start_to_close_timeout(LONGEST_ATTEMPT)
        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
        .retry_policy(retry.build())
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        // Otherwise the workflow's own worker would take the first few steps, however busy it is.
        .do_not_eagerly_execute(true)
        .summary(summary.to_owned())
        .build()
}

fn misfit() -> ApplicationFailure {
    ApplicationFailure::non_retryable("a result does not fit the plan")
}
