use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use hive_core::{Error, ErrorKind, Result};
use hive_sandbox::{Level, Limits};

use crate::approval::Approver;
use crate::grants::Grants;
use crate::{Approval, Runtime};

/// The host's policy for scripts. Nothing that a skill or a model says can widen it.
///
/// The default runs no scripts; [`Scripts::on`] runs them at `strict` with no grants.
#[derive(Clone, Default)]
#[must_use]
pub struct Scripts {
    pub(crate) enabled: bool,
    pub(crate) level: Level,
    pub(crate) limits: Limits,
    pub(crate) runtimes: Option<Vec<Runtime>>,
    pub(crate) grants: Grants,
    pub(crate) require_approval: bool,
    pub(crate) approver: Option<Approver>,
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

    /// How long each may run. The default is 30 seconds.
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

    /// Lets scripts read a file or a folder.
    pub fn allow_read(mut self, path: impl Into<PathBuf>) -> Self {
        self.grants.read.push(path.into());
        self
    }

    /// Lets scripts read and change a file or a folder.
    pub fn allow_write(mut self, path: impl Into<PathBuf>) -> Self {
        self.grants.write.push(path.into());
        self
    }

    /// Lets scripts see one of the host's environment variables.
    pub fn allow_env(mut self, name: impl Into<String>) -> Self {
        self.grants.env.push(name.into());
        self
    }

    /// Lets scripts reach any address, this machine's own too.
    pub fn allow_net(mut self, allow: bool) -> Self {
        self.grants.net = allow;
        self
    }

    /// Lets scripts reach this host. Only `sandbox` can enforce a list of hosts.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.grants.hosts.push(host.into());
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

    /// Refuses settings that cannot work, and turns the granted paths into real ones.
    pub(crate) fn checked(mut self) -> Result<Self> {
        let wrong = |message: &str| Err(Error::new(ErrorKind::Config, message));
        let Limits { timeout, max_output, memory_mb, .. } = self.limits;
        if timeout.is_zero() || max_output == 0 || memory_mb == 0 {
            return wrong("the scripts' timeout, memory and max_output must be above 0");
        }
        if !self.grants.hosts.is_empty() && self.level < Level::Sandbox {
            return wrong(
                "a list of hosts needs the level `sandbox`; `--allow-net` allows every host",
            );
        }
        if self.level == Level::Basic && memory_mb != Limits::default().memory_mb {
            return wrong("a memory limit needs the level `strict`");
        }
        for path in self.grants.read.iter_mut().chain(&mut self.grants.write) {
            *path = path.canonicalize().map_err(|cause| {
                Error::new(ErrorKind::Config, format!("cannot grant {}: {cause}", path.display()))
                    .with_hint("create it, or grant the folder that it will be in")
            })?;
        }
        Ok(self)
    }
}
