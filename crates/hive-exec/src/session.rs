use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{Admitted, Event, Events, Manifest, Result, UseResult};
use hive_io::blocking;
use hive_sandbox::Status;
use tokio::sync::Mutex;

use crate::call::{Call, CheckedCall};
use crate::work_folder::OpenFolder;
use crate::{Executor, Job, Runner, ScriptReport, Scripts, WorkFolder, hints};

/// One run's use of an [`Executor`]. It runs scripts in one work folder, and gives a model the tools for that.
#[derive(Clone)]
pub struct Session {
    pub(crate) executor: Arc<Executor>,
    pub(crate) work: Arc<WorkFolder>,
    pub(crate) events: Events,
    pub(crate) runner: Arc<dyn Runner>,
    open: Arc<Slot>,
}

/// The work folder, once it is needed.
#[derive(Default)]
struct Slot(Mutex<Option<Arc<OpenFolder>>>);

impl Drop for Slot {
    /// A run that is cancelled is never closed, and its folder may be large.
    fn drop(&mut self) {
        if let Some(folder) = self.0.get_mut().take() {
            hive_io::drop_elsewhere(folder);
        }
    }
}

impl Session {
    /// A session that has not yet touched the disk.
    pub fn new(executor: Arc<Executor>, work: WorkFolder, events: Events) -> Self {
        let runner = (executor.machine.scripts.new_runner)();
        Self { executor, work: Arc::new(work), events, runner, open: Arc::default() }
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
        skill: &Admitted,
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
    pub async fn clean_up(&self, skill: &Admitted) -> Result<Option<ScriptReport>> {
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
    pub async fn delegate(&self, callers: &[Admitted], events: Events) -> Result<Self> {
        let (scripts, callers) = (self.scripts().clone(), callers.to_vec());
        let scripts = if scripts.enabled {
            blocking(move || callers.iter().try_fold(scripts, Scripts::narrowed_to)).await?
        } else {
            scripts
        };
        let runner = (scripts.new_runner)();
        let executor = Arc::new(self.executor.with_checked_policy(scripts));
        Ok(Self { executor, events, runner, ..self.clone() })
    }

    pub(crate) fn report_use(&self, skill: &Admitted, status: Status, succeeded: bool) {
        let result = match status {
            Status::Exited if succeeded => UseResult::Succeeded,
            Status::Exited => UseResult::Failed,
            _ => UseResult::BrokeLimit,
        };
        self.events.emit(Event::SkillUsed { skill: skill.name().clone(), conduct: result });
    }

    /// The files that the session has made or changed in the work folder so far.
    pub async fn produced(&self) -> Vec<PathBuf> {
        let folder = self.open.0.lock().await.clone();
        blocking(move || folder.map(|folder| folder.produced()).unwrap_or_default()).await
    }

    /// Cleans up, and gives the files that the session made or changed in the work folder.
    pub async fn close(&self) -> Vec<PathBuf> {
        self.runner.release(None);
        match self.open.0.lock().await.take() {
            Some(folder) => blocking(move || folder.produced()).await,
            None => Vec::new(),
        }
    }

    pub(crate) async fn run(&self, skill: &Admitted, call: Call) -> Result<ScriptReport> {
        let skill = skill.clone();
        self.launch(move |scripts| CheckedCall::script(scripts, skill, call)).await
    }

    /// Runs a shell line with the grants of those of these skills that may run commands.
    pub async fn run_command(&self, active: &[Admitted], line: String) -> Result<ScriptReport> {
        let active = active.to_vec();
        self.launch(move |scripts| CheckedCall::command(scripts, &active, line)).await
    }

    async fn launch(
        &self,
        check: impl FnOnce(&Scripts) -> Result<CheckedCall> + Send + 'static,
    ) -> Result<ScriptReport> {
        let machine = Arc::clone(&self.executor.machine);
        let (checked, machine) = blocking(move || (check(&machine.scripts), machine)).await;
        let checked = Arc::new(checked?);
        let skill = checked.skill().name().clone();
        tracing::debug!(%skill, runtime = %checked.runtime, "running a script");
        let job = Job { checked, machine, work: self.folder().await?, events: self.events.clone() };
        let output = self.executor.launch(&job, &*self.runner).await?;
        if let Some(reason) = output.reason.clone() {
            self.events.emit(Event::ScriptStopped { skill, reason });
        }
        let hints = hints::for_output(&output, job.level(), &job.checked);
        Ok(ScriptReport::new(output, hints))
    }

    pub(crate) fn scripts(&self) -> &Scripts {
        &self.executor.machine.scripts
    }

    pub(crate) async fn folder(&self) -> Result<Arc<OpenFolder>> {
        let (mut open, work) = (self.open.0.lock().await, Arc::clone(&self.work));
        let folder = match open.take() {
            Some(folder) => folder,
            None => Arc::new(blocking(move || work.open()).await?),
        };
        Ok(Arc::clone(open.insert(folder)))
    }
}
