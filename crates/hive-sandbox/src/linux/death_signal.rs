//! Has the kernel kill a process group when the host dies, where no PID namespace would.
//!
//! The host holds both ends of a pipe. When one closes, the other signals its owner.
#![expect(unsafe_code, reason = "rustix has no `F_SETOWN` or `F_SETSIG`")]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use super::entry::check;

const F_SETSIG: libc::c_int = 10;

/// Dropping it kills the group too. The kernel remembers the group itself, so its number may be reused.
pub(super) struct DeathSignal {
    _ends: [OwnedFd; 2],
}

impl DeathSignal {
    pub(super) fn aim_at(group: i32) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let ends = [OwnedFd::from(reader), writer.into()];
        for end in &ends {
            for (command, value) in [
                (libc::F_SETOWN, -group),
                (F_SETSIG, libc::SIGKILL),
                (libc::F_SETFL, libc::O_ASYNC),
            ] {
                // SAFETY: each of these commands takes an integer.
                check(unsafe { libc::fcntl(end.as_raw_fd(), command, value) }.into())?;
            }
        }
        Ok(Self { _ends: ends })
    }
}
