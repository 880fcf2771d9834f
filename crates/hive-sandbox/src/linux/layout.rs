//! What a command in a lasting sandbox sees of the file system. The host plans it, and `root` builds it.

use std::collections::hash_map::{Entry, HashMap};
use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hive_core::{Error, ErrorKind, Result};

use super::{files, system};
use crate::policy::outermost;
use crate::sandbox::Shared;
use crate::{Command, Policy};

/// As many as the kernel follows.
const MAX_LINKS: usize = 40;
const DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty";
const DEVICE_LINKS: &[(&str, &str)] = &[
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// A path, and what to put there. A folder comes before what is in it.
pub(super) type Layout = Vec<(CString, Item)>;

#[derive(PartialEq)]
pub(super) enum Item {
    /// A real path of the host's.
    Bind {
        source: CString,
        is_folder: bool,
        /// Its device and inode, by which a later command sees whether it was replaced.
        identity: (u64, u64),
        is_writable: bool,
    },
    Link(CString),
    File(String),
    Processes,
    /// With the rights that Landlock is to give there.
    Terminals(u64),
}

/// The folders of the sandbox's own, by the host's path and the command's.
pub(super) fn own_folders(sandbox: &Shared) -> [(PathBuf, &'static str); 2] {
    [(sandbox.tmp(), "/tmp"), (sandbox.shared_memory(), "/dev/shm")]
}

pub(super) fn plan(
    command: &Command,
    policy: &Policy,
    sandbox: &Shared,
    version: i32,
) -> Result<Layout> {
    let mut lookups = Lookups::default();
    let mut paths = Vec::new();
    let standing = system::paths(policy).chain(files::machine_facts());
    for path in standing.chain(DEVICES.split(' ').map(Path::new)) {
        paths.extend(lookups.resolve(path).ok().map(|real| (real, false)));
    }
    for (path, is_writable) in policy.kernel_grants() {
        let real = lookups.resolve(path).map_err(|cause| {
            Error::new(ErrorKind::Config, format!("cannot grant {}: {cause}", path.display()))
        })?;
        paths.push((real, is_writable));
    }
    // A virtual environment's program is a link, which may lead through further ones.
    for path in [&command.program, &command.folder] {
        lookups.resolve(path).ok();
    }
    paths.retain(|(path, _)| !path.starts_with("/proc"));
    let binds = outermost(paths);

    let mut items = own_items(command, sandbox, version, &mut lookups)?;
    for (path, target) in std::mem::take(&mut lookups.links) {
        items.push((path, Item::Link(c_path(&target))));
    }
    items.retain(|(path, _)| !binds.iter().any(|(bound, _)| path.starts_with(bound)));
    for (path, is_writable) in &binds {
        items.push((path.clone(), lookups.bind(path, *is_writable)));
    }
    items.sort_by(|a, b| a.0.cmp(&b.0));
    items.dedup_by(|later, earlier| later.0 == earlier.0);
    Ok(items.into_iter().map(|(path, item)| (c_path(&path), item)).collect())
}

fn own_items(
    command: &Command,
    sandbox: &Shared,
    version: i32,
    lookups: &mut Lookups,
) -> Result<Vec<(PathBuf, Item)>> {
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let home =
        command.env.get(OsStr::new("HOME")).map_or("/tmp".into(), |home| home.to_string_lossy());
    let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let mut items = vec![
        ("/proc".into(), Item::Processes),
        ("/dev/pts".into(), Item::Terminals(files::terminal_rights(version))),
        ("/etc/passwd".into(), Item::File(format!("hive:x:{user}:{group}::{home}:/bin/sh\n"))),
        ("/etc/group".into(), Item::File(format!("hive:x:{group}:\n"))),
        (
            "/etc/hosts".into(),
            Item::File(format!("127.0.0.1 localhost {machine}\n::1 localhost\n")),
        ),
    ];
    for (path, target) in DEVICE_LINKS {
        items.push((path.into(), Item::Link(c_path(Path::new(target)))));
    }
    for (source, path) in own_folders(sandbox) {
        fs::create_dir_all(&source).map_err(|cause| Error::io("create", &source, &cause))?;
        items.push((path.into(), lookups.bind(&source, true)));
    }
    Ok(items)
}

/// The paths share most of their folders, and each is looked at once.
#[derive(Default)]
struct Lookups {
    seen: HashMap<OsString, Metadata>,
    /// Each link on the way to a path, with its target.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Lookups {
    fn look_at(&mut self, path: &Path) -> io::Result<&Metadata> {
        Ok(match self.seen.entry(path.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(path.symlink_metadata()?),
        })
    }

    fn bind(&mut self, real: &Path, is_writable: bool) -> Item {
        let found = self.look_at(real).map(|found| (found.is_dir(), (found.dev(), found.ino())));
        let (is_folder, identity) = found.unwrap_or_default();
        Item::Bind { source: c_path(real), is_folder, identity, is_writable }
    }

    /// The real path.
    fn resolve(&mut self, path: &Path) -> io::Result<PathBuf> {
        let mut pending: Vec<_> =
            std::path::absolute(path)?.iter().rev().map(OsStr::to_owned).collect();
        let mut real = PathBuf::new();
        let mut followed = 0;
        while let Some(name) = pending.pop() {
            if name == ".." {
                real.pop();
            } else if name != "." {
                real.push(name);
            }
            if self.look_at(&real)?.is_symlink() {
                if followed == MAX_LINKS {
                    return Err(rustix::io::Errno::LOOP.into());
                }
                followed += 1;
                let target = fs::read_link(&real)?;
                pending.extend(target.iter().rev().map(OsStr::to_owned));
                self.links.push((real.clone(), target));
                real.pop();
            }
        }
        Ok(real)
    }
}

/// A path that the kernel has resolved holds no null byte.
pub(super) fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}
