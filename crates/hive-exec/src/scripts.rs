use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use hive_core::{Admitted, Error, ErrorKind, Manifest, Result, Setting};
use hive_sandbox::{Backend, Level, Limits};

use crate::approval::Approver;
use crate::container::ContainerRunner;
use crate::grant::ALL_SKILLS;
use crate::grants::Grants;
use crate::native::NativeRunner;
use crate::policy_cap::SecretValue;
use crate::runner::{Guarded, NewRunner};
use crate::{Approval, Grant, Install, Runner, Runtime, allowed_scripts, call};

/// The host's policy for scripts. Nothing that a skill or a model says can widen it.
///
/// The default runs no scripts; [`Scripts::on`] runs them at `strict` with no grants.
#[derive(Clone)]
#[must_use]
#[expect(clippy::struct_excessive_bools, reason = "each is a setting of its own")]
pub struct Scripts {
    pub(crate) enabled: bool,
    pub(crate) level: Level,
    pub(crate) limits: Limits,
    pub(crate) runtimes: Option<Vec<Runtime>>,
    /// A skill's name, or `*`, and a grant as the host gave it.
    given: Vec<(String, Grant)>,
    /// Once checked: those of them that all skills have, and those that each has to itself.
    pub(crate) grants: Grants,
    pub(crate) own_grants: BTreeMap<String, Grants>,
    pub(crate) secret_values: BTreeMap<String, SecretValue>,
    pub(crate) protected: Vec<PathBuf>,
    pub(crate) require_approval: bool,
    pub(crate) approver: Option<Approver>,
    pub(crate) backend: Backend,
    pub(crate) image: Option<String>,
    hosts_runner: Option<NewRunner>,
    pub(crate) preflight: bool,
    pub(crate) git_identity: bool,
    commands: Option<bool>,
    /// Off for the delegates of a skill that may not start programs.
    pub(crate) may_execute: bool,
    pub(crate) install: Install,
    pub(crate) install_timeout: Duration,
    /// A skill's name, or `*`, and a package.
    pub(crate) packages: Vec<(String, String)>,
}

impl Default for Scripts {
    fn default() -> Self {
        Self {
            enabled: false,
            level: Level::default(),
            limits: Limits::default(),
            runtimes: None,
            given: Vec::new(),
            grants: Grants::default(),
            own_grants: BTreeMap::new(),
            secret_values: BTreeMap::new(),
            protected: Vec::new(),
            require_approval: false,
            approver: None,
            backend: Backend::default(),
            image: None,
            hosts_runner: None,
            preflight: true,
            git_identity: false,
            commands: None,
            may_execute: true,
            install: Install::default(),
            install_timeout: Install::DEFAULT_TIMEOUT,
            packages: Vec::new(),
        }
    }
}

impl Scripts {
    /// Scripts run, at `strict`.
    pub fn on() -> Self {
        Self::default().enabled(true)
    }

    /// Whether scripts run at all.
    pub fn enabled(self, enabled: bool) -> Self {
        Self { enabled, ..self }
    }

    /// How tightly they are held.
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// What enforces the level `sandbox`. One that is no container drops an earlier image.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, image: self.image.filter(|_| backend.is_container()), ..self }
    }

    /// The image of a container back end. The default is `hive-runtime`, which
    /// [`CONTAINERFILE`](crate::CONTAINERFILE) builds. It is never pulled.
    pub fn image(self, name: impl Into<String>) -> Self {
        Self { image: Some(name.into()), ..self }
    }

    /// Runs the scripts with a runner of the host's own. `new` makes one for each workbench and each delegate.
    pub fn runner<R: Runner + 'static>(self, new: impl Fn() -> R + Send + Sync + 'static) -> Self {
        Self { hosts_runner: Some(Arc::new(move || Arc::new(Guarded(new())))), ..self }
    }

    /// Whether the model gets `run_command`. By default it does, except at `basic`.
    pub fn commands(self, commands: bool) -> Self {
        Self { commands: Some(commands), ..self }
    }

    /// Whether activating a skill warns of a missing or old runtime. By default it does.
    pub fn preflight(self, preflight: bool) -> Self {
        Self { preflight, ..self }
    }

    /// Whether git, in a work folder that is a repository, finds the name and address of the user
    /// who runs the host. By default it does not, since a host may act for other people.
    pub fn git_identity(self, git_identity: bool) -> Self {
        Self { git_identity, ..self }
    }

    /// Which of a skill's dependencies are installed.
    pub fn install(self, install: Install) -> Self {
        Self { install, ..self }
    }

    /// How long installing them, or compiling a Go script, may take. The default is five minutes.
    pub fn install_timeout(self, install_timeout: Duration) -> Self {
        Self { install_timeout, ..self }
    }

    /// Adds a Python requirement, or an npm one such as `npm:lodash@4`, to a skill or to all (`*`).
    pub fn package(mut self, skill: impl Into<String>, package: impl Into<String>) -> Self {
        self.packages.push((skill.into(), package.into()));
        self
    }

    /// How much CPU time each may use, at `sandbox`. The default is twice the timeout.
    pub fn cpu_time(mut self, cpu_time: Duration) -> Self {
        self.limits.cpu = Some(cpu_time);
        self
    }

    /// How many processes each may have at once. The default is 256.
    pub fn max_processes(mut self, processes: usize) -> Self {
        self.limits.processes = processes;
        self
    }

    /// How large a file each may write, at `sandbox`. The default is 1,024.
    pub fn max_file_size_mb(mut self, megabytes: u64) -> Self {
        self.limits.file_size_mb = megabytes;
        self
    }

    /// How long each may run. The default is two minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = timeout;
        self
    }

    /// How much memory each may hold, over all its processes. The default is 2,048.
    pub fn memory_mb(mut self, megabytes: u64) -> Self {
        self.limits.memory_mb = megabytes;
        self
    }

    /// How many characters of each output stream, or of a file, are kept. The default is 30,000.
    pub fn max_output(mut self, characters: usize) -> Self {
        self.limits.max_output = characters;
        self
    }

    /// The only runtimes that may be used. The default is all.
    pub fn allowed_runtimes(self, runtimes: impl IntoIterator<Item = Runtime>) -> Self {
        Self { runtimes: Some(runtimes.into_iter().collect()), ..self }
    }

    /// How much the scripts of one workbench may add to the disk, in megabytes. The default is 2,048.
    pub fn disk_mb(mut self, megabytes: u64) -> Self {
        self.limits.disk_mb = megabytes;
        self
    }

    /// Gives a grant to the scripts of the skill with this name, and no others, or with `*` to all.
    pub fn grant(mut self, skill: impl Into<String>, grant: Grant) -> Self {
        self.given.push((skill.into(), grant));
        self
    }

    /// Lets all scripts read a file or a folder.
    pub fn allow_read(self, path: impl Into<PathBuf>) -> Self {
        self.grant(ALL_SKILLS, Grant::Read(path.into()))
    }

    /// Lets all scripts read and change a file or a folder.
    pub fn allow_write(self, path: impl Into<PathBuf>) -> Self {
        self.grant(ALL_SKILLS, Grant::Write(path.into()))
    }

    /// Lets all scripts see one of the host's environment variables.
    pub fn allow_env(self, name: impl Into<String>) -> Self {
        self.grant(ALL_SKILLS, Grant::Env(name.into()))
    }

    /// Lets all scripts reach any address, this machine's own too. `false` also takes back what single skills were given.
    pub fn allow_net(self, allow: bool) -> Self {
        self.allow_net_for(ALL_SKILLS, allow)
    }

    /// Gives one skill the whole network, or takes that back.
    pub fn allow_net_for(mut self, skill: &str, allow: bool) -> Self {
        let is_meant = |holder: &str| holder == skill || skill == ALL_SKILLS && !allow;
        self.given.retain(|(holder, grant)| !is_meant(holder) || *grant != Grant::Net);
        if allow { self.grant(skill, Grant::Net) } else { self }
    }

    /// Lets all scripts reach a host, such as `example.com` or `*.example.com:443`.
    pub fn allow_host(self, host: impl Into<String>) -> Self {
        self.grant(ALL_SKILLS, Grant::Host(host.into()))
    }

    /// Lets all scripts use a variable with one host, as in `API_KEY@api.example.com`. They see only a placeholder.
    pub fn secret(self, name_at_host: impl Into<String>) -> Self {
        self.grant(ALL_SKILLS, Grant::Secret(name_at_host.into()))
    }

    /// Keeps scripts and file tools from changing or creating a path, also in a folder that they may write in.
    /// Skill roots, configurations and Hive's home are protected already.
    pub fn protect(mut self, path: impl Into<PathBuf>) -> Self {
        self.protected.push(path.into());
        self
    }

    /// Whether every script needs approval, and not only those whose skill asks for it.
    pub fn require_approval(self, require_approval: bool) -> Self {
        Self { require_approval, ..self }
    }

    /// Who is asked. Without an approver, a script that needs approval is refused.
    pub fn approver<F>(self, ask: impl Fn(Approval) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        Self { approver: Some(Arc::new(move |approval| ask(approval).boxed())), ..self }
    }

    /// Tightens each limit and switch that is looser than in `ceiling`. The grants stay.
    pub fn within(mut self, ceiling: &Self) -> Self {
        let (own, most) = (&mut self.limits, ceiling.limits);
        own.timeout = own.timeout.min(most.timeout);
        own.max_output = own.max_output.min(most.max_output);
        own.memory_mb = own.memory_mb.min(most.memory_mb);
        own.processes = own.processes.min(most.processes);
        own.file_size_mb = own.file_size_mb.min(most.file_size_mb);
        own.disk_mb = own.disk_mb.min(most.disk_mb);
        own.cpu = own.cpu.into_iter().chain(most.cpu).min();
        self.level = self.level.max(ceiling.level);
        self.backend = self.backend.max(ceiling.backend);
        self.image = ceiling.image.clone().or(self.image).filter(|_| self.backend.is_container());
        self.require_approval |= ceiling.require_approval;
        self.install = self.install.min(ceiling.install);
        self.install_timeout = self.install_timeout.min(ceiling.install_timeout);
        if let (Some(own), Some(most)) = (&mut self.runtimes, &ceiling.runtimes) {
            own.retain(|runtime| most.contains(runtime));
        }
        self
    }

    /// Whether they run with an image's programs, and not the host's.
    pub fn run_in_container(&self) -> bool {
        self.backend.is_container()
    }

    pub(crate) fn new_runner(&self) -> Arc<dyn Runner> {
        match &self.hosts_runner {
            Some(new) => new(),
            None if self.backend.is_container() => Arc::new(ContainerRunner::default()),
            None => Arc::new(NativeRunner::default()),
        }
    }

    /// The value of a granted variable or secret.
    pub(crate) fn value_of(&self, name: &str) -> Option<String> {
        self.secret_values
            .get(name)
            .map(|value| value.0.clone())
            .or_else(|| std::env::var(name).ok())
    }

    /// Whether scripts run, and at `strict` or above.
    pub fn are_confined(&self) -> bool {
        self.enabled && self.level > Level::Basic
    }

    /// What is left of this policy for a skill's delegates. It blocks.
    pub(crate) fn narrowed_to(mut self, skill: &Admitted) -> Result<Self> {
        let caller = skill.skill().manifest();
        self.grants_for(caller)?;
        for grants in self.own_grants.values_mut().chain([&mut self.grants]) {
            *grants = grants.narrow(caller, self.level, &mut Vec::new());
        }
        self.require_approval |= caller.settings.approval;
        self.may_execute &= caller.may_execute();
        let timeout = caller.settings.timeout_ms.map_or(Duration::MAX, Duration::from_millis);
        self.limits.timeout = self.limits.timeout.min(timeout);
        self.runtimes = Some(
            Runtime::ALL.iter().copied().filter(|it| call::allows(&self, caller, *it)).collect(),
        );
        if allowed_scripts::is_narrowed(skill) {
            self.commands = Some(false);
        }
        Ok(self)
    }

    /// What a skill's scripts get of all skills' grants and its own. It blocks.
    pub(crate) fn grants_for(&self, manifest: &Manifest) -> Result<Grants> {
        let mut grants = self.grants.clone();
        grants.extend(self.own_grants.get(manifest.name.as_str()).cloned().unwrap_or_default());
        grants.for_skill(manifest, self.level)
    }

    pub(crate) fn all_grants(&self) -> impl Iterator<Item = &Grants> {
        self.own_grants.values().chain([&self.grants])
    }

    pub(crate) fn offers_commands(&self) -> bool {
        self.enabled && self.may_execute && self.commands.unwrap_or(self.level > Level::Basic)
    }

    /// Refuses settings that cannot work, and turns the granted paths into real ones.
    pub(crate) fn checked(mut self) -> Result<Self> {
        let (limits, default) = (self.limits, Limits::default());
        let sizes = [
            limits.max_output as u64,
            limits.memory_mb,
            limits.processes as u64,
            limits.file_size_mb,
            limits.disk_mb,
        ];
        if limits.timeout.is_zero() || sizes.contains(&0) {
            return Err(Error::new(ErrorKind::Config, "the scripts' limits must be above 0"));
        }
        if self.image.is_some() && !self.backend.is_container() {
            let hint = format!(
                "add {} {}, or docker",
                Setting::Level("sandbox"),
                Setting::Backend("podman")
            );
            return Err(Error::new(ErrorKind::Config, "an image needs a container back end")
                .with_hint(hint));
        }
        for (skill, grant) in std::mem::take(&mut self.given) {
            let grants = if skill == ALL_SKILLS {
                &mut self.grants
            } else {
                self.own_grants.entry(skill).or_default()
            };
            grants.add(&grant)?;
        }
        for (setting, is_set, level) in [
            ("a secret", self.all_grants().any(|grants| !grants.secrets.is_empty()), Level::Strict),
            (
                "a list of hosts",
                self.all_grants().any(|grants| !grants.hosts.is_empty()),
                Level::Strict,
            ),
            ("a disk quota", limits.disk_mb != default.disk_mb, Level::Strict),
            ("a back end", self.backend != Backend::default(), Level::Sandbox),
            ("a limit of CPU time", limits.cpu.is_some(), Level::Sandbox),
            ("a limit of file size", limits.file_size_mb != default.file_size_mb, Level::Sandbox),
            ("a memory limit", limits.memory_mb != default.memory_mb, Level::Strict),
            ("a process limit", limits.processes != default.processes, Level::Strict),
        ] {
            if is_set && self.level < level {
                return Err(Error::new(
                    ErrorKind::Config,
                    format!("{setting} needs the level `{level}`"),
                )
                .with_hint(format!("add {}", Setting::Level(&level.to_string()))));
            }
        }
        Ok(self)
    }
}
