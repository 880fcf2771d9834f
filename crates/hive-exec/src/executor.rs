use std::collections::HashMap;

use hive_core::{Error, ErrorKind, Result};
use hive_sandbox::{Command, Level, Output, Policy, Protection};
use tokio::sync::OnceCell;
use tower::util::BoxCloneSyncService;
use tower::{ServiceBuilder, ServiceExt};

use crate::approval::Gate;
use crate::launch::Launch;
use crate::{Interpreter, Runtime, Scripts};

/// Further scripts wait for a slot, and their timeout starts when they have one.
const MAX_CONCURRENT_SCRIPTS: usize = 32;

/// The part of running scripts that all of a host's runs share.
pub struct Executor {
    pub(crate) scripts: Scripts,
    interpreters: HashMap<Runtime, OnceCell<Interpreter>>,
    launcher: BoxCloneSyncService<Launch, Output, Error>,
}

impl Executor {
    /// An executor under this policy, unless the policy cannot work.
    pub fn new(scripts: Scripts) -> Result<Self> {
        let scripts = scripts.checked()?;
        let approver = scripts.approver.clone();
        let launcher = ServiceBuilder::new()
            .layer_fn(|inner| Gate { approver: approver.clone(), inner })
            .concurrency_limit(MAX_CONCURRENT_SCRIPTS)
            .service_fn(|launch: Launch| hive_sandbox::run(launch.command, launch.policy));
        let interpreters = Runtime::ALL.iter().map(|runtime| (*runtime, OnceCell::new())).collect();
        Ok(Self { scripts, interpreters, launcher: BoxCloneSyncService::new(launcher) })
    }

    /// The level at which scripts run, if they do.
    pub fn level(&self) -> Option<Level> {
        self.scripts.enabled.then_some(self.scripts.level)
    }

    /// The program for a runtime. Once found, it is remembered.
    pub async fn interpreter(&self, runtime: Runtime) -> Result<&Interpreter> {
        self.interpreters[&runtime].get_or_try_init(|| runtime.detect()).await
    }

    /// What a level applies on this machine, found by really running a shell at it.
    pub async fn probe(&self, level: Level) -> Result<Vec<Protection>> {
        let shell = self.interpreter(Runtime::Shell).await?;
        let command = Command::new(&shell.program, std::env::temp_dir()).args(["-c", ":"]);
        let policy = shell.reads.iter().fold(Policy::new(level), Policy::read);
        let output = hive_sandbox::run(command, policy).await?;
        if !output.succeeded() {
            let message = format!("a shell fails at `{level}`: {}", output.stderr.trim());
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        Ok(output.protections)
    }

    pub(crate) async fn launch(&self, launch: Launch) -> Result<Output> {
        self.launcher.clone().oneshot(launch).await
    }
}
