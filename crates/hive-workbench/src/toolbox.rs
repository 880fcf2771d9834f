//! All of a run's tools: the host's, the MCP servers', and those of its active skills.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::join_all;
use hive_core::{
    Admitted, Error, ErrorKind, Event, Events, Result, SkillName, Tool, ToolReply, ToolServer,
    ToolSpec, UseResult, async_trait,
};
use hive_exec::{Session, WorkFolder};
use serde_json::Value;
use tokio::time::Instant;

use crate::run::Run;

/// The tools of the skills that are defined in code, by the folder that each would have.
pub type DefinedTools = HashMap<PathBuf, Vec<Arc<dyn Tool>>>;

#[derive(Clone)]
pub(crate) struct Toolbox {
    pub(crate) session: Session,
    host_tools: Vec<Arc<dyn Tool>>,
    /// The servers that answered when the run began.
    servers: Vec<Arc<dyn ToolServer>>,
    defined: Arc<DefinedTools>,
    pub(crate) events: Events,
    /// A caller that has declared its permissions.
    restricted_by: Option<SkillName>,
}

impl Toolbox {
    /// The skills' own tools, in this work folder.
    pub(crate) fn new(run: &Run, work: WorkFolder) -> Self {
        Self {
            session: Session::new(Arc::clone(&run.executor), work, run.events.clone())
                .with_shell(run.has_shell),
            host_tools: Vec::new(),
            servers: Vec::new(),
            defined: Arc::clone(&run.engine.options.defined_tools),
            events: run.events.clone(),
            restricted_by: None,
        }
    }

    /// The same with the host's tools. A server that cannot be reached gives a warning, since the
    /// request may not need it.
    pub(crate) async fn with_host_tools(&self, run: &Run) -> Self {
        let options = &run.engine.options;
        let mut toolbox = Self { host_tools: options.tools.clone(), ..self.clone() };
        // One that hangs must leave the run most of its time.
        let patience = run.stop.deadline.map(|end| end.duration_since(Instant::now()) / 4);
        let listings = join_all(options.servers.iter().map(|server| server.tools(patience))).await;
        for (server, listing) in options.servers.iter().zip(listings) {
            match listing {
                Ok(_) => toolbox.servers.push(Arc::clone(server)),
                Err(error) => self.events.warn(error.to_string()),
            }
        }
        toolbox
    }

    /// The tools that belong to no skill. A server's can change from one step to the next.
    fn standing(&self) -> impl Iterator<Item = Arc<dyn Tool>> {
        self.host_tools
            .iter()
            .cloned()
            .chain(self.servers.iter().flat_map(|server| server.known_tools()))
    }

    fn on_disk(&self, active: &[Admitted]) -> Vec<Admitted> {
        let is_on_disk = |skill: &&Admitted| !self.defined.contains_key(skill.skill().folder());
        active.iter().filter(is_on_disk).cloned().collect()
    }

    pub(crate) async fn check_grants(&self, skill: &Admitted) -> Result<()> {
        let has_tools = self.defined.get(skill.skill().folder()).is_some_and(|it| !it.is_empty());
        let is_unbounded = has_tools && skill.skill().manifest().permissions.is_none();
        if let Some(caller) = self.restricted_by.as_ref().filter(|_| is_unbounded) {
            let message =
                format!("the tools of `{}` may do more than `{caller}` may", skill.name());
            return Err(Error::new(ErrorKind::Refused, message)
                .with_hint("the host can declare what they do in the skill's permissions"));
        }
        self.session.check_grants(skill).await
    }

    pub(crate) fn tools(&self, active: &[Admitted]) -> Vec<Arc<dyn Tool>> {
        self.standing().chain(self.session.tools(&self.on_disk(active))).collect()
    }

    pub(crate) fn all_tools(&self, active: &[Admitted]) -> Vec<Arc<dyn Tool>> {
        self.standing().chain(self.session.all_tools(&self.on_disk(active))).collect()
    }

    pub(crate) fn intents(&self, skill: &Admitted) -> Vec<Arc<dyn Tool>> {
        let Some(own) = self.defined.get(skill.skill().folder()) else {
            return self.session.intents(skill);
        };
        let counted =
            |tool| Counted { tool, skill: skill.name().clone(), events: self.events.clone() };
        own.iter().cloned().map(|tool| Arc::new(counted(tool)) as _).collect()
    }

    pub(crate) fn has_intents(&self) -> bool {
        self.session.has_intents() || self.defined.values().any(|tools| !tools.is_empty())
    }

    pub(crate) fn release(&self, skill: &Admitted) {
        self.session.release(skill);
    }

    pub(crate) async fn for_delegate(
        &self,
        callers: &[Admitted],
        events: Events,
    ) -> Result<Arc<Self>> {
        let session = self.session.delegate(callers, events.clone()).await?;
        let declaring =
            callers.iter().find(|caller| caller.skill().manifest().permissions.is_some());
        let restricted_by =
            declaring.map(|caller| caller.name()).or(self.restricted_by.as_ref()).cloned();
        Ok(Arc::new(Self { session, events, restricted_by, ..self.clone() }))
    }
}

/// A skill's tool, whose calls count towards its health.
struct Counted {
    tool: Arc<dyn Tool>,
    skill: SkillName,
    events: Events,
}

#[async_trait]
impl Tool for Counted {
    fn spec(&self) -> ToolSpec {
        self.tool.spec()
    }

    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        let reply = self.tool.call(arguments).await;
        let result = if reply.as_ref().is_ok_and(|it| !it.failed) {
            UseResult::Succeeded
        } else {
            UseResult::Failed
        };
        self.events.emit(Event::SkillUsed { skill: self.skill.clone(), conduct: result });
        reply
    }

    fn is_parallel(&self) -> bool {
        self.tool.is_parallel()
    }
}
