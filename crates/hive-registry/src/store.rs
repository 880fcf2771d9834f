//! Cache files. Each has a version and a checksum, and one that fails either counts as missing.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

const FORMAT: &[u8] = b"hive cache 1\n";

/// Projects and their skills come and go.
pub(crate) const UNUSED_LIFE: Duration = Duration::from_hours(30 * 24);

/// The value in a file and the bytes after it, as [`save`] wrote them.
pub fn load<T: DeserializeOwned, R>(
    path: &Path,
    with: impl FnOnce(T, &[u8]) -> Option<R>,
) -> Option<R> {
    let bytes = fs::read(path).ok()?;
    let read = || {
        let (checksum, mut rest) = bytes.strip_prefix(FORMAT)?.split_first_chunk()?;
        (xxh3_64(rest).to_le_bytes() == *checksum).then_some(())?;
        let value = rmp_serde::from_read(&mut rest).ok()?;
        with(value, rest)
    };
    let loaded = read();
    if loaded.is_none() {
        tracing::debug!(path = %path.display(), "a damaged or outdated cache is built again");
    }
    loaded
}

/// Hive works without its caches, so a failure is only logged.
pub fn save(path: &Path, value: &impl Serialize, tail: &[u8]) {
    if let Err(cause) = try_save(path, value, tail) {
        tracing::debug!(path = %path.display(), %cause, "cannot keep a cache");
    }
}

pub(crate) fn try_save(path: &Path, value: &impl Serialize, tail: &[u8]) -> io::Result<()> {
    let mut contents = rmp_serde::to_vec(value).map_err(io::Error::other)?;
    contents.extend_from_slice(tail);
    let checksum = xxh3_64(&contents).to_le_bytes();
    hive_io::replace_file(path, FORMAT.chain(&checksum[..]).chain(&contents[..]))
}

/// Keeps a file or folder from the next [`prune`].
pub(crate) fn touch(path: &Path) {
    hive_io::set_modified(path, std::time::SystemTime::now()).ok();
}

/// The same, now and then, for what is asked for often. Says whether it is still there.
pub(crate) fn keep_alive(path: &Path) -> bool {
    let Ok(modified) = fs::metadata(path).and_then(|it| it.modified()) else { return false };
    if modified.elapsed().is_ok_and(|idle| idle > Duration::from_hours(1)) {
        touch(path);
    }
    true
}

pub(crate) fn link(destination: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(destination, link);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(destination, link);
}

/// Removes what in `parent` has been neither changed nor touched for this long.
pub(crate) fn prune(parent: &Path, age: Duration) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|it| it.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|idle| idle > age)) {
            fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path())).ok();
        }
    }
}

/// The same for a folder that is too large to look through at every write.
pub(crate) fn prune_hourly(parent: &Path, age: Duration) {
    let mark = parent.join("pruned");
    let last = fs::metadata(&mark).and_then(|it| it.modified());
    if !last.is_ok_and(|it| it.elapsed().is_ok_and(|since| since < Duration::from_hours(1))) {
        File::create(mark).ok();
        prune(parent, age);
    }
}
