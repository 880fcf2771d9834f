use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{ActiveSkill, Event, Events, Result};
use tokio::sync::OnceCell;

use crate::blocking::blocking;
use crate::launch::{Call, Script};
use crate::work_folder::OpenFolder;
use crate::{Executor, ScriptReport, WorkFolder};

/// One run's use of an [`Executor`]. As a [`Toolbox`](hive_core::Toolbox) it serves a model.
#[derive(Clone)]
pub struct Session {
    pub(crate) executor: Arc<Executor>,
    pub(crate) work: Arc<WorkFolder>,
    open: Arc<OnceCell<Arc<OpenFolder>>>,
    events: Events,
}

impl Session {
    /// A session that has not yet touched the disk.
    pub fn new(executor: Arc<Executor>, work: WorkFolder, events: Events) -> Self {
        Self { executor, work: Arc::new(work), open: Arc::default(), events }
    }

    /// Copies the inputs in now, so that a missing one is found before anything is spent.
    pub async fn copy_inputs(&self) -> Result<()> {
        if !self.work.input_names().is_empty() {
            self.folder().await?;
        }
        Ok(())
    }

    /// Runs one of a skill's scripts. One that fails or times out is a report, not an error.
    pub async fn run_script(
        &self,
        skill: &ActiveSkill,
        script: &str,
        args: Vec<String>,
        stdin: String,
    ) -> Result<ScriptReport> {
        self.run(skill, Call { script: script.to_owned(), args, stdin, ..Call::default() }).await
    }

    /// The files that the session has made or changed in the work folder.
    pub async fn produced(&self) -> Vec<PathBuf> {
        match self.open.get().cloned() {
            Some(folder) => blocking(move || folder.produced()).await,
            None => Vec::new(),
        }
    }

    pub(crate) async fn run(&self, skill: &ActiveSkill, call: Call) -> Result<ScriptReport> {
        let script = {
            let (executor, skill, name) =
                (self.executor.clone(), skill.clone(), call.script.clone());
            blocking(move || Script::check(&executor.scripts, &skill, &name)).await?
        };
        tracing::debug!(skill = %skill.name(), script = call.script, "running a script");
        let launch = script.launch(&self.executor, skill, self.folder().await?, call).await?;
        let output = self.executor.launch(launch).await?;
        if let Some(reason) = output.reason.clone() {
            self.events.emit(Event::ScriptStopped { skill: skill.name().clone(), reason });
        }
        Ok(ScriptReport::new(output, self.produced().await, self.executor.scripts.level))
    }

    pub(crate) async fn folder(&self) -> Result<&OpenFolder> {
        let work = Arc::clone(&self.work);
        let open = || blocking(move || work.open().map(Arc::new));
        Ok(self.open.get_or_try_init(open).await?)
    }
}
