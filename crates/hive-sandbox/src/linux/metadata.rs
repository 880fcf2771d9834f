//! Changes a file's mode, times or length for a script.
//!
//! The supervisor opens the file, checks where that open file is, and changes it through the same
//! descriptor. So the script gains nothing by swapping the path, or by exiting, in the meantime.

use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};

use super::caller::{Caller, handle_path};
use super::listener::Call;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Attribute {
    Mode,
    Owner,
    Times,
    Length,
}

/// How a call's first arguments name its file.
#[derive(Debug, Clone, Copy)]
pub(super) enum Operand {
    Descriptor,
    Path {
        follow: bool,
    },
    /// A folder's descriptor and a path, with the position of the `AT_` flags.
    At {
        flags: Option<usize>,
    },
}

impl Operand {
    /// The position of the argument after those that name the file.
    pub(super) fn value_position(self) -> u8 {
        if matches!(self, Self::At { .. }) { 2 } else { 1 }
    }

    pub(super) fn open(self, call: &Call, caller: &Caller) -> io::Result<OwnedFd> {
        let (base, path, follow) = match self {
            Self::Descriptor => (call.int(0), 0, true),
            Self::Path { follow } => (libc::AT_FDCWD, call.args[0], follow),
            Self::At { flags } => {
                let flags = flags.map_or(0, |position| call.int(position));
                (call.int(0), call.args[1], flags & libc::AT_SYMLINK_NOFOLLOW == 0)
            }
        };
        caller.open(base, &caller.read_path(path)?, follow)
    }
}

/// `value` is the call's argument: a mode, a length, or the address of the times.
pub(super) fn apply(
    file: &OwnedFd,
    attribute: Attribute,
    value: u64,
    caller: &Caller,
) -> io::Result<()> {
    let handle = handle_path(file);
    match attribute {
        Attribute::Mode => {
            let mode = Mode::from_raw_mode((value & 0o7777) as u32);
            Ok(rustix::fs::chmod(&handle, mode - Mode::SUID - Mode::SGID)?)
        }
        // Archivers that run as root insist on this, but the files stay the host's.
        Attribute::Owner => Ok(()),
        Attribute::Times => {
            Ok(rustix::fs::utimensat(CWD, &handle, &read_times(caller, value)?, AtFlags::empty())?)
        }
        Attribute::Length => {
            let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
            Ok(rustix::fs::ftruncate(rustix::fs::open(&handle, flags, Mode::empty())?, value)?)
        }
    }
}

fn read_times(caller: &Caller, address: u64) -> io::Result<Timestamps> {
    let mut words = [0, rustix::fs::UTIME_NOW, 0, rustix::fs::UTIME_NOW].map(i64::to_ne_bytes);
    if address != 0 {
        caller.read(words.as_flattened_mut(), address)?;
    }
    let time = |at: usize| Timespec {
        tv_sec: i64::from_ne_bytes(words[at]),
        tv_nsec: i64::from_ne_bytes(words[at + 1]),
    };
    Ok(Timestamps { last_access: time(0), last_modification: time(2) })
}
