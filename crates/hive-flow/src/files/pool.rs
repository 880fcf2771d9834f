//! Lends stages to attempts, and makes a new one only when that is quicker than waiting.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::layers::Overlay;
use super::stage::Stage;
use super::{Blobs, Tree};

/// A stage that is made this quickly is not worth waiting for.
const QUICK_COPY: Duration = Duration::from_millis(50);

/// The folders that one run's attempts work in.
pub(crate) struct Stages {
    folder: PathBuf,
    base: Arc<Tree>,
    blobs: Blobs,
    pool: Mutex<Pool>,
    changed: Condvar,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Stage>,
    is_copying: bool,
    /// When the last stage was finished, and how long it took.
    last_copy: Option<(Instant, Duration)>,
}

impl Stages {
    pub(crate) fn new(folder: PathBuf, base: Arc<Tree>, blobs: Blobs) -> Self {
        Self { folder, base, blobs, pool: Mutex::default(), changed: Condvar::new() }
    }

    /// A stage that holds the base under this overlay, and nothing else.
    pub(crate) fn fill(&self, overlay: &Overlay) -> io::Result<Stage> {
        while let Some(mut stage) = self.wait_for_idle() {
            // A script may have left one in a state that cannot be changed.
            if stage.refill(overlay).is_ok() {
                return Ok(stage);
            }
        }
        let began = Instant::now();
        let stage = Stage::new(&self.folder, &self.base, self.blobs.clone(), overlay);
        let mut pool = self.pool.lock();
        pool.is_copying = false;
        pool.last_copy = Some((Instant::now(), began.elapsed()));
        self.changed.notify_all();
        stage
    }

    /// Frees a stage whose changes have been collected, or in which nothing has run.
    pub(crate) fn give_back(&self, stage: Stage) {
        self.pool.lock().idle.push(stage);
        self.changed.notify_all();
    }

    /// `None` when it is the caller's turn to make one. Waiting for as long as a copy takes means
    /// that quick steps share a stage, and that slow ones still come to run side by side.
    fn wait_for_idle(&self) -> Option<Stage> {
        let began = Instant::now();
        let mut pool = self.pool.lock();
        loop {
            if let Some(stage) = pool.idle.pop() {
                return Some(stage);
            }
            let slow_copy = pool.last_copy.filter(|(_, cost)| *cost > QUICK_COPY);
            let deadline = slow_copy.map_or(began, |(ended, cost)| began.max(ended) + cost);
            if pool.is_copying {
                self.changed.wait(&mut pool);
            } else if Instant::now() < deadline {
                self.changed.wait_until(&mut pool, deadline);
            } else {
                pool.is_copying = true;
                return None;
            }
        }
    }
}
