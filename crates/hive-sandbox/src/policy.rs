use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use hive_core::Error;
use serde::{Deserialize, Serialize};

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
    /// Nothing but the grants is even visible.
    Sandbox,
}

impl Level {
    /// Every level, the loosest first.
    pub const ALL: [Self; 3] = [Self::Basic, Self::Strict, Self::Sandbox];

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
        let level = Self::ALL.into_iter().find(|level| level.name() == name);
        level.ok_or_else(|| Error::unknown("level", name, Self::ALL.map(Self::name)))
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
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            max_output: 30_000,
            memory_mb: 2048,
            processes: 256,
        }
    }
}

/// What a command may do. The system's own programs and libraries are always readable.
#[derive(Debug, Clone)]
#[must_use]
pub struct Policy {
    pub(crate) level: Level,
    pub(crate) limits: Limits,
    pub(crate) read: Vec<PathBuf>,
    pub(crate) write: Vec<PathBuf>,
    pub(crate) network: bool,
}

impl Policy {
    /// A policy with the default limits and no grants.
    pub fn new(level: Level) -> Self {
        Self {
            level,
            limits: Limits::default(),
            read: Vec::new(),
            write: Vec::new(),
            network: false,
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

    /// Allows TCP and UDP to any address. Unix sockets stay closed.
    pub fn network(self, network: bool) -> Self {
        Self { network, ..self }
    }
}
