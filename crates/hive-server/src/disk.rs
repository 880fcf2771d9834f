//! Notices that the disk is full, and that it has room again.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use tokio::sync::{Mutex, Notify};

use crate::app::App;
use crate::failure::Failure;

/// With less room than this, the server's own records may not fit.
const PROBE_BYTES: usize = 256 << 10;
/// Anybody may ask for the health, and must not make the server write without end.
const PROBE_EVERY: Duration = Duration::from_millis(250);
const RETRY_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Disk {
    folder: Arc<PathBuf>,
    /// When the last probe was, and whether it found the disk full.
    latest: Mutex<Option<(Instant, bool)>>,
    trouble: Notify,
}

impl Disk {
    pub(crate) fn new(folder: Arc<PathBuf>) -> Self {
        Self { folder, latest: Mutex::default(), trouble: Notify::new() }
    }

    /// It tries a write, since free blocks say nothing of a user's quota or of free inodes.
    pub(crate) async fn is_full(&self) -> bool {
        let mut latest = self.latest.lock().await;
        if let Some((_, is_full)) = latest.filter(|(time, _)| time.elapsed() < PROBE_EVERY) {
            return is_full;
        }
        let folder = Arc::clone(&self.folder);
        let probe = move || tempfile::tempfile_in(&*folder)?.write_all(&vec![1; PROBE_BYTES]);
        let fault = hive_io::blocking(probe).await.err().map(|cause| cause.kind());
        let is_full = matches!(fault, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded));
        let was_full = latest.replace((Instant::now(), is_full)).is_some_and(|(_, was)| was);
        let folder = self.folder.display();
        if is_full && !was_full {
            tracing::error!(%folder, "the disk is full, so new work fails until there is room");
            self.trouble.notify_one();
        } else if was_full && !is_full {
            tracing::warn!(%folder, "the disk has room again");
        }
        is_full
    }

    /// Something has failed in a way that a full disk would explain.
    pub(crate) async fn is_to_blame(&self) -> bool {
        if let Some((time, _)) = &mut *self.latest.lock().await {
            *time = time.checked_sub(PROBE_EVERY).unwrap_or(*time);
        }
        self.trouble.notify_one();
        self.is_full().await
    }
}

pub(crate) fn full() -> Failure {
    Failure::new(StatusCode::INSUFFICIENT_STORAGE, "the server's disk is full")
        .code("disk_full")
        .hint("it goes on by itself once there is room")
}

/// After trouble, writes the endings that could not be written. It never returns.
pub(crate) async fn recover_when_possible(app: &App) {
    loop {
        app.disk.trouble.notified().await;
        while app.disk.is_full().await || app.database.record_endings().await.is_err() {
            tokio::time::sleep(RETRY_EVERY).await;
        }
    }
}
