//! Confinement on Linux.
//!
//! At `strict`, Landlock limits the files, and seccomp hands the few system calls that Landlock
//! leaves open to a supervisor in the host. Where it can, the command also joins the namespaces of
//! a lasting sandbox, and sees only its grants there. At `sandbox`, a back end builds such
//! namespaces for each command. A watchdog keeps the limits at both.

mod bubblewrap;
mod built_roots;
mod caller;
mod calls;
pub(crate) mod channel;
mod child;
mod death_signal;
mod entry;
mod files;
mod filter;
mod git;
mod guarded;
mod gvisor;
pub(crate) mod holder;
mod layout;
mod listener;
mod metadata;
mod method;
mod namespace;
mod processes;
pub(crate) mod proxy;
mod root;
mod supervisor;
mod system;
#[cfg(test)]
mod tests;
pub(crate) mod tree;
mod watchdog;

use std::fmt::Display;
use std::io;
use std::os::fd::OwnedFd;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hive_core::{Error, ErrorKind, Result, Setting};
use tempfile::TempDir;

use self::child::Child;
use self::entry::{Entry, Steps};
use self::holder::Holder;
use self::layout::Layout;
use self::method::Method;
use self::namespace::{Role, Root};
use self::proxy::Proxy;
use self::watchdog::Watchdog;
use crate::disk::Quota;
use crate::group::Group;
use crate::process::Stdio;
use crate::{Command, Level, Policy, Protection};

pub(crate) struct Confinement {
    pub(crate) protections: Vec<Protection>,
    policy: Policy,
    method: Method,
    steps: Steps,
    ruleset: Option<OwnedFd>,
    bundle: Option<TempDir>,
    holder: Option<Arc<Holder>>,
    /// The layout of a file system that the child is to build, and the channel that it comes on.
    new_root: Option<(Arc<Layout>, OwnedFd)>,
    proxy: Option<Proxy>,
    quota: Quota,
}

impl Confinement {
    /// Prepares all that the child will need. A back end's program goes in front of the command.
    pub(crate) fn new(command: &mut Command, policy: &Policy) -> Result<Self> {
        let (method, holder) = Method::choose(policy)?;
        let mut steps = Steps::default();
        let mut policy = policy.clone();
        let proxy = policy
            .uses_proxy()
            .then(|| Proxy::new(command, &mut policy, method, holder.as_deref()));
        let (proxy, policy) = (proxy.transpose()?, &policy);
        steps.proxy_port = proxy.as_ref().and_then(Proxy::port_inside);
        if steps.proxy_port.is_some() && holder.is_none() {
            steps.own_network = Some(namespace::Identity::of_host());
        }
        if policy.level == Level::Sandbox && method == Method::Bubblewrap {
            // The watchdog comes first and counts all processes; this holds if it cannot keep up.
            let seconds = policy.limits.cpu_time().as_secs().saturating_add(2);
            steps.cpu_seconds = (!policy.is_warm_process).then_some(seconds);
            steps.file_size = Some(policy.limits.file_size_bytes());
        }
        if let Some(own) = policy.sandbox.as_ref().map(|sandbox| sandbox.shared_memory()) {
            std::fs::create_dir_all(&own).map_err(|cause| Error::io("create", &own, &cause))?;
        }
        let quota = Quota::new(policy)?;
        if method != Method::Gvisor {
            let compile = |extras| {
                filter::get(method, extras).map_err(|cause| unavailable(policy.level, &cause))
            };
            let extras = filter::Extras {
                renames: holder.is_some(),
                files: !policy.guards.is_empty() || method.shared_memory(policy).is_some(),
                connect: proxy.as_ref().is_some_and(Proxy::needs_connector),
            };
            steps.filter = compile(extras)?;
            steps.unsupervised_filter = (extras.files || extras.renames)
                .then(|| compile(filter::Extras::default()))
                .transpose()?;
        }
        let (mut ruleset, mut bundle, mut new_root) = (None, None, None);
        match method {
            Method::Landlock(version) | Method::Lasting(version) => {
                let lasting = holder.as_ref().zip(policy.sandbox.as_deref());
                if let Some((holder, sandbox)) = lasting {
                    let layout = Arc::new(layout::plan(command, policy, sandbox, version)?);
                    let root = if let Some(built) = holder.built_roots.find(&layout) {
                        Root::Built(built)
                    } else {
                        let (host_end, channel) =
                            channel::pair().map_err(|cause| crate::run::cannot_start(&cause))?;
                        new_root = Some((Arc::clone(&layout), host_end));
                        Root::New(channel)
                    };
                    steps.role = Some(Role::Join {
                        holder: holder.id.as_raw_pid(),
                        has_users: namespace::Identity::unless_root().is_some(),
                        has_loopback: !policy.network,
                        layout,
                        root,
                    });
                }
                ruleset =
                    Some(files::ruleset(policy, version, lasting.map(|(_, sandbox)| sandbox))?);
            }
            Method::Bubblewrap => bubblewrap::wrap(command, policy)?,
            Method::Gvisor => bundle = Some(gvisor::wrap(command, policy)?),
        }
        let protections = method.protections(policy);
        Ok(Self {
            protections,
            policy: policy.clone(),
            method,
            steps,
            ruleset,
            bundle,
            holder,
            new_root,
            proxy,
            quota,
        })
    }

    /// Once the command has exited, notes what the watchdog could not see.
    pub(crate) fn note_end(&self, group: &Group) {
        let excess = self.quota.excess();
        let has_passed = excess.is_some();
        if let Some(reason) = excess {
            group.stop(reason);
            self.holder.iter().for_each(|holder| holder.kill());
        }
        group.note(|findings| {
            findings.disk_full |= self.quota.was_full || has_passed;
            findings.missing = self.method.missing(&self.policy).map(Into::into);
        });
        if let Some(bundle) = &self.bundle {
            group.note(|findings| findings.is_setting_up = !gvisor::has_started(bundle));
        }
    }

    /// Runs the command to its end. In a lasting sandbox, the processes that it leaves go on running.
    pub(crate) fn run(
        &mut self,
        command: &Command,
        stdio: Stdio,
        group: &Arc<Group>,
    ) -> io::Result<ExitStatus> {
        let (entry, answers) = Entry::new(std::mem::take(&mut self.steps), self.ruleset.take())?;
        group.note(|findings| findings.is_setting_up = true);
        let has_started = Arc::new(AtomicBool::new(false));
        let watchdog = Watchdog {
            has_started: Arc::clone(&has_started),
            group: Arc::clone(group),
            policy: self.policy.clone(),
            method: self.method,
            holder: self.holder.clone(),
            proxy: self.proxy.take(),
            quota: self.quota.clone(),
            runtime: tokio::runtime::Handle::current(),
        };
        // It starts first, because the child's `exec` may already wait for its answer.
        let thread = std::thread::Builder::new().name("hive-watchdog".into());
        let (entered, has_entered) = std::sync::mpsc::channel();
        thread.spawn(move || watchdog.run(&answers, entered))?;
        let stdio = [stdio.stdin.into(), stdio.stdout.into(), stdio.stderr.into()];
        let Child { id, failure } = child::start(command, stdio, &entry)?;
        drop(entry);
        has_started.store(true, Ordering::Relaxed);
        has_entered.recv().ok();
        if let Some((holder, (layout, channel))) = self.holder.as_ref().zip(self.new_root.take()) {
            holder.built_roots.receive(layout, &channel);
        }

        group.start(id.as_raw_pid().cast_unsigned());
        crate::process::wait_without_reaping(id);
        if self.holder.is_some() {
            group.let_go();
        } else {
            group.kill();
        }
        let status = child::reap(id);
        failure.map_or(status, Err)
    }
}

fn unavailable(level: Level, cause: &dyn Display) -> Error {
    Error::new(ErrorKind::Unavailable, format!("`{level}` cannot be enforced here: {cause}"))
        .with_hint(format!(
            "{} runs scripts that you trust without confinement",
            Setting::Level("basic")
        ))
}
