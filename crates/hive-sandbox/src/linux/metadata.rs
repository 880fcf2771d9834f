//! Changes a file's mode, times or length for a script, if it may write there.
//!
//! The supervisor opens the file, checks where that open file is, and changes it through the same
//! descriptor. So the script gains nothing by swapping the path, or by exiting, in the meantime.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;

use super::listener::Call;

const PATH_MAX: usize = 4096;

#[derive(Debug, Clone, Copy)]
pub(super) enum Change {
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

pub(super) fn apply(
    call: &Call,
    change: Change,
    operand: Operand,
    writable: &[PathBuf],
) -> io::Result<()> {
    let memory = File::open(format!("/proc/{}/mem", call.thread))?;
    let file = open(call, operand, &memory)?;
    let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
    let place = std::fs::read_link(&handle)?;
    if !writable.iter().any(|folder| place.starts_with(folder)) {
        return Err(Errno::ACCESS.into());
    }
    let value = if matches!(operand, Operand::At { .. }) { 2 } else { 1 };
    match change {
        Change::Mode => {
            let mode = Mode::from_raw_mode(call.int(value).cast_unsigned() & 0o7777);
            Ok(rustix::fs::chmod(&handle, mode - Mode::SUID - Mode::SGID)?)
        }
        // Archivers that run as root insist on this, but the files stay the host's.
        Change::Owner => Ok(()),
        Change::Times => {
            let times = read_times(&memory, call.args[value])?;
            Ok(rustix::fs::utimensat(CWD, &handle, &times, AtFlags::empty())?)
        }
        Change::Length => {
            let file = rustix::fs::open(
                &handle,
                OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
                Mode::empty(),
            )?;
            Ok(rustix::fs::ftruncate(file, call.args[value])?)
        }
    }
}

fn open(call: &Call, operand: Operand, memory: &File) -> io::Result<OwnedFd> {
    let (base, path, follow) = match operand {
        Operand::Descriptor => (call.int(0), 0, true),
        Operand::Path { follow } => (libc::AT_FDCWD, call.args[0], follow),
        Operand::At { flags } => {
            let flags = flags.map_or(0, |position| call.int(position));
            (call.int(0), call.args[1], flags & libc::AT_SYMLINK_NOFOLLOW == 0)
        }
    };
    let caller = PathBuf::from(format!("/proc/{}", call.thread));
    let base =
        caller.join(if base == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{base}") });
    let path = if path == 0 { PathBuf::new() } else { read_path(memory, path)? };
    let (path, follow) = match path.strip_prefix("/proc/self") {
        Ok(own) => (caller.join(own), follow),
        Err(_) if path.as_os_str().is_empty() => (base, true),
        Err(_) => (base.join(path), follow),
    };
    let last_link = if follow { OFlags::empty() } else { OFlags::NOFOLLOW };
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | last_link, Mode::empty())?)
}

fn read_path(memory: &File, address: u64) -> io::Result<PathBuf> {
    let mut bytes = [0; PATH_MAX];
    let length = memory.read_at(&mut bytes, address)?;
    let text = CStr::from_bytes_until_nul(&bytes[..length]).map_err(|_| Errno::NAMETOOLONG)?;
    Ok(Path::new(OsStr::from_bytes(text.to_bytes())).to_owned())
}

fn read_times(memory: &File, address: u64) -> io::Result<Timestamps> {
    let mut words = [0, rustix::fs::UTIME_NOW, 0, rustix::fs::UTIME_NOW].map(i64::to_ne_bytes);
    if address != 0 {
        memory.read_exact_at(words.as_flattened_mut(), address)?;
    }
    let time = |at: usize| Timespec {
        tv_sec: i64::from_ne_bytes(words[at]),
        tv_nsec: i64::from_ne_bytes(words[at + 1]),
    };
    Ok(Timestamps { last_access: time(0), last_modification: time(2) })
}
