//! The Landlock rules.

use std::os::fd::OwnedFd;
use std::path::Path;

use hive_core::{Error, ErrorKind, Result};
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, make_bitflags,
};

use super::unavailable;
use crate::Policy;

/// The newest version whose rights the rules below have been checked against.
const NEWEST: i32 = 6;

/// What programs need in order to start. Not `/usr` as a whole, where `/usr/src` holds applications.
const SYSTEM: &str = "\
    /bin /sbin /lib /lib32 /lib64 /nix/store /home/linuxbrew/.linuxbrew/Cellar \
    /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/share /usr/include \
    /usr/local/bin /usr/local/sbin /usr/local/lib /usr/local/lib64 /usr/local/libexec \
    /usr/local/share /usr/local/include \
    /etc/alternatives /etc/fonts /etc/ld.so.cache /etc/locale.alias /etc/localtime /etc/magic \
    /etc/mime.types /etc/os-release /etc/timezone /etc/crypto-policies /etc/ssl/openssl.cnf \
    /etc/pki/tls/openssl.cnf /etc/ssl/certs /etc/ssl/cert.pem /etc/pki/ca-trust /etc/pki/tls/certs \
    /etc/ca-certificates /var/cache/fontconfig \
    /proc/cpuinfo /proc/loadavg /proc/meminfo /proc/stat /proc/uptime /sys/devices/system/cpu \
    /dev/random /dev/urandom";
const RESOLVER: &str =
    "/etc/resolv.conf /etc/hosts /etc/host.conf /etc/nsswitch.conf /etc/gai.conf /etc/services";
const SINKS: &str = "/dev/null /dev/zero /dev/full";
/// Python's `multiprocessing` keeps its locks here. The folder cannot be listed.
const SHARED_MEMORY: &str = "/dev/shm";

#[cfg(test)]
pub(super) static PRETENDED_VERSION: std::sync::atomic::AtomicI32 =
    std::sync::atomic::AtomicI32::new(NEWEST);

#[expect(unsafe_code, reason = "the landlock crate does not tell the kernel's version")]
pub(super) fn landlock_version() -> Result<i32> {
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
    match i32::try_from(version) {
        Ok(version @ 1..) => Ok(version.min(NEWEST)),
        _ => Err(unavailable(&"the kernel has no Landlock, which came with Linux 5.13")),
    }
}

pub(super) fn ruleset(policy: &Policy, version: i32) -> Result<OwnedFd> {
    let failed = |cause| unavailable(&cause);
    let abi = ABI::from(version);
    let read = AccessFs::from_read(abi);
    let write = AccessFs::from_all(abi) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let shared = make_bitflags!(AccessFs::{ReadFile | WriteFile | MakeReg | RemoveFile | Truncate});

    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi)).map_err(failed)?;
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi)).map_err(failed)?;
    }
    let mut ruleset = ruleset.create().map_err(failed)?;

    let resolver = if policy.network { RESOLVER } else { "" };
    let standing =
        [(SYSTEM, read), (resolver, read), (SINKS, write), (SHARED_MEMORY, shared & write)];
    for (paths, access) in standing {
        for rule in paths.split_whitespace().filter_map(|it| rule(Path::new(it), access, abi).ok())
        {
            ruleset = ruleset.add_rule(rule).map_err(failed)?;
        }
    }
    for (paths, access) in [(&policy.read, read), (&policy.write, write)] {
        for path in paths {
            ruleset = ruleset.add_rule(rule(path, access, abi)?).map_err(failed)?;
        }
    }
    Option::from(ruleset).ok_or_else(|| unavailable(&"Landlock made no ruleset"))
}

fn rule(path: &Path, access: BitFlags<AccessFs>, abi: ABI) -> Result<PathBeneath<PathFd>> {
    let handle = PathFd::new(path)
        .map_err(|cause| Error::new(ErrorKind::Config, format!("cannot grant a path: {cause}")))?;
    let access = if path.is_dir() { access } else { access & AccessFs::from_file(abi) };
    Ok(PathBeneath::new(handle, access))
}
