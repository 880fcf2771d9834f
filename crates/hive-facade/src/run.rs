use std::sync::Arc;

use futures::future::join_all;
use hive_admit::AdmittingSource;
use hive_agent::{Agent, Assembly, Preview, Task};
use hive_core::{Error, ErrorKind, Event, Events, Message, Outcome, Reply, Result};
use hive_exec::Session;
use hive_registry::View;
use tokio::time::Instant;

use crate::Request;
use crate::hive::Shared;
use crate::toolbox::RunToolbox;
use crate::warnings::Warnings;

/// More than any model's context holds.
const MAX_MESSAGE_BYTES: usize = 8 * 1024 * 1024;

/// One request on its way through the engine.
pub(crate) struct Run<'a> {
    pub(crate) shared: &'a Shared,
    /// The skills as they were when the run began.
    pub(crate) skills: Arc<dyn AdmittingSource>,
    pub(crate) agent: Agent,
    has_model: bool,
    pub(crate) request: Request,
    pub(crate) task: Task,
    pub(crate) session: Session,
    pub(crate) warnings: Warnings,
}

impl<'a> Run<'a> {
    pub(crate) async fn new(shared: &'a Shared, request: Request, events: Events) -> Result<Self> {
        let view = request.only_skills.iter().cloned().fold(shared.view().await?, View::only);
        Self::on(shared, Arc::new(view), request, events)
    }

    pub(crate) fn on(
        shared: &'a Shared,
        skills: Arc<dyn AdmittingSource>,
        mut request: Request,
        events: Events,
    ) -> Result<Self> {
        if request.message.len() > MAX_MESSAGE_BYTES {
            let message = format!("the message is larger than {} MiB", MAX_MESSAGE_BYTES >> 20);
            return Err(invalid(message).with_hint("pass long material as a file"));
        }
        request.settings.check()?;
        let own = request.events.take();
        let warnings = Warnings::default();
        let heard = warnings.clone();
        let events = Events::new(move |event| {
            heard.note(&event);
            if let Some(own) = &own {
                own.emit(event.clone());
            }
            events.emit(event);
        });
        let (settings, events) = (&shared.settings, shared.pool.watch(events));
        let mut history = request.history.take();
        if let Some(history) = &mut history {
            let folder = shared.conversation_folder(history)?;
            request.place.workdir.get_or_insert(folder);
        }
        let work = request.place.work_folder(&shared.places.home);
        if let Some(history) = &mut history {
            history.files.extend(work.input_names());
            history.files.sort();
            history.files.dedup();
        }
        let attachments =
            history.as_ref().map_or_else(|| work.input_names(), |it| it.files.clone());
        let session = Session::new(shared.executor(), work, events.clone());
        let mut task = Task::new(&request.message, Arc::new(session.clone()));
        task.skills.clone_from(&request.skills);
        task.new_files.clone_from(&request.place.files);
        task.checkpoint = request.checkpoint.take();
        task.settings = request.settings;
        task.continued = std::mem::take(&mut request.continued);
        task.client_tools = std::mem::take(&mut request.client_tools);
        task.system = request.system.take().or_else(|| settings.system_prompt.clone());
        let time = request.run_timeout.into_iter().chain(settings.run_timeout).min();
        let deadline = time.and_then(|time| Instant::now().checked_add(time));
        (task.stop.cancel, task.stop.deadline) = (request.cancel.take(), deadline);
        (task.attachments, task.history, task.output, task.events) =
            (attachments, history, request.output.take(), events);

        let mut limits = shared.limits();
        limits.max_run_tokens =
            request.max_run_tokens.into_iter().chain(limits.max_run_tokens).min();
        if request.is_client_driven {
            limits.eager = false;
            limits.max_call_depth = 0;
        }
        let models = shared.models.for_request(&request)?;
        let has_model = models.main.is_some() && request.intent.is_none();
        let agent = Agent::new(Arc::clone(&skills), shared.pool.clone(), models, limits);
        Ok(Self { shared, skills, agent, has_model, request, task, session, warnings })
    }

    pub(crate) async fn preview(self) -> Result<Preview> {
        Ok(self.assemble(&self.agent.dry_run()).await?.preview())
    }

    pub(crate) async fn finish(mut self, streamed: bool) -> Result<Outcome> {
        self.task.streamed = streamed;
        self.check()?;
        let outcome = Box::pin(self.answer()).await;
        let files = self.session.close().await;
        if let (Err(_), Some(file)) = (&outcome, files.first()) {
            self.task.events.warn(format!("the run's files are kept, such as {}", file.display()));
        }
        let outcome = outcome?.with_files(files).with_warnings(self.warnings.take());
        self.task.events.emit(Event::Finished(Box::new(outcome.clone())));
        Ok(outcome)
    }

    /// An MCP server that cannot be reached gives a warning, since the request may not need it.
    pub(crate) async fn assemble(&self, agent: &Agent) -> Result<Assembly> {
        let mut task = self.task.clone();
        // One that hangs must leave the run most of its time.
        let patience = task.stop.deadline.map(|it| it.duration_since(Instant::now()) / 4);
        let (clients, host_tools) = if self.request.is_client_driven {
            (&[][..], &[][..])
        } else {
            (&self.shared.mcp[..], &self.shared.settings.tools[..])
        };
        let listings = join_all(clients.iter().map(|it| it.tools(patience))).await;
        let mut servers = Vec::new();
        for (server, listing) in clients.iter().zip(listings) {
            match listing {
                Ok(_) => servers.push(server.clone()),
                Err(error) => task.events.warn(error.to_string()),
            }
        }
        task.toolbox = Arc::new(RunToolbox {
            session: self.session.clone(),
            host_tools: host_tools.into(),
            servers: servers.into(),
            defined: Arc::clone(&self.shared.defined_tools),
            events: task.events.clone(),
            restricted_by: None,
        });
        agent.assemble(task).await
    }

    async fn answer(&mut self) -> Result<Outcome> {
        let stop = self.task.stop.clone();
        let outcome = if self.has_model {
            // The agent watches for a stop itself, so as to tell what it had done by then.
            match stop
                .race(async {
                    self.session.copy_inputs().await?;
                    self.assemble(&self.agent).await
                })
                .await
            {
                Ok(assembly) => return assembly?.run().await,
                Err(stopped) => stopped,
            }
        } else {
            stop.race(async {
                self.session.copy_inputs().await?;
                self.direct().await
            })
            .await
            .unwrap_or_else(Ok)?
        };
        let history = self.task.history.clone().map(|mut history| {
            let turn = [
                Message::User(self.task.message.clone()),
                Message::Assistant(Reply::say(outcome.text())),
            ];
            history.messages.extend(turn.into_iter().filter(|_| outcome.is_answered()));
            history
        });
        Ok(outcome.with_history(history))
    }

    fn check(&self) -> Result<()> {
        let request = &self.request;
        let names_its_work =
            request.intent.is_some() || !self.has_model && !request.skills.is_empty();
        if request.message.trim().is_empty() && !names_its_work {
            return Err(invalid("the message is empty").with_hint("say what you want done"));
        }
        if self.has_model && !request.params.is_empty() {
            return Err(invalid("parameters are for an intent, but a model would answer")
                .with_hint("name the intent with --intent"));
        }
        if !self.has_model && self.task.output.is_some() {
            return Err(invalid("a schema for the answer needs a model")
                .with_hint("an intent has its own, in `returns`"));
        }
        Ok(())
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
