//! Serves a plan's steps, each on a workbench, as any other request is.

mod binding;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use hive_agent::{ModelService, Models};
use hive_core::{
    Ending, Error, ErrorKind, Event, Events, History, Message, Prompt, Result, Setting, SkillSource,
};
use hive_plan::{Binding, Node, StepCandidate, loses_digits};
use hive_registry::View;
use hive_workbench::{Engine, IntentStep, Request};
use serde_json::Value;

/// The skills and the models that one plan runs on.
pub(crate) struct StepRunner {
    engine: Arc<Engine>,
    models: Arc<Models>,
    /// The skills as they were when the run began.
    pub(crate) skills: Arc<View>,
    model: Option<ModelService>,
}

/// One piece of work for one agent.
pub(crate) struct Job<'a> {
    /// The skill and the model.
    pub(crate) candidate: &'a StepCandidate,
    /// What to do.
    pub(crate) task: Task<'a>,
    /// Its work folder.
    pub(crate) folder: &'a Path,
    /// Where its events go.
    pub(crate) events: &'a Events,
    /// What [`StepRunner::watch`] gave for its run.
    pub(crate) watched: &'a Events,
}

/// What an agent is asked to do.
pub(crate) enum Task<'a> {
    /// Call the intent of this name with these parameters. The caller judges the result.
    Intent(&'a str, &'a Value),
    /// Answer this message, perhaps to a JSON Schema.
    Message(String, Option<&'a Value>),
}

/// Why a job gave no output.
#[derive(Debug)]
pub(crate) enum StepError {
    /// Policy forbids it, so nothing ran.
    Refused(String),
    /// It could not be started.
    NotStarted(String),
    /// It ran, and failed.
    Failed(String),
}

impl StepRunner {
    pub(crate) async fn new(
        engine: &Arc<Engine>,
        models: &Arc<Models>,
        request: &Request,
    ) -> Result<Self> {
        let skills = engine.view_for(request).await?;
        Ok(Self {
            engine: Arc::clone(engine),
            models: Arc::clone(models),
            skills,
            model: models.main(request)?,
        })
    }

    fn model(&self) -> Result<&ModelService> {
        self.model.as_ref().ok_or_else(|| {
            let hint =
                format!("name one with {}, or as `models.default` in hive.yaml", Setting::Model);
            Error::new(ErrorKind::Config, "this needs a model").with_hint(hint)
        })
    }

    async fn call(
        &self,
        job: &Job<'_>,
        intent: &str,
        params: &Value,
    ) -> Result<Result<Value, String>> {
        let skill = job.candidate.skill.as_deref().unwrap_or_default();
        let step = IntentStep { skill, intent, params, folder: job.folder, events: job.watched };
        self.engine.run_step(Arc::clone(&self.skills), step).await
    }

    async fn converse(
        &self,
        job: &Job<'_>,
        message: &str,
        schema: Option<&Value>,
    ) -> Result<Result<Value, String>> {
        let StepCandidate { skill, model, .. } = job.candidate;
        let mut request = Request::new(message).workdir(job.folder).history(History::default());
        let mut borrowed = HashSet::new();
        if let Some(wanted) = skill {
            borrowed.insert(self.skills.require(wanted).await?.name().to_string());
            request = request.skill(wanted);
        }
        if let Some(alias) = model {
            request = request.model(alias);
        }
        if let Some(schema) = schema {
            request = request.output_schema(schema.clone());
        }
        let skills = Arc::new(self.skills.fork().only(Arc::new(borrowed)));
        let outcome = self.engine.run_on(skills, request, job.events.clone()).await?;
        let last_answer = outcome.history().and_then(|it| it.messages.last()).map(Message::text);
        let answer = match outcome.value() {
            // The plan judges the shape itself, and may yet adapt it.
            _ if outcome.ending() == Ending::InvalidOutput => {
                let text = last_answer.unwrap_or_default();
                Ok(serde_json::from_str(text).unwrap_or_else(|_| text.into()))
            }
            _ if !outcome.is_answered() => {
                Err(format!("the agent gave no whole answer: {}", outcome.text()))
            }
            Some(value) => Ok(value.clone()),
            None => Ok(outcome.text().into()),
        };
        let texts = [outcome.text(), last_answer.unwrap_or_default()];
        if answer.as_ref().is_ok_and(|value| texts.iter().any(|text| loses_digits(text, value))) {
            return Ok(Err(
                "its answer has an integer beyond 64 bits, which would lose digits".into()
            ));
        }
        Ok(answer)
    }

    /// Who may serve a node. Whatever would refuse its own skill at run time is an error here.
    pub(crate) async fn bind(&self, node: &Node) -> Result<Binding> {
        match &node.intent {
            Some(intent) => self.bind_intent(node, intent).await,
            None => self.bind_agent(node).await,
        }
    }

    /// Once for a whole plan, so that its repairs count as one run's failures, and retire nobody.
    pub(crate) fn watch(&self, events: Events) -> Events {
        self.engine.pool().watch(events)
    }

    /// Opens a workbench with only the job's skill, does the job there, and closes it.
    pub(crate) async fn perform(&self, job: Job<'_>) -> Result<Value, StepError> {
        let (result, is_agent) = match &job.task {
            Task::Intent(name, params) => (self.call(&job, name, params).await, false),
            Task::Message(text, schema) => (self.converse(&job, text, *schema).await, true),
        };
        let result = result.map_err(|error| match error.kind() {
            ErrorKind::Refused => StepError::Refused(error.to_string()),
            // In doubt it has run, so that an effectful step is not run again unasked.
            kind if is_agent || kind == ErrorKind::Io => StepError::Failed(error.to_string()),
            _ => StepError::NotStarted(error.to_string()),
        });
        result?.map_err(StepError::Failed)
    }

    /// One turn of the model, with no tools.
    pub(crate) async fn ask(&self, prompt: Prompt, events: &Events) -> Result<String> {
        let reply = self.model()?.ask(prompt, events, false).await?;
        events.emit(Event::Spent(reply.usage));
        Ok(reply.text)
    }
}
