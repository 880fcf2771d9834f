use std::sync::Arc;

use hive_agent::{Agent, ModelService, Preview, Task};
use hive_core::{Error, ErrorKind, Event, Events, Outcome, Result, SkillSource};
use hive_exec::Session;

use crate::Request;
use crate::hive::Shared;

/// More than any model's context holds.
const MAX_MESSAGE_BYTES: usize = 8 * 1024 * 1024;

/// One request on its way through the engine.
pub(crate) struct Run<'a> {
    pub(crate) shared: &'a Shared,
    /// The skills as they were when the run began.
    pub(crate) skills: Arc<dyn SkillSource>,
    pub(crate) agent: Agent,
    pub(crate) request: Request,
    pub(crate) task: Task,
    pub(crate) session: Session,
}

impl<'a> Run<'a> {
    pub(crate) async fn new(shared: &'a Shared, request: Request, events: Events) -> Result<Self> {
        Self::on(shared, shared.registry.snapshot().await, request, events)
    }

    pub(crate) fn on(
        shared: &'a Shared,
        skills: Arc<dyn SkillSource>,
        request: Request,
        events: Events,
    ) -> Result<Self> {
        if request.message.len() > MAX_MESSAGE_BYTES {
            let message = format!("the message is larger than {} MiB", MAX_MESSAGE_BYTES >> 20);
            return Err(invalid(message).with_hint("pass long material as a file"));
        }
        let work = request.place.work_folder(&shared.home);
        let attachments = work.input_names();
        let session = Session::new(Arc::clone(&shared.executor), work, events.clone());
        let mut task = Task::new(&request.message, Arc::new(session.clone()));
        task.skills.clone_from(&request.skills);
        task.attachments = attachments;
        task.events = events;
        let agent = Agent::new(Arc::clone(&skills), shared.bounds);
        Ok(Self { shared, skills, agent, request, task, session })
    }

    pub(crate) async fn preview(self) -> Result<Preview> {
        self.agent.preview(&self.task).await
    }

    pub(crate) async fn finish(mut self, streamed: bool) -> Result<Outcome> {
        self.task.streamed = streamed;
        let model = self.model()?;
        self.session.copy_inputs().await?;
        let outcome = match model {
            Some(model) => self.agent.run(&self.task, model).await,
            None => self.direct().await,
        };
        let files = self.session.close().await;
        if let (Err(_), Some(file)) = (&outcome, files.first()) {
            self.task.events.warn(format!("the run's files are kept, such as {}", file.display()));
        }
        let outcome = outcome?.with_files(files);
        self.task.events.emit(Event::Finished(Box::new(outcome.clone())));
        Ok(outcome)
    }

    /// The model that answers, or `None` for direct mode.
    fn model(&self) -> Result<Option<&'a ModelService>> {
        let (models, request) = (&self.shared.models, &self.request);
        let model = match &request.model {
            Some(alias) => Some(models.get(alias).ok_or_else(|| {
                Error::unknown("model", alias, models.keys().map(String::as_str))
            })?),
            None => models.get("default"),
        };
        let model = model.filter(|_| request.intent.is_none());
        let names_its_work =
            request.intent.is_some() || model.is_none() && !request.skills.is_empty();
        if request.message.trim().is_empty() && !names_its_work {
            return Err(invalid("the message is empty").with_hint("say what you want done"));
        }
        if model.is_some() && !request.params.is_empty() {
            return Err(invalid("parameters are for an intent, but a model would answer")
                .with_hint("name the intent with --intent"));
        }
        Ok(model.map(|model| &model.service))
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
