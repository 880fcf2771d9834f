//! How much of the disk one workspace may use.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use hive_facade::Setting;
use tokio::sync::Mutex;

use crate::database::Objects;
use crate::failure::{Answer, Failure};

/// The least time between two looks at a running task's folder.
const WATCH_EVERY: Duration = Duration::from_millis(500);
/// A walk is followed by a pause this many times as long, so that a large folder costs little.
const PAUSE_FACTOR: u32 = 10;

/// It counts what is added, and walks all of the workspace's files only before it refuses.
pub(crate) struct Quota {
    /// In MB. 0 is no limit.
    megabytes: u64,
    folder: PathBuf,
    objects: Objects,
    /// In bytes. It starts past any limit, so that the first check measures.
    estimate: AtomicU64,
    /// Until then the estimate is taken to be right.
    trusted_until: Mutex<Instant>,
}

impl Quota {
    pub(crate) fn new(megabytes: u64, folder: PathBuf, objects: Objects) -> Self {
        Self {
            megabytes,
            folder,
            objects,
            estimate: AtomicU64::new(u64::MAX / 2),
            trusted_until: Mutex::new(Instant::now()),
        }
    }

    pub(crate) fn add(&self, bytes: u64) {
        self.estimate.fetch_add(bytes, Ordering::Relaxed);
    }

    /// Has the next refusal measure first, since something has been removed.
    pub(crate) async fn freed(&self) {
        *self.trusted_until.lock().await = Instant::now();
    }

    /// Counts these bytes, unless there is no room for them.
    pub(crate) async fn take(&self, bytes: u64) -> Answer<()> {
        let limit = self.megabytes.saturating_mul(1 << 20).min(u64::MAX / 4);
        let fits = || self.estimate.load(Ordering::Relaxed) + bytes <= limit;
        if self.megabytes == 0 {
            return Ok(());
        }
        if !fits() {
            let mut trusted_until = self.trusted_until.lock().await;
            let began = Instant::now();
            if began >= *trusted_until && !fits() {
                let used = size_of(&self.folder).await + self.objects.bytes().await?;
                self.estimate.store(used, Ordering::Relaxed);
                *trusted_until = Instant::now() + began.elapsed() * PAUSE_FACTOR;
            }
            if !fits() {
                return Err(self.exceeded());
            }
        }
        self.add(bytes);
        Ok(())
    }

    /// Does `work`, and counts what it writes in a folder. It is dropped if that passes the quota.
    pub(crate) async fn watch<T>(&self, folder: &Path, work: impl Future<Output = T>) -> Answer<T> {
        if self.megabytes == 0 {
            return Ok(work.await);
        }
        let mut counted = size_of(folder).await;
        let overflow = async {
            let mut pause = WATCH_EVERY;
            loop {
                tokio::time::sleep(pause).await;
                let began = Instant::now();
                let growth = size_of(folder).await.saturating_sub(counted);
                pause = WATCH_EVERY.max(began.elapsed() * PAUSE_FACTOR);
                counted += growth;
                self.add(growth);
                if growth > 0
                    && let Err(failure) = self.take(0).await
                {
                    return failure;
                }
            }
        };
        let result = tokio::select! {
            result = work => Ok(result),
            failure = overflow => Err(failure),
        };
        self.add(size_of(folder).await.saturating_sub(counted));
        result
    }

    fn exceeded(&self) -> Failure {
        let message = format!(
            "the workspace may keep {} MB on the server's disk, and has {} MB there",
            self.megabytes,
            self.estimate.load(Ordering::Relaxed) >> 20
        );
        let hint = format!(
            "delete tasks, files or containers, or start the server with a larger {}",
            Setting::ServerQuota
        );
        Failure::new(StatusCode::TOO_MANY_REQUESTS, message)
            .code("insufficient_quota")
            .hint(hint)
            .lasting()
    }
}

async fn size_of(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).follow_root_links(false);
    hive_io::blocking(|| {
        let sizes =
            entries.into_iter().filter_map(|entry| entry.ok()?.path().symlink_metadata().ok());
        sizes.map(|metadata| space_of(&metadata)).sum()
    })
    .await
}

/// A sparse file takes less than its length, and a small one more.
#[cfg(unix)]
fn space_of(metadata: &std::fs::Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::blocks(metadata) * 512
}

#[cfg(not(unix))]
fn space_of(metadata: &std::fs::Metadata) -> u64 {
    metadata.len()
}
