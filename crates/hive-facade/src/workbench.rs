use std::path::PathBuf;

use hive_agent::Assembly;
use hive_core::{Error, ErrorKind, Prompt, Result, ToolCall, ToolReply, ToolSpec};
use hive_exec::Session;

use crate::run::Run;
use crate::warnings::Warnings;
use crate::{Hive, Request};

/// One request's skills and tools, for a host that has a model loop of its own. Dropping it returns
/// the loans and ends the scripts.
pub struct Workbench {
    assembly: Assembly,
    session: Session,
    warnings: Warnings,
}

impl Hive {
    /// Routes a request and borrows its skills, and asks no model.
    pub async fn workbench(&self, request: impl Into<Request>) -> Result<Workbench> {
        let run = Run::new(&self.0, request.into(), self.0.events.clone()).await?;
        run.session.copy_inputs().await?;
        let assembly = run.assemble(&run.agent).await?;
        Ok(Workbench { assembly, session: run.session, warnings: run.warnings })
    }
}

impl Workbench {
    /// The system prompt, the messages and the tools to start with.
    pub fn prompt(&self) -> Prompt {
        self.assembly.prompt()
    }

    /// The tools on offer now. Ask again for each step, since they grow when the first skill
    /// becomes active, and an MCP server can change its own.
    pub fn tools(&self) -> Vec<ToolSpec> {
        self.assembly.tools()
    }

    /// Runs one of the model's calls. What the model could mend is a reply, and not an error.
    /// Once the request is cancelled or past its deadline, the call ends and is refused.
    pub async fn call(&self, call: &ToolCall) -> Result<ToolReply> {
        let reply = self.assembly.stop().race(self.assembly.call(call)).await;
        reply.map_err(|stopped| {
            Error::new(ErrorKind::Refused, stopped.text().trim_end_matches('.').to_lowercase())
        })?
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
}
