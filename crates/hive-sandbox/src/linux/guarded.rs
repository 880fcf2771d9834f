//! Makes a script's changes in the folders that the kernel holds read-only for it.
//!
//! A call that concerns no such folder goes on to the kernel. So a script that swaps a path after it
//! was read gains nothing: only what the host itself does here can change a guarded folder.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::caller::{Caller, open_real, real_path};
use super::calls::{Operation, Place};
use super::git::StaleFile;
use super::listener::{Answer, Call};
use crate::group::Group;
use crate::{Change, Guard, Policy};

/// Held while a name's kind of file must stay what it was seen to be.
static MOVING: Mutex<()> = Mutex::new(());
const SHARED_MEMORY: &str = "/dev/shm";

pub(super) struct Guarded {
    /// The innermost first.
    guards: Vec<Guard>,
    /// The other writable folders. Each is a mount of its own, and the kernel renames nothing between mounts.
    unguarded: Vec<PathBuf>,
    /// The folder that stands in for `/dev/shm`, where no namespace gives the script its own.
    shared_memory: Option<PathBuf>,
    group: Arc<Group>,
    stale_file: StaleFile,
}

/// `None` for a name in no granted folder that the script may write in.
type Found = Result<Option<Entry>, Errno>;

/// A name in a folder that the script may write in.
struct Entry {
    real: PathBuf,
    /// With the slash that asks for a folder, if the script wrote one.
    name: OsString,
    folder: OwnedFd,
}

impl Guarded {
    pub(super) fn new(policy: &Policy, shared_memory: Option<PathBuf>, group: Arc<Group>) -> Self {
        let mut guards = policy.guards.clone();
        let is_inside = |path: &&PathBuf| {
            policy
                .guards
                .iter()
                .any(|guard| path.starts_with(&guard.folder) && **path != guard.folder)
        };
        for folder in policy.write.iter().filter(is_inside).chain(&shared_memory) {
            guards.push(Guard::new(folder.clone(), Vec::new(), |_, _| false));
        }
        guards.sort_by_key(|guard| std::cmp::Reverse(guard.folder.components().count()));
        let unguarded = policy.kernel_grants().into_iter().filter(|(_, is_writable)| *is_writable);
        Self {
            guards,
            unguarded: unguarded.map(|(path, _)| path.into()).collect(),
            shared_memory,
            group,
            stale_file: StaleFile::default(),
        }
    }

    /// `None` if the call is the kernel's to judge.
    pub(super) fn perform(&self, call: &Call, operation: Operation) -> Option<io::Result<Answer>> {
        let caller = Caller::of(call).ok()?;
        let find = |place| self.entry(call, &caller, place);
        let entry =
            |place| find(place).ok().flatten().filter(|entry| self.guard_of(&entry.real).is_some());
        let done = match operation {
            Operation::Open(place, flags) => return self.open(call, &caller, place, flags),
            Operation::AskAccess(place) => {
                let path = caller.read_path(call.args[place.path()]).ok()?;
                let real = real_path(&caller.open(place.base(call), &path, true).ok()?).ok()?;
                let asked =
                    rustix::fs::Access::from_bits_truncate(call.int(place.next()).cast_unsigned());
                let is_open = !self.guard_of(&real)?.refuses(&real, Change::Content);
                is_open.then(|| rustix::fs::access(&real, asked))?
            }
            Operation::MakeFolder(place) => {
                // The kernel says that one exists already, which `mkdir -p` expects to hear.
                let new = entry(place).filter(|new| new.kind().is_err())?;
                let mode = caller.new_mode(call.int(place.next()).cast_unsigned());
                self.check(call, &new.real, Change::Name)
                    .and_then(|()| rustix::fs::mkdirat(&new.folder, &new.name, mode))
            }
            Operation::Remove(place, flags) => {
                let old = entry(place)?;
                let flags = flags.unwrap_or(call.int(place.next())).cast_unsigned();
                let check = |kind| match kind {
                    // Git tries this on each folder above a file that it has removed.
                    FileType::Directory if self.refuses(&old.real, Change::Name) => {
                        Err(Errno::NOTEMPTY)
                    }
                    _ => self.check(call, &old.real, Change::Name),
                };
                old.kind().and_then(check).and_then(|()| {
                    rustix::fs::unlinkat(&old.folder, &old.name, AtFlags::from_bits_retain(flags))
                })
            }
            Operation::Symlink(place) => {
                let (target, new) = (caller.read_path(call.args[0]).ok()?, entry(place)?);
                let _moving = MOVING.lock();
                self.check(call, &new.real, Change::Tree)
                    .and_then(|()| rustix::fs::symlinkat(target, &new.folder, &new.name))
            }
            Operation::Rename { from, to, has_flags } => {
                let flags = if has_flags { call.int(to.next()).cast_unsigned() } else { 0 };
                let flags = RenameFlags::from_bits_retain(flags);
                self.between(call, find(from), find(to), |old, new| {
                    // An exchange would move a second thing, which has not been looked at.
                    if !RenameFlags::NOREPLACE.contains(flags) {
                        return Err(Errno::INVAL);
                    }
                    rustix::fs::renameat_with(&old.folder, &old.name, &new.folder, &new.name, flags)
                })?
            }
            Operation::Link { from, to } => {
                self.between(call, find(from), find(to), |old, new| {
                    rustix::fs::linkat(
                        &old.folder,
                        &old.name,
                        &new.folder,
                        &new.name,
                        AtFlags::empty(),
                    )
                })?
            }
        };
        Some(done.map(|()| Answer::Return(0)).map_err(Into::into))
    }

    /// The host's handle on a file whose attributes are to change. `None` if it is in no guarded folder.
    pub(super) fn reopen(&self, call: &Call, real: &Path) -> Option<Result<OwnedFd, Errno>> {
        self.guard_of(real)?;
        Some(self.check(call, real, Change::Content).and_then(|()| open_real(real)))
    }

    fn open(
        &self,
        call: &Call,
        caller: &Caller,
        place: Place,
        flags: Option<i32>,
    ) -> Option<io::Result<Answer>> {
        let mode = call.int(place.next() + usize::from(flags.is_none()));
        let flags =
            OFlags::from_bits_retain(flags.unwrap_or(call.int(place.next())).cast_unsigned());
        if flags.intersects(OFlags::PATH | OFlags::DIRECTORY) {
            return None;
        }
        let path = caller.read_path(call.args[place.path()]).ok()?;
        let follows = !flags.intersects(OFlags::NOFOLLOW | OFlags::EXCL);
        let is_redirected = self.shared_memory.is_some() && path.starts_with(SHARED_MEMORY);
        let (target, mode) = match caller.open(place.base(call), &path, follows) {
            Ok(file) if !is_redirected => {
                let real = real_path(&file).ok().filter(|real| self.guard_of(real).is_some())?;
                (Entry::at(real, false)?, Mode::RUSR | Mode::WUSR)
            }
            _ => {
                let mut new = self.entry(call, caller, place).unwrap_or_default()?;
                if follows && let Some(target) = new.link_target() {
                    new = target;
                }
                self.guard_of(&new.real)?;
                (new, caller.new_mode(mode.cast_unsigned()))
            }
        };
        if target.kind().is_ok_and(|kind| kind != FileType::RegularFile) {
            return None;
        }
        let open = || {
            self.check(call, &target.real, Change::Content)?;
            // A pipe that took the file's place must not hold up the supervisor.
            let own = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
            let file = rustix::fs::openat(&target.folder, &target.name, flags | own, mode)?;
            rustix::fs::fcntl_setfl(&file, flags - OFlags::ASYNC)?;
            Ok(Answer::Give { file, closes_at_exec: flags.contains(OFlags::CLOEXEC) })
        };
        Some(open())
    }

    /// Renames or links. What it refuses fails as between two file systems, where `mv` copies instead.
    fn between(
        &self,
        call: &Call,
        old: Found,
        new: Found,
        act: impl FnOnce(&Entry, &Entry) -> Result<(), Errno>,
    ) -> Option<Result<(), Errno>> {
        let is_guarded = |entry: &Entry| self.guard_of(&entry.real).is_some();
        let (old, new) = match (old, new) {
            (Ok(Some(old)), Ok(Some(new))) => (old, new),
            (Ok(Some(one)), other) | (other, Ok(Some(one))) if is_guarded(&one) => {
                return Some(Err(other.err().unwrap_or(Errno::XDEV)));
            }
            _ => return None,
        };
        let [from, to] = [&old, &new]
            .map(|entry| self.unguarded_around(&entry.real).filter(|_| !is_guarded(entry)));
        if from.is_some() && from == to {
            return None;
        }
        let _moving = MOVING.lock();
        Some(old.kind().and_then(|kind| {
            let change = if kind == FileType::RegularFile { Change::Name } else { Change::Tree };
            // Out there, a script could swap it meanwhile for a folder whose names nobody has checked.
            if from.is_some() && is_guarded(&new) {
                return Err(Errno::XDEV);
            }
            for entry in [&old, &new].into_iter().filter(|entry| is_guarded(entry)) {
                self.check(call, &entry.real, change)?;
            }
            act(&old, &new)
        }))
    }

    fn unguarded_around(&self, real: &Path) -> Option<&PathBuf> {
        self.unguarded.iter().find(|folder| real.starts_with(folder))
    }

    fn entry(&self, call: &Call, caller: &Caller, place: Place) -> Found {
        let failed = |cause| Errno::from_io_error(&cause).unwrap_or(Errno::FAULT);
        let path = caller.read_path(call.args[place.path()]).map_err(failed)?;
        let Some((parent, name)) = path.parent().zip(path.file_name()) else { return Ok(None) };
        let folder = match &self.shared_memory {
            Some(own) if parent == Path::new(SHARED_MEMORY) => own.clone(),
            _ => caller
                .open(place.base(call), parent, true)
                .and_then(|folder| real_path(&folder))
                .map_err(failed)?,
        };
        let has_slash = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let is_writable =
            self.guard_of(&folder).is_some() || self.unguarded_around(&folder).is_some();
        // `Path` drops a last `.`, which the kernel refuses.
        if !is_writable || path.as_os_str().as_encoded_bytes().ends_with(b"/.") {
            return Ok(None);
        }
        Ok(Entry::at(folder.join(name), has_slash))
    }

    fn guard_of(&self, real: &Path) -> Option<&Guard> {
        self.guards.iter().find(|guard| real.starts_with(&guard.folder))
    }

    fn refuses(&self, real: &Path, change: Change) -> bool {
        self.guard_of(real).is_none_or(|guard| guard.refuses(real, change))
    }

    fn check(&self, call: &Call, real: &Path, change: Change) -> Result<(), Errno> {
        if self.stale_file.refuses(call, real) {
            return Err(Errno::ACCESS);
        }
        if !self.refuses(real, change) {
            return Ok(());
        }
        if let Some(reason) = self.stale_file.note(call, real) {
            self.group.note(|findings| {
                findings.stopped_for = findings.stopped_for.take().or(Some(reason));
            });
        }
        self.group.note_denial(|findings| &mut findings.paths_denied, real.display().to_string());
        Err(Errno::ACCESS)
    }
}

impl Entry {
    fn at(real: PathBuf, has_slash: bool) -> Option<Self> {
        let mut name = real.file_name()?.to_owned();
        if has_slash {
            name.push("/");
        }
        Some(Self { folder: open_real(real.parent()?).ok()?, name, real })
    }

    /// Where it leads, if it is a link. Opening one that leads to nothing creates the file there.
    fn link_target(&self) -> Option<Self> {
        let target = self.real.with_file_name(std::fs::read_link(&self.real).ok()?);
        Self::at(target.parent()?.canonicalize().ok()?.join(target.file_name()?), false)
    }

    fn kind(&self) -> Result<FileType, Errno> {
        let name = self.real.file_name().unwrap_or_default();
        let found = rustix::fs::statat(&self.folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(FileType::from_raw_mode(found.st_mode))
    }
}
