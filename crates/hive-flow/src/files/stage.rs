use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::layers::Overlay;
use super::tree::{self, Entry, Tree};
use super::{Blobs, Rank};

/// The folders that attempts work in. One is used again and again, so a file is copied in only
/// when it differs.
pub(crate) struct Stages {
    folder: PathBuf,
    base: Tree,
    blobs: Blobs,
    idle: Mutex<Vec<Stage>>,
}

pub(crate) struct Stage {
    folder: TempDir,
    holds: BTreeMap<PathBuf, (Entry, Stamp)>,
}

/// Changes whenever a file does.
#[derive(PartialEq)]
struct Stamp(u64, Option<SystemTime>, [i64; 2]);

impl Stages {
    pub(crate) fn new(folder: PathBuf, base: Tree, blobs: Blobs) -> Self {
        Self { folder, base, blobs, idle: Mutex::default() }
    }

    /// A stage that holds the base under this overlay, and nothing else.
    pub(crate) fn fill(&self, overlay: &Overlay) -> io::Result<Stage> {
        let used = self.idle.lock().pop();
        // A script may have left one in a state that cannot be changed.
        if let Some(stage) = used.and_then(|it| self.refill(it, overlay).ok()) {
            return Ok(stage);
        }
        fs::create_dir_all(&self.folder)?;
        let folder = tempfile::tempdir_in(self.folder.canonicalize()?)?;
        self.refill(Stage { folder, holds: BTreeMap::new() }, overlay)
    }

    fn refill(&self, mut stage: Stage, overlay: &Overlay) -> io::Result<Stage> {
        let wanted = |path: &Path| match overlay.get(path) {
            Some((_, written)) => written.as_ref(),
            None => self.base.get(path),
        };
        let outdated = stage.holds.extract_if(.., |path, (entry, _)| wanted(path) != Some(entry));
        let outdated: Vec<PathBuf> = outdated.map(|(path, _)| path).collect();
        outdated.iter().rev().try_for_each(|path| tree::remove(&stage.path().join(path)))?;

        let mut missing: Vec<&PathBuf> = self.base.keys().chain(overlay.keys()).collect();
        missing.retain(|path| !stage.holds.contains_key(*path));
        missing.sort_unstable();
        missing.dedup();
        for (path, entry) in missing.into_iter().filter_map(|it| Some((it, wanted(it)?))) {
            if tree::is_reachable(stage.path(), path, true)? {
                let place = stage.path().join(path);
                tree::put(&place, entry, &self.blobs)?;
                stage.holds.insert(path.clone(), (entry.clone(), Stamp::settle(&place)?));
            }
        }
        Ok(stage)
    }

    /// What the attempt has changed. The stage is then free for another.
    pub(crate) fn collect(&self, mut stage: Stage, rank: Rank) -> io::Result<Overlay> {
        let (mut changes, mut before) = (Overlay::new(), std::mem::take(&mut stage.holds));
        for (path, metadata) in tree::list(stage.path(), None)? {
            let (place, was) = (stage.path().join(&path), before.remove(&path));
            let held = match was {
                Some(held) if held.1 == Stamp::of(&metadata) => held,
                _ => {
                    let now = Entry::read(&place, &metadata, &self.blobs)?;
                    if now.as_ref() != was.as_ref().map(|it| &it.0) {
                        changes.insert(path.clone(), (rank, now.clone()));
                    }
                    let Some(entry) = now else {
                        fs::remove_file(place)?;
                        continue;
                    };
                    (entry, Stamp::settle(&place)?)
                }
            };
            stage.holds.insert(path, held);
        }
        changes.extend(before.into_keys().map(|gone| (gone, (rank, None))));
        self.idle.lock().push(stage);
        Ok(changes)
    }

    /// Frees a stage in which nothing has run.
    pub(crate) fn give_back(&self, stage: Stage) {
        self.idle.lock().push(stage);
    }
}

impl Stage {
    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            [metadata.ctime(), metadata.ctime_nsec()]
        };
        #[cfg(not(unix))]
        let changed = [0; 2];
        Self(metadata.len(), metadata.modified().ok(), changed)
    }

    /// A clock ticks coarsely, so a file is dated back, lest a change in the same tick go unseen.
    fn settle(path: &Path) -> io::Result<Self> {
        if path.symlink_metadata()?.is_file() {
            File::open(path)?.set_modified(SystemTime::now() - Duration::from_secs(2)).ok();
        }
        path.symlink_metadata().map(|it| Self::of(&it))
    }
}
