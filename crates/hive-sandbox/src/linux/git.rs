//! Git reports success when it could not update a file in a checkout or a merge. The next commit
//! would then record the stale file, as if the user had undone a change.

use std::fs;
use std::path::Path;

use parking_lot::Mutex;

use super::listener::Call;

#[derive(Default)]
pub(super) struct StaleFile {
    /// The git process that went on without a change.
    refused: Mutex<Option<i32>>,
}

impl StaleFile {
    /// Takes note of a refused change, and gives the reason that the command has failed, if it is git's.
    pub(super) fn note(&self, call: &Call, real: &Path) -> Option<String> {
        let name = fs::read(format!("/proc/{}/comm", call.thread)).ok()?;
        if name != b"git\n" || real.iter().any(|name| name == ".git") {
            return None;
        }
        // It removes only files that git does not track.
        let arguments = fs::read(format!("/proc/{}/cmdline", call.thread)).ok()?;
        if arguments.split(|byte| *byte == 0).any(|argument| argument == b"clean") {
            return None;
        }
        self.refused.lock().get_or_insert(call.thread);
        Some(format!("failed, since git could not update the protected file {}", real.display()))
    }

    /// That process may finish its work. No later one may stage anything.
    pub(super) fn refuses(&self, call: &Call, real: &Path) -> bool {
        real.ends_with("index.lock")
            && self.refused.lock().is_some_and(|thread| thread != call.thread)
    }
}
