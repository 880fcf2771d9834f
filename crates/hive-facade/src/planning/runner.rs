//! Serves a plan's steps, through the same admission, pool, policy and confinement as any run.

use std::collections::HashSet;
use std::sync::Arc;

use hive_admit::AdmittingSource;
use hive_agent::ModelService;
use hive_core::{
    Ending, Error, ErrorKind, Events, History, Message, Prompt, Result, SkillSource, Toolbox,
    async_trait,
};
use hive_exec::{Session, WorkFolder};
use hive_flow::{Job, StepError, Task};
use hive_plan::{Binding, Node, StepCandidate, loses_digits};
use hive_registry::View;
use serde_json::Value;

use crate::Request;
use crate::hive::Shared;
use crate::run::Run;

/// A step's output is kept as a file, so it may be far larger than one that a model is to read.
const MAX_OUTPUT_CHARACTERS: usize = 64_000_000;

pub(crate) struct StepRunner<'a> {
    pub(super) shared: &'a Shared,
    /// The skills as they were when the run began.
    pub(super) skills: Arc<View>,
    model: Option<ModelService>,
}

impl<'a> StepRunner<'a> {
    pub(crate) async fn new(shared: &'a Shared, request: &Request) -> Result<Self> {
        let skills = request.only_skills.iter().cloned().fold(shared.view().await?, View::only);
        let model = shared.models.for_request(request)?.main;
        Ok(Self { shared, skills: Arc::new(skills), model })
    }

    pub(super) fn model(&self) -> Result<&ModelService> {
        self.model.as_ref().ok_or_else(|| {
            Error::new(ErrorKind::Config, "this needs a model").with_hint(
                "name one with --model PROVIDER:NAME, with HIVE_MODEL, or as `models.default` in hive.yaml",
            )
        })
    }

    async fn call(
        &self,
        job: &Job<'_>,
        name: &str,
        params: &Value,
    ) -> Result<Result<Value, String>> {
        let wanted = job.offer.skill.as_deref().unwrap_or_default();
        let skill = self.skills.admit(&self.skills.require(wanted).await?).await?;
        let mut intent = super::binding::intent_of(skill.skill(), name)?.clone();
        // The plan judges the result, and may yet adapt it.
        intent.returns = None;
        let folder = WorkFolder::at(job.folder).untracked();
        let session = Session::new(self.shared.executor(), folder, job.watched.clone());
        session.admit(&skill).await?;
        let _loan = self.shared.pool.borrow([&skill].into_iter())?;
        let result =
            session.call_intent_within(&skill, &intent, params, MAX_OUTPUT_CHARACTERS).await;
        session.close().await;
        result
    }

    async fn converse(
        &self,
        job: &Job<'_>,
        message: &str,
        schema: Option<&Value>,
    ) -> Result<Result<Value, String>> {
        let StepCandidate { skill, model, .. } = job.offer;
        let mut borrowed = HashSet::new();
        if let Some(wanted) = skill {
            borrowed.insert(self.skills.require(wanted).await?.name().to_string());
        }
        let request = Request::new(message).workdir(job.folder).history(History::default());
        let request = skill.iter().fold(request, Request::skill);
        let request = model.iter().fold(request, Request::model);
        let request = schema.into_iter().cloned().fold(request, Request::output_schema);
        let skills = Arc::new(self.skills.fork().only(Arc::new(borrowed)));
        let outcome =
            Run::on(self.shared, skills, request, job.events.clone())?.finish(false).await?;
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
}

#[async_trait]
impl hive_flow::StepRunner for StepRunner<'_> {
    async fn bind(&self, node: &Node) -> Result<Binding> {
        match &node.intent {
            Some(intent) => self.bind_intent(node, intent).await,
            None => self.bind_agent(node).await,
        }
    }

    async fn confirm(&self, offer: &StepCandidate, agent: Option<&Node>) -> Result<StepCandidate> {
        self.offer_here(offer, agent).await
    }

    /// Once for a whole plan, so that its repairs count as one run's failures, and retire nobody.
    fn watch(&self, events: Events) -> Events {
        self.shared.pool.watch(events)
    }

    async fn adapters(&self) -> Result<Vec<Arc<StepCandidate>>> {
        self.find_adapters().await
    }

    async fn perform(&self, job: Job<'_>) -> Result<Value, StepError> {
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

    async fn ask(&self, prompt: Prompt, events: &Events) -> Result<String> {
        let reply = self.model()?.ask(prompt, events, false).await?;
        events.emit(hive_core::Event::Spent(reply.usage));
        Ok(reply.text)
    }
}
