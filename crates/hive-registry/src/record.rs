//! What reading one skill's folder gave, and how to tell that reading it again would give the same.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use hive_core::{Diagnostic, Manifest, Parsed, Parser, SkillFiles};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_128};

use crate::stamp::stamp;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) folder: PathBuf,
    /// The names, from the folder, of what was read or would be if it were there.
    sources: Vec<String>,
    /// `None` where the files must be read again in any case.
    stamp: Option<u64>,
    /// Of the folder's path and the files' bytes.
    pub(crate) digest: u128,
    pub(crate) content: Option<Content>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) path: PathBuf,
    pub(crate) manifest: Arc<Manifest>,
    pub(crate) body_hash: u64,
}

impl Record {
    /// The record of these files, and the body apart.
    pub(crate) fn parse(
        folder: &Path,
        files: Result<SkillFiles, Diagnostic>,
        parser: &dyn Parser,
    ) -> (Self, String) {
        let mut record = Self { folder: folder.into(), ..Self::default() };
        let files = match files {
            Ok(files) => files,
            Err(fault) => return (Self { diagnostics: vec![fault], ..record }, String::new()),
        };
        let mut hasher = Xxh3Default::new();
        folder.as_os_str().hash(&mut hasher);
        files.iter().for_each(|file| file.hash(&mut hasher));
        record.digest = hasher.digest128();
        record.sources = files.iter().map(|(name, _)| name.to_owned()).collect();

        let (parsed, diagnostics) = parser.parse(&files);
        record.diagnostics = diagnostics;
        let Some(Parsed { manifest, body, .. }) = parsed else { return (record, String::new()) };
        let (path, body_hash) = (files.main_path(), xxh3_64(body.as_bytes()));
        record.content = Some(Content { path, manifest: manifest.into(), body_hash });
        (record, body)
    }

    /// The same for a skill that is defined in code.
    pub(crate) fn defined(folder: &Path, Parsed { manifest, body, .. }: &Parsed) -> (Self, String) {
        let digest = xxh3_128(format!("{}{manifest:?}{body}", folder.display()).as_bytes());
        let (path, body_hash) = (folder.join("SKILL.md"), xxh3_64(body.as_bytes()));
        let content = Some(Content { path, manifest: manifest.clone().into(), body_hash });
        (Self { folder: folder.into(), digest, content, ..Self::default() }, body.clone())
    }

    /// Notes the state of the files that were read, and of these others, unless reading failed.
    pub(crate) fn fingerprint<'a>(
        &mut self,
        others: impl Iterator<Item = &'a str>,
        before_reading: SystemTime,
    ) {
        if !self.sources.is_empty() {
            self.sources.extend(others.map(str::to_owned));
            self.stamp = self.stamp_at(before_reading);
        }
    }

    pub(crate) fn is_current(&self, now: SystemTime) -> bool {
        self.stamp.is_some() && self.stamp == self.stamp_at(now)
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (self.digest, self.stamp) == (other.digest, other.stamp)
    }

    /// Serde writes only paths that are UTF-8.
    pub(crate) fn is_worth_saving(&self) -> bool {
        self.stamp.is_some() && self.folder.to_str().is_some()
    }

    /// The folder's own time tells of files that come and go.
    fn stamp_at(&self, now: SystemTime) -> Option<u64> {
        let files = self.sources.iter().map(|name| self.folder.join(name));
        stamp(files.chain([self.folder.clone()]), now)
    }
}
