//! What the turns and the delegates of one request share.

use std::sync::Arc;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Events, ModelSettings, Result};
use hive_exec::Executor;
use hive_registry::View;
use tokio::time::Instant;

use crate::{Agent, Engine, Pool, Request, RunLimits, Stop, Warnings};

/// More than any model's context holds.
const MAX_MESSAGE_BYTES: usize = 8 * 1024 * 1024;

#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) engine: Arc<Engine>,
    /// The skills as they were when the run began.
    pub(crate) skills: Arc<View>,
    /// Under the policies as they were then, and the request's own limits.
    pub(crate) executor: Arc<Executor>,
    pub(crate) has_shell: bool,
    pub(crate) pool: Pool,
    pub(crate) limits: RunLimits,
    pub(crate) agent: Option<Arc<dyn Agent>>,
    pub(crate) settings: ModelSettings,
    pub(crate) system_prompt: Option<String>,
    /// The names of the user's files, also those of a conversation's earlier turns.
    pub(crate) attachments: Vec<String>,
    pub(crate) stop: Stop,
    /// How long each message may take.
    pub(crate) time: Option<Duration>,
    pub(crate) events: Events,
    pub(crate) warnings: Warnings,
    pub(crate) is_streamed: bool,
}

impl Run {
    /// Checks a request, and gives its conversation, if it has one, a work folder and the new files.
    pub(crate) fn new(
        engine: &Arc<Engine>,
        skills: Arc<View>,
        request: &mut Request,
        events: Events,
    ) -> Result<Self> {
        if request.message.len() > MAX_MESSAGE_BYTES {
            let message = format!("the message is larger than {} MiB", MAX_MESSAGE_BYTES >> 20);
            return Err(invalid(message).with_hint("pass long material as a file"));
        }
        let (options, settings) = (&engine.options, request.model_settings());
        settings.check()?;
        let mut attachments = request.file_names();
        let mut lost = Vec::new();
        if let Some(history) = &mut request.history {
            let folder = engine.conversation_folder(history)?;
            let folder = request.workdir.get_or_insert(folder);
            let is_lost =
                |name: &mut String| !attachments.contains(name) && !folder.join(name).exists();
            lost.extend(history.files.extract_if(.., is_lost));
            history.files.append(&mut attachments);
            history.files.sort();
            history.files.dedup();
            attachments.clone_from(&history.files);
        }

        let mut limits = engine.limits();
        limits.max_run_tokens =
            request.max_run_tokens.into_iter().chain(limits.max_run_tokens).min();
        if request.client_driven {
            limits.eager = false;
            limits.max_call_depth = 0;
        }
        let time =
            request.run_timeout.map(|time| time.0).into_iter().chain(options.run_timeout).min();

        let warnings = Warnings::default();
        let (heard, own) = (warnings.clone(), request.events.clone());
        let events = Events::new(move |event| {
            heard.note(&event);
            own.emit_copy(&event);
            events.emit(event);
        });
        for name in lost {
            events.warn(format!("{name}, from an earlier turn, is no longer in the work folder"));
        }
        let mut executor = engine.executor();
        for cap in &request.script_caps {
            executor = Arc::new(executor.narrowed_for_request(cap, &events)?);
        }
        let mut system =
            Vec::from_iter(request.system_prompt.take().or_else(|| options.system_prompt.clone()));
        system.append(&mut request.instructions);
        Ok(Self {
            executor,
            has_shell: request.has_shell,
            engine: Arc::clone(engine),
            skills,
            pool: engine.pool().clone(),
            limits,
            agent: engine.agent_for(request)?,
            settings,
            system_prompt: (!system.is_empty()).then(|| system.join("\n\n")),
            attachments,
            stop: Stop { cancel: request.cancel.take(), deadline: deadline(time) },
            time,
            events: engine.pool().watch(events),
            warnings,
            is_streamed: false,
        })
    }

    /// The same for a later message, with a new deadline, and a new agent for its budget of tokens.
    pub(crate) fn renewed(&self, request: &Request) -> Result<Self> {
        let stop = Stop { deadline: deadline(self.time), ..self.stop.clone() };
        Ok(Self { agent: self.engine.agent_for(request)?, stop, ..self.clone() })
    }

    pub(crate) fn agent(&self) -> Result<&dyn Agent> {
        self.agent.as_deref().ok_or_else(|| Error::new(ErrorKind::Config, "no model is named"))
    }
}

fn deadline(time: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(time?)
}

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
