//! All of a run's tools: the host's, the MCP servers', and those of its active skills.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{
    ActiveSkill, Error, ErrorKind, Event, Events, Result, SkillName, Tool, ToolReply, ToolSpec,
    Toolbox, UseResult, async_trait,
};
use hive_exec::Session;
use hive_mcp::McpClient;
use serde_json::Value;

/// The tools of the skills that are defined in code, by the folder that each would have.
pub(crate) type DefinedTools = HashMap<PathBuf, Vec<Arc<dyn Tool>>>;

#[derive(Clone)]
pub(crate) struct RunToolbox {
    pub(crate) session: Session,
    pub(crate) host_tools: Arc<[Arc<dyn Tool>]>,
    /// The servers that answered when the run began.
    pub(crate) servers: Arc<[McpClient]>,
    pub(crate) defined: Arc<DefinedTools>,
    pub(crate) events: Events,
    /// A caller that has declared its permissions.
    pub(crate) restricted_by: Option<SkillName>,
}

impl RunToolbox {
    /// The tools that belong to no skill. A server's can change from one step to the next.
    fn standing(&self) -> impl Iterator<Item = Arc<dyn Tool>> {
        self.host_tools.iter().cloned().chain(self.servers.iter().flat_map(McpClient::known_tools))
    }

    fn on_disk(&self, active: &[ActiveSkill]) -> Vec<ActiveSkill> {
        let is_on_disk = |skill: &&ActiveSkill| !self.defined.contains_key(skill.skill().folder());
        active.iter().filter(is_on_disk).cloned().collect()
    }
}

#[async_trait]
impl Toolbox for RunToolbox {
    async fn admit(&self, skill: &ActiveSkill) -> Result<()> {
        let has_tools = self.defined.get(skill.skill().folder()).is_some_and(|it| !it.is_empty());
        let is_unbounded = has_tools && skill.skill().manifest().permissions.is_none();
        if let Some(caller) = self.restricted_by.as_ref().filter(|_| is_unbounded) {
            let message =
                format!("the tools of `{}` may do more than `{caller}` may", skill.name());
            return Err(Error::new(ErrorKind::Refused, message)
                .with_hint("the host can declare what they do in the skill's permissions"));
        }
        self.session.admit(skill).await
    }

    fn tools(&self, active: &[ActiveSkill]) -> Vec<Arc<dyn Tool>> {
        self.standing().chain(self.session.tools(&self.on_disk(active))).collect()
    }

    fn all_tools(&self, active: &[ActiveSkill]) -> Vec<Arc<dyn Tool>> {
        self.standing().chain(self.session.all_tools(&self.on_disk(active))).collect()
    }

    fn intents(&self, skill: &ActiveSkill) -> Vec<Arc<dyn Tool>> {
        let Some(own) = self.defined.get(skill.skill().folder()) else {
            return self.session.intents(skill);
        };
        let counted =
            |tool| Counted { tool, skill: skill.name().clone(), events: self.events.clone() };
        own.iter().cloned().map(|tool| Arc::new(counted(tool)) as _).collect()
    }

    fn has_intents(&self) -> bool {
        self.session.has_intents() || self.defined.values().any(|tools| !tools.is_empty())
    }

    fn release(&self, skill: &ActiveSkill) {
        self.session.release(skill);
    }

    async fn for_delegate(
        &self,
        callers: &[ActiveSkill],
        events: Events,
    ) -> Result<Arc<dyn Toolbox>> {
        let session = self.session.delegate(callers, events.clone()).await?;
        let declaring = callers.iter().find(|it| it.skill().manifest().permissions.is_some());
        let restricted_by =
            declaring.map(ActiveSkill::name).or(self.restricted_by.as_ref()).cloned();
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
        let conduct = if reply.as_ref().is_ok_and(|it| !it.failed) {
            UseResult::Succeeded
        } else {
            UseResult::Failed
        };
        self.events.emit(Event::SkillUsed { skill: self.skill.clone(), conduct });
        reply
    }

    fn is_parallel(&self) -> bool {
        self.tool.is_parallel()
    }
}
