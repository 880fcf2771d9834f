//! A sandbox's disk quota. Only Unix has what it takes to keep one.

#[cfg(unix)]
mod meter;

use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result};

#[cfg(unix)]
pub(crate) use self::meter::Meter;
use crate::{Limits, Policy};

#[cfg(not(unix))]
#[derive(Default)]
pub(crate) struct Meter;

/// How much a sandbox may have added to the disk, as of the start of a command or a container.
#[derive(Clone)]
#[cfg_attr(not(unix), expect(dead_code, reason = "nothing is measured"))]
pub(crate) struct Quota {
    meter: Option<Arc<Meter>>,
    bytes: u64,
    limits: Limits,
    /// Whether it had been passed before. There is then just room for a command that removes files.
    pub(crate) was_full: bool,
}

#[cfg(unix)]
impl Quota {
    /// Has the sandbox's meter watch what the policy may write.
    pub(crate) fn new(policy: &Policy) -> Result<Self> {
        let (limits, bytes) = (policy.limits, policy.limits.disk_mb.saturating_mul(1 << 20));
        let Some(sandbox) = &policy.sandbox else {
            return Ok(Self { meter: None, bytes, limits, was_full: false });
        };
        sandbox.disk.watch(policy.write.iter().chain([&sandbox.folder]).map(AsRef::as_ref));
        let used = sandbox.disk.excess(bytes, || 0);
        // A command past the quota can write until the watchdog's next look, which would add up without end.
        if used.is_some_and(|used| used - bytes > bytes.max(1 << 30)) {
            let message =
                format!("the sandbox is far past its disk quota of {} MB", limits.disk_mb);
            return Err(Error::new(ErrorKind::Refused, message)
                .with_hint("remove its large files yourself, or start anew"));
        }
        let bytes = used.map_or(bytes, |used| used.saturating_add(1 << 20));
        Ok(Self { meter: Some(Arc::clone(&sandbox.disk)), bytes, limits, was_full: used.is_some() })
    }

    /// Why the commands must end, if they must.
    pub(crate) fn excess(&self) -> Option<String> {
        self.excess_with(|| 0)
    }

    /// The same, where `unnamed` weighs the open files that have been removed.
    pub(crate) fn excess_with(&self, unnamed: impl FnOnce() -> u64) -> Option<String> {
        self.meter.as_ref()?.excess(self.bytes, unnamed)?;
        Some(format!("passed its disk quota of {} MB", self.limits.disk_mb))
    }

    /// What has grown since the last look is not the commands'.
    pub(crate) fn skip_growth(&self) {
        if let Some(meter) = &self.meter {
            meter.watch(std::iter::empty());
        }
    }
}

#[cfg(not(unix))]
#[expect(clippy::unused_self, reason = "as on Unix")]
impl Quota {
    pub(crate) fn new(policy: &Policy) -> Result<Self> {
        if policy.limits.disk_mb != Limits::default().disk_mb && policy.limits.disk_mb != u64::MAX {
            return Err(Error::new(
                ErrorKind::Unavailable,
                "a disk quota cannot be enforced on Windows",
            ));
        }
        Ok(Self { meter: None, bytes: 0, limits: policy.limits, was_full: false })
    }

    pub(crate) fn excess(&self) -> Option<String> {
        None
    }

    pub(crate) fn skip_growth(&self) {}
}
