//! The Landlock rules.

use std::os::fd::OwnedFd;
use std::path::Path;

use hive_core::{Error, ErrorKind, Result};
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, make_bitflags,
};

use super::{layout, system};
use crate::sandbox::Shared;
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

pub(super) fn machine_facts() -> impl Iterator<Item = &'static Path> {
    MACHINE_FACTS.split_whitespace().chain(HARMLESS.split_whitespace()).map(Path::new)
}

pub(super) fn terminal_rights(version: i32) -> u64 {
    let rights = make_bitflags!(AccessFs::{ReadFile | WriteFile | Truncate | IoctlDev});
    (rights & AccessFs::from_all(ABI::from(version))).bits()
}

/// In a lasting sandbox, the child itself adds the right to read all that it can see.
pub(super) fn ruleset(policy: &Policy, version: i32, sandbox: Option<&Shared>) -> Result<OwnedFd> {
    let failed = |cause| super::unavailable(Level::Strict, &cause);
    let abi = ABI::from(version);
    let read = AccessFs::from_read(abi);
    // With no right to resolve Unix sockets anywhere, a command reaches only those that it made.
    let write =
        AccessFs::from_all(abi) & !make_bitflags!(AccessFs::{MakeChar | MakeBlock | ResolveUnix});

    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi)).map_err(failed)?;
    let mut scopes = Scope::from_all(abi);
    if sandbox.is_some() {
        // A command may stop, or talk to, what an earlier one has left running there.
        scopes.remove(Scope::Signal);
        scopes.set(
            Scope::AbstractUnixSocket,
            policy.network && scopes.contains(Scope::AbstractUnixSocket),
        );
    }
    if !scopes.is_empty() {
        ruleset = ruleset.scope(scopes).map_err(failed)?;
    }
    let mut ruleset = ruleset.create().map_err(failed)?;

    let mut standing: Vec<_> = SINKS.split(' ').map(|path| (Path::new(path), write)).collect();
    let own_folders = sandbox.map(layout::own_folders);
    if let Some(folders) = &own_folders {
        // A later command may use an earlier one's socket. But a grant that is mounted in there inherits the right.
        let scratch = sandbox.and_then(|sandbox| sandbox.folder.parent());
        let inheriting = policy.grants().into_iter().map(|(path, _)| path).filter(|path| {
            folders.iter().any(|(_, inside)| path.starts_with(inside))
                && !scratch.is_some_and(|own| path.starts_with(own))
        });
        let mut with_sockets = write;
        if !has_hosts_socket(inheriting) {
            with_sockets |= AccessFs::from_all(abi) & AccessFs::ResolveUnix;
        }
        standing.extend(folders.iter().map(|(folder, _)| (folder.as_path(), with_sockets)));
        standing.push((Path::new("/dev/tty"), write));
    } else {
        let processes = policy.explores.then_some(Path::new("/proc"));
        standing.extend(
            machine_facts().chain(system::paths(policy)).chain(processes).map(|path| (path, read)),
        );
    }
    for rule in standing.into_iter().filter_map(|(path, access)| rule(path, access, abi).ok()) {
        ruleset = ruleset.add_rule(rule).map_err(failed)?;
    }
    for (path, writable) in policy.kernel_grants() {
        ruleset = ruleset
            .add_rule(rule(path, if writable { write } else { read }, abi)?)
            .map_err(failed)?;
    }
    Option::from(ruleset)
        .ok_or_else(|| super::unavailable(Level::Strict, &"Landlock made no ruleset"))
}

/// Whether a program outside has a Unix socket in one of these folders, or that cannot be told.
pub(super) fn has_hosts_socket<'a>(folders: impl Iterator<Item = &'a Path>) -> bool {
    let folders: Vec<_> = folders.filter_map(|folder| folder.canonicalize().ok()).collect();
    if folders.is_empty() {
        return false;
    }
    let Ok(table) = std::fs::read("/proc/net/unix") else { return true };
    let table = String::from_utf8_lossy(&table);
    let mut sockets = table
        .lines()
        .filter_map(|line| Path::new(&line[line.find(" /")? + 1..]).canonicalize().ok());
    sockets.any(|socket| folders.iter().any(|folder| socket.starts_with(folder)))
}

fn rule(path: &Path, access: BitFlags<AccessFs>, abi: ABI) -> Result<PathBeneath<PathFd>> {
    let handle = PathFd::new(path)
        .map_err(|cause| Error::new(ErrorKind::Config, format!("cannot grant a path: {cause}")))?;
    let access = if path.is_dir() { access } else { access & AccessFs::from_file(abi) };
    Ok(PathBeneath::new(handle, access))
}
