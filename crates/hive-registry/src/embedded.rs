use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use hive_core::{Error, Parser, Result, SkillFiles};
use sha2::{Digest, Sha256};

/// The folder beside the skills that holds what several of them use, as `../shared/`.
const SHARED: &str = "shared";

/// Skills that are read from memory, and reach the disk only when their files are needed.
#[derive(Debug)]
pub(crate) struct Embedded {
    files: BTreeMap<&'static Path, &'static [u8]>,
    /// Where they are, or will be, unpacked.
    pub(crate) folder: PathBuf,
}

impl Embedded {
    pub(crate) fn new(
        files: impl IntoIterator<Item = (&'static Path, &'static [u8])>,
        cache: &Path,
    ) -> Self {
        let files: BTreeMap<_, _> = files.into_iter().collect();
        let mut hasher = Sha256::new();
        for (path, bytes) in &files {
            hasher.update(format!("{}\0{}\0", path.display(), bytes.len()));
            hasher.update(bytes);
        }
        let digest = hasher.finalize()[..8].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        Self { files, folder: cache.join(format!("{digest:016x}")) }
    }

    pub(crate) fn skill_folders(&self) -> Vec<PathBuf> {
        let nested = self.files.keys().filter(|path| path.iter().count() > 1);
        let names: BTreeSet<_> = nested.filter_map(|path| path.iter().next()).collect();
        names
            .into_iter()
            .filter(|name| *name != SHARED)
            .map(|name| self.folder.join(name))
            .collect()
    }

    pub(crate) fn read(&self, folder: &Path, parser: &dyn Parser) -> SkillFiles {
        let skill = folder.strip_prefix(&self.folder).unwrap_or(folder);
        let mut files = SkillFiles::new(folder);
        for name in parser.files() {
            if let Some(bytes) = self.files.get(skill.join(name).as_path()) {
                files = files.with(*name, *bytes);
            }
        }
        files
    }

    /// Writes each file that is missing or changed, so that a damaged cache mends itself.
    pub(crate) fn unpack(&self, folder: &Path) -> Result<()> {
        for (relative, bytes) in &self.files {
            let path = self.folder.join(relative);
            let is_needed = path.starts_with(folder) || relative.starts_with(SHARED);
            if is_needed && !fs::read(&path).is_ok_and(|found| found == *bytes) {
                hive_io::replace_file(&path, *bytes).map_err(|cause| {
                    Error::io("unpack", &path, &cause)
                        .with_hint("set HIVE_HOME to a writable folder")
                })?;
            }
        }
        Ok(())
    }
}
