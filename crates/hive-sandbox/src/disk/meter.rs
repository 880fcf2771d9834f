//! How much a sandbox's commands have added to the disk.
//!
//! Looking at every file is too slow to repeat. So the meter adds up how much the file systems grow
//! while commands run, which is at least what those wrote. Only when that passes the quota does it
//! look at the files that have changed, to leave out what other programs wrote.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use walkdir::WalkDir;

/// What an empty file or folder counts as.
const LEAST_BYTES: u64 = 4096;
pub(crate) struct Meter(Mutex<State>);

struct State {
    opened: SystemTime,
    folders: Vec<PathBuf>,
    /// A folder on each file system, and that system's use at the last look.
    systems: HashMap<u64, (PathBuf, u64)>,
    /// The size at which each file that is older than the sandbox was first seen, by its device and inode.
    old_files: HashMap<(u64, u64), u64>,
    most_bytes: u64,
}

impl Default for Meter {
    fn default() -> Self {
        Self(Mutex::new(State {
            // Files are stamped by a clock that lags a little.
            opened: SystemTime::now() - Duration::from_millis(20),
            folders: Vec::new(),
            systems: HashMap::new(),
            old_files: HashMap::new(),
            most_bytes: 0,
        }))
    }
}

impl Meter {
    /// Takes in the folders of a command that is about to start.
    pub(crate) fn watch<'a>(&self, folders: impl Iterator<Item = &'a Path>) {
        let mut state = self.0.lock();
        // What has grown since the last look is not a command's: none ran, or its watchdog has just looked.
        state.growth();
        for folder in folders {
            if !state.folders.iter().any(|known| folder.starts_with(known))
                && let Ok(metadata) = folder.metadata()
            {
                state.folders.retain(|known| !known.starts_with(folder));
                state.folders.push(folder.into());
                state
                    .systems
                    .entry(metadata.dev())
                    .or_insert_with(|| (folder.into(), used_bytes(folder)));
            }
        }
    }

    /// The bytes that have been added, if they are more than `quota`. `unnamed` weighs the open files
    /// that have been removed.
    pub(crate) fn excess(&self, quota: u64, unnamed: impl FnOnce() -> u64) -> Option<u64> {
        let mut state = self.0.lock();
        state.most_bytes += state.growth();
        if state.most_bytes > quota {
            state.most_bytes =
                state.most_bytes.min(state.changed_bytes().saturating_add(unnamed()));
        }
        Some(state.most_bytes).filter(|bytes| *bytes > quota)
    }
}

impl State {
    fn growth(&mut self) -> u64 {
        let grown = self.systems.values_mut().map(|(folder, last)| {
            let now = used_bytes(folder);
            now.saturating_sub(std::mem::replace(last, now))
        });
        grown.sum()
    }

    fn changed_bytes(&mut self) -> u64 {
        let since = self
            .opened
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs()
            .cast_signed();
        let mut bytes = 0;
        for entry in self.folders.iter().flat_map(WalkDir::new) {
            let path = match &entry {
                Ok(entry) => Some(entry.path()),
                Err(fault) => fault.path(),
            };
            // One that cannot be looked at is judged by the nearest folder that can.
            let mut places = path.into_iter().flat_map(Path::ancestors).enumerate();
            let nearest = places.find_map(|(depth, path)| match path.symlink_metadata() {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Some(None),
                found => found.ok().map(|metadata| Some((depth, metadata))),
            });
            match nearest.flatten().filter(|(_, metadata)| metadata.ctime() >= since) {
                Some((0, metadata)) if entry.is_ok() => {
                    let size = (metadata.blocks() * 512).max(LEAST_BYTES);
                    // An old file may only have been renamed, or added to.
                    let is_old = metadata.created().is_ok_and(|time| time < self.opened);
                    let first_size = is_old.then(|| {
                        *self.old_files.entry((metadata.dev(), metadata.ino())).or_insert(size)
                    });
                    bytes += size.saturating_sub(first_size.unwrap_or(0));
                }
                // A script may have closed a folder, or nested it too deep, to hide what is in it.
                Some(_) => return u64::MAX,
                None => {}
            }
        }
        bytes
    }
}

fn used_bytes(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |system| {
        let files = system.f_files.saturating_sub(system.f_ffree).saturating_mul(LEAST_BYTES);
        (system.f_blocks.saturating_sub(system.f_bfree) * system.f_frsize).saturating_add(files)
    })
}
