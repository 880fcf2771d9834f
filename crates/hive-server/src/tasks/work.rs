//! What `/tasks` is asked to do.

use axum::http::StatusCode;
use hive_facade::Request;
use hive_facade::models::{Effort, ModelSettings};
use hive_facade::plans::{Plan, PlanRequest};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::Job;
use crate::app::App;
use crate::attachment::{Attachment, Inputs};
use crate::conversation::{Conversation, Item, Owner};
use crate::database::{Status, Task};
use crate::failure::{Answer, Failure};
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
    /// The id of an ended run, whose conversation, work folder and active skills this one goes on with.
    previous: Option<String>,
    /// Have the model's text come as `text` events, while it is written.
    stream: bool,
    /// What `hive flow run` takes, as an object or as its text.
    pub(crate) plan: Option<Value>,
    /// The ids from `/uploads` or `/v1/files` of the files to copy into the work folder.
    files: Vec<String>,
    /// Answer at once, with 202.
    pub(crate) background: bool,
}

impl Work {
    /// Refuses what could not run, and gives the task its title and its place in a conversation.
    pub(crate) async fn job(&self, app: &App, tenant: &Tenant, task: &mut Task) -> Answer<Job> {
        let files: Vec<_> = self.files.iter().cloned().map(Attachment::Stored).collect();
        let is_run =
            !self.message.trim().is_empty() || self.intent.is_some() || !self.skills.is_empty();
        let is_for_run = !self.params.is_empty()
            || self.model.is_some()
            || self.output_schema.is_some()
            || self.previous.is_some()
            || self.stream
            || self.settings() != ModelSettings::default();
        match self.plan.clone() {
            Some(plan) if !is_run && !is_for_run => {
                plan_job(plan, Inputs::stage(tenant, files).await?, tenant, task).await
            }
            None if is_run => self.run_job(files, app, tenant, task).await,
            _ => Err(hive_facade::Error::new(
                hive_facade::ErrorKind::InvalidInput,
                "a task takes a `message` or an `intent`, or else only a `plan`",
            )
            .into()),
        }
    }

    async fn run_job(
        &self,
        files: Vec<Attachment>,
        app: &App,
        tenant: &Tenant,
        task: &mut Task,
    ) -> Answer<Job> {
        self.settings().check()?;
        let mut previous = None;
        if let Some(id) = &self.previous {
            let found =
                app.database.task(&tenant.name, id).await?.filter(|found| found.kind == "run");
            let found =
                previous.insert(found.ok_or_else(|| Failure::missing("run").param("previous"))?);
            if found.status == Status::Running {
                return Err(Failure::new(
                    StatusCode::CONFLICT,
                    "the previous task is still running",
                )
                .param("previous"));
            }
        }
        let message = vec![Item::User(self.message.clone(), Vec::new())];
        let mut conversation =
            Conversation::after(&tenant.objects, previous.as_ref(), Owner::default(), message)
                .await?;
        conversation.place(task);
        conversation.files = files;
        let (mut run, recorder) = conversation.into_run(tenant, None).await?;
        run.request = self.add_to(run.request);
        run.stream_text(self.stream, self.output_schema.is_some());
        run.record = Some(Box::new(|task, outcome| recorder.save(task, outcome, 0)));
        Ok(Job::Run(run.into()))
    }

    fn settings(&self) -> ModelSettings {
        let mut settings = ModelSettings::default();
        settings.max_tokens = self.max_tokens;
        settings.temperature = self.temperature;
        settings.reasoning_effort = self.reasoning_effort;
        settings
    }

    fn add_to(&self, request: Request) -> Request {
        let mut request = request.settings(self.settings());
        for skill in &self.skills {
            request = request.skill(skill);
        }
        for (name, value) in &self.params {
            request = request.param(name, value.clone());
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

async fn plan_job(plan: Value, inputs: Inputs, tenant: &Tenant, task: &mut Task) -> Answer<Job> {
    let read = || match plan {
        Value::String(text) => Plan::parse(&text),
        plan => Plan::from_value(plan),
    };
    let plan = hive_io::blocking(read).await?;
    if !tenant.hive.plans().are_on_cluster() {
        tenant.hive.plans().check(&plan).await?;
    }
    task.title = super::title(plan.as_value()["name"].as_str().unwrap_or("A plan"));
    let mut request = PlanRequest::new(plan).id(&task.id).workdir(tenant.work_folder(&task.id));
    for path in &inputs.paths {
        request = request.file(path);
    }
    Ok(Job::Plan(request, inputs))
}
