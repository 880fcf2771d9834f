use std::path::PathBuf;
use std::sync::{Arc, Weak};

use hive_agent::Assembly;
use hive_core::{
    Error, ErrorKind, History, Prompt, Result, SkillName, Tool, ToolCall, ToolReply, ToolSpec,
    async_trait,
};
use hive_exec::{ScriptReport, Session};
use parking_lot::Mutex;
use serde_json::Value;

use crate::run::Run;
use crate::warnings::Warnings;
use crate::{Hive, Request};

/// One request's skills and tools, for a host that has a model loop of its own. Dropping it returns
/// the loans and ends the scripts.
///
/// A framework that binds its tools once takes [`Self::instructions`] and [`Self::fixed_tools`]. A
/// loop that writes each request itself can take [`Self::prompt`], [`Self::tools`] and [`Self::call`],
/// which are what Hive's own loop uses.
pub struct Workbench {
    /// Replaced for each new message.
    assembly: Arc<Mutex<Arc<Assembly>>>,
    session: Session,
    warnings: Warnings,
}

impl Hive {
    /// Routes a request and borrows its skills, and asks no model.
    pub async fn workbench(&self, request: impl Into<Request>) -> Result<Workbench> {
        let run = Run::new(&self.0, request.into(), self.0.events.clone()).await?;
        run.session.copy_inputs().await?;
        let assembly = run.assemble(&run.agent.delegating_if_able()).await?;
        let assembly = Arc::new(Mutex::new(Arc::new(assembly)));
        Ok(Workbench { assembly, session: run.session, warnings: run.warnings })
    }
}

impl Workbench {
    /// What to add to your own system prompt: the active skills, the user's files and the shortlist.
    pub fn instructions(&self) -> String {
        self.assembly().instructions()
    }

    /// The tools that go with [`Self::instructions`]. The list never changes. A call activates the
    /// skill that it names, and is refused once the workbench is closed.
    pub fn fixed_tools(&self) -> Vec<Arc<dyn Tool>> {
        let mut tools: Vec<Arc<dyn Tool>> = Vec::new();
        for spec in self.assembly().fixed_tools() {
            tools.push(Arc::new(FixedTool { spec, assembly: Arc::downgrade(&self.assembly) }));
        }
        tools
    }

    /// The system prompt, the messages and the tools to start with.
    pub fn prompt(&self) -> Prompt {
        self.assembly().prompt()
    }

    /// The tools on offer now. Ask again for each step, since they grow when the first skill
    /// becomes active, and an MCP server can change its own.
    pub fn tools(&self) -> Vec<ToolSpec> {
        self.assembly().tools()
    }

    /// Runs one of the model's calls. What the model could mend is a reply, and not an error.
    /// Once the request is cancelled or past its deadline, the call ends and is refused.
    pub async fn call(&self, call: &ToolCall) -> Result<ToolReply> {
        let assembly = self.assembly();
        until_stopped(&assembly, assembly.call(call)).await
    }

    /// The active skills, in the order of their activation.
    pub fn activated(&self) -> Vec<SkillName> {
        self.state().skills.into_iter().map(|skill| skill.name).collect()
    }

    /// Routes the user's next message. The work folder stays, and so do the active skills as far as
    /// there is room.
    pub async fn route(&self, message: impl Into<String>) -> Result<()> {
        let next = self.assembly().next_message(message.into()).await?;
        *self.assembly.lock() = Arc::new(next);
        Ok(())
    }

    /// What to store, and to give [`Request::history`] later. It names the work folder if this
    /// request had a history, which may be an empty one.
    pub fn state(&self) -> History {
        self.assembly().state()
    }

    /// Runs a skill's script, confined. One that fails or times out is a report, not an error.
    pub async fn run_script(
        &self,
        skill: &str,
        script: &str,
        args: impl IntoIterator<Item: Into<String>>,
    ) -> Result<ScriptReport> {
        let (assembly, args) = (self.assembly(), args.into_iter().map(Into::into).collect());
        let skill = assembly.activate(skill).await?;
        until_stopped(&assembly, self.session.run_script(&skill, script, args, String::new())).await
    }

    /// Calls a skill's intent, confined. The inner result is its value, or else how its script failed.
    pub async fn run_intent(
        &self,
        skill: &str,
        intent: &str,
        params: &Value,
    ) -> Result<Result<Value, String>> {
        let assembly = self.assembly();
        let skill = assembly.activate(skill).await?;
        let intents = &skill.skill().manifest().intents;
        let Some(found) = intents.iter().find(|known| known.name == intent) else {
            return Err(Error::unknown("intent", intent, intents.iter().map(|known| &*known.name)));
        };
        until_stopped(&assembly, self.session.call_intent(&skill, found, params)).await
    }

    /// Runs a shell line, confined, with the grants of the active skills that may run commands.
    pub async fn run_command(&self, line: impl Into<String>) -> Result<ScriptReport> {
        let assembly = self.assembly();
        let active = assembly.skills().into();
        until_stopped(&assembly, self.session.run_command(&active, line.into())).await
    }

    /// The bytes of a file in the work folder, up to 64 MiB.
    pub async fn read_file(&self, path: &str) -> Result<Vec<u8>> {
        self.session.read_file(path).await
    }

    /// Writes a file in the work folder.
    pub async fn write_file(&self, path: &str, bytes: impl Into<Vec<u8>>) -> Result<()> {
        self.session.write_file(path, bytes.into()).await
    }

    /// The warnings since the last call of this.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    /// Returns the loans, and gives the files that the calls made or changed.
    pub async fn close(self) -> Vec<PathBuf> {
        drop(self.assembly);
        self.session.close().await
    }

    fn assembly(&self) -> Arc<Assembly> {
        Arc::clone(&self.assembly.lock())
    }
}

struct FixedTool {
    spec: ToolSpec,
    /// A framework may keep its tools for ever, and must not keep the loans with them.
    assembly: Weak<Mutex<Arc<Assembly>>>,
}

#[async_trait]
impl Tool for FixedTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        let Some(assembly) = self.assembly.upgrade().map(|current| Arc::clone(&current.lock()))
        else {
            return Err(Error::new(ErrorKind::Refused, "the workbench is closed"));
        };
        let call = ToolCall::new("host", &self.spec.name, arguments);
        until_stopped(&assembly, assembly.call_fixed(&call)).await
    }
}

async fn until_stopped<T>(assembly: &Assembly, work: impl Future<Output = Result<T>>) -> Result<T> {
    assembly.stop().race(work).await.map_err(|stopped| {
        Error::new(ErrorKind::Refused, stopped.text().trim_end_matches('.').to_lowercase())
    })?
}
