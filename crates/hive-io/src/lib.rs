//! The plumbing that Hive's crates share, and that `hive-core` cannot hold since it does no I/O.
//!
//! [`blocking`] and [`drop_elsewhere`] keep slow work off tokio's workers. [`replace_file`] and
//! [`create_file`] write a file whole or not at all.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("notes/today.txt");
//! hive_io::create_file(&path, &b"first"[..])?;
//! assert!(hive_io::create_file(&path, &b"second"[..]).is_err());
//! assert_eq!(hive_io::read_file(&path, 1 << 20)?, b"first");
//! # Ok::<(), std::io::Error>(())
//! ```

#[cfg(feature = "sqlite")]
pub mod sqlite;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use hive_core::{Error, ErrorKind, Result};
use tempfile::NamedTempFile;

/// Runs `work` off tokio's workers, and passes on its panic.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let task = tokio::task::spawn_blocking(work);
    match task.await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Drops a value whose clean-up blocks off tokio's workers, without waiting for it.
pub fn drop_elsewhere(value: impl Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        // A tuple's fields are dropped in order.
        let both = (value, PendingDrop::new());
        runtime.spawn_blocking(move || drop(both));
    }
}

/// Blocks until all that went to [`drop_elsewhere`] has been dropped, for a program that is about to exit.
pub fn wait_for_drops(patience: Duration) {
    let pending = PENDING_DROPS.lock().unwrap_or_else(PoisonError::into_inner);
    drop(ALL_DROPPED.wait_timeout_while(pending, patience, |count| *count > 0));
}

static PENDING_DROPS: Mutex<usize> = Mutex::new(0);
static ALL_DROPPED: Condvar = Condvar::new();

struct PendingDrop;

impl PendingDrop {
    fn new() -> Self {
        *PENDING_DROPS.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        Self
    }
}

impl Drop for PendingDrop {
    fn drop(&mut self) {
        *PENDING_DROPS.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        ALL_DROPPED.notify_all();
    }
}

/// A number that nobody can guess, as two hexadecimal digits for each of its bytes.
pub fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|cause| {
        Error::new(ErrorKind::Io, format!("cannot get a random number: {cause}"))
    })?;
    Ok(hex::encode(bytes))
}

/// Dates a file or a folder. Windows does that only through a handle that may write.
pub fn set_modified(path: &Path, time: std::time::SystemTime) -> io::Result<()> {
    filetime::set_file_mtime(path, time.into())
}

/// Reads a regular file of at most `limit` bytes. A pipe or a device, which may never end, is refused.
pub fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > limit {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
    }
    let mut bytes = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or_default());
    // Stopping at the known size spares the call that would find the end.
    File::open(path)?.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Writes a file that only its owner can read, in place of any that is there, and its folders.
pub fn replace_file(path: &Path, content: impl Read) -> io::Result<()> {
    draft(path, content)?.persist(path)?;
    Ok(())
}

/// The same, but fails if there is such a file.
pub fn create_file(path: &Path, content: impl Read) -> io::Result<()> {
    draft(path, content)?.persist_noclobber(path)?;
    Ok(())
}

/// Copies a file with its permissions, whole or not at all. Fails if the target exists.
pub fn copy_file(source: &Path, target: &Path) -> io::Result<()> {
    let draft = draft(target, io::empty())?;
    fs::copy(source, &draft)?;
    draft.persist_noclobber(target)?;
    Ok(())
}

fn draft(path: &Path, mut content: impl Read) -> io::Result<NamedTempFile> {
    let folder = std::path::absolute(path)?.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    io::copy(&mut content, draft.as_file_mut())?;
    Ok(draft)
}

/// Makes a folder and those in it writable, since one that a script made read-only could not be emptied. It blocks.
pub fn unlock_folders(top: &Path) {
    #[cfg(unix)]
    for entry in walkdir::WalkDir::new(top).follow_root_links(false).into_iter().flatten() {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};

        let folder = entry.file_type().is_dir().then(|| entry.path().symlink_metadata());
        if let Some(Ok(found)) = folder
            && found.mode() & 0o700 != 0o700
            && fs::set_permissions(entry.path(), PermissionsExt::from_mode(found.mode() | 0o700))
                .is_ok()
            && found.mode() & 0o500 != 0o500
        {
            // The walk has already failed to list it.
            unlock_folders(entry.path());
        }
    }
    #[cfg(not(unix))]
    let _ = top;
}
