//! One copy of the work folder. It serves attempt after attempt, at the cost of what they change.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::layers::Overlay;
use super::tree::{self, Entry, Tree};
use super::watcher::Watcher;
use super::{Blobs, Rank};

/// Fewer files than this are quicker to look at than to watch, and a user may have few watchers.
const WORTH_WATCHING: usize = 200;

pub(crate) struct Stage {
    /// Dropped first, so that it does not hear the folder's removal.
    watcher: Option<Watcher>,
    folder: TempDir,
    /// What a new folder gets.
    folder_mode: fs::Permissions,
    base: Arc<Tree>,
    blobs: Blobs,
    holds: BTreeMap<PathBuf, (Entry, Stamp)>,
    /// The paths where it may differ from the base.
    strays: BTreeSet<PathBuf>,
}

/// What an attempt did in its stage.
pub(crate) struct Collected {
    pub(crate) changes: Overlay,
    /// The files that it opened or changed, if that is known.
    pub(crate) used: Option<BTreeSet<PathBuf>>,
}

/// Changes whenever a file does.
#[derive(PartialEq)]
struct Stamp(u64, Option<SystemTime>, [i64; 2]);

impl Stage {
    pub(super) fn new(
        parent: &Path,
        base: &Arc<Tree>,
        blobs: Blobs,
        overlay: &Overlay,
    ) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let mut stage = Self {
            watcher: None,
            folder: tempfile::tempdir_in(parent.canonicalize()?)?,
            folder_mode: parent.metadata()?.permissions(),
            base: Arc::clone(base),
            blobs,
            holds: BTreeMap::new(),
            strays: BTreeSet::new(),
        };
        for (path, entry) in base.iter() {
            stage.place(path, entry)?;
        }
        stage.refill(overlay)?;
        Ok(stage)
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Makes it hold the base under this overlay.
    pub(super) fn refill(&mut self, overlay: &Overlay) -> io::Result<()> {
        let base = Arc::clone(&self.base);
        let wanted = |path: &Path| match overlay.get(path) {
            Some((_, written)) => written.as_ref(),
            None => base.get(path),
        };
        let mut paths = std::mem::replace(&mut self.strays, overlay.keys().cloned().collect());
        paths.extend(overlay.keys().cloned());
        paths.retain(|path| self.holds.get(path).map(|(entry, _)| entry) != wanted(path));
        for path in paths.iter().rev() {
            if !self.holds.contains_key(path) {
                continue;
            }
            let place = self.path().join(path);
            tree::remove(&place)?;
            if place.symlink_metadata().is_ok() {
                // One branch has removed a folder in which another has written.
                self.strays.insert(path.clone());
            } else {
                self.holds.remove(path);
            }
        }
        for path in &paths {
            if let Some(entry) = wanted(path) {
                self.place(path, entry)?;
            }
        }
        Ok(())
    }

    /// An entry is left out if something other than a folder is on the way to it.
    fn place(&mut self, path: &Path, entry: &Entry) -> io::Result<()> {
        if let Some(parent) = path.parent().filter(|parent| !parent.as_os_str().is_empty()) {
            if !self.holds.contains_key(parent) {
                self.strays.insert(parent.into());
                self.place(parent, &Entry::Folder)?;
            }
            if !matches!(self.holds.get(parent), Some((Entry::Folder, _))) {
                self.strays.insert(path.into());
                return Ok(());
            }
        }
        let place = self.path().join(path);
        tree::create(&place, entry, &self.blobs)?;
        let stamp = match entry {
            Entry::File { .. } => Stamp::settle(&place)?,
            _ => Stamp::of(&place.symlink_metadata()?),
        };
        self.hold(path.into(), entry.clone(), stamp);
        Ok(())
    }

    fn hold(&mut self, path: PathBuf, entry: Entry, stamp: Stamp) {
        if let (Entry::Folder, Some(watcher)) = (&entry, &mut self.watcher) {
            watcher.add(&path);
        }
        self.holds.insert(path, (entry, stamp));
    }

    /// Marks the start of an attempt. With `tracks_use`, it is watched however small the stage is.
    pub(crate) fn begin(&mut self, tracks_use: bool) {
        let is_wanted = tracks_use && !self.base.is_empty() || self.holds.len() >= WORTH_WATCHING;
        if is_wanted
            && self.watcher.is_none()
            && let Some(mut watcher) = Watcher::start(self.path())
        {
            watcher.add(Path::new(""));
            for (path, _) in self.holds.iter().filter(|(_, held)| held.0 == Entry::Folder) {
                watcher.add(path);
            }
            self.watcher = Some(watcher);
        }
        if let Some(watcher) = &mut self.watcher {
            watcher.take();
        }
    }

    /// What the attempt has done. After an error, the stage is of no more use.
    pub(crate) fn collect(&mut self, rank: Rank) -> io::Result<Collected> {
        let activity = self.watcher.as_mut().and_then(Watcher::take);
        let whole = || vec![PathBuf::new()];
        let mut roots = activity.as_ref().map_or_else(whole, |heard| outermost(&heard.changed));
        let mut found = tree::list(self.path(), &roots, None)?;
        // A file with two names changes under both, and only one is heard of.
        let has_lost_file = activity.as_ref().is_some_and(|heard| heard.has_lost_file);
        if has_lost_file || found.iter().any(|(_, metadata)| has_other_names(metadata)) {
            roots = whole();
            found = tree::list(self.path(), &roots, None)?;
        }
        if let Some(watcher) = &mut self.watcher {
            watcher.add(Path::new(""));
        }
        let changes = self.compare(&roots, found, rank)?;
        self.strays.extend(changes.keys().cloned());
        let used = match activity {
            Some(heard) => Some(heard.opened.into_iter().chain(heard.changed).collect()),
            None => self.base.is_empty().then(BTreeSet::new),
        };
        Ok(Collected { changes, used })
    }

    /// `found` is all that is now in `roots`.
    fn compare(
        &mut self,
        roots: &[PathBuf],
        found: Vec<(PathBuf, Metadata)>,
        rank: Rank,
    ) -> io::Result<Overlay> {
        let mut before = BTreeMap::new();
        for root in roots {
            let paths = self.holds.range(root.clone()..).map(|(path, _)| path);
            let inside: Vec<_> = paths.take_while(|path| path.starts_with(root)).cloned().collect();
            before.extend(inside.iter().filter_map(|path| self.holds.remove_entry(path)));
        }
        let mut changes = Overlay::new();
        for (path, metadata) in found {
            let (was, stamp) = before.remove(&path).unzip();
            if let Some(stamp) = stamp.filter(|stamp| *stamp == Stamp::of(&metadata))
                && let Some(entry) = was
            {
                self.hold(path, entry, stamp);
                continue;
            }
            let place = self.path().join(&path);
            let now = Entry::read(&place, &metadata, |file| self.blobs.put(file))?;
            if now != was {
                changes.insert(path.clone(), (rank, now.clone()));
            }
            match now {
                Some(file @ Entry::File { .. }) => {
                    self.hold(path, file, Stamp::settle(&place)?);
                }
                // A folder's mode is no part of a layer, so it must not outlast the attempt.
                Some(Entry::Folder) => {
                    fs::set_permissions(&place, self.folder_mode.clone())?;
                    self.hold(path, Entry::Folder, Stamp::of(&place.symlink_metadata()?));
                }
                Some(other) => self.hold(path, other, Stamp::of(&metadata)),
                None => fs::remove_file(place)?,
            }
        }
        changes.extend(before.into_keys().map(|gone| (gone, (rank, None))));
        Ok(changes)
    }
}

/// Leaves out each path that is inside another.
fn outermost(paths: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut roots: Vec<PathBuf> = paths.iter().cloned().collect();
    roots.dedup_by(|path, root| path.starts_with(root));
    roots
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix counts links"))]
fn has_other_names(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return metadata.is_file() && std::os::unix::fs::MetadataExt::nlink(metadata) > 1;
    #[cfg(not(unix))]
    false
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
    fn settle(file: &Path) -> io::Result<Self> {
        hive_io::set_modified(file, SystemTime::now() - Duration::from_secs(2)).ok();
        file.metadata().map(|metadata| Self::of(&metadata))
    }
}
