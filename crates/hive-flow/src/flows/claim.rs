//! Sees that one process at a time works on a run.

use std::fs::{self, File, TryLockError};
use std::sync::Arc;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Result};
use hive_plan::{Plan, PlanStatus};

use super::{Flows, NewRun};
use crate::PlanRun;
use crate::files::copy_in;

/// A run that this process alone may work on.
pub(super) struct Claim {
    pub(super) run: PlanRun,
    pub(super) plan: Arc<Plan>,
    _lock: File,
}

/// Every method blocks.
impl Flows {
    pub(super) fn create(&self, NewRun { id, plan, folder, inputs }: NewRun) -> Result<Claim> {
        let id = id.unwrap_or_else(|| format!("{:012x}", fastrand::u64(..1 << 48)));
        let own = self.folder(&id);
        let is_plain = id.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        if !is_plain || !(1..=64).contains(&id.len()) || self.journal.has(&id)? {
            let message = "a run's id must be new, and of up to 64 letters, digits and hyphens";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let lock = self.lock(&id)?;
        let folder = folder.unwrap_or_else(|| own.join("work"));
        let create = || {
            let folder = fs::create_dir_all(&folder)
                .and_then(|()| folder.canonicalize())
                .map_err(|cause| Error::io("make a work folder at", &folder, &cause))?;
            if own.canonicalize().is_ok_and(|own| own.starts_with(&folder))
                && self.home.canonicalize().is_ok_and(|home| folder.starts_with(home))
            {
                return Err(Error::new(
                    ErrorKind::InvalidInput,
                    "Hive's home cannot be a work folder",
                ));
            }
            inputs.iter().try_for_each(|input| copy_in(input, &folder))?;
            Ok(Claim { run: self.journal.create(&id, &plan, &folder)?, plan, _lock: lock })
        };
        create().inspect_err(|_| drop(fs::remove_dir_all(&own)))
    }

    pub(super) fn claim(&self, id: &str) -> Result<Claim> {
        let lock = self.lock(&self.journal.run(id)?.id)?;
        let run = self.journal.run(id)?;
        Ok(Claim { plan: Arc::new(self.journal.log(&run).plan()?), run, _lock: lock })
    }

    fn lock(&self, id: &str) -> Result<File> {
        let path = self.folder(id).join("lock");
        let failed = |cause| Error::io("lock", &path, &cause);
        let file = fs::create_dir_all(self.folder(id))
            .and_then(|()| File::create(&path))
            .map_err(failed)?;
        // Whoever lists the runs holds it for a moment.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(25)),
                Err(TryLockError::Error(cause)) => return Err(failed(cause)),
            }
        }
        Err(Error::new(ErrorKind::Unavailable, format!("the run `{id}` is still running")))
    }

    pub(super) fn is_claimed(&self, id: &str) -> bool {
        File::open(self.folder(id).join("lock")).is_ok_and(|it| it.try_lock_shared().is_err())
    }

    /// A run whose lock is free has lost its process, unless it is on a cluster.
    pub(super) fn as_of_now(&self, mut run: PlanRun) -> PlanRun {
        let is_here =
            |run: &PlanRun| run.status == PlanStatus::Running && run.submitted_at.is_none();
        if is_here(&run) && !self.is_claimed(&run.id) {
            // It may have ended just now.
            run = self.journal.run(&run.id).unwrap_or(run);
            if is_here(&run) {
                run.status = PlanStatus::Interrupted;
            }
        }
        run
    }
}
