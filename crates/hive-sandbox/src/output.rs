use std::fmt;

use serde::Serialize;

/// What came of a command.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// How it ended.
    pub status: Status,
    /// Its exit code, if it exited.
    pub exit_code: Option<i32>,
    /// Why it was ended, if it did not exit.
    pub reason: Option<String>,
    /// What it printed or, past the limit, the head and the tail of that.
    pub stdout: String,
    /// The same for its errors.
    pub stderr: String,
    /// Whether either was cut.
    pub truncated: bool,
    /// The protections that were really applied.
    pub protections: Vec<Protection>,
    /// Whether it asked for the network, which it had not been granted.
    pub network_denied: bool,
    /// The first few hosts that it asked the proxy for in vain.
    pub hosts_denied: Vec<String>,
    /// The first few paths that a [`Guard`](crate::Guard) kept it from changing.
    pub paths_denied: Vec<String>,
    /// Whether its sandbox had used up its disk quota, by its start or its end.
    pub disk_full: bool,
    /// Why the container of the commands before it has ended, with their background processes.
    pub earlier_container: Option<String>,
    /// What this machine kept its [`Sandbox`](crate::Sandbox) from having, and how to change that.
    pub missing: Option<String>,
}

impl Output {
    /// That of a command that exited, for a runner other than this crate's. Set the other fields as they apply.
    pub fn exited(code: i32, stdout: impl Into<String>, stderr: impl Into<String>) -> Self {
        Self {
            status: Status::Exited,
            exit_code: Some(code),
            reason: None,
            stdout: stdout.into(),
            stderr: stderr.into(),
            truncated: false,
            protections: Vec::new(),
            network_denied: false,
            hosts_denied: Vec::new(),
            paths_denied: Vec::new(),
            disk_full: false,
            earlier_container: None,
            missing: None,
        }
    }

    /// Whether the command exited with 0.
    pub fn succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }
}

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// By itself.
    Exited,
    /// At its timeout.
    TimedOut,
    /// By a signal, at another limit, or for a forbidden system call.
    Killed,
}

/// One thing that held a command in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protection {
    /// It is ended at a deadline.
    Timeout,
    /// The host keeps a bounded part of its output.
    OutputCap,
    /// Its process group is ended with it.
    ProcessGroup,
    /// The kernel limits the files that it reaches.
    Landlock,
    /// It runs in a lasting [`Sandbox`](crate::Sandbox), which shows only its grants.
    Namespaces,
    /// The kernel filters its system calls.
    Seccomp,
    /// It cannot reach any network, but for a loopback of its sandbox's own.
    NoNetwork,
    /// It is ended past its limit of memory, processes or disk.
    Watchdog,
    /// It runs in namespaces of its own, which show only its grants.
    Bubblewrap,
    /// It runs on gVisor's kernel, which shows only its grants.
    Gvisor,
    /// It runs in a container with no capabilities and a read-only root, which shows only its grants.
    Container,
    /// macOS holds it to a profile.
    SandboxExec,
    /// Its CPU time and the size of its files are limited.
    ResourceLimits,
    /// It reaches only the listed hosts.
    HostProxy,
    /// It cannot start another program.
    NoExecute,
}

impl fmt::Display for Protection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Timeout => "timeout",
            Self::OutputCap => "output_cap",
            Self::ProcessGroup => "process_group",
            Self::Landlock => "landlock",
            Self::Namespaces => "namespaces",
            Self::Seccomp => "seccomp",
            Self::NoNetwork => "no_network",
            Self::Watchdog => "watchdog",
            Self::Bubblewrap => "bubblewrap",
            Self::Gvisor => "gvisor",
            Self::Container => "container",
            Self::SandboxExec => "sandbox_exec",
            Self::ResourceLimits => "resource_limits",
            Self::HostProxy => "host_proxy",
            Self::NoExecute => "no_execute",
        })
    }
}

impl Serialize for Protection {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
