//! What a task does.

use std::path::{Path, PathBuf};

use futures::TryStreamExt;
use hive_facade::models::{Effort, ModelSettings};
use hive_facade::plans::{Plan, PlanReport, PlanRequest, PlanStatus};
use hive_facade::{Cancel, Ending, Error, ErrorKind, Event, Events, Outcome, Request, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::database::{Status, Task};
use crate::tenant::Tenant;

/// A `message` or an `intent` for a run, or else a `plan`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = NewTask, example = json!({ "message": "How do I use Hive?" }))]
pub(crate) struct Work {
    pub(crate) message: String,
    /// Skills to activate in place of routing.
    skills: Vec<String>,
    /// An intent to call, with no model.
    pub(crate) intent: Option<String>,
    #[schema(value_type = Object)]
    params: Map<String, Value>,
    /// A configured alias.
    model: Option<String>,
    /// The most tokens in each of the model's answers.
    max_tokens: Option<u32>,
    temperature: Option<f64>,
    #[schema(value_type = Option<String>)]
    reasoning_effort: Option<Effort>,
    /// A JSON Schema for the answer.
    #[schema(value_type = Option<Object>)]
    output_schema: Option<Value>,
    /// What `hive flow run` takes.
    #[schema(value_type = Option<Object>)]
    pub(crate) plan: Option<Value>,
    /// The ids of uploads, to copy into the work folder.
    files: Vec<String>,
    /// Answer at once, with 202.
    pub(crate) background: bool,
}

pub(crate) enum Job {
    Run {
        request: Box<Request>,
        is_streamed: bool,
    },
    Plan(PlanRequest),
    /// Goes on with a plan, whose effectful nodes of these names may run again.
    Resume(Vec<String>),
    /// A plan that ended while no server was there.
    Ended(Box<PlanReport>),
}

impl Work {
    /// Refuses what could not run.
    pub(crate) async fn job(&self, tenant: &Tenant, id: &str) -> Result<Job> {
        let (uploads, ids) = (tenant.folder.join("uploads"), self.files.clone());
        let files = hive_io::blocking(move || {
            ids.iter().map(|id| upload(&uploads, id)).collect::<Result<Vec<_>>>()
        })
        .await?;
        let is_run =
            !self.message.trim().is_empty() || self.intent.is_some() || !self.skills.is_empty();
        let is_for_run = !self.params.is_empty()
            || self.model.is_some()
            || self.output_schema.is_some()
            || self.settings() != ModelSettings::default();
        match self.plan.clone() {
            Some(plan) if !is_run && !is_for_run => {
                let plan = hive_io::blocking(|| Plan::from_value(plan)).await?;
                if !tenant.hive.plans().are_on_cluster() {
                    tenant.hive.plans().check(&plan).await?;
                }
                let mut request = PlanRequest::new(plan).id(id).workdir(tenant.work_folder(id));
                for file in files {
                    request = request.file(file);
                }
                Ok(Job::Plan(request))
            }
            None if is_run => {
                self.settings().check()?;
                let request = Box::new(self.request(files).workdir(tenant.work_folder(id)));
                Ok(Job::Run { request, is_streamed: false })
            }
            _ => Err(Error::new(
                ErrorKind::InvalidInput,
                "a task takes a `message` or an `intent`, or else only a `plan`",
            )),
        }
    }

    fn settings(&self) -> ModelSettings {
        let mut settings = ModelSettings::default();
        settings.max_tokens = self.max_tokens;
        settings.temperature = self.temperature;
        settings.reasoning_effort = self.reasoning_effort;
        settings
    }

    fn request(&self, files: Vec<PathBuf>) -> Request {
        let mut request = Request::new(&self.message).settings(self.settings());
        for skill in &self.skills {
            request = request.skill(skill);
        }
        for (name, value) in &self.params {
            request = request.param(name, value.clone());
        }
        for file in files {
            request = request.file(file);
        }
        if let Some(intent) = &self.intent {
            request = request.intent(intent);
        }
        if let Some(model) = &self.model {
            request = request.model(model);
        }
        if let Some(schema) = &self.output_schema {
            request = request.output_schema(schema.clone());
        }
        request
    }
}

fn upload(uploads: &Path, id: &str) -> Result<PathBuf> {
    let is_id = id.len() == 16 && id.bytes().all(|it| it.is_ascii_hexdigit());
    let file = is_id.then(|| std::fs::read_dir(uploads.join(id)).ok()?.next()?.ok()).flatten();
    file.map(|it| it.path()).ok_or_else(|| {
        Error::unknown("upload", id, []).with_hint("send the file to /uploads first")
    })
}

impl Job {
    /// Fills in the task's status and result.
    pub(super) async fn perform(
        self,
        tenant: &Tenant,
        task: &mut Task,
        cancel: &Cancel,
        events: Events,
    ) -> Result<Option<Outcome>> {
        let folder = tenant.work_folder(&task.id);
        let listener = events.clone();
        let plans = tenant.hive.plans().on_event(move |it| listener.emit(it));
        let plan = match self {
            Self::Run { request, is_streamed } => {
                let outcome = run(tenant, request.cancel_with(cancel), is_streamed, events).await?;
                task.status = match outcome.ending() {
                    Ending::Answered | Ending::NeedsTools => Status::Succeeded,
                    Ending::Cancelled => Status::Cancelled,
                    _ => Status::Failed,
                };
                task.result = Some(with_relative_files(json!(outcome), folder).await);
                return Ok(Some(outcome));
            }
            Self::Plan(request) => cancel.run_until_cancelled(plans.run(request)).await,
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

async fn run(
    tenant: &Tenant,
    request: Request,
    is_streamed: bool,
    events: Events,
) -> Result<Outcome> {
    if !is_streamed {
        return tenant.hive.run(request.on_event(move |it| events.emit(it))).await;
    }
    let mut stream = tenant.hive.stream(request);
    while let Some(event) = stream.try_next().await? {
        events.emit(event.clone());
        if let Event::Finished(outcome) = event {
            return Ok(*outcome);
        }
    }
    Err(Error::new(ErrorKind::Io, "the run ended with no outcome"))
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
