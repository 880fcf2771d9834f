//! Hears from the kernel what an attempt does in its stage, which spares a look at every file.

use std::collections::BTreeSet;
use std::path::PathBuf;

pub(super) use self::system::Watcher;

/// By relative path. A folder stands for all that it holds.
#[derive(Default)]
pub(super) struct Activity {
    pub(super) changed: BTreeSet<PathBuf>,
    pub(super) opened: BTreeSet<PathBuf>,
    /// Whether a file was changed and then removed. It may have been a second name of any other.
    pub(super) has_lost_file: bool,
}

#[cfg(target_os = "linux")]
mod system {
    use std::collections::HashMap;
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
    use rustix::io::Errno;

    use super::Activity;

    pub(in crate::files) struct Watcher {
        queue: OwnedFd,
        root: PathBuf,
        folders: HashMap<i32, PathBuf>,
        /// False once the system's limit has left a folder unwatched.
        is_complete: bool,
    }

    impl Watcher {
        pub(in crate::files) fn start(root: &Path) -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, root: root.into(), folders: HashMap::new(), is_complete: true })
        }

        /// Watches one folder, and not those in it. One that has moved gets its new path.
        pub(in crate::files) fn add(&mut self, folder: &Path) {
            // A write through a memory map shows only as CLOSE_WRITE.
            let events = WatchFlags::ALL_EVENTS - WatchFlags::ACCESS - WatchFlags::CLOSE_NOWRITE;
            let flags = events | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
            match inotify::add_watch(&self.queue, self.root.join(folder), flags) {
                Ok(watch) => drop(self.folders.insert(watch, folder.into())),
                Err(_) => self.is_complete = false,
            }
        }

        /// What has happened since the last call. `None` if some of it went unheard.
        pub(in crate::files) fn take(&mut self) -> Option<Activity> {
            let mut buffer = [MaybeUninit::uninit(); 8192];
            let mut reader = Reader::new(&self.queue, &mut buffer);
            let mut activity = Activity::default();
            let mut is_complete = self.is_complete;
            loop {
                let event = match reader.next() {
                    Ok(event) => event,
                    Err(Errno::INTR) => continue,
                    Err(cause) => {
                        return (cause == Errno::AGAIN && is_complete).then_some(activity);
                    }
                };
                let flags = event.events();
                is_complete &= !flags.contains(ReadFlags::QUEUE_OVERFLOW);
                let Some(mut path) = self.folders.get(&event.wd()).cloned() else { continue };
                path.extend(event.file_name().map(|name| OsStr::from_bytes(name.to_bytes())));
                if flags.contains(ReadFlags::IGNORED) {
                    self.folders.remove(&event.wd());
                } else if !flags.contains(ReadFlags::OPEN) {
                    let is_known = !activity.changed.insert(path);
                    activity.has_lost_file |= is_known && flags == ReadFlags::DELETE;
                } else if !flags.contains(ReadFlags::ISDIR) {
                    activity.opened.insert(path);
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::path::Path;

    use super::Activity;

    pub(in crate::files) enum Watcher {}

    impl Watcher {
        pub(in crate::files) fn start(_: &Path) -> Option<Self> {
            None
        }

        pub(in crate::files) fn add(&mut self, _: &Path) {
            match *self {}
        }

        pub(in crate::files) fn take(&mut self) -> Option<Activity> {
            match *self {}
        }
    }
}
