//! Confinement on Linux.
//!
//! At `strict`, Landlock limits the files, and seccomp hands the few system calls that Landlock
//! leaves open to a supervisor in the host. At `sandbox`, a back end builds namespaces that show
//! only the grants. A watchdog keeps the limits at both.

mod bubblewrap;
mod calls;
mod channel;
mod entry;
mod files;
mod filter;
mod gvisor;
pub(crate) mod helper;
mod listener;
mod metadata;
mod namespace;
mod proxy;
mod supervisor;
mod system;
#[cfg(test)]
mod tests;
pub(crate) mod tree;
mod watchdog;

use std::fmt::Display;
use std::io::{self, PipeReader};
use std::os::fd::OwnedFd;
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result, Setting};
use tempfile::TempDir;

use self::entry::{Entry, Steps};
use self::watchdog::Watchdog;
use crate::group::Group;
use crate::{Backend, Command, Level, Policy, Protection};

pub(crate) struct Confinement {
    pub(crate) protections: Vec<Protection>,
    policy: Policy,
    method: Method,
    steps: Steps,
    ruleset: Option<OwnedFd>,
    bundle: Option<TempDir>,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// With the kernel's version of it.
    Landlock(i32),
    Bubblewrap,
    Gvisor,
}

impl Confinement {
    /// Prepares all that the child will need. A back end's program goes in front of the command.
    pub(crate) fn new(command: &mut Command, policy: &Policy) -> Result<Self> {
        let method = Method::choose(policy)?;
        let mut steps = Steps::default();
        if policy.uses_proxy() {
            steps.own_network = Some(namespace::Identity::of_host());
            let address = format!("http://{}", namespace::PROXY);
            let names = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"];
            command.env.extend(names.map(|name| (name.into(), address.clone().into())));
            command.env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
        }
        if policy.level == Level::Sandbox && method == Method::Bubblewrap {
            // The watchdog comes first and counts all processes; this holds if it cannot keep up.
            let seconds = policy.limits.cpu_time().as_secs().saturating_add(2);
            steps.cpu_seconds = (!policy.is_warm_process).then_some(seconds);
            steps.file_size = Some(policy.limits.file_size_bytes());
        }
        let filter =
            |version| filter::compile(version).map_err(|it| unavailable(policy.level, &it));
        let (mut ruleset, mut bundle) = (None, None);
        match method {
            Method::Landlock(version) => {
                ruleset = Some(files::ruleset(policy, version)?);
                steps.filter = filter(Some(version))?;
            }
            Method::Bubblewrap => {
                bubblewrap::wrap(command, policy)?;
                steps.filter = filter(None)?;
            }
            Method::Gvisor => bundle = Some(gvisor::wrap(command, policy)?),
        }
        let protections = method.protections(policy);
        Ok(Self { protections, policy: policy.clone(), method, steps, ruleset, bundle })
    }

    /// Once the back end has exited, notes whether it ever got as far as the command.
    pub(crate) fn note_start(&self, group: &Group) {
        if let Some(bundle) = &self.bundle {
            group.note(|findings| findings.is_setting_up = !gvisor::has_started(bundle));
        }
    }

    /// The watchdog starts first, because the child's `exec` may already wait for its answer.
    pub(crate) fn start(
        &mut self,
        mut command: Command,
        stdin: PipeReader,
        describe: impl FnOnce(&Command) -> duct::Expression,
        group: &Arc<Group>,
    ) -> io::Result<duct::Handle> {
        let (host_end, channel) = channel::pair()?;
        let entry =
            Entry { steps: std::mem::take(&mut self.steps), ruleset: self.ruleset.take(), channel };
        let expression = if helper::is_enabled() {
            let stdin = helper::wrap(&mut command, entry, &stdin, &host_end)?;
            describe(&command).stdin_file(stdin)
        } else {
            let entry = Arc::new(entry);
            describe(&command).stdin_file(stdin).before_spawn(move |command| {
                Arc::clone(&entry).hook(command);
                Ok(())
            })
        };
        group.note(|findings| findings.is_setting_up = true);
        let watchdog = Watchdog {
            group: Arc::clone(group),
            policy: self.policy.clone(),
            method: self.method,
            runtime: tokio::runtime::Handle::current(),
        };
        let thread = std::thread::Builder::new().name("hive-watchdog".into());
        let (entered, has_entered) = std::sync::mpsc::channel();
        thread.spawn(move || watchdog.run(&host_end, entered))?;
        let child = expression.start();
        drop(expression);
        // The sender is dropped once the child has confined itself or failed to, and that is noted.
        has_entered.recv().ok();
        child
    }
}

impl Method {
    fn choose(policy: &Policy) -> Result<Self> {
        match (policy.level, policy.backend, files::landlock_version()) {
            (Level::Sandbox, Backend::Gvisor, _) => Ok(Self::Gvisor),
            (Level::Sandbox, ..) => Ok(Self::Bubblewrap),
            (.., version) if (version.is_none() || policy.explores) && bubblewrap::works() => {
                Ok(Self::Bubblewrap)
            }
            (.., Some(version)) => Ok(Self::Landlock(version)),
            _ => Err(unavailable(policy.level, &"it needs Landlock (Linux 5.13) or bubblewrap")),
        }
    }

    /// How many processes the back end itself adds to the command's.
    fn own_processes(self) -> usize {
        match self {
            Self::Landlock(_) => 0,
            Self::Bubblewrap => 2,
            Self::Gvisor => 8,
        }
    }

    fn protections(self, policy: &Policy) -> Vec<Protection> {
        let own = match self {
            Self::Landlock(_) => Protection::Landlock,
            Self::Bubblewrap => Protection::Bubblewrap,
            Self::Gvisor => Protection::Gvisor,
        };
        let is_sandbox = policy.level == Level::Sandbox;
        let optional = [
            (Protection::NoNetwork, !policy.network && !policy.uses_proxy()),
            (Protection::HostProxy, policy.uses_proxy()),
            (Protection::ResourceLimits, is_sandbox),
            (Protection::NoExecute, is_sandbox && !policy.execute),
        ];
        let optional = optional.into_iter().filter_map(|(it, applies)| applies.then_some(it));
        [own, Protection::Seccomp, Protection::Watchdog].into_iter().chain(optional).collect()
    }
}

fn unavailable(level: Level, cause: &dyn Display) -> Error {
    Error::new(ErrorKind::Unavailable, format!("`{level}` cannot be enforced here: {cause}"))
        .with_hint(format!(
            "{} runs scripts that you trust without confinement",
            Setting::Level("basic")
        ))
}
