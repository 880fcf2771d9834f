use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use hive_core::Error;
use serde::{Deserialize, Serialize};

use crate::sandbox::Shared;
use crate::{Guard, Host, Image, Sandbox, Secret};

/// How tightly a command is held. Each level includes the one before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// A timeout and capped output. The command can do all that the host can.
    Basic,
    /// Only the granted files and network, and no process outlives the call or its [`Sandbox`].
    #[default]
    Strict,
    /// Each command has namespaces of its own, and its CPU time and file size are limited.
    Sandbox,
}

impl Level {
    /// Every level, the loosest first.
    pub const ALL: &[Self] = &[Self::Basic, Self::Strict, Self::Sandbox];

    fn name(self) -> &'static str {
        match self {
            Self::Basic => "basic",
            Self::Strict => "strict",
            Self::Sandbox => "sandbox",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Level {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let level = Self::ALL.iter().copied().find(|level| level.name() == name);
        level.ok_or_else(|| Error::unknown("level", name, Self::ALL.iter().map(|it| it.name())))
    }
}

/// What enforces [`Level::Sandbox`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Backend {
    /// Namespaces, through the program `bwrap`.
    #[default]
    #[serde(alias = "bwrap")]
    Bubblewrap,
    /// A container, through the program `docker`. It needs an [`Image`].
    Docker,
    /// The same through `podman`.
    Podman,
    /// A kernel in user space, through the program `runsc`. It is slower to start.
    #[serde(alias = "runsc")]
    Gvisor,
}

impl Backend {
    /// Whether commands run in an image's world, and not the host's.
    pub fn is_container(self) -> bool {
        matches!(self, Self::Docker | Self::Podman)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Docker => "docker",
            Self::Podman => "podman",
            Self::Gvisor => "gvisor",
        })
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "bubblewrap" | "bwrap" => Ok(Self::Bubblewrap),
            "gvisor" | "runsc" => Ok(Self::Gvisor),
            "docker" => Ok(Self::Docker),
            "podman" => Ok(Self::Podman),
            _ => {
                Err(Error::unknown("back end", name, ["bubblewrap", "gvisor", "docker", "podman"]))
            }
        }
    }
}

/// What a command may use up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How long it may run. The default is two minutes.
    pub timeout: Duration,
    /// How many characters of stdout, and of stderr, are kept. The default is 30,000.
    pub max_output: usize,
    /// The resident memory of all its processes, from `strict` up. The default is 2,048.
    pub memory_mb: u64,
    /// How many processes it may have at once, from `strict` up. The default is 256.
    pub processes: usize,
    /// The CPU time of all its processes, at `sandbox`. The default is twice the timeout.
    pub cpu: Option<Duration>,
    /// The size of any one file that it writes, at `sandbox`. The default is 1,024.
    pub file_size_mb: u64,
    /// How much all the commands of a [`Sandbox`] may add to the disk, from `strict` up. The default is 2,048.
    pub disk_mb: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_mins(2),
            max_output: 30_000,
            memory_mb: 2048,
            processes: 256,
            cpu: None,
            file_size_mb: 1024,
            disk_mb: 2048,
        }
    }
}

impl Limits {
    pub(crate) fn cpu_time(&self) -> Duration {
        self.cpu.unwrap_or(self.timeout.saturating_mul(2))
    }

    pub(crate) fn file_size_bytes(&self) -> u64 {
        self.file_size_mb.saturating_mul(1 << 20)
    }
}

/// What a command may do. The system's own programs and libraries are always readable.
#[derive(Debug, Clone)]
#[must_use]
#[expect(clippy::struct_excessive_bools, reason = "independent switches")]
pub struct Policy {
    pub(crate) level: Level,
    pub(crate) limits: Limits,
    /// Its limits hold for each question, and so the kernel cannot be given the one on CPU time.
    pub(crate) is_warm_process: bool,
    pub(crate) read: Vec<PathBuf>,
    pub(crate) write: Vec<PathBuf>,
    pub(crate) network: bool,
    pub(crate) hosts: Vec<Host>,
    pub(crate) execute: bool,
    pub(crate) backend: Backend,
    pub(crate) image: Option<Image>,
    pub(crate) mirrored: Vec<PathBuf>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux hides its root"))]
    pub(crate) explores: bool,
    pub(crate) sandbox: Option<Arc<Shared>>,
    pub(crate) guards: Vec<Guard>,
    pub(crate) secrets: Vec<Secret>,
}

impl Policy {
    /// A policy with the default limits and no grants.
    pub fn new(level: Level) -> Self {
        Self {
            is_warm_process: false,
            level,
            limits: Limits::default(),
            read: Vec::new(),
            write: Vec::new(),
            network: false,
            hosts: Vec::new(),
            execute: true,
            backend: Backend::default(),
            image: None,
            mirrored: Vec::new(),
            explores: false,
            sandbox: None,
            guards: Vec::new(),
            secrets: Vec::new(),
        }
    }

    /// Replaces the limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Allows reading and running a file, or all that is in a folder. It must exist.
    pub fn read(mut self, path: impl Into<PathBuf>) -> Self {
        self.read.push(path.into());
        self
    }

    /// Allows changing it too.
    pub fn write(mut self, path: impl Into<PathBuf>) -> Self {
        self.write.push(path.into());
        self
    }

    /// Allows changing a folder, but for what the guard protects. In nested folders the innermost decides.
    pub fn write_guarded(mut self, guard: Guard) -> Self {
        self.write.push(guard.folder.clone());
        self.guards.push(guard);
        self
    }

    /// Lets the command use a secret, and reach its host. It needs `strict`, and the feature `secrets`.
    pub fn secret(mut self, secret: Secret) -> Self {
        self.secrets.push(secret);
        self
    }

    /// Runs the command in a lasting sandbox, where the level and the machine allow that.
    pub fn inside(self, sandbox: &Sandbox) -> Self {
        Self { sandbox: Some(Arc::clone(&sandbox.0)), ..self }
    }

    /// Allows TCP and UDP to any address. Other programs' Unix sockets stay closed.
    pub fn network(self, network: bool) -> Self {
        Self { network, ..self }
    }

    /// Allows HTTP and HTTPS to these hosts, through a proxy. At `basic` it is an error.
    pub fn hosts(self, hosts: Vec<Host>) -> Self {
        Self { hosts, ..self }
    }

    /// Whether the command may start other programs. Only `sandbox` can deny that.
    pub fn execute(self, execute: bool) -> Self {
        Self { execute, ..self }
    }

    /// Picks what enforces `sandbox`.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Gives a container back end its image.
    pub fn image(self, image: Option<Image>) -> Self {
        Self { image, ..self }
    }

    /// Names a folder from which later commands of the [`Sandbox`] may be granted files to read. Their
    /// container then need not be a new one. It grants nothing.
    pub fn expect_reads_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.mirrored.push(folder.into());
        self
    }

    /// For a program that reads `/proc` and lists the folders above its files, as bun does.
    ///
    /// Outside a lasting sandbox, `strict` then uses bubblewrap, where those show only the grants. Without bubblewrap the
    /// folders stay closed, and `/proc` shows the command lines of the machine's processes.
    pub fn explores(self, explores: bool) -> Self {
        Self { explores, ..self }
    }

    pub(crate) fn uses_proxy(&self) -> bool {
        !self.secrets.is_empty() || !self.network && !self.hosts.is_empty()
    }

    /// Each granted path and whether it is writable, outermost first.
    ///
    /// A path in a writable folder is left out. It adds nothing, and an earlier command could have
    /// replaced it with a link to any other place.
    pub(crate) fn grants(&self) -> Vec<(&Path, bool)> {
        let reads = self.read.iter().map(|path| (path.as_path(), false));
        let writes = self.write.iter().map(|path| (path.as_path(), true));
        outermost(reads.chain(writes).collect())
    }

    /// The same where a supervisor makes the changes in guarded folders.
    #[cfg(target_os = "linux")]
    pub(crate) fn kernel_grants(&self) -> Vec<(&Path, bool)> {
        let is_guarded = |path: &Path| self.guards.iter().any(|guard| guard.folder == path);
        let mut grants = self.grants();
        for (path, is_writable) in &mut grants {
            *is_writable &= !is_guarded(path);
        }
        // No command can replace a protected folder, so a plain grant there, such as a home, stays the kernel's.
        let is_fixed = |path: &Path| {
            self.guards.iter().any(|guard| guard.paths.iter().any(|fixed| path.starts_with(fixed)))
        };
        let inner = self.write.iter().filter(|path| {
            is_fixed(path) && !self.guards.iter().any(|guard| guard.folder.starts_with(path))
        });
        grants.extend(inner.map(|path| (path.as_path(), true)));
        outermost(grants)
    }

    /// The guards' paths, unless an inner grant opens one again.
    pub(crate) fn protected(&self) -> impl Iterator<Item = &PathBuf> {
        let paths = self.guards.iter().flat_map(|guard| &guard.paths);
        paths.filter(|path| !self.write.iter().any(|grant| grant.starts_with(path)))
    }
}

/// Drops each path that lies in another with at least its access.
pub(crate) fn outermost<P: AsRef<Path>>(mut paths: Vec<(P, bool)>) -> Vec<(P, bool)> {
    paths.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()).then(b.1.cmp(&a.1)));
    let mut kept: Vec<(P, bool)> = Vec::new();
    for (path, writable) in paths {
        let covers = |outer: &(P, bool)| outer.1 >= writable && path.as_ref().starts_with(&outer.0);
        if !kept.iter().any(covers) {
            kept.push((path, writable));
        }
    }
    kept
}
