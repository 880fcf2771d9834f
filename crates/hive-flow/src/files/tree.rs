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

    /// `keep` stores a file's content, and gives its digest. `None` for a pipe, a socket or a device.
    pub(super) fn read(
        path: &Path,
        metadata: &Metadata,
        keep: impl FnOnce(&Path) -> io::Result<String>,
    ) -> io::Result<Option<Self>> {
        #[cfg(unix)]
        let mode = std::os::unix::fs::MetadataExt::mode(metadata) & 0o777;
        #[cfg(not(unix))]
        let mode = 0o644;
        Ok(match metadata.file_type() {
            kind if kind.is_dir() => Some(Self::Folder),
            kind if kind.is_file() => Some(Self::File { digest: keep(path)?, mode }),
            kind if kind.is_symlink() => Some(Self::Link(fs::read_link(path)?)),
            _ => None,
        })
    }
}

/// The relative path and the metadata of all that is at or under these `roots` of a folder, apart
/// from `left_out`. The empty root is the whole folder.
pub(super) fn list(
    folder: &Path,
    roots: &[PathBuf],
    left_out: Option<&Path>,
) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let is_listed = |entry: &walkdir::DirEntry| {
        Some(entry.path()) != left_out
            && !entry.file_name().as_encoded_bytes().starts_with(DRAFT.as_bytes())
    };
    let mut walks = Vec::new();
    for root in roots {
        let walk = if root.as_os_str().is_empty() {
            WalkDir::new(folder).min_depth(1)
        } else if is_reachable(folder, root, false)? && is_there(&folder.join(root))? {
            WalkDir::new(folder.join(root))
        } else {
            continue;
        };
        walks.push(walk.follow_root_links(false));
    }
    let (mut found, mut bytes) = (Vec::new(), 0);
    for entry in walks.into_iter().flat_map(|walk| walk.into_iter().filter_entry(is_listed)) {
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

fn is_there(path: &Path) -> io::Result<bool> {
    match path.symlink_metadata() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        found => found.map(|_| true),
    }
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
        Entry::Folder if path.symlink_metadata().is_ok_and(|it| it.is_dir()) => Ok(()),
        Entry::Folder => remove(path).and_then(|()| fs::create_dir(path)),
        Entry::File { .. } | Entry::Link(_) => {
            create(&draft, entry, blobs)?;
            fs::rename(draft, path)
        }
    }
}

/// Puts an entry where there is nothing.
pub(super) fn create(path: &Path, entry: &Entry, blobs: &Blobs) -> io::Result<()> {
    match entry {
        Entry::File { digest, mode } => blobs.copy_out(digest, path, *mode),
        Entry::Folder => fs::create_dir(path),
        #[cfg(unix)]
        Entry::Link(target) => std::os::unix::fs::symlink(target, path),
        #[cfg(windows)]
        Entry::Link(target) => std::os::windows::fs::symlink_file(target, path),
    }
}
