//! Removes the runs that have long been idle.

use std::fs::File;
use std::path::Path;

use hive_core::Result;
use hive_workbench::{Cleaning, Removed};

use super::Flows;

impl Flows {
    pub(crate) fn exist(home: &Path) -> bool {
        home.join("flows").is_dir()
    }

    pub(crate) async fn clean(&self, cleaning: Cleaning) -> Result<Vec<Removed>> {
        self.blocking(move |flows| {
            let mut removed = Vec::new();
            for id in flows.journal.local_ids()? {
                // Each claim rewrites this file, so its time says when the run was last worked on.
                let lock = File::open(flows.folder(&id).join("lock"));
                if lock.as_ref().map_or(true, |lock| lock.try_lock().is_ok()) {
                    removed.extend(
                        cleaning
                            .folder("plan", &flows.folder(&id), || flows.journal.remove(&id))?,
                    );
                }
            }
            Ok(removed)
        })
        .await
    }
}
