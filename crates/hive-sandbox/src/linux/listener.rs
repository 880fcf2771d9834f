//! The host's end of a seccomp filter. See `seccomp_unotify(2)`.
#![expect(unsafe_code, reason = "the kernel offers this interface only as ioctls")]

use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

pub(super) struct Listener(pub(super) OwnedFd);

/// A system call whose thread is waiting for an answer.
pub(super) struct Call {
    id: u64,
    pub(super) thread: i32,
    pub(super) number: libc::c_long,
    pub(super) args: [u64; 6],
}

impl Call {
    /// An argument that is a C `int`, read as the kernel reads it.
    #[expect(clippy::cast_possible_truncation, reason = "the kernel ignores the upper half too")]
    pub(super) fn int(&self, position: usize) -> i32 {
        self.args[position] as i32
    }
}

pub(super) enum Answer {
    /// The kernel makes the call. Only arguments that are plain numbers may have decided this:
    /// what a pointer leads to can change after it was checked.
    Proceed,
    /// The call returns this without being made.
    Return(i32),
    Fail(Errno),
    /// The call returns a new descriptor for this file.
    Give {
        file: OwnedFd,
        closes_at_exec: bool,
    },
}

impl Listener {
    /// The next call, if one comes in time. It fails once no process is left to make one.
    pub(super) fn next(&self, patience: Duration) -> Result<Option<Call>, Errno> {
        let mut watched = [PollFd::new(&self.0, PollFlags::IN)];
        let patience = Timespec::try_from(patience).map_err(|_| Errno::INVAL)?;
        if rustix::io::retry_on_intr(|| poll(&mut watched, Some(&patience)))? == 0 {
            return Ok(None);
        }
        if !watched[0].revents().contains(PollFlags::IN) {
            return Err(Errno::SRCH);
        }
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut notice = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: this request fills in one `seccomp_notif`, which it requires to be zeroed.
        let result = unsafe {
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut notice)
        };
        // The request fails when the caller was interrupted in the meantime.
        Ok((result == 0).then_some(Call {
            id: notice.id,
            thread: notice.pid.cast_signed(),
            number: notice.data.nr.into(),
            args: notice.data.args,
        }))
    }

    pub(super) fn answer(&self, call: &Call, answer: &Answer) {
        /// `SECCOMP_USER_NOTIF_FLAG_CONTINUE`.
        const PROCEED: u32 = 1;
        let (val, error, flags) = match answer {
            Answer::Proceed => (0, 0, PROCEED),
            Answer::Return(value) => ((*value).into(), 0, 0),
            Answer::Fail(errno) => (0, -errno.raw_os_error(), 0),
            Answer::Give { file, closes_at_exec } => match self.give(call, file, *closes_at_exec) {
                Ok(descriptor) => (descriptor.into(), 0, 0),
                Err(cause) => (0, -cause.raw_os_error().unwrap_or(libc::EMFILE), 0),
            },
        };
        let mut response = libc::seccomp_notif_resp { id: call.id, val, error, flags };
        // SAFETY: this request reads one `seccomp_notif_resp`. It fails only if the caller is gone.
        unsafe {
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response)
        };
    }

    fn give(&self, call: &Call, file: &OwnedFd, closes_at_exec: bool) -> std::io::Result<i32> {
        let mut request = libc::seccomp_notif_addfd {
            id: call.id,
            flags: 0,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: 0,
            newfd_flags: if closes_at_exec { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
        };
        // SAFETY: this request reads one `seccomp_notif_addfd`.
        let result = unsafe {
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw mut request)
        };
        super::entry::check(result.into())
    }
}
