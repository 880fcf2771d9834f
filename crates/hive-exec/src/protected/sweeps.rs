//! The sweeps of one job, under a back end that guards only the files that exist.

use std::sync::Arc;

use hive_core::Events;
use hive_io::blocking;
use hive_sandbox::Policy;

use super::sweep::{Keeping, Sweep};
use crate::Job;
use crate::scratch::Scratch;

/// It sweeps when it is dropped, and so also after a job that is cancelled.
#[derive(Default)]
pub(crate) struct Sweeps {
    folders: Vec<Sweep>,
    scratch: Option<Arc<Scratch>>,
    events: Events,
}

impl Sweeps {
    pub(crate) async fn begin(job: &Job) -> Self {
        let job = job.clone();
        blocking(move || {
            let (scratch, guards) = (Arc::clone(&job.work.scratch), job.guards());
            {
                // Or what a process in the background has made would be taken for the user's.
                let mut open = scratch.open_sweeps.lock();
                for warning in open.iter().filter_map(Sweep::run) {
                    job.events.warn(warning);
                }
                open.retain(|sweep| guards.iter().all(|guard| guard.folder() != sweep.folder()));
            }
            let keeping = if job.machine.scripts.run_in_container() {
                Keeping::FilesAndFolders
            } else {
                Keeping::Files
            };
            let folders = guards.into_iter().map(|guard| Sweep::new(guard, keeping)).collect();
            Self { folders, scratch: Some(scratch), events: job.events.clone() }
        })
        .await
    }

    /// Names the protected files that are there now.
    pub(crate) fn protect(&self, mut policy: Policy) -> Policy {
        for sweep in &self.folders {
            policy = policy.write_guarded(sweep.guard());
        }
        policy
    }

    pub(crate) async fn end(self) {
        if !self.folders.is_empty() {
            blocking(move || drop(self)).await;
        }
    }
}

impl Drop for Sweeps {
    fn drop(&mut self) {
        for warning in self.folders.iter().filter_map(Sweep::run) {
            self.events.warn(warning);
        }
        if let Some(scratch) =
            self.scratch.as_ref().filter(|scratch| scratch.sandbox.has_container_processes())
        {
            scratch.open_sweeps.lock().append(&mut self.folders);
        }
    }
}
