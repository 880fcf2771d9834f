use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{ActiveSkill, Events, Result};
use tokio::sync::Mutex;

use crate::blocking::blocking;
use crate::job::{Call, Job};
use crate::launch::Launch;
use crate::work_folder::OpenFolder;
use crate::{Executor, ScriptReport, Scripts, WorkFolder};

/// One run's use of an [`Executor`]. As a [`Toolbox`](hive_core::Toolbox) it serves a model.
#[derive(Clone)]
pub struct Session {
    pub(crate) executor: Arc<Executor>,
    pub(crate) work: Arc<WorkFolder>,
    pub(crate) events: Events,
    open: Arc<Mutex<Option<Arc<OpenFolder>>>>,
}

impl Session {
    /// A session that has not yet touched the disk.
    pub fn new(executor: Arc<Executor>, work: WorkFolder, events: Events) -> Self {
        Self { executor, work: Arc::new(work), events, open: Arc::default() }
    }

    /// Copies the inputs in now, so that a missing one is found before anything is spent.
    pub async fn copy_inputs(&self) -> Result<()> {
        if self.work.has_inputs() {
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

    /// Cleans up, and gives the files that the session made or changed in the work folder.
    pub async fn close(&self) -> Vec<PathBuf> {
        match self.open.lock().await.take() {
            Some(folder) => blocking(move || folder.produced()).await,
            None => Vec::new(),
        }
    }

    pub(crate) async fn run(&self, skill: &ActiveSkill, call: Call) -> Result<ScriptReport> {
        let skill = skill.clone();
        self.launch(move |scripts| Job::script(scripts, skill, call)).await
    }

    pub(crate) async fn run_command(
        &self,
        active: &Arc<[ActiveSkill]>,
        line: String,
    ) -> Result<ScriptReport> {
        let active = Arc::clone(active);
        self.launch(move |scripts| Job::command(scripts, &active, line)).await
    }

    async fn launch(
        &self,
        check: impl FnOnce(&Scripts) -> Result<Job> + Send + 'static,
    ) -> Result<ScriptReport> {
        let machine = Arc::clone(&self.executor.machine);
        let (job, machine) = blocking(move || (check(&machine.scripts), machine)).await;
        let job = Arc::new(job?);
        tracing::debug!(skill = %job.skill().name(), runtime = %job.runtime, "running a script");
        let (work, events) = (self.folder().await?, self.events.clone());
        self.executor.launch(Launch { job, machine, work, events }).await
    }

    pub(crate) fn scripts(&self) -> &Scripts {
        &self.executor.machine.scripts
    }

    pub(crate) async fn folder(&self) -> Result<Arc<OpenFolder>> {
        let (mut open, work) = (self.open.lock().await, Arc::clone(&self.work));
        let folder = match open.take() {
            Some(folder) => folder,
            None => Arc::new(blocking(move || work.open()).await?),
        };
        Ok(Arc::clone(open.insert(folder)))
    }
}
