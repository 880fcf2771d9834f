//! What is in a folder, and the two ways to change that.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Blobs;

const MAX_ENTRIES: usize = 100_000;
const MAX_BYTES: u64 = 2 << 30;
/// A run has one name for its drafts, so that one which a kill left behind is replaced by the next.
pub(super) const DRAFT: &str = ".hive-draft";

/// By relative path, which puts a folder before what it holds.
pub(crate) type Tree = BTreeMap<PathBuf, Entry>;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    File { digest: String, mode: u32 },
    Folder,
    Link(PathBuf),
}

impl Entry {
    pub(crate) fn digest(&self) -> Option<&str> {
        if let Self::File { digest, .. } = self { Some(digest) } else { None }
    }

    /// Keeps a file's content in `blobs`. `None` for a pipe, a socket or a device.
    pub(super) fn read(
        path: &Path,
        metadata: &Metadata,
        blobs: &Blobs,
    ) -> io::Result<Option<Self>> {
        #[cfg(unix)]
        let mode = std::os::unix::fs::MetadataExt::mode(metadata) & 0o777;
        #[cfg(not(unix))]
        let mode = 0o644;
        Ok(match metadata.file_type() {
            kind if kind.is_dir() => Some(Self::Folder),
            kind if kind.is_file() => Some(Self::File { digest: blobs.put(path)?, mode }),
            kind if kind.is_symlink() => Some(Self::Link(fs::read_link(path)?)),
            _ => None,
        })
    }
}

/// The relative path and the metadata of all that is in a folder, apart from `left_out`.
pub(super) fn list(folder: &Path, left_out: Option<&Path>) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let (mut found, mut bytes) = (Vec::new(), 0);
    let walk = WalkDir::new(folder).min_depth(1).follow_root_links(false).into_iter();
    for entry in walk.filter_entry(|it| {
        Some(it.path()) != left_out
            && !it.file_name().as_encoded_bytes().starts_with(DRAFT.as_bytes())
    }) {
        let entry = entry?;
        let (path, metadata) = (
            entry.path().strip_prefix(folder).unwrap_or(entry.path()),
            entry.path().symlink_metadata()?,
        );
        let target = metadata.is_symlink().then(|| fs::read_link(entry.path())).transpose()?;
        if path.to_str().is_none() || target.is_some_and(|it| it.to_str().is_none()) {
            return Err(io::Error::other(format!("the name {} is not UTF-8", path.display())));
        }
        bytes += metadata.len();
        if found.len() == MAX_ENTRIES || bytes > MAX_BYTES {
            let limit = format!("it has more than {MAX_ENTRIES} files or {} GiB", MAX_BYTES >> 30);
            return Err(io::Error::other(limit));
        }
        found.push((path.to_owned(), metadata));
    }
    Ok(found)
}

/// Whether a path from another machine names something inside a folder.
pub(crate) fn is_contained(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|it| matches!(it, Component::Normal(_)))
}

/// Whether each folder on the way to a path is a real one. With `makes`, missing ones are made.
pub(super) fn is_reachable(folder: &Path, path: &Path, makes: bool) -> io::Result<bool> {
    let mut on_the_way = folder.to_owned();
    for name in path.parent().into_iter().flatten() {
        on_the_way.push(name);
        match on_the_way.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => {}
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && makes => {
                fs::create_dir(&on_the_way)?;
            }
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// A folder that still holds something stays.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{DirectoryNotEmpty, NotFound};
    let is_folder = path.symlink_metadata().is_ok_and(|it| it.is_dir());
    match if is_folder { fs::remove_dir(path) } else { fs::remove_file(path) } {
        Err(cause) if !matches!(cause.kind(), NotFound | DirectoryNotEmpty) => Err(cause),
        _ => Ok(()),
    }
}

/// Puts an entry in the place of a file, a link or nothing. A file appears whole or not at all.
pub(super) fn put(path: &Path, entry: &Entry, blobs: &Blobs) -> io::Result<()> {
    let draft = path.with_file_name(format!("{DRAFT}-{}", blobs.run));
    remove(&draft)?;
    match entry {
        Entry::Folder if path.symlink_metadata().is_ok_and(|it| it.is_dir()) => return Ok(()),
        Entry::Folder => return remove(path).and_then(|()| fs::create_dir(path)),
        Entry::File { digest, mode } => blobs.copy_out(digest, &draft, *mode)?,
        #[cfg(unix)]
        Entry::Link(target) => std::os::unix::fs::symlink(target, &draft)?,
        #[cfg(windows)]
        Entry::Link(target) => std::os::windows::fs::symlink_file(target, &draft)?,
    }
    fs::rename(draft, path)
}
