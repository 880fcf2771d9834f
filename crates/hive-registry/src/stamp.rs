//! Tells from metadata alone that files are as they were.

use std::fs::{self, Metadata};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::Xxh3Default;

/// A second edit within one tick of the file system's clock would leave no trace.
const FINE_TICK: Duration = Duration::from_millis(50);
/// FAT's, for times that have no fraction of a second.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// A number that changes with any of these paths. `None` if one changed after `now` or just before,
/// which makes it safe to stamp files after reading them, given the time from before.
pub(crate) fn stamp(paths: impl Iterator<Item: AsRef<Path>>, now: SystemTime) -> Option<u64> {
    let mut hasher = Xxh3Default::new();
    for path in paths {
        let metadata = fs::metadata(&path).ok();
        let state = metadata.map(|it| (it.len(), it.modified().ok(), last_change(&it)));
        if let Some((.., (changed, _))) = state {
            let tick = if changed.subsec_nanos() == 0 { COARSE_TICK } else { FINE_TICK };
            if changed + tick > now.duration_since(SystemTime::UNIX_EPOCH).ok()? {
                return None;
            }
        }
        (path.as_ref().as_os_str(), state).hash(&mut hasher);
    }
    Some(hasher.digest())
}

/// Some paths, and their state at one time.
pub(crate) struct Fingerprint {
    paths: Vec<PathBuf>,
    stamp: Option<u64>,
}

impl Fingerprint {
    pub(crate) fn new(paths: impl Iterator<Item = PathBuf>, before_reading: SystemTime) -> Self {
        let paths: Vec<_> = paths.collect();
        Self { stamp: stamp(paths.iter(), before_reading), paths }
    }

    pub(crate) fn stamp(&self) -> Option<u64> {
        self.stamp
    }

    pub(crate) fn holds(&self) -> bool {
        self.stamp.is_some() && self.stamp == stamp(self.paths.iter(), SystemTime::now())
    }
}

/// The time of the inode's last change, which `cp -p` and `tar` cannot set back, and its number.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> (Duration, u64) {
    use std::os::unix::fs::MetadataExt;
    let seconds = Duration::from_secs(metadata.ctime().unsigned_abs());
    (seconds + Duration::from_nanos(metadata.ctime_nsec().unsigned_abs()), metadata.ino())
}

#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> (Duration, u64) {
    let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
    (modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(), 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changed_since_the_scan_began_has_no_stamp() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let stamp_at = |time| stamp([file.path().to_owned()].into_iter(), time);
        let (now, minute) = (SystemTime::now(), Duration::from_mins(1));
        assert_eq!(stamp_at(now - minute), None);
        assert!(stamp_at(now + minute).is_some());
    }
}
