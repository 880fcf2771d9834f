use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{ActiveSkill, Event, Events, Manifest, Result, UseResult, blocking};
use hive_sandbox::Status;
use tokio::sync::Mutex;

use crate::job::{Call, Job};
use crate::launch::{Launch, WarmProcesses};
use crate::work_folder::OpenFolder;
use crate::{Executor, ScriptReport, Scripts, WorkFolder};

/// One run's use of an [`Executor`]. As a [`Toolbox`](hive_core::Toolbox) it serves a model.
#[derive(Clone)]
pub struct Session {
    pub(crate) executor: Arc<Executor>,
    pub(crate) work: Arc<WorkFolder>,
    pub(crate) events: Events,
    pub(crate) warm_processes: WarmProcesses,
    open: Arc<Mutex<Option<Arc<OpenFolder>>>>,
}

impl Session {
    /// A session that has not yet touched the disk.
    pub fn new(executor: Arc<Executor>, work: WorkFolder, events: Events) -> Self {
        Self {
            executor,
            work: Arc::new(work),
            events,
            warm_processes: WarmProcesses::default(),
            open: Arc::default(),
        }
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
        let report = self
            .run(skill, Call { script: script.to_owned(), args, stdin, ..Call::default() })
            .await?;
        self.report_use(skill, report.output.status, report.output.succeeded());
        Ok(report)
    }

    /// Runs the script or the function of `entry` that the skill names as its `cleanup`, if any.
    pub async fn clean_up(&self, skill: &ActiveSkill) -> Result<Option<ScriptReport>> {
        let Manifest { cleanup: Some(name), entry, .. } = skill.skill().manifest() else {
            return Ok(None);
        };
        let call = match entry.clone().filter(|_| !name.contains(['.', '/'])) {
            Some(script) => Call {
                script,
                args: vec![name.clone()],
                stdin: "{}".into(),
                is_module: true,
                max_output: None,
            },
            None => Call { script: name.clone(), ..Call::default() },
        };
        self.run(skill, call).await.map(Some)
    }

    /// A session in the same work folder, with processes of its own, for a delegate of these skills.
    pub async fn delegate(&self, callers: &[ActiveSkill], events: Events) -> Result<Self> {
        let (scripts, callers) = (self.scripts().clone(), callers.to_vec());
        let scripts = if scripts.enabled {
            blocking(move || callers.iter().try_fold(scripts, Scripts::narrowed_to)).await?
        } else {
            scripts
        };
        let executor = Arc::new(self.executor.under(scripts));
        Ok(Self { executor, events, warm_processes: WarmProcesses::default(), ..self.clone() })
    }

    pub(crate) fn report_use(&self, skill: &ActiveSkill, status: Status, succeeded: bool) {
        let conduct = match status {
            Status::Exited if succeeded => UseResult::Succeeded,
            Status::Exited => UseResult::Failed,
            _ => UseResult::BrokeLimit,
        };
        self.events.emit(Event::SkillUsed { skill: skill.name().clone(), conduct });
    }

    /// Cleans up, and gives the files that the session made or changed in the work folder.
    pub async fn close(&self) -> Vec<PathBuf> {
        self.warm_processes.lock().clear();
        match self.open.lock().await.take() {
            Some(folder) => blocking(move || folder.produced()).await,
            None => Vec::new(),
        }
    }

    pub(crate) async fn run(&self, skill: &ActiveSkill, call: Call) -> Result<ScriptReport> {
        let skill = skill.clone();
        self.launch(move |scripts| Job::script(scripts, skill, call)).await
    }

    /// Runs a shell line with the grants of those of these skills that may run commands.
    pub async fn run_command(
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
        self.executor
            .launch(Launch {
                job,
                machine,
                work,
                events,
                warm_processes: self.warm_processes.clone(),
            })
            .await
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
