use std::fmt::Debug;
use std::path::{Path, PathBuf};

use hive_core::{Parsed, Result, async_trait};

use crate::naming::Members;

/// A root whose skills are elsewhere, and are copied here as they are needed.
#[async_trait]
pub trait Mirror: Debug + Send + Sync {
    /// Where the skills come from, for messages.
    fn address(&self) -> String;

    /// The path that stands for the root.
    fn root(&self) -> &Path;

    /// The folder that each skill has, or will have.
    fn folders(&self) -> Vec<PathBuf>;

    /// The plugins that its skills came from.
    fn members(&self) -> Members;

    /// What the listing says of a skill that has not been fetched.
    fn listed(&self, folder: &Path) -> Option<Parsed>;

    /// Asks for the listing. A source that is down leaves what is cached, and a warning.
    async fn refresh(&self, is_forced: bool);

    /// Sees that a skill's folder is there, and is as it was downloaded.
    async fn fetch(&self, folder: &Path) -> Result<()>;
}
