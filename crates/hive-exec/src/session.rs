use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{Admitted, Error, ErrorKind, Event, Events, Manifest, Result, UseResult};
use hive_io::blocking;
use hive_sandbox::Status;
use tokio::sync::Mutex;

use crate::call::{Call, CheckedCall, blank_skill, takes_commands};
use crate::work_folder::{OpenFolder, copy_in};
use crate::{
    CommandCall, Executor, Job, Runner, Runtime, ScriptReport, Scripts, WorkFolder, hints,
};

/// One run's use of an [`Executor`]. It runs scripts in one work folder, and gives a model the tools for that.
#[derive(Clone)]
pub struct Session {
    pub(crate) executor: Arc<Executor>,
    pub(crate) work: Arc<WorkFolder>,
    pub(crate) events: Events,
    pub(crate) runner: Arc<dyn Runner>,
    /// Whether a model may run commands with no skill active.
    pub(crate) has_shell: bool,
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
        let runner = executor.machine.scripts.new_runner();
        Self {
            executor,
            work: Arc::new(work),
            events,
            runner,
            has_shell: false,
            open: Arc::default(),
        }
    }

    /// Whether a model may run commands with no skill active. Its delegates may not.
    #[must_use]
    pub fn with_shell(self, has_shell: bool) -> Self {
        Self { has_shell, ..self }
    }

    /// Copies the inputs in now, so that a missing one is found before anything is spent.
    pub async fn copy_inputs(&self) -> Result<()> {
        if self.work.has_inputs() {
            self.folder().await?;
        }
        Ok(())
    }

    /// Copies more files into the work folder, each under its own name.
    pub async fn add_inputs(&self, files: Vec<PathBuf>) -> Result<()> {
        for file in files {
            let folder = self.folder().await?;
            blocking(move || copy_in(&file, &folder.path)).await?;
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

    /// Installs the packages that a skill's scripts, and commands for it, may come to need. It runs none of them.
    pub async fn prepare(&self, skill: &Admitted) -> Result<()> {
        let ahead =
            |script: &str| Call { script: script.into(), is_ahead: true, ..Call::default() };
        let mut jobs = Vec::new();
        for script in
            skill.files().iter().filter(|file| Runtime::of_extension(file.as_ref()).is_some())
        {
            let (skill, call) = (skill.clone(), ahead(script));
            jobs.extend(
                self.job(move |scripts| CheckedCall::script(scripts, skill, call)).await.ok(),
            );
        }
        for line in ["python", "node"] {
            let (skills, call) = ([skill.clone()], ahead(line));
            let check = move |scripts: &Scripts| {
                Ok(CheckedCall { call, ..CheckedCall::command(scripts, &skills, String::new())? })
            };
            jobs.extend(self.job(check).await.ok());
        }
        for job in jobs {
            self.runner.prepare(&job).await?;
        }
        Ok(())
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
                ..Call::default()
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
        let runner = scripts.new_runner();
        let executor = Arc::new(self.executor.with_checked_policy(scripts));
        Ok(Self { executor, events, runner, has_shell: false, ..self.clone() })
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

    /// Ends the scripts that are still running, and gives the files that the session made or changed in the work folder.
    pub async fn close(&self) -> Vec<PathBuf> {
        match self.open.0.lock().await.take() {
            Some(folder) => {
                let events = self.events.clone();
                blocking(move || {
                    for warning in folder.close() {
                        events.warn(warning);
                    }
                    folder.produced()
                })
                .await
            }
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

    /// The same for the host itself, which needs no skill to run one.
    pub async fn run_host_command(
        &self,
        active: &[Admitted],
        command: CommandCall,
    ) -> Result<ScriptReport> {
        let CommandCall { command, stdin, env, timeout, max_output, list_files, events } = command;
        if let Some(name) = env.keys().find(|name| name.is_empty() || name.contains('=')) {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                format!("`env`: `{name}` cannot be a variable's name"),
            ));
        }
        let (mut active, work) = (active.to_vec(), self.folder().await?);
        let closed = active.iter().find(|skill| {
            !takes_commands(self.scripts(), skill)
                && skill.files().iter().any(|file| command.contains(file))
        });
        let hint = closed.map(|skill| {
            format!("`{}` takes no commands, so its scripts run only with run_script", skill.name())
        });
        let check = move |scripts: &Scripts| {
            if !active.iter().any(|skill| takes_commands(scripts, skill)) {
                active = vec![blank_skill(work.scratch.path())?];
            }
            let checked = CheckedCall::command(scripts, &active, String::new())?;
            let timeout = timeout.map(|seconds| seconds.0);
            let call = Call { script: command, stdin, env, timeout, max_output, ..Call::default() };
            Ok(CheckedCall { call, ..checked })
        };
        let standing = self.events.clone();
        let events = Events::new(move |event| {
            events.emit_copy(&event);
            standing.emit(event);
        });
        let mut report = Self { events, ..self.clone() }.launch(check).await?;
        if let Some(hint) = hint.filter(|_| !report.output.succeeded()) {
            report.hints = vec![hint];
        }
        Ok(if list_files == Some(false) {
            report
        } else {
            report.with_files(self.produced().await)
        })
    }

    /// The work folder, which is made if it is missing.
    pub async fn work_folder(&self) -> Result<PathBuf> {
        Ok(self.folder().await?.path.clone())
    }

    async fn launch(
        &self,
        check: impl FnOnce(&Scripts) -> Result<CheckedCall> + Send + 'static,
    ) -> Result<ScriptReport> {
        let job = self.job(check).await?;
        let skill = job.checked.skill().name().clone();
        tracing::debug!(%skill, runtime = %job.runtime(), "running a script");
        let output = self.executor.launch(&job, &*self.runner).await?;
        if let Some(reason) = output.reason.clone() {
            self.events.emit(Event::ScriptStopped { skill, reason });
        }
        let report = move || {
            for text in [&output.stdout, &output.stderr, &job.checked.call.script]
                .into_iter()
                .chain(&job.checked.call.args)
            {
                job.work.scratch.saved_files.lock().note_names(text);
            }
            let hints = hints::for_output(&output, &job);
            ScriptReport::new(output, hints)
        };
        Ok(blocking(report).await)
    }

    pub(crate) async fn job(
        &self,
        check: impl FnOnce(&Scripts) -> Result<CheckedCall> + Send + 'static,
    ) -> Result<Job> {
        let machine = Arc::clone(&self.executor.machine);
        let work = self.folder().await?;
        let folder = work.path.clone();
        let (checked, machine) = blocking(move || {
            let mut checked = check(&machine.scripts)?;
            checked.find_skill_files(&folder);
            checked.take_own_grants(&machine.scripts, &folder)?;
            Ok::<_, Error>((Arc::new(checked), machine))
        })
        .await?;
        Ok(Job { checked, machine, work, events: self.events.clone() })
    }

    pub(crate) fn scripts(&self) -> &Scripts {
        &self.executor.machine.scripts
    }

    pub(crate) async fn folder(&self) -> Result<Arc<OpenFolder>> {
        let mut open = self.open.0.lock().await;
        if let Some(folder) = &*open {
            return Ok(Arc::clone(folder));
        }
        let (work, machine) = (Arc::clone(&self.work), Arc::clone(&self.executor.machine));
        let folder = Arc::new(blocking(move || work.open(&machine)).await?);
        Ok(Arc::clone(open.insert(folder)))
    }
}
