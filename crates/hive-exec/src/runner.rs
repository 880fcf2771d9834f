//! The seam between what may run, which Hive decides, and how it is confined.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::text::abridge;
use hive_core::{Admitted, Events, Result, SkillName, async_trait};
use hive_io::blocking;
use hive_sandbox::{Guard, Host, Level, Limits, Output};

use crate::call::CheckedCall;
use crate::dependencies::Needs;
use crate::executor::Machine;
use crate::work_folder::OpenFolder;
use crate::{Runtime, environment, protected};

/// Runs the jobs of one [`Session`](crate::Session), and is dropped with it. The default uses the
/// host's runtimes under the operating system's confinement, and a container back end has another.
#[async_trait]
pub trait Runner: Send + Sync {
    /// Runs a job with no more than its mounts and grants, and within its limits,
    /// or refuses what it cannot enforce.
    /// Dropping the future must end the job's processes.
    async fn run(&self, job: &Job) -> Result<Output>;

    /// Installs a job's packages, and does not run it.
    async fn prepare(&self, _job: &Job) -> Result<()> {
        Ok(())
    }

    /// Ends a process that is kept warm for a skill, whose loan is over.
    fn release(&self, _skill: &SkillName) {}
}

/// A host's runner, whose output is masked and cut as that of the default one is.
pub(crate) struct Guarded<R>(pub(crate) R);

#[async_trait]
impl<R: Runner> Runner for Guarded<R> {
    async fn run(&self, job: &Job) -> Result<Output> {
        let mut output = self.0.run(job).await?;
        for text in [&mut output.stdout, &mut output.stderr] {
            let whole = job.mask(text);
            *text = abridge(&whole, job.limits().max_output).into_owned();
            output.truncated |= *text != whole;
        }
        Ok(output)
    }

    async fn prepare(&self, job: &Job) -> Result<()> {
        self.0.prepare(job).await
    }

    fn release(&self, skill: &SkillName) {
        self.0.release(skill);
    }
}

pub(crate) type NewRunner = Arc<dyn Fn() -> Arc<dyn Runner> + Send + Sync>;

/// A script or a command that the policy allows and, where that is needed, the approver too.
/// It names no interpreter and no package folder, since those are the runner's to find.
#[derive(Clone)]
pub struct Job {
    pub(crate) checked: Arc<CheckedCall>,
    pub(crate) machine: Arc<Machine>,
    pub(crate) work: Arc<OpenFolder>,
    pub(crate) events: Events,
}

/// What a [`Job`] starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Program<'a> {
    /// A script's real path, and its arguments.
    Script(&'a Path, &'a [String]),
    /// A module's real path, and a function in it. That takes the JSON on stdin, and its result is printed as JSON.
    Function(&'a Path, &'a str),
    /// A line for the shell.
    Command(&'a str),
}

/// A path of the host's that a [`Job`] may use.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mount {
    /// A file or a folder.
    pub path: PathBuf,
    /// Whether the job may change it.
    pub is_writable: bool,
}

/// The packages that a [`Job`] needs, as far as the policy lets them be installed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packages {
    /// Requirements such as `rich>=13`.
    pub python: Vec<String>,
    /// Each package's name and range.
    pub npm: Vec<(String, String)>,
}

impl Job {
    /// The skills that it belongs to. A script has one.
    pub fn skills(&self) -> impl Iterator<Item = &Admitted> {
        self.checked.skills.iter().map(|(skill, _)| skill)
    }

    /// The language of its program.
    pub fn runtime(&self) -> Runtime {
        self.checked.runtime
    }

    /// What it starts.
    pub fn program(&self) -> Program<'_> {
        let call = &self.checked.call;
        match (&self.checked.script, call.args.as_slice()) {
            (Some(module), [function]) if call.is_module => Program::Function(module, function),
            (Some(script), args) => Program::Script(script, args),
            (None, _) => Program::Command(&call.script),
        }
    }

    /// What it is given to read.
    pub fn stdin(&self) -> &str {
        &self.checked.call.stdin
    }

    /// The folder that it starts in.
    pub fn work_folder(&self) -> &Path {
        &self.work.path
    }

    /// Its work folder, its skills and the granted paths that exist.
    pub fn mounts(&self) -> Vec<Mount> {
        let CheckedCall { skills, grants, .. } = &*self.checked;
        let mount = |path: &Path, is_writable| Mount { path: path.into(), is_writable };
        let mut mounts = vec![mount(&self.work.path, true)];
        for (skill, real) in skills {
            mounts.extend([mount(real, false), mount(skill.skill().folder(), false)]);
            mounts.extend(skill.links().iter().map(|link| mount(link, false)));
        }
        mounts.extend(grants.read.iter().map(|path| mount(path, false)));
        mounts.extend(grants.write.iter().map(|path| mount(path, true)));
        mounts.dedup();
        mounts.retain(|mount| mount.path.exists());
        mounts
    }

    /// The names of the host's variables that it may see.
    pub fn variables(&self) -> &[String] {
        &self.checked.grants.env
    }

    /// The variables that the host sets for it, with their values.
    pub fn assigned_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.checked.call.env.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Whether it may reach any address.
    pub fn has_network(&self) -> bool {
        self.checked.grants.net
    }

    /// The hosts that it may reach otherwise.
    pub fn hosts(&self) -> &[Host] {
        &self.checked.grants.hosts
    }

    /// Each variable that it may use with a host, and must not see.
    pub fn secrets(&self) -> &[(String, Host)] {
        &self.checked.grants.secrets
    }

    /// The value of one of [`Self::secrets`].
    pub fn secret_value(&self, name: &str) -> Option<String> {
        self.machine.scripts.value_of(name)
    }

    /// What it may not change in its writable mounts. It blocks.
    pub fn guards(&self) -> Vec<Guard> {
        let CheckedCall { skills, grants, .. } = &*self.checked;
        let mut named = self.machine.scripts.protected.clone();
        named.extend(skills.iter().map(|(_, folder)| folder.clone()));
        // A grant of the temporary folder has the sandbox's own in it, where a link would lead the host astray.
        named.push(self.work.scratch.path().into());
        let granted = grants.write.iter().filter(|path| path.exists());
        let folders = self.work.is_guarded.then_some(&self.work.path).into_iter().chain(granted);
        folders.map(|folder| protected::guard(folder, &named)).collect()
    }

    /// Whether it may start other programs.
    pub fn may_execute(&self) -> bool {
        self.machine.scripts.may_execute && self.checked.may_execute()
    }

    /// How tightly the host wants it held.
    pub fn level(&self) -> Level {
        self.machine.scripts.level
    }

    /// Its time, memory, processes and output.
    pub fn limits(&self) -> Limits {
        self.checked.limits(&self.machine.scripts)
    }

    /// What its script, its skills and the host declare, and what its code uses of those that its skills mention.
    pub async fn packages(&self) -> Result<Packages> {
        let needs = self.needs().await?;
        let python = needs.python.into_iter().chain(needs.inferred.python.into_values()).collect();
        Ok(Packages { python, npm: needs.npm.into_iter().chain(needs.inferred.npm).collect() })
    }

    pub(crate) async fn needs(&self) -> Result<Needs> {
        let (checked, machine, work) =
            (self.checked.clone(), self.machine.clone(), self.work.clone());
        blocking(move || Needs::of(&checked, &machine.scripts, &work)).await
    }

    /// Hides the granted secrets in a text, for an event. Hive does that itself for the output.
    pub fn mask(&self, text: &str) -> String {
        environment::mask(&self.machine.scripts).apply(text)
    }

    /// Where its progress and its output go.
    pub fn events(&self) -> &Events {
        &self.events
    }
}
