//! What a task does.

use std::path::{Path, PathBuf};

use futures::TryStreamExt;
use hive_facade::plans::{PlanReport, PlanRequest, PlanStatus};
use hive_facade::{
    Cancel, Ending, Error, ErrorKind, Event, Events, Hive, Outcome, Request, Result,
};
use serde_json::{Value, json};

use crate::attachment::Inputs;
use crate::database::{Object, Status, Task};
use crate::tenant::Tenant;

pub(crate) enum Job {
    Run(Box<Run>),
    Plan(PlanRequest, Inputs),
    /// Goes on with a plan, whose effectful nodes of these names may run again.
    Resume(Vec<String>),
    /// A plan that ended while no server was there.
    Ended(Box<PlanReport>),
}

pub(crate) struct Run {
    pub(crate) hive: Hive,
    /// With no work folder and no files.
    pub(crate) request: Request,
    pub(crate) inputs: Inputs,
    is_streamed: bool,
    /// What the client should know of its request.
    pub(crate) warnings: Vec<String>,
    /// They are written when the task is accepted.
    pub(crate) first_objects: Vec<Object>,
    pub(crate) record: Option<Record>,
}

/// Gives the objects to write with a task's ending, from the task and its outcome. It may block.
pub(crate) type Record = Box<dyn FnOnce(&Task, Option<&Outcome>) -> Vec<Object> + Send>;

impl Run {
    pub(crate) fn new(hive: Hive, request: Request, inputs: Inputs) -> Self {
        Self {
            hive,
            request,
            inputs,
            is_streamed: false,
            warnings: Vec::new(),
            first_objects: Vec::new(),
            record: None,
        }
    }

    /// An answer that must be corrected to fit a schema cannot be shown as it comes.
    pub(crate) fn stream_text(&mut self, is_wanted: bool, has_schema: bool) {
        self.is_streamed = is_wanted && !has_schema;
    }

    async fn perform(self, folder: &Path, cancel: &Cancel, events: Events) -> Result<Outcome> {
        let Self { hive, request, inputs, is_streamed, warnings, .. } = self;
        for warning in warnings {
            events.warn(warning);
        }
        inputs.replace_earlier(folder).await?;
        let mut request = request.workdir(folder).cancel_with(cancel);
        for path in &inputs.paths {
            request = request.file(path);
        }
        if !is_streamed {
            return hive.run(request.on_event(move |event| events.emit(event))).await;
        }
        let mut stream = hive.stream(request);
        while let Some(event) = stream.try_next().await? {
            events.emit(event.clone());
            if let Event::Finished(outcome) = event {
                return Ok(*outcome);
            }
        }
        Err(Error::new(ErrorKind::Io, "the run ended with no outcome"))
    }
}

impl Job {
    pub(super) fn take_first_objects(&mut self) -> Vec<Object> {
        if let Self::Run(run) = self { std::mem::take(&mut run.first_objects) } else { Vec::new() }
    }

    pub(super) fn take_record(&mut self) -> Option<Record> {
        if let Self::Run(run) = self { run.record.take() } else { None }
    }

    /// Fills in the task's status and result.
    pub(super) async fn perform(
        self,
        tenant: &Tenant,
        task: &mut Task,
        cancel: &Cancel,
        events: Events,
    ) -> Result<Option<Outcome>> {
        let folder = tenant.work_folder(&task.folder);
        let listener = events.clone();
        let plans = tenant.hive.plans().on_event(move |it| listener.emit(it));
        let plan = match self {
            Self::Run(run) => {
                let outcome = run.perform(&folder, cancel, events).await?;
                task.status = match outcome.ending() {
                    Ending::Answered | Ending::NeedsTools => Status::Succeeded,
                    Ending::Cancelled => Status::Cancelled,
                    _ => Status::Failed,
                };
                task.result = Some(with_relative_files(json!(outcome), folder).await);
                return Ok(Some(outcome));
            }
            Self::Plan(request, _inputs) => cancel.run_until_cancelled(plans.run(request)).await,
            Self::Ended(report) => Some(Ok(*report)),
            Self::Resume(nodes) => {
                let approved: Vec<&str> = nodes.iter().map(String::as_str).collect();
                cancel.run_until_cancelled(plans.resume(&task.id, &approved)).await
            }
        };
        let report = plan.transpose()?;
        if report.is_none() {
            cancel_on_cluster(tenant, &task.id).await?;
        }
        task.status = match report.as_ref().map(|it| it.run.status) {
            None | Some(PlanStatus::Interrupted) => Status::Cancelled,
            Some(PlanStatus::Succeeded) => Status::Succeeded,
            Some(PlanStatus::Escalated) => Status::Escalated,
            Some(_) => Status::Failed,
        };
        if let Some(report) = report {
            task.result = Some(with_relative_files(json!(report), folder).await);
        }
        Ok(None)
    }
}

pub(crate) async fn cancel_on_cluster(tenant: &Tenant, id: &str) -> Result<()> {
    let plans = tenant.hive.plans();
    if !plans.are_on_cluster() {
        return Ok(());
    }
    match plans.cancel(id).await {
        // It is no plan, or was cancelled before it had a journal.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        cancelled => {
            cancelled.map(drop).map_err(|it| it.with_hint("the plan goes on; cancel it again"))
        }
    }
}

async fn with_relative_files(mut result: Value, folder: PathBuf) -> Value {
    if result["files"] != json!([]) {
        let folder = tokio::fs::canonicalize(&folder).await.unwrap_or(folder);
        for file in result["files"].as_array_mut().into_iter().flatten() {
            let inside = file.as_str().and_then(|it| Path::new(it).strip_prefix(&folder).ok());
            *file = inside.map(Path::to_string_lossy).into();
        }
    }
    result
}
