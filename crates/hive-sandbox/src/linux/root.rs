//! Builds a command's file system and moves into it. A child does this, so nothing here allocates.
#![expect(unsafe_code, reason = "rustix has no `mount_setattr`")]

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::fs::{CWD, Mode, OFlags, mkdirat, openat, symlinkat};
use rustix::io::Errno;
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountPropagationFlags, MoveMountFlags,
    OpenTreeFlags, fsconfig_create, fsconfig_set_string, fsmount, fsopen, mount_change, move_mount,
    open_tree,
};

use super::channel;
use super::entry::{allow, check};
use super::layout::{Item, Layout};
use super::namespace::unshare;

/// Landlock's rights to run, to read and to list.
const READ: u64 = 0b1101;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
const COPY: OpenTreeFlags = OpenTreeFlags::OPEN_TREE_CLONE
    .union(OpenTreeFlags::OPEN_TREE_CLOEXEC)
    .union(OpenTreeFlags::AT_RECURSIVE);

/// It sends the host what a later command needs to enter the same.
pub(super) fn build(layout: &Layout, host: &OwnedFd) -> io::Result<OwnedFd> {
    leave_hosts_mounts()?;
    let root = new_mount(c"tmpfs", &[(c"mode", c"755")])?;
    // Paths still start below what is mounted on the top folder, and so lead to the host's files.
    move_mount(&root, c"", CWD, c"/", MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
    for (path, item) in layout {
        let placed = place(&root, path, item);
        // A link is only a convenience, and an earlier command may have left it in `/tmp`.
        if !matches!(item, Item::Link(_)) {
            placed?;
        }
    }
    make_read_only(&root, 0)?;
    let namespace =
        openat(&root, c"proc/self/ns/mnt", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?;
    channel::send(host, 0, Some(namespace.as_fd()))?;
    channel::send(host, 0, Some(root.as_fd()))?;
    Ok(root)
}

pub(super) fn enter(root: &OwnedFd, ruleset: &OwnedFd, terminal_rights: u64) -> io::Result<()> {
    allow(ruleset, root, READ)?;
    // A grant of `/dev` has the host's in their place, with its own rights.
    if terminal_rights != 0 {
        allow(ruleset, &openat(root, c"dev/pts", HANDLE, Mode::empty())?, terminal_rights)?;
    }
    // With no capability and no descriptor outside, there is no way back.
    rustix::process::fchdir(root)?;
    Ok(rustix::process::chroot(c".")?)
}

/// Fails where this process could not build a file system, as under Ubuntu's AppArmor rules or in
/// a container that hides parts of `/proc`.
pub(super) fn probe() -> io::Result<()> {
    leave_hosts_mounts()?;
    new_mount(c"proc", &[]).map(drop)
}

fn leave_hosts_mounts() -> io::Result<()> {
    unshare(libc::CLONE_NEWNS)?;
    Ok(mount_change(c"/", MountPropagationFlags::REC | MountPropagationFlags::DOWNSTREAM)?)
}

/// No link is followed on the way, since a script may have put one in `/tmp` or in its work folder.
fn place(root: &OwnedFd, path: &CStr, item: &Item) -> io::Result<()> {
    let mut names = path.to_bytes().split(|byte| *byte == b'/').filter(|name| !name.is_empty());
    let name = names.next_back().unwrap_or_default();
    let mut parent = root.try_clone()?;
    for folder in names {
        parent = open_or_make(&parent, folder, true)?;
    }
    let (mount, target) = match item {
        Item::Link(target) => return Ok(symlinkat(&**target, &parent, name)?),
        Item::File(text) => {
            let flags = OFlags::CREATE | OFlags::EXCL | OFlags::WRONLY | OFlags::CLOEXEC;
            rustix::io::write(
                openat(&parent, name, flags, Mode::from_raw_mode(0o644))?,
                text.as_bytes(),
            )?;
            return Ok(());
        }
        Item::Bind { source, is_folder, .. } => {
            (open_tree(CWD, &**source, COPY)?, open_or_make(&parent, name, *is_folder)?)
        }
        Item::Processes => (new_mount(c"proc", &[])?, open_or_make(&parent, name, true)?),
        Item::Terminals(_) => {
            let terminals = new_mount(c"devpts", &[(c"ptmxmode", c"666"), (c"max", c"64")])?;

            (terminals, open_or_make(&parent, name, true)?)
        }
    };
    if !matches!(item, Item::Bind { is_writable: true, .. } | Item::Terminals(_)) {
        make_read_only(&mount, libc::AT_RECURSIVE)?;
    }
    let by_descriptors =
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(&mount, c"", &target, c"", by_descriptors)?)
}

fn open_or_make(parent: &OwnedFd, name: &[u8], is_folder: bool) -> Result<OwnedFd, Errno> {
    let kind = if is_folder { OFlags::DIRECTORY } else { OFlags::empty() };
    let open = || openat(parent, name, HANDLE | kind, Mode::empty());
    open().or_else(|_| {
        // Another command may be making it too.
        if is_folder {
            mkdirat(parent, name, Mode::from_raw_mode(0o755)).ok();
        } else {
            openat(parent, name, OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC, Mode::RUSR).ok();
        }
        open()
    })
}

fn new_mount(kind: &CStr, options: &[(&CStr, &CStr)]) -> io::Result<OwnedFd> {
    let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for (key, value) in options {
        fsconfig_set_string(&context, *key, *value)?;
    }
    fsconfig_create(&context)?;
    let attributes = MountAttrFlags::MOUNT_ATTR_NOSUID | MountAttrFlags::MOUNT_ATTR_NOEXEC;
    Ok(fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, attributes)?)
}

fn make_read_only(mount: &OwnedFd, flags: libc::c_int) -> io::Result<()> {
    // A `mount_attr`: what to set, what to clear, the propagation, and a user namespace.
    let attributes = [u64::from(MountAttrFlags::MOUNT_ATTR_RDONLY.bits()), 0, 0, 0];
    // SAFETY: the kernel reads an empty string, and as many bytes of `attributes` as it has.
    check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            libc::AT_EMPTY_PATH | flags,
            &raw const attributes,
            size_of_val(&attributes),
        )
    })
    .map(drop)
}
