//! The paths on disk that make up a skill.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// Far above the 1,104 files of the largest of 4,720 public skills.
pub(crate) const MAX_ENTRIES: usize = 20_000;
pub(crate) const MAX_BYTES: u64 = 256 * 1024 * 1024;
const MAX_OWN_FILE_BYTES: u64 = 16 * 1024 * 1024;

const DEPENDENCIES: [&str; 3] = ["node_modules", ".venv", "venv"];

/// How much of a folder counts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// Installed dependencies and large data are only pointed at.
    Own,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Folder,
    File,
    Link,
    /// Not looked into.
    Bulk,
}

/// What is in some real folders or files, parents first.
pub(crate) struct Footprint {
    pub(crate) entries: Vec<(PathBuf, Kind)>,
    /// Whether that is all of it, and no limit was reached.
    pub(crate) is_whole: bool,
}

impl Footprint {
    pub(crate) fn of(tops: impl IntoIterator<Item: AsRef<Path>>, reach: Reach) -> io::Result<Self> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for top in tops {
            let walk = WalkDir::new(top).sort_by_file_name().into_iter();
            let mut walk = walk.filter_entry(|it| it.depth() == 0 || !is_litter(it.file_name()));
            while let Some(entry) = walk.next().transpose()? {
                let Some(kind) = kind(&entry, reach)? else { continue };
                match kind {
                    Kind::Bulk if entry.file_type().is_dir() => walk.skip_current_dir(),
                    Kind::File => bytes += entry.metadata()?.len(),
                    _ => {}
                }
                if entries.len() == MAX_ENTRIES || bytes > MAX_BYTES {
                    return Ok(Self { entries, is_whole: false });
                }
                entries.push((entry.into_path(), kind));
            }
        }
        Ok(Self { entries, is_whole: true })
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.entries.iter().map(|(path, _)| path.clone())
    }
}

/// `None` for a pipe, a socket or a device.
fn kind(entry: &DirEntry, reach: Reach) -> io::Result<Option<Kind>> {
    let (kind, is_own) = (entry.file_type(), reach == Reach::Own);
    Ok(if kind.is_dir() {
        let is_bulk =
            is_own && entry.depth() > 0 && DEPENDENCIES.iter().any(|it| entry.file_name() == *it);
        Some(if is_bulk { Kind::Bulk } else { Kind::Folder })
    } else if kind.is_file() {
        let is_bulk = is_own && entry.metadata()?.len() > MAX_OWN_FILE_BYTES;
        Some(if is_bulk { Kind::Bulk } else { Kind::File })
    } else {
        kind.is_symlink().then_some(Kind::Link)
    })
}

fn is_litter(name: &OsStr) -> bool {
    [".git", "__pycache__", ".DS_Store", "__MACOSX"].iter().any(|it| name == *it)
}
