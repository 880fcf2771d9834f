//! A process in another PID namespace that is still the host's own child.
//!
//! Joining such a namespace moves only one's children into it. So the host's child forks once
//! more, gives the new process the host as its parent, and exits.
#![expect(unsafe_code, reason = "rustix has no `clone`")]

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, waitid, waitpid};

use super::channel;
use super::entry::check;

/// Returns only in the new process, once the host has been sent its number. It does not allocate.
pub(super) fn fork(channel: &OwnedFd) -> io::Result<()> {
    let (sender, receiver) = channel::pair()?;
    // SAFETY: with no new stack and no shared memory this is `fork`. Both processes then make only system calls.
    let id = check(unsafe {
        libc::syscall(libc::SYS_clone, libc::CLONE_PARENT | libc::SIGCHLD, 0, 0, 0, 0)
    })?;
    if id == 0 {
        drop(sender);
        return channel::receive(&receiver).map(drop);
    }
    let sent = channel::send(channel, id, None).and_then(|()| channel::send(&sender, 0, None));
    // SAFETY: it ends the process at once, and runs none of the host's handlers.
    unsafe { libc::_exit(sent.is_err().into()) }
}

/// The host's side of [`fork`].
pub(super) fn receive(channel: &OwnedFd) -> io::Result<Pid> {
    Pid::from_raw(channel::receive(channel)?.0).ok_or(io::ErrorKind::InvalidData.into())
}

pub(super) fn has_exited(id: Pid) -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
    !matches!(waitid(WaitId::Pid(id), options), Ok(None))
}

pub(super) fn reap(id: Pid) -> io::Result<ExitStatus> {
    let found = retry_on_intr(|| waitpid(Some(id), WaitOptions::empty()))?;
    found
        .map(|(_, status)| ExitStatus::from_raw(status.as_raw()))
        .ok_or(io::ErrorKind::NotFound.into())
}
