use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use hive_core::Error;
use serde::{Deserialize, Serialize};

use crate::Host;

/// How tightly a command is held. Each level includes the one before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// A timeout and capped output. The command can do all that the host can.
    Basic,
    /// Only the granted files and network, and no process outlives the call.
    #[default]
    Strict,
    /// Nothing else is even visible, CPU time and file size are limited, and so can hosts be.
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

/// What enforces [`Level::Sandbox`] on Linux.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Backend {
    /// Namespaces, through the program `bwrap`.
    #[default]
    #[serde(alias = "bwrap")]
    Bubblewrap,
    /// A kernel in user space, through the program `runsc`. It is slower to start.
    #[serde(alias = "runsc")]
    Gvisor,
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "bubblewrap" | "bwrap" => Ok(Self::Bubblewrap),
            "gvisor" | "runsc" => Ok(Self::Gvisor),
            _ => Err(Error::unknown("back end", name, ["bubblewrap", "gvisor"])),
        }
    }
}

/// What a command may use up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How long it may run. The default is 30 seconds.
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
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            max_output: 30_000,
            memory_mb: 2048,
            processes: 256,
            cpu: None,
            file_size_mb: 1024,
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
    pub(crate) explores: bool,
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
            explores: false,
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

    /// Allows TCP and UDP to any address. Other programs' Unix sockets stay closed.
    pub fn network(self, network: bool) -> Self {
        Self { network, ..self }
    }

    /// Allows HTTP and HTTPS to these hosts, through a proxy. Below `sandbox` it is an error.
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

    /// For a program that reads `/proc` and lists the folders above its files, as bun does.
    ///
    /// `strict` then uses bubblewrap, where those show only the grants. Without bubblewrap the
    /// folders stay closed, and `/proc` shows the command lines of the machine's processes.
    pub fn explores(self, explores: bool) -> Self {
        Self { explores, ..self }
    }

    pub(crate) fn uses_proxy(&self) -> bool {
        !self.network && !self.hosts.is_empty()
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
