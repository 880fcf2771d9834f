use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Manifest, Result};

/// A server that lists skills and hands out their bytes. Nothing that it says is trusted.
#[async_trait]
pub trait Remote: Send + Sync {
    /// Every version of every skill that it has.
    async fn offers(&self) -> Result<Vec<RemoteSkill>>;

    /// The bytes at an address from one of its offers.
    async fn read(&self, address: &str) -> Result<Vec<u8>>;
}

/// One version of a skill, as a [`Remote`] lists it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RemoteSkill {
    /// As much as the listing says.
    pub manifest: Manifest,
    /// The names of its intents.
    pub intents: Vec<String>,
    /// What to download.
    pub parts: Vec<RemoteFile>,
    /// Whether its publisher has withdrawn it. Only a lock file still gets it.
    pub is_yanked: bool,
}

impl RemoteSkill {
    /// A skill that is made of these parts.
    pub fn new(manifest: Manifest, parts: Vec<RemoteFile>) -> Self {
        Self { manifest, intents: Vec::new(), parts, is_yanked: false }
    }
}

/// One download of an [`RemoteSkill`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RemoteFile {
    /// The file's path in the skill. `None` for an archive of the whole skill.
    pub path: Option<String>,
    /// What [`Remote::read`] takes.
    pub address: String,
    /// `sha256:` and the digest of its bytes, if the listing has one.
    pub digest: Option<String>,
}

impl RemoteFile {
    /// A file, or with no path an archive.
    pub fn new(path: Option<String>, address: impl Into<String>, digest: Option<String>) -> Self {
        Self { path, address: address.into(), digest }
    }
}
