//! Brings the files that scripts saved in their home or in `/tmp` into the work folder.

mod copy;
mod litter;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use self::copy::{Copied, Stamp};
use self::litter::Litter;
use crate::protected;

/// Within a script's home, its `TMPDIR`.
pub(crate) const TEMPORARY: &str = ".tmp";

pub(crate) struct SavedFiles {
    litter: Litter,
    /// Each source that was copied, as it was then, with its copy.
    copied: HashMap<PathBuf, (Stamp, Copied)>,
    /// The most that the copies may hold. A file with holes costs a script nothing, but its copy has none.
    max_bytes: u64,
}

impl SavedFiles {
    pub(crate) fn new(max_bytes: u64) -> Self {
        Self { litter: Litter::default(), copied: HashMap::new(), max_bytes }
    }

    /// Takes note of the files that a command or its output names.
    pub(crate) fn note_names(&mut self, text: &str) {
        self.litter.note_names(text);
    }

    /// Copies what has changed in `top/inside` to the folder `name` in `work`. It replaces only its own
    /// copies, and those only if nobody has changed them. It blocks.
    pub(crate) fn collect(
        &mut self,
        top: &Path,
        inside: &str,
        work: &Path,
        name: &str,
    ) -> io::Result<()> {
        let source = top.join(inside);
        let entries = WalkDir::new(&source).follow_root_links(false).min_depth(1).into_iter();
        let entries: Vec<DirEntry> =
            entries.filter_entry(|entry| !self.litter.includes(entry)).flatten().collect();
        let mut room =
            self.max_bytes.saturating_sub(self.copied.values().map(|((size, _), _)| size).sum());
        let mut outcome = Ok(());
        for entry in entries.iter().filter(|entry| entry.file_type().is_file()) {
            let Ok(metadata) = entry.metadata() else { continue };
            let stamp = (metadata.len(), metadata.modified().ok());
            let earlier = self.copied.get(entry.path());
            // A file that was mounted in `/tmp` has left an empty one that nobody may write.
            let is_mount_point = stamp.0 == 0 && metadata.permissions().readonly();
            if is_mount_point || earlier.is_some_and(|(known, _)| *known == stamp) {
                continue;
            }
            let relative = entry.path().strip_prefix(&source).map_err(io::Error::other)?;
            let Some(left) =
                (room + earlier.map_or(0, |((size, _), _)| *size)).checked_sub(stamp.0)
            else {
                outcome = Err(io::Error::other(format!(
                    "{} would pass the disk quota",
                    relative.display()
                )));
                continue;
            };
            room = left;
            let to: PathBuf =
                [OsStr::new(name)].into_iter().chain(relative).map(harmless).collect();
            if let Some((_, earlier)) = self.copied.remove(entry.path()) {
                earlier.remove(work);
            }
            match Copied::make(top, &Path::new(inside).join(relative), stamp.0, work, &to) {
                Ok(copy) => drop(self.copied.insert(entry.path().into(), (stamp, copy))),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => outcome = Err(cause),
            }
        }
        outcome
    }

    /// Removes the copies of the files that scripts have since removed. It blocks.
    pub(crate) fn forget_removed(&mut self, work: &Path) {
        let is_removed = |source: &PathBuf| {
            source.symlink_metadata().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)
        };
        for (_, (_, copy)) in self.copied.extract_if(|source, _| is_removed(source)) {
            copy.remove(work);
        }
    }
}

fn harmless(name: &OsStr) -> OsString {
    if protected::is_protected_name(name) { protected::disarmed(name) } else { name.into() }
}
