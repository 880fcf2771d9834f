//! All of a run's tools: the host's, the MCP servers', and those of its active skills.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{
    ActiveSkill, Conduct, Event, Events, Result, SkillName, Tool, ToolReply, ToolSpec, Toolbox,
    async_trait,
};
use hive_exec::Session;
use serde_json::Value;

/// The tools of the skills that are defined in code, by the folder that each would have.
pub(crate) type DefinedTools = HashMap<PathBuf, Vec<Arc<dyn Tool>>>;

#[derive(Clone)]
pub(crate) struct RunToolbox {
    pub(crate) session: Session,
    pub(crate) standing: Arc<[Arc<dyn Tool>]>,
    pub(crate) defined: Arc<DefinedTools>,
    pub(crate) events: Events,
}

#[async_trait]
impl Toolbox for RunToolbox {
    async fn admit(&self, skill: &ActiveSkill) -> Result<()> {
        self.session.admit(skill).await
    }

    fn tools(&self, active: &[ActiveSkill]) -> Vec<Arc<dyn Tool>> {
        let (mut tools, mut on_disk) = (self.standing.to_vec(), Vec::new());
        for skill in active {
            let Some(own) = self.defined.get(skill.skill().folder()) else {
                on_disk.push(skill.clone());
                continue;
            };
            let counted =
                |tool| Counted { tool, skill: skill.name().clone(), events: self.events.clone() };
            tools.extend(own.iter().cloned().map(|tool| Arc::new(counted(tool)) as _));
        }
        let has_own = !tools.is_empty();
        tools.extend(self.session.tools(&on_disk));
        // Providers refuse two of one name, and a skill's intent must not pose as the host's tool.
        let mut names = HashSet::new();
        tools.retain(|tool| !has_own || names.insert(tool.spec().name));
        tools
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
        Ok(Arc::new(Self { session, events, ..self.clone() }))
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
            Conduct::Succeeded
        } else {
            Conduct::Failed
        };
        self.events.emit(Event::SkillUsed { skill: self.skill.clone(), conduct });
        reply
    }

    fn is_parallel(&self) -> bool {
        self.tool.is_parallel()
    }
}
