//! Where `hive chat` keeps its conversation: in memory, and in a file if one is named.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_facade::{Error, History, Result};
use parking_lot::Mutex;

use crate::{console, files};

/// A history is never trimmed, and holds its images.
const MAX_BYTES: usize = 1024 * 1024 * 1024;

#[derive(Clone)]
pub(crate) struct HistoryStore {
    file: Option<PathBuf>,
    latest: Arc<Mutex<History>>,
}

/// Keeps other chats from the file until it is dropped.
pub(crate) struct TurnLock {
    _file: Option<File>,
}

impl HistoryStore {
    /// A file that cannot be read or written fails here, where it costs no turn.
    pub(crate) async fn open(file: Option<PathBuf>) -> Result<Self> {
        let store = Self { file, latest: Arc::default() };
        let (_lock, history) = store.start_turn().await?;
        store.save(history)?;
        Ok(store)
    }

    /// Waits for any other chat's turn on the same file, and gives the conversation with that turn in it.
    pub(crate) async fn start_turn(&self) -> Result<(TurnLock, History)> {
        let Some(path) = self.file.clone() else {
            return Ok((TurnLock { _file: None }, self.latest.lock().clone()));
        };
        let to_lock = path.clone();
        let locked = hive_io::blocking(move || lock(&to_lock)).await;
        let lock = locked.map_err(|cause| Error::io("write", &path, &cause))?;
        let is_empty = !path.metadata().is_ok_and(|file| file.len() > 0);
        let history =
            if is_empty { History::default() } else { files::read_json_within(&path, MAX_BYTES)? };
        Ok((TurnLock { _file: Some(lock) }, history))
    }

    pub(crate) fn save(&self, history: History) -> Result<()> {
        if let Some(path) = &self.file {
            files::write_json(path, &history)?;
        }
        *self.latest.lock() = history;
        Ok(())
    }
}

/// The lock is a file of its own, since each write replaces the history's.
fn lock(path: &Path) -> std::io::Result<File> {
    let target = files::regular_target(path)?;
    let name = format!(".{}.lock", target.file_name().unwrap_or_default().display());
    let file = File::options().append(true).create(true).open(target.with_file_name(name))?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            console::note("waiting for another chat's turn on the same history");
            file.lock()?;
        }
        Err(TryLockError::Error(cause)) => return Err(cause),
    }
    Ok(file)
}
