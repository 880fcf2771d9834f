use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Events, Result, Skill};
use hive_sandbox::{Backend, Command, Guard, Level, Output, Policy, Sandbox};
use tokio::sync::Semaphore;

use crate::dependencies::installer;
use crate::grants::Grants;
use crate::toolchain::Toolchain;
use crate::{Interpreter, Job, PolicyCap, Runner, Runtime, Scripts, approval, protected};

/// Further scripts wait for a slot, and their timeout starts when they have one.
const MAX_CONCURRENT_SCRIPTS: usize = 32;

/// The part of running scripts that all of a host's runs share.
pub struct Executor {
    pub(crate) machine: Arc<Machine>,
    slots: Arc<Semaphore>,
}

pub(crate) struct Machine {
    pub(crate) scripts: Scripts,
    pub(crate) toolchain: Arc<Toolchain>,
    pub(crate) cache: PathBuf,
}

impl Machine {
    /// Where sets of packages are installed. Each image has its own.
    pub(crate) fn packages_folder(&self) -> PathBuf {
        match self.toolchain.known_image() {
            Some(contents) => self.cache.join("image-packages").join(contents.image.id()),
            None => self.cache.join("packages"),
        }
    }
}

impl Executor {
    /// An executor under this policy, unless that cannot work. Dependencies go into `cache`.
    pub fn new(scripts: Scripts, cache: PathBuf) -> Result<Self> {
        let toolchain = Arc::new(Toolchain::new(&scripts, &cache));
        Self::with_toolchain(scripts, cache, toolchain)
    }

    /// Another executor, with a policy and a limit of its own, that need not look for runtimes again.
    pub fn with_policy(&self, scripts: Scripts) -> Result<Self> {
        let (cache, known) = (self.machine.cache.clone(), &self.machine.toolchain);
        let own = Toolchain::new(&scripts, &cache);
        let toolchain = if own.source == known.source { Arc::clone(known) } else { Arc::new(own) };
        Self::with_toolchain(scripts, cache, toolchain)
    }

    /// The same executor, with no more than the cap allows.
    #[must_use]
    pub fn capped_by(&self, policy_cap: &PolicyCap) -> Self {
        self.with_checked_policy(policy_cap.lower(self.machine.scripts.clone()))
    }

    /// The same for a cap that a request brings, and so must learn if it asks for more than there is.
    pub fn narrowed_for_request(&self, cap: &PolicyCap, events: &Events) -> Result<Self> {
        cap.check_within(&self.machine.scripts, events)?;
        Ok(self.capped_by(cap))
    }

    /// The same executor under a policy that has been checked.
    pub(crate) fn with_checked_policy(&self, scripts: Scripts) -> Self {
        let (toolchain, cache) = (Arc::clone(&self.machine.toolchain), self.machine.cache.clone());
        Self {
            machine: Arc::new(Machine { scripts, toolchain, cache }),
            slots: Arc::clone(&self.slots),
        }
    }

    fn with_toolchain(scripts: Scripts, cache: PathBuf, toolchain: Arc<Toolchain>) -> Result<Self> {
        let scripts = scripts.checked()?;
        let machine = Arc::new(Machine { scripts, toolchain, cache });
        Ok(Self { machine, slots: Arc::new(Semaphore::new(MAX_CONCURRENT_SCRIPTS)) })
    }

    /// Whether scripts run at this level, with this back end.
    pub fn uses(&self, level: Level, backend: Backend) -> bool {
        let scripts = &self.machine.scripts;
        scripts.enabled && (scripts.level, scripts.backend) == (level, backend)
    }

    /// Refuses a skill whose scripts could not run, since they are off or it asks for too much.
    pub async fn check_permissions(&self, skill: &Arc<Skill>) -> Result<()> {
        if !self.machine.scripts.enabled {
            return Err(crate::call::scripts_are_off());
        }
        self.grants_more_than_folder(skill).await.map(drop)
    }

    /// Whether a skill's scripts would get anything beyond their work folder.
    pub async fn grants_more_than_folder(&self, skill: &Arc<Skill>) -> Result<bool> {
        let (machine, skill) = (Arc::clone(&self.machine), Arc::clone(skill));
        let grants = move || {
            let scripts = &machine.scripts;
            Ok(scripts.enabled && !scripts.grants_for(skill.manifest())?.describe().is_empty())
        };
        hive_io::blocking(grants).await
    }

    /// Whether the host has granted anything to the skill of this name alone.
    pub fn has_own_grants(&self, skill: &str) -> bool {
        self.machine.scripts.own_grants.contains_key(skill)
    }

    /// Whether any script may write outside its work folder, or use the network.
    pub fn can_have_effects(&self) -> bool {
        let scripts = &self.machine.scripts;
        let reaches_out =
            |grants: &Grants| grants.net || !grants.hosts.is_empty() || !grants.write.is_empty();
        scripts.enabled && (scripts.level == Level::Basic || scripts.all_grants().any(reaches_out))
    }

    /// What no script may change in this real folder. It blocks.
    pub fn guard(&self, folder: &Path) -> Guard {
        protected::guard(folder, &self.machine.scripts.protected)
    }

    /// The name of the image that scripts run in, if they run in one.
    pub fn image(&self) -> Option<&str> {
        self.machine.toolchain.image_name()
    }

    /// The program for a runtime. It is looked for once.
    pub async fn interpreter(&self, runtime: Runtime) -> Result<&Interpreter> {
        self.machine.toolchain.interpreter(runtime).await
    }

    /// Each program that can install dependencies, and where it is.
    pub async fn installers(&self) -> Vec<(&'static str, Result<PathBuf>)> {
        let python = self.interpreter(Runtime::Python).await.ok();
        let node = self.interpreter(Runtime::JavaScript).await.ok();
        let all = [("uv", python), ("pipx", python), ("npm", node)];
        all.map(|(name, beside)| (name, installer::locate(&self.machine.toolchain, name, beside)))
            .into()
    }

    /// What a level applies on this machine, found by really running a shell at it.
    pub async fn probe(&self, level: Level, backend: Backend) -> Result<Output> {
        let toolchain = match &self.machine.toolchain {
            own if own.is_image() == backend.is_container() => Arc::clone(own),
            _ => {
                Arc::new(Toolchain::new(&Scripts::default().backend(backend), &self.machine.cache))
            }
        };
        let shell = toolchain.interpreter(Runtime::Shell).await?;
        let image = toolchain.known_image().map(|contents| contents.image.clone());
        let top = shell.program.ancestors().last().unwrap_or(&shell.program);
        let command = Command::new(&shell.program, top).args(["-c", ":"]);
        let folder =
            tempfile::tempdir().and_then(|folder| Ok((folder.path().canonicalize()?, folder)));
        let (real, _folder) =
            folder.map_err(|cause| Error::io("make a folder in", &std::env::temp_dir(), &cause))?;
        let sandbox = Sandbox::new(real);
        let mut policy = Policy::new(level).backend(backend).image(image).inside(&sandbox);
        for path in &shell.reads {
            policy = policy.read(path);
        }
        let output = hive_sandbox::run(command, policy).await;
        hive_io::blocking(move || sandbox.close()).await;
        let output = output?;
        if !output.succeeded() {
            let message = format!("a shell fails at `{level}`: {}", output.stderr.trim());
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        Ok(output)
    }

    pub(crate) async fn launch(&self, job: &Job, runner: &dyn Runner) -> Result<Output> {
        let scripts = &self.machine.scripts;
        if let Some(approval) = job.checked.approval(scripts) {
            approval::ask(scripts.approver.as_ref(), approval).await?;
        }
        job.approve_other_packages().await?;
        // After the answer, so that a person's thinking holds no slot.
        let _slot = self.slots.acquire().await;
        runner.run(job).await
    }
}
