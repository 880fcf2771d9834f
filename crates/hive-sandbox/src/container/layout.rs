//! What a container sees of the host.
//!
//! Its mounts are fixed at its start, and a later command may bring another skill. So each folder
//! that such files may come from is stood in for by an empty mirror, into which they are then copied.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use hive_core::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use walkdir::WalkDir;

use crate::Policy;
use crate::policy::outermost;
use crate::sandbox::Shared;

/// The image's own, which a mirror must not hide.
const SYSTEM: [&str; 8] = ["/bin", "/dev", "/etc", "/lib", "/proc", "/sbin", "/sys", "/usr"];
const KERNEL: [&str; 3] = ["/dev", "/proc", "/sys"];

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Mount {
    pub(super) source: PathBuf,
    /// As the host would write it.
    pub(super) target: PathBuf,
    pub(super) is_writable: bool,
}

pub(super) struct Layout {
    /// The policy's own paths, each with what tells it from a later file of that name.
    granted: Vec<(Mount, Option<u64>)>,
    protected: Vec<PathBuf>,
    /// The folders above the protected paths, since a mount point cannot be renamed.
    pinned: Vec<Mount>,
    /// Other file systems in the read-only paths, which an engine would leave writable.
    inner: Vec<Mount>,
    mirrors: Vec<Mount>,
    tmp: Mount,
    /// The state in which each path was last copied.
    copies: Mutex<HashMap<PathBuf, u64>>,
}

impl Layout {
    /// Makes the mirrors in `folder`.
    pub(super) fn new(policy: &Policy, sandbox: &Shared, folder: &Path) -> Result<Self> {
        let protected = protected(policy);
        let mut granted = Vec::new();
        for (path, is_writable) in
            grants(policy).into_iter().chain(protected.iter().map(|path| (&**path, false)))
        {
            let source = path.canonicalize().map_err(|cause| Error::io("grant", path, &cause))?;
            if sandbox.folder.starts_with(&source)
                || KERNEL.iter().any(|own| source.starts_with(own))
                || hides_system(path)
            {
                let message = format!(
                    "a container cannot be granted {}, since it has its own",
                    path.display()
                );
                return Err(Error::new(ErrorKind::Config, message)
                    .with_hint("grant a narrower folder, or use one as the work folder"));
            }
            granted.push((Mount { source, target: path.into(), is_writable }, identity(path)));
        }
        let may_mirror = |path: &&Path| {
            path.components().count() > 2
                && !SYSTEM.iter().any(|own| path.starts_with(own))
                && !granted.iter().any(|(mount, _)| path.starts_with(&mount.target))
        };
        let mirrored =
            policy.mirrored.iter().map(|path| dunce::simplified(path)).filter(may_mirror);
        let mirrored = outermost(mirrored.map(|path| (path, false)).collect());
        let mirror = |(number, (path, _)): (usize, (&Path, bool))| Mount {
            source: folder.join(format!("mirror-{number}")),
            target: path.into(),
            is_writable: false,
        };
        let layout = Self {
            mirrors: mirrored.into_iter().enumerate().map(mirror).collect(),
            pinned: pinned(&protected, policy),
            inner: inner_mounts(&granted),
            granted,
            protected,
            tmp: Mount { source: sandbox.tmp(), target: "/tmp".into(), is_writable: true },
            copies: Mutex::default(),
        };
        layout.make_mount_points().map_err(|cause| Error::io("write in", folder, &cause))?;
        Ok(layout)
    }

    /// The outermost first.
    pub(super) fn mounts(&self) -> Vec<&Mount> {
        let granted = self.granted.iter().map(|(mount, _)| mount);
        let mut mounts: Vec<_> = granted
            .chain(&self.pinned)
            .chain(&self.inner)
            .chain(&self.mirrors)
            .chain([&self.tmp])
            .collect();
        mounts.sort_by_key(|mount| &mount.target);
        mounts.dedup_by_key(|mount| &mount.target);
        mounts
    }

    /// Why the container must end, if the host has replaced one of the mounts that `matters` holds for.
    /// A mount goes on showing the old file, or lets go of it.
    pub(super) fn replaced(&self, matters: impl Fn(&PathBuf) -> bool) -> Option<String> {
        let (mount, _) = self
            .granted
            .iter()
            .find(|(mount, known)| matters(&mount.target) && identity(&mount.target) != *known)?;
        Some(format!("was ended, since {} was replaced on the host", mount.target.display()))
    }

    /// The same for the protected paths, which a script could then change.
    pub(super) fn lost_protection(&self) -> Option<String> {
        self.replaced(|path| self.protected.contains(path))
    }

    /// Copies in the paths of this policy that it lacks, or gives false if it cannot hold them.
    pub(super) fn take_in(&self, policy: &Policy) -> Result<bool> {
        let granted = || self.granted.iter().map(|(mount, _)| mount);
        let (writes, reads): (Vec<_>, Vec<_>) =
            grants(policy).into_iter().partition(|(_, is_writable)| *is_writable);
        let own_writes = granted().filter(|mount| mount.is_writable).map(|mount| &*mount.target);
        if !own_writes.eq(writes.into_iter().map(|(path, _)| path))
            || self.protected != protected(policy)
        {
            return Ok(false);
        }
        let mut new = Vec::new();
        for (path, _) in reads {
            if granted().any(|mount| path.starts_with(&mount.target)) {
                continue;
            }
            let place = self.mirrors.iter().find_map(|mirror| {
                Some(mirror.source.join(path.strip_prefix(&mirror.target).ok()?))
            });
            // Copying anew would remove the points that inner mounts hang on.
            let holds_mount = self.mounts().iter().any(|mount| mount.target.starts_with(path));
            let Some(place) = place.filter(|_| !holds_mount) else { return Ok(false) };
            new.push((path, place));
        }
        for (path, place) in new {
            self.copy(path, &place).map_err(|cause| Error::io("copy", path, &cause))?;
        }
        Ok(true)
    }

    fn copy(&self, path: &Path, place: &Path) -> io::Result<()> {
        let entries =
            WalkDir::new(path).sort_by_file_name().into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut hasher = DefaultHasher::new();
        for entry in &entries {
            let metadata = entry.path().metadata().ok();
            (entry.path(), metadata.map(|metadata| (metadata.len(), metadata.modified().ok())))
                .hash(&mut hasher);
        }
        let mut copies = self.copies.lock();
        if copies.get(path) == Some(&hasher.finish()) {
            return Ok(());
        }
        fs::remove_dir_all(place).or_else(|_| fs::remove_file(place)).ok();
        fs::create_dir_all(place.parent().unwrap_or(place))?;
        for entry in entries {
            let target: PathBuf = place
                .iter()
                .chain(entry.path().strip_prefix(path).map_err(io::Error::other)?)
                .collect();
            if entry.depth() > 0 && entry.path_is_symlink() {
                // It is followed in the container, where it leads to no more than the grants.
                #[cfg(unix)]
                std::os::unix::fs::symlink(fs::read_link(entry.path())?, target)?;
            } else if entry.path().is_dir() {
                fs::create_dir(target)?;
            } else if entry.path().is_file() {
                fs::copy(entry.path(), target)?;
            }
        }
        copies.insert(path.into(), hasher.finish());
        Ok(())
    }

    /// An engine cannot make them in a mirror, and in `/tmp` it would make them root's.
    fn make_mount_points(&self) -> io::Result<()> {
        let mounts = self.mounts();
        let is_own = |mount: &Mount| self.mirrors.contains(mount) || self.tmp == *mount;
        for own in self.mirrors.iter().chain([&self.tmp]) {
            fs::create_dir_all(&own.source)?;
        }
        for (position, mount) in mounts.iter().enumerate() {
            let outer =
                mounts[..position].iter().rfind(|outer| mount.target.starts_with(&outer.target));
            let Some(outer) = outer.filter(|outer| is_own(outer)) else { continue };
            let inside = mount.target.strip_prefix(&outer.target).map_err(io::Error::other)?;
            // Through a handle, since a script may have left links in `/tmp`.
            let folder = Dir::open_ambient_dir(&outer.source, ambient_authority())?;
            if mount.source.is_dir() {
                folder.create_dir_all(inside)?;
            } else if !folder.exists(inside) {
                folder.create_dir_all(inside.parent().unwrap_or(inside))?;
                folder.create(inside)?;
            }
        }
        Ok(())
    }
}

/// Whether the host's folder would take the place of one that the image's programs are in.
fn hides_system(path: &Path) -> bool {
    let in_usr = path.parent().is_some_and(|parent| parent == "/usr" || parent == "/usr/local");
    let has_programs =
        ["bin", "lib", "lib64", "local", "sbin", "share"].iter().any(|name| path.ends_with(name));
    SYSTEM.iter().any(|own| path == *own) || in_usr && has_programs
}

/// On Windows a path has two spellings, and an engine refuses two mounts in one place.
fn grants(policy: &Policy) -> Vec<(&Path, bool)> {
    let grants = policy.grants().into_iter();
    outermost(grants.map(|(path, is_writable)| (dunce::simplified(path), is_writable)).collect())
}

/// Only what is there can be mounted over, and a link would bring in what it leads to.
fn protected(policy: &Policy) -> Vec<PathBuf> {
    let is_real = |path: &&Path| dunce::canonicalize(path).is_ok_and(|real| real == **path);
    let paths = policy.protected().map(|path| dunce::simplified(path)).filter(is_real);
    let paths = outermost(paths.map(|path| (path, false)).collect());
    paths.into_iter().map(|(path, _)| path.into()).collect()
}

fn pinned(protected: &[PathBuf], policy: &Policy) -> Vec<Mount> {
    let grants = grants(policy);
    let is_movable = |folder: &&Path| {
        grants.iter().any(|(grant, is_writable)| {
            *is_writable && folder.starts_with(grant) && folder != grant
        })
    };
    let folders = protected.iter().flat_map(|path| path.ancestors().skip(1)).filter(is_movable);
    folders
        .map(|folder| Mount { source: folder.into(), target: folder.into(), is_writable: true })
        .collect()
}

fn inner_mounts(granted: &[(Mount, Option<u64>)]) -> Vec<Mount> {
    let mut inner = Vec::new();
    for point in mount_points() {
        let around =
            granted.iter().map(|(mount, _)| mount).filter(|mount| point.starts_with(&mount.source));
        if let Some(mount) =
            around.max_by_key(|mount| &mount.source).filter(|mount| !mount.is_writable)
            && let Ok(inside) = point.strip_prefix(&mount.source)
            && point.exists()
        {
            inner.push(Mount {
                target: mount.target.iter().chain(inside).collect(),
                source: point.clone(),
                is_writable: false,
            });
        }
    }
    inner
}

/// Linux's own. Elsewhere the engine gets a folder through a file server, as one file system.
fn mount_points() -> Vec<PathBuf> {
    let table = fs::read("/proc/self/mounts").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let unescape = |point: &str| {
        point
            .replace(r"\040", " ")
            .replace(r"\011", "\t")
            .replace(r"\012", "\n")
            .replace(r"\134", "\\")
    };
    table.lines().filter_map(|line| Some(unescape(line.split(' ').nth(1)?).into())).collect()
}

fn identity(path: &Path) -> Option<u64> {
    let (metadata, mut hasher) = (path.metadata().ok()?, DefaultHasher::new());
    #[cfg(unix)]
    std::os::unix::fs::MetadataExt::ino(&metadata).hash(&mut hasher);
    metadata.created().ok().hash(&mut hasher);
    Some(hasher.finish())
}
