//! Reads what a supervised call's pointers lead to, and finds the files that it names.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;

use super::listener::Call;

const PATH_MAX: usize = 4096;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// The thread that waits for an answer. Its other threads go on, and may change what was read.
pub(super) struct Caller {
    folder: PathBuf,
    memory: File,
}

impl Caller {
    pub(super) fn of(call: &Call) -> io::Result<Self> {
        let folder = PathBuf::from(format!("/proc/{}", call.thread));
        Ok(Self { memory: File::open(folder.join("mem"))?, folder })
    }

    pub(super) fn read(&self, bytes: &mut [u8], address: u64) -> io::Result<()> {
        self.memory.read_exact_at(bytes, address)
    }

    /// A null pointer gives an empty path.
    pub(super) fn read_path(&self, address: u64) -> io::Result<PathBuf> {
        let mut bytes = [0; PATH_MAX];
        let length = if address == 0 { 1 } else { self.memory.read_at(&mut bytes, address)? };
        let text = CStr::from_bytes_until_nul(&bytes[..length]).map_err(|_| Errno::NAMETOOLONG)?;
        Ok(Path::new(OsStr::from_bytes(text.to_bytes())).to_owned())
    }

    /// A handle on what a path means to the caller. An empty one means the descriptor `base` itself.
    pub(super) fn open(&self, base: i32, path: &Path, follow: bool) -> io::Result<OwnedFd> {
        let link = |name: &Path| rustix::fs::open(self.folder.join(name), HANDLE, Mode::empty());
        let descriptor = |number: &Path| link(&Path::new("fd").join(number));
        if let Some(number) = descriptor_in(path).filter(|_| follow) {
            return Ok(descriptor(number)?);
        }
        // In this process, `/proc/self` would lead to the host's own files.
        let mut resolve = ResolveFlags::NO_MAGICLINKS;
        let start = if path.is_absolute() {
            resolve |= ResolveFlags::IN_ROOT;
            link("root".as_ref())?
        } else if base == libc::AT_FDCWD {
            link("cwd".as_ref())?
        } else {
            descriptor(base.to_string().as_ref())?
        };
        if path.as_os_str().is_empty() {
            return Ok(start);
        }
        let last_link = if follow { OFlags::empty() } else { OFlags::NOFOLLOW };
        Ok(openat2(start, path, HANDLE | last_link, Mode::empty(), resolve)?)
    }

    /// The mode that a new file gets, with no set-ID bit.
    pub(super) fn new_mode(&self, asked: u32) -> Mode {
        let status = fs::read_to_string(self.folder.join("status")).unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("Umask:"));
        let mask = mask.and_then(|mask| u32::from_str_radix(mask.trim(), 8).ok());
        Mode::from_raw_mode(asked & 0o777 & !mask.unwrap_or(0o077))
    }
}

/// The number of the caller's own descriptor that a path stands for.
fn descriptor_in(path: &Path) -> Option<&Path> {
    let number = match path.to_str()? {
        "/dev/stdout" => "1",
        "/dev/stderr" => "2",
        path => path.strip_prefix("/dev/fd/").or_else(|| path.strip_prefix("/proc/self/fd/"))?,
    };
    number.parse::<u32>().is_ok().then_some(Path::new(number))
}

/// A path that leads to exactly this open file.
pub(super) fn handle_path(file: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Where an open file is. A sandbox has its grants at the same paths as the host.
pub(super) fn real_path(file: &OwnedFd) -> io::Result<PathBuf> {
    fs::read_link(handle_path(file))
}

/// A handle on the host's file at exactly this path, whatever links have appeared since it was checked.
pub(super) fn open_real(path: &Path) -> Result<OwnedFd, Errno> {
    openat2(CWD, path, HANDLE | OFlags::NOFOLLOW, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}
