//! What a child does to confine itself before its `exec`. Nothing here allocates or takes a lock.
#![expect(unsafe_code, reason = "raw system calls, in a child that may not allocate")]

use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit, Signal};
use rustix::thread::CapabilitySet;

use super::{channel, namespace};

/// All that the child needs, made ready by the host.
pub(super) struct Entry {
    pub(super) steps: Steps,
    pub(super) ruleset: Option<OwnedFd>,
    /// The child answers here: with the proxy's socket, and then with the seccomp listener.
    pub(super) channel: OwnedFd,
    /// Gets the number that the host knows a process in a lasting sandbox by.
    pub(super) sibling_channel: OwnedFd,
}

#[derive(Default)]
pub(super) struct Steps {
    /// The seccomp program, as the kernel lays it out. It may be empty.
    pub(super) filter: Vec<u64>,
    /// The one to install where no supervisor can be had, if that differs.
    pub(super) unsupervised_filter: Option<Vec<u64>>,
    pub(super) cpu_seconds: Option<u64>,
    pub(super) file_size: Option<u64>,
    pub(super) own_network: Option<namespace::Identity>,
    pub(super) proxy_port: Option<u16>,
    pub(super) role: Option<namespace::Role>,
}

/// The host's ends of an entry's channels.
pub(super) struct Answers {
    pub(super) channel: OwnedFd,
    pub(super) sibling_channel: OwnedFd,
}

impl Entry {
    pub(super) fn new(steps: Steps, ruleset: Option<OwnedFd>) -> io::Result<(Self, Answers)> {
        let (own, sibling) = (channel::pair()?, channel::pair()?);
        let answers = Answers { channel: own.0, sibling_channel: sibling.0 };
        Ok((Self { steps, ruleset, channel: own.1, sibling_channel: sibling.1 }, answers))
    }

    pub(super) fn enter(&self) -> io::Result<()> {
        if let Some(role) = &self.steps.role {
            role.settle_in(self.ruleset.as_ref())?;
        }
        // A session of its own is also a process group, and has no terminal to type into.
        let id = rustix::process::setsid()?.as_raw_pid();
        if let Some(identity) = &self.steps.own_network {
            namespace::isolate_network(identity)?;
        }
        let proxy = self.steps.proxy_port.map(namespace::listen).transpose()?;
        channel::send(&self.channel, id, proxy.as_ref().map(AsFd::as_fd))?;

        let Steps { cpu_seconds, file_size, .. } = self.steps;
        for (resource, limit) in
            [(Resource::Core, Some(0)), (Resource::Cpu, cpu_seconds), (Resource::Fsize, file_size)]
        {
            lower_limit(resource, limit)?;
        }
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: the call takes only integers. It marks the host's stray descriptors to be closed
        // at `exec`, and closes none that this code still uses.
        check(unsafe {
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC)
        })?;
        if matches!(self.steps.role, Some(namespace::Role::Hold(_))) {
            // It outlives the thread that starts it, and runs nobody's code.
            return drop_capabilities();
        }
        // A back end needs the capabilities to build its sandbox, and drops them itself.
        if let Some(ruleset) = &self.ruleset {
            drop_capabilities()?;
            allow_own_figures(ruleset);
            // SAFETY: the call takes only integers.
            check(unsafe {
                libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0)
            })?;
        }
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        let listener = if self.steps.filter.is_empty() { None } else { self.install_filter()? };
        channel::send(&self.channel, id, listener.as_ref().map(AsFd::as_fd))
    }

    fn install_filter(&self) -> io::Result<Option<OwnedFd>> {
        let Steps { filter, unsupervised_filter, .. } = &self.steps;
        let install = |filter: &[u64], flags: libc::c_ulong| {
            let program = libc::sock_fprog {
                len: filter.len().try_into().map_err(|_| io::ErrorKind::InvalidData)?,
                filter: filter.as_ptr().cast_mut().cast(),
            };
            // SAFETY: `program` points at `len` instructions of eight bytes each, which the kernel
            // copies and does not change.
            check(unsafe {
                libc::syscall(
                    libc::SYS_seccomp,
                    libc::SECCOMP_SET_MODE_FILTER,
                    flags,
                    &raw const program,
                )
            })
        };
        // Since Linux 5.19, a call that the supervisor has taken up need not yield to a signal.
        let listen = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        match install(filter, listen | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
            .or_else(|_| install(filter, listen))
        {
            // SAFETY: the kernel has just opened this descriptor, and nothing else owns it.
            Ok(listener) => Ok(Some(unsafe { OwnedFd::from_raw_fd(listener) })),
            // The host is itself supervised, and there can be only one listener. With none, the
            // calls that would be handed over all fail.
            Err(busy) if busy.raw_os_error() == Some(libc::EBUSY) => {
                install(unsupervised_filter.as_ref().unwrap_or(filter), 0).map(|_| None)
            }
            Err(other) => Err(other),
        }
    }
}

/// Lets the process read its own figures in `/proc`, whose paths did not exist before it did.
fn allow_own_figures(ruleset: &OwnedFd) {
    const READ_FILE: u64 = 1 << 2;
    for path in [
        c"/proc/self/stat",
        c"/proc/self/statm",
        c"/proc/self/status",
        c"/proc/self/maps",
        c"/proc/self/cgroup",
    ] {
        if let Ok(file) = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) {
            allow(ruleset, &file, READ_FILE).ok();
        }
    }
}

/// Adds a Landlock rule, for a file that the host could not open.
pub(super) fn allow(ruleset: &OwnedFd, file: &OwnedFd, rights: u64) -> io::Result<()> {
    /// A `landlock_path_beneath_attr`: the rights, and the file.
    #[repr(C, packed)]
    struct Rule(u64, i32);
    const PATH_BENEATH: libc::c_int = 1;
    let rule = Rule(rights, file.as_raw_fd());
    // SAFETY: for this type of rule the kernel reads one struct with the layout of `Rule`.
    check(unsafe {
        libc::syscall(
            libc::SYS_landlock_add_rule,
            ruleset.as_raw_fd(),
            PATH_BENEATH,
            &raw const rule,
            0,
        )
    })
    .map(drop)
}

fn lower_limit(resource: Resource, limit: Option<u64>) -> io::Result<()> {
    let Some(limit) = limit else { return Ok(()) };
    let limit = Some(limit.min(rustix::process::getrlimit(resource).maximum.unwrap_or(u64::MAX)));
    Ok(rustix::process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

/// Root keeps only its way past file modes, so that a grant works whoever owns the files.
fn drop_capabilities() -> io::Result<()> {
    let mut sets = rustix::thread::capabilities(None)?;
    sets.permitted &= CapabilitySet::DAC_OVERRIDE;
    sets.effective &= CapabilitySet::DAC_OVERRIDE;
    sets.inheritable = CapabilitySet::empty();
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

pub(super) fn check(result: libc::c_long) -> io::Result<i32> {
    i32::try_from(result).ok().filter(|result| *result >= 0).ok_or_else(io::Error::last_os_error)
}
