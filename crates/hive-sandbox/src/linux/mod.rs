//! `strict` on Linux. Landlock limits the files. Seccomp hands the few system calls that Landlock
//! leaves open to a supervisor in the host, which also watches the limits.

mod calls;
mod entry;
mod files;
mod filter;
mod listener;
mod metadata;
mod supervisor;
mod tree;

#[cfg(test)]
mod tests;

use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result};

use self::entry::Entry;
use self::listener::Listener;
use self::supervisor::Supervisor;
use crate::group::Group;
use crate::{Level, Limits, Policy, Protection};

pub(crate) struct Confinement {
    entry: Arc<Entry>,
    /// The child sends its seccomp listener here.
    channel: UnixStream,
    writable: Vec<PathBuf>,
    limits: Limits,
    network: bool,
}

impl Confinement {
    pub(crate) fn new(policy: &Policy) -> Result<Self> {
        if policy.level == Level::Sandbox {
            return Err(Error::new(ErrorKind::Unavailable, "`sandbox` has no back end")
                .with_hint("use `--level strict`"));
        }
        let version = files::landlock_version()?;
        let (channel, child_end) = UnixStream::pair().map_err(|cause| unavailable(&cause))?;
        let entry = Entry {
            ruleset: files::ruleset(policy, version)?,
            filter: filter::compile(version).map_err(|cause| unavailable(&cause))?,
            channel: child_end,
        };
        let writable = policy.write.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let (limits, network) = (policy.limits, policy.network);
        Ok(Self { entry: Arc::new(entry), channel, writable, limits, network })
    }

    pub(crate) fn apply(&self, expression: &duct::Expression) -> duct::Expression {
        let entry = Arc::clone(&self.entry);
        expression.before_spawn(move |command| {
            Arc::clone(&entry).hook(command);
            Ok(())
        })
    }

    /// Starts the supervisor of a child that has been confined.
    pub(crate) fn watch(self, leader: u32, group: &Arc<Group>) -> io::Result<Vec<Protection>> {
        let listener = Listener::receive(&self.channel);
        let supervisor = Supervisor::new(group, leader, self.writable, self.network);
        std::thread::Builder::new()
            .name("hive-supervisor".into())
            .spawn(move || supervisor.serve(listener.as_ref(), self.limits))?;
        let mut protections = vec![Protection::Landlock, Protection::Seccomp, Protection::Watchdog];
        protections.extend((!self.network).then_some(Protection::NoNetwork));
        Ok(protections)
    }
}

fn unavailable(cause: &dyn std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unavailable, format!("`strict` cannot be enforced here: {cause}"))
        .with_hint("`--level basic` runs scripts that you trust without confinement")
}
