//! Which of Linux's means confines a command.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::Result;

use super::holder::Holder;
use super::{bubblewrap, files, unavailable};
use crate::{Backend, Level, Policy, Protection};

const NO_NAMESPACES: &str = "\
    this machine forbids unprivileged namespaces, so scripts have no /tmp, /proc, user entry, terminal or \
    loopback, and no process outlives its command. On Ubuntu, give the program that runs Hive an AppArmor \
    profile that allows `userns`; start a container with `--security-opt seccomp=unconfined \
    --security-opt apparmor=unconfined --security-opt systempaths=unconfined`";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    /// With the kernel's version of it.
    Landlock(i32),
    /// The same within the namespaces of a lasting sandbox.
    Lasting(i32),
    Bubblewrap,
    Gvisor,
}

impl Method {
    pub(super) fn choose(policy: &Policy) -> Result<(Self, Option<Arc<Holder>>)> {
        let version = files::landlock_version();
        if let (Level::Strict, Some(version), Some(sandbox), false) =
            (policy.level, version, &policy.sandbox, has_top(policy))
            && let Some(holder) = sandbox.holder.get()
        {
            return Ok((Self::Lasting(version), Some(holder)));
        }
        Ok((Self::for_one_command(policy, version)?, None))
    }

    fn for_one_command(policy: &Policy, version: Option<i32>) -> Result<Self> {
        match (policy.level, policy.backend, version) {
            (Level::Sandbox, Backend::Gvisor, _) => Ok(Self::Gvisor),
            (Level::Sandbox, ..) => Ok(Self::Bubblewrap),
            (.., version) if (version.is_none() || policy.explores) && bubblewrap::works() => {
                Ok(Self::Bubblewrap)
            }
            (.., Some(version)) => Ok(Self::Landlock(version)),
            _ => Err(unavailable(policy.level, &"it needs Landlock (Linux 5.13) or bubblewrap")),
        }
    }

    /// The host's folder that the supervisor puts in the place of `/dev/shm`, if it must.
    pub(super) fn shared_memory(self, policy: &Policy) -> Option<PathBuf> {
        let sandbox = policy.sandbox.as_ref().filter(|_| matches!(self, Self::Landlock(_)))?;
        Some(sandbox.shared_memory())
    }

    /// What a command that was meant for a lasting sandbox does without.
    pub(super) fn missing(self, policy: &Policy) -> Option<&'static str> {
        match self {
            _ if policy.sandbox.is_none() || policy.level != Level::Strict => None,
            Self::Lasting(_) => None,
            _ if has_top(policy) => Some(
                "with `/` granted, scripts have no /tmp or loopback of their own, and no process outlives its command",
            ),
            _ if files::landlock_version().is_none() => Some(
                "this kernel has no Landlock (Linux 5.13), so each command has a sandbox to itself, and no process outlives it",
            ),
            _ => Some(NO_NAMESPACES),
        }
    }

    /// How many processes the back end itself adds to the command's.
    pub(super) fn own_processes(self) -> usize {
        match self {
            Self::Landlock(_) => 0,
            Self::Lasting(_) => 1,
            Self::Bubblewrap => 2,
            Self::Gvisor => 8,
        }
    }

    pub(super) fn protections(self, policy: &Policy) -> Vec<Protection> {
        let own = match self {
            Self::Landlock(_) | Self::Lasting(_) => Protection::Landlock,
            Self::Bubblewrap => Protection::Bubblewrap,
            Self::Gvisor => Protection::Gvisor,
        };
        let is_sandbox = policy.level == Level::Sandbox;
        let optional = [
            (Protection::Namespaces, matches!(self, Self::Lasting(_))),
            (Protection::NoNetwork, !policy.network && !policy.uses_proxy()),
            (Protection::HostProxy, policy.uses_proxy() && !policy.network),
            (Protection::ResourceLimits, is_sandbox),
            (Protection::NoExecute, is_sandbox && !policy.execute),
        ];
        let optional = optional.into_iter().filter_map(|(it, applies)| applies.then_some(it));
        [own, Protection::Seccomp, Protection::Watchdog].into_iter().chain(optional).collect()
    }
}

/// Nothing can be mounted over the top folder that the command's own are in.
fn has_top(policy: &Policy) -> bool {
    policy.read.iter().chain(&policy.write).any(|path| path == Path::new("/"))
}
