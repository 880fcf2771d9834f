//! The Landlock rules.

use std::os::fd::OwnedFd;
use std::path::Path;

use hive_core::{Error, ErrorKind, Result};
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, make_bitflags,
};

use super::system;
use crate::{Level, Policy};

/// The newest version whose rights the rules below have been checked against.
const NEWEST: i32 = 9;

const MACHINE_FACTS: &str = "/proc/cpuinfo /proc/loadavg /proc/meminfo /proc/stat /proc/uptime \
                             /proc/vmstat /proc/version /sys/fs/cgroup /sys/devices/system/cpu \
                             /dev/random /dev/urandom";
/// Programs look for these, and crash if one is there but closed. In a namespace they are just absent.
const HARMLESS: &str = "\
    /etc/debian_version /etc/lsb-release /etc/redhat-release /etc/system-release /etc/fedora-release \
    /etc/arch-release /etc/alpine-release /etc/timezone /etc/locale.alias /etc/magic /etc/papersize \
    /etc/protocols /etc/terminfo /etc/apache2/mime.types /etc/httpd/conf/mime.types \
    /etc/gnutls /etc/nsswitch.conf /proc/filesystems /var/cache/fontconfig";
const SINKS: &str = "/dev/null /dev/zero /dev/full";
/// Python's `multiprocessing` keeps its locks here. The folder cannot be listed.
const SHARED_MEMORY: &str = "/dev/shm";

#[cfg(test)]
pub(super) static PRETENDED_VERSION: std::sync::atomic::AtomicI32 =
    std::sync::atomic::AtomicI32::new(NEWEST);

#[expect(unsafe_code, reason = "the landlock crate does not tell the kernel's version")]
pub(super) fn landlock_version() -> Option<i32> {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the kernel reads no attributes, and requires the null and the zero.
    let version = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            std::ptr::null::<u8>(),
            0_usize,
            ASK_VERSION,
        )
    };
    #[cfg(test)]
    let version = version.min(PRETENDED_VERSION.load(std::sync::atomic::Ordering::SeqCst).into());
    i32::try_from(version).ok().filter(|version| *version > 0).map(|version| version.min(NEWEST))
}

pub(super) fn ruleset(policy: &Policy, version: i32) -> Result<OwnedFd> {
    let failed = |cause| super::unavailable(Level::Strict, &cause);
    let abi = ABI::from(version);
    let read = AccessFs::from_read(abi);
    // With no right to resolve Unix sockets anywhere, a command reaches only those that it made.
    let write =
        AccessFs::from_all(abi) & !make_bitflags!(AccessFs::{MakeChar | MakeBlock | ResolveUnix});
    let shared = make_bitflags!(AccessFs::{ReadFile | WriteFile | MakeReg | RemoveFile | Truncate});

    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi)).map_err(failed)?;
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi)).map_err(failed)?;
    }
    let mut ruleset = ruleset.create().map_err(failed)?;

    let standing =
        [(MACHINE_FACTS, read), (HARMLESS, read), (SINKS, write), (SHARED_MEMORY, shared & write)];
    let standing = standing.into_iter().flat_map(|(paths, access)| {
        paths.split_whitespace().map(move |path| (Path::new(path), access))
    });
    let processes = policy.explores.then_some(Path::new("/proc"));
    let readable = system::paths(policy).chain(processes).map(|path| (path, read));
    for rule in standing.chain(readable).filter_map(|(path, access)| rule(path, access, abi).ok()) {
        ruleset = ruleset.add_rule(rule).map_err(failed)?;
    }
    for (path, writable) in policy.grants() {
        ruleset = ruleset
            .add_rule(rule(path, if writable { write } else { read }, abi)?)
            .map_err(failed)?;
    }
    Option::from(ruleset)
        .ok_or_else(|| super::unavailable(Level::Strict, &"Landlock made no ruleset"))
}

fn rule(path: &Path, access: BitFlags<AccessFs>, abi: ABI) -> Result<PathBeneath<PathFd>> {
    let handle = PathFd::new(path)
        .map_err(|cause| Error::new(ErrorKind::Config, format!("cannot grant a path: {cause}")))?;
    let access = if path.is_dir() { access } else { access & AccessFs::from_file(abi) };
    Ok(PathBeneath::new(handle, access))
}
