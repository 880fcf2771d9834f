//! What a child does to confine itself, between `fork` and `exec`.
#![expect(unsafe_code, reason = "raw system calls, in a child that may not allocate")]

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::sync::Arc;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Resource, Rlimit, Signal};
use rustix::thread::CapabilitySet;
use seccompiler::BpfProgram;

/// All that the child needs, made ready by the host.
pub(super) struct Entry {
    pub(super) ruleset: OwnedFd,
    pub(super) filter: BpfProgram,
    pub(super) channel: UnixStream,
}

impl Entry {
    pub(super) fn hook(self: Arc<Self>, command: &mut std::process::Command) {
        // SAFETY: `enter` makes only system calls. It neither allocates nor takes a lock, which
        // another of the host's threads might have held at the fork.
        unsafe { command.pre_exec(move || self.enter()) };
    }

    fn enter(&self) -> io::Result<()> {
        // A session of its own is also a process group, and has no terminal to type into.
        rustix::process::setsid()?;
        rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
        rustix::thread::set_no_new_privs(true)?;
        drop_capabilities()?;
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        // SAFETY: both calls take only integers. The first marks the host's stray descriptors to
        // be closed at `exec`, and closes none that this code still uses.
        unsafe {
            check(libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC))?;
            check(libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0))?;
        }
        match self.install_filter(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER) {
            Ok(listener) => self.send(listener),
            // The host is itself supervised, and there can be only one listener. With none, the
            // calls that would be handed over all fail.
            Err(busy) if busy.raw_os_error() == Some(libc::EBUSY) => {
                self.install_filter(0).map(drop)
            }
            Err(other) => Err(other),
        }
    }

    fn install_filter(&self, flags: libc::c_ulong) -> io::Result<i32> {
        let program = libc::sock_fprog {
            len: self.filter.len().try_into().map_err(|_| io::ErrorKind::InvalidData)?,
            filter: self.filter.as_ptr().cast_mut().cast(),
        };
        // SAFETY: `program` points at `len` instructions in the kernel's layout, which the kernel
        // copies and does not change.
        check(unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        })
    }

    fn send(&self, listener: i32) -> io::Result<()> {
        // SAFETY: the kernel has just opened this descriptor, and it stays open until `exec`.
        let descriptors = [unsafe { BorrowedFd::borrow_raw(listener) }];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        sendmsg(&self.channel, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
        Ok(())
    }
}

/// Root keeps only its way past file modes, so that a grant works whoever owns the files.
fn drop_capabilities() -> io::Result<()> {
    let mut sets = rustix::thread::capabilities(None)?;
    sets.permitted &= CapabilitySet::DAC_OVERRIDE;
    sets.effective &= CapabilitySet::DAC_OVERRIDE;
    sets.inheritable = CapabilitySet::empty();
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

fn check(result: libc::c_long) -> io::Result<i32> {
    i32::try_from(result).ok().filter(|result| *result >= 0).ok_or_else(io::Error::last_os_error)
}
