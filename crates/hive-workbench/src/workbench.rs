mod answer;

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use hive_core::{
    Admitted, Error, ErrorKind, History, Prompt, Result, SkillName, SkillSource, Tool, ToolCall,
    ToolReply, ToolSpec, async_trait,
};
use hive_exec::{CommandCall, ScriptReport, Session, WorkFolder};
use parking_lot::Mutex;
use serde_json::Value;

use crate::request::Offer;
use crate::run::Run;
use crate::toolbox::Toolbox;
use crate::{Request, Turn};

/// The skills that are active for one request, with their tools and their work folder. Dropping it
/// returns the loans and ends the scripts.
///
/// A framework that binds its tools once takes [`Self::instructions`] and [`Self::fixed_tools`]. A
/// loop that writes each request itself can take [`Self::prompt`], [`Self::tools`] and [`Self::call`],
/// which are what Hive's own loop uses.
pub struct Workbench {
    /// Replaced for each new message.
    turn: Arc<Mutex<Arc<Turn>>>,
}

impl Workbench {
    /// With no skill active. It has not touched the disk.
    pub(crate) fn new(run: Run, request: Request) -> Self {
        let work = request.work_folder(run.engine.home());
        Self::in_folder(run, request, work)
    }

    pub(crate) fn in_folder(run: Run, request: Request, work: WorkFolder) -> Self {
        let toolbox = Arc::new(Toolbox::new(&run, work));
        let turn = Turn::idle(&Arc::new(run), Arc::new(request), toolbox);
        Self { turn: Arc::new(Mutex::new(Arc::new(turn))) }
    }

    /// Routes the request's own message.
    pub(crate) async fn start_turn(&self) -> Result<Arc<Turn>> {
        let idle = self.turn();
        let mut toolbox = Arc::clone(&idle.activation.toolbox);
        if !idle.request.client_driven && idle.request.offer == Offer::Everything {
            toolbox = Arc::new(toolbox.with_host_tools(idle.run()).await);
        }
        self.replace(Turn::start(idle.run(), Arc::clone(&idle.request), toolbox).await?);
        Ok(self.turn())
    }

    /// What to add to your own system prompt: the active skills, the user's files and the shortlist.
    pub fn instructions(&self) -> String {
        self.turn().instructions()
    }

    /// The tools that go with [`Self::instructions`]. The list never changes. A call activates the
    /// skill that it names, and is refused once the workbench is closed.
    pub fn fixed_tools(&self) -> Vec<Arc<dyn Tool>> {
        let mut tools: Vec<Arc<dyn Tool>> = Vec::new();
        for spec in self.turn().fixed_tools() {
            tools.push(Arc::new(FixedTool { spec, turn: Arc::downgrade(&self.turn) }));
        }
        tools
    }

    /// The system prompt, the messages and the tools to start with.
    pub fn prompt(&self) -> Prompt {
        self.turn().prompt()
    }

    /// The tools on offer now. Ask again for each step, since they grow when the first skill
    /// becomes active, and an MCP server can change its own.
    pub fn tools(&self) -> Vec<ToolSpec> {
        self.turn().tools()
    }

    /// Runs one of the model's calls. What the model could mend is a reply, and not an error.
    /// Once the request is cancelled or past its deadline, the call ends and is refused.
    pub async fn call(&self, call: &ToolCall) -> Result<ToolReply> {
        let turn = self.turn();
        until_stopped(&turn, turn.call(call)).await
    }

    /// The active skills, oldest first.
    pub fn activated(&self) -> Vec<SkillName> {
        self.turn().carried().into_iter().map(|skill| skill.name).collect()
    }

    /// Routes the user's next message. The work folder stays, and so do the active skills as far as
    /// there is room. The limits on time and tokens start anew.
    pub async fn route(&self, message: impl Into<String>) -> Result<()> {
        self.route_with_files(message, Vec::new()).await
    }

    /// The same for a message that has files with it, which are copied into the work folder.
    pub async fn route_with_files(
        &self,
        message: impl Into<String>,
        files: Vec<PathBuf>,
    ) -> Result<()> {
        self.session().add_inputs(files.clone()).await?;
        let next = self.turn().next_message(message.into(), files).await?;
        self.replace(next);
        Ok(())
    }

    /// What to store, and to give [`Request::history`] later. It names the work folder if this
    /// request had a history, which may be an empty one.
    pub fn state(&self) -> History {
        self.turn().state()
    }

    /// Runs a skill's script, confined. One that fails or times out is a report, not an error.
    pub async fn run_script(
        &self,
        skill: &str,
        script: &str,
        args: impl IntoIterator<Item: Into<String>>,
    ) -> Result<ScriptReport> {
        let (turn, args) = (self.turn(), args.into_iter().map(Into::into).collect());
        let skill = self.activate(skill).await?;
        let session = self.session();
        let report =
            until_stopped(&turn, session.run_script(&skill, script, args, String::new())).await?;
        Ok(report.with_files(session.produced().await))
    }

    /// Calls a skill's intent, confined. The inner result is its value, or else how its script failed.
    pub async fn run_intent(
        &self,
        skill: &str,
        intent: &str,
        params: &Value,
    ) -> Result<Result<Value, String>> {
        let turn = self.turn();
        let skill = self.activate(skill).await?;
        let found = skill.skill().manifest().require_intent(intent)?;
        until_stopped(&turn, self.session().call_intent(&skill, found, params)).await
    }

    /// Runs a shell line, confined, with the files and the grants of the active skills that may run
    /// commands. With no such skill, it has the work folder and what the host grants to all.
    pub async fn run_command(&self, command: impl Into<CommandCall>) -> Result<ScriptReport> {
        let turn = self.turn();
        let active = turn.activation.skills();
        until_stopped(&turn, self.session().run_host_command(&active, command.into())).await
    }

    /// The work folder, which is made if it is missing.
    pub async fn folder(&self) -> Result<PathBuf> {
        self.session().work_folder().await
    }

    /// The bytes of a file in the work folder, up to 64 MiB.
    pub async fn read_file(&self, path: &str) -> Result<Vec<u8>> {
        self.session().read_file(path).await
    }

    /// Writes a file in the work folder.
    pub async fn write_file(&self, path: &str, bytes: impl Into<Vec<u8>>) -> Result<()> {
        self.session().write_file(path, bytes.into()).await
    }

    /// The warnings since the last call of this.
    pub fn take_warnings(&self) -> Vec<String> {
        self.turn().run().warnings.take()
    }

    /// Returns the loans, and gives the files that the calls made or changed.
    pub async fn close(self) -> Vec<PathBuf> {
        let session = self.session();
        drop(self);
        session.close().await
    }

    /// Admits a skill that the host names, checks its grants and borrows it, unless it is active.
    pub(crate) async fn activate(&self, name: &str) -> Result<Admitted> {
        let turn = self.turn();
        turn.activate(&turn.run().skills.require(name).await?).await
    }

    pub(crate) fn session(&self) -> Session {
        self.turn().activation.toolbox.session.clone()
    }

    /// The old turn's loans return after the lock is let go.
    pub(crate) fn replace(&self, turn: Turn) {
        let _old = std::mem::replace(&mut *self.turn.lock(), Arc::new(turn));
    }

    pub(crate) fn turn(&self) -> Arc<Turn> {
        Arc::clone(&self.turn.lock())
    }
}

struct FixedTool {
    spec: ToolSpec,
    /// A framework may keep its tools for ever, and must not keep the loans with them.
    turn: Weak<Mutex<Arc<Turn>>>,
}

#[async_trait]
impl Tool for FixedTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        let Some(turn) = self.turn.upgrade().map(|current| Arc::clone(&current.lock())) else {
            return Err(Error::new(ErrorKind::Refused, "the workbench is closed"));
        };
        let call = ToolCall::new("host", &self.spec.name, arguments);
        until_stopped(&turn, Box::pin(turn.call_fixed(&call))).await
    }
}

async fn until_stopped<T>(turn: &Turn, work: impl Future<Output = Result<T>>) -> Result<T> {
    turn.stop().race(work).await.map_err(|stopped| {
        Error::new(ErrorKind::Refused, stopped.text().trim_end_matches('.').to_lowercase())
    })?
}
