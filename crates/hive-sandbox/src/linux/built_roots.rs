//! The file systems that a sandbox's latest commands have built. Entering one again takes a
//! fraction of the time to build it and to take it down.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

use super::channel;
use super::layout::{Item, Layout};

/// A workbench has a few, for each skill's scripts and for its commands.
const MAX_KEPT: usize = 4;

#[derive(Default)]
pub(super) struct BuiltRoots(Mutex<Vec<Arc<BuiltRoot>>>);

pub(super) struct BuiltRoot {
    layout: Arc<Layout>,
    pub(super) namespace: OwnedFd,
    pub(super) folder: OwnedFd,
}

impl BuiltRoots {
    /// One with exactly this layout, if it still shows what a new one would.
    pub(super) fn find(&self, layout: &Layout) -> Option<Arc<BuiltRoot>> {
        let found = self.0.lock().iter().find(|root| *root.layout == *layout).cloned();
        found.filter(|root| root.is_current())
    }

    /// Keeps the one that a child has sent, if it got that far.
    pub(super) fn receive(&self, layout: Arc<Layout>, from: &OwnedFd) {
        let next = || channel::receive(from).ok()?.1;
        if let Some((namespace, folder)) = next().zip(next()) {
            let mut roots = self.0.lock();
            roots.retain(|root| root.layout != layout);
            roots.insert(0, Arc::new(BuiltRoot { layout, namespace, folder }));
            roots.truncate(MAX_KEPT);
        }
    }
}

impl BuiltRoot {
    /// A script can move a mount that lies in a folder of the sandbox's own.
    fn is_current(&self) -> bool {
        let is_movable = |path: &[u8]| path.starts_with(b"/tmp/") || path.starts_with(b"/dev/shm/");
        self.layout.iter().filter(|(path, _)| is_movable(path.as_bytes())).all(|(path, item)| {
            let Item::Bind { identity, .. } = item else { return true };
            let (path, flags) = (&path.as_bytes()[1..], OFlags::PATH | OFlags::CLOEXEC);
            // A link would mean another path here than it does inside.
            let inside =
                openat2(&self.folder, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
            inside
                .and_then(rustix::fs::fstat)
                .is_ok_and(|found| (found.st_dev, found.st_ino) == *identity)
        })
    }
}
