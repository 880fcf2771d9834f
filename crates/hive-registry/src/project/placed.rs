//! What Hive has put in a project's skills folder on this machine.
//!
//! The lock file cannot say, since a pull or another branch changes it and leaves the folders.

use std::collections::BTreeMap;

use hive_admit::Digest;
use hive_core::Result;
use serde::{Deserialize, Serialize};

use super::Project;
use crate::document;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Placed {
    /// While a folder is being swapped, it has two digests.
    pub folders: BTreeMap<String, Vec<Digest>>,
}

impl Placed {
    pub fn read(project: &Project) -> Result<Self> {
        Ok(document::read(&project.placed_file())?.unwrap_or_default())
    }

    pub fn has(&self, folder: &str, digest: Digest) -> bool {
        self.folders.get(folder).is_some_and(|it| it.contains(&digest))
    }
}
