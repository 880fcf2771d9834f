//! The system calls that go to the supervisor, and what it does with each.

use libc::{c_int, c_long};

use super::listener::Call;
use super::metadata::{Attribute, Operand};

/// It has this number on every architecture, but not yet a name in `libc` on all of them.
const SYS_FCHMODAT2: c_long = 452;

#[derive(Debug, Clone, Copy)]
pub(super) enum Treatment {
    /// No skill needs the call, and making it ends the script.
    Forbid(&'static str),
    /// The call fails with this error, which programs are used to.
    Fail(c_int),
    Execute,
    Socket,
    SocketPair,
    /// The call would take a process out of the group that is killed at the end.
    LeaveGroup,
    /// The call asks for the group of the process in this argument, or else of the caller.
    GetGroup(Option<usize>),
    Kill,
    /// The call acts on the process in this argument, which must be one of the script's.
    OnProcess(usize),
    /// The same for the second argument, if the first has this value and so means one process.
    OnProcessIf(u64),
    /// The call changes a file in a way that Landlock does not check.
    Metadata(Attribute, Operand),
    /// The call may change a guarded folder.
    File(Operation),
    Connect,
}

/// A call's flags follow its path, unless they are given here.
#[derive(Debug, Clone, Copy)]
pub(super) enum Operation {
    Open(Place, Option<c_int>),
    AskAccess(Place),
    MakeFolder(Place),
    Remove(Place, Option<c_int>),
    Symlink(Place),
    Rename { from: Place, to: Place, has_flags: bool },
    Link { from: Place, to: Place },
}

/// The position of a path among a call's arguments.
#[derive(Debug, Clone, Copy)]
pub(super) enum Place {
    #[cfg(target_arch = "x86_64")]
    Plain(usize),
    /// A folder's descriptor is in front of it.
    At(usize),
}

impl Place {
    pub(super) fn path(self) -> usize {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Plain(position) => position,
            Self::At(position) => position,
        }
    }

    pub(super) fn next(self) -> usize {
        self.path() + 1
    }

    pub(super) fn base(self, call: &Call) -> c_int {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Plain(_) => libc::AT_FDCWD,
            Self::At(position) => call.int(position - 1),
        }
    }
}

/// The calls that are always handed over.
#[rustfmt::skip]
pub(super) const ALWAYS: &[(Treatment, &[c_long])] = {
    use Treatment::{Fail, Forbid};
    #[allow(clippy::wildcard_imports, reason = "a table of system call numbers")]
    use libc::*;
    &[
        (Forbid("mounting"), &[
            SYS_mount, SYS_umount2, SYS_pivot_root, SYS_move_mount, SYS_mount_setattr, SYS_open_tree,
            SYS_fsopen, SYS_fsconfig, SYS_fsmount, SYS_fspick,
        ]),
        (Forbid("tracing"), &[SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_getfd]),
        (Forbid("loading kernel code"), &[
            SYS_init_module, SYS_finit_module, SYS_delete_module, SYS_kexec_load, SYS_bpf,
        ]),
        (Forbid("managing the machine"), &[SYS_reboot, SYS_swapon, SYS_swapoff, SYS_acct]),
        // A ring's operations would bypass the filter.
        (Fail(ENOSYS), &[SYS_io_uring_setup]),
        (Fail(EPERM), &[
            SYS_unshare, SYS_setns, SYS_chroot, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog,
            SYS_open_by_handle_at, SYS_fanotify_init, SYS_keyctl, SYS_add_key, SYS_request_key,
            // These objects are shared with the whole machine.
            SYS_shmget, SYS_shmat, SYS_shmctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl,
            SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl, SYS_mq_open, SYS_mq_unlink,
        ]),
        (Fail(ENOTSUP), &[
            SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr,
            SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
        ]),
        (Treatment::Socket, &[SYS_socket]),
        (Treatment::SocketPair, &[SYS_socketpair]),
    ]
};

/// The calls that reach the host's processes and files, where no namespace hides those.
#[rustfmt::skip]
pub(super) const WITHOUT_NAMESPACES: &[(Treatment, &[c_long])] = {
    use Attribute::{Mode, Owner, Times};
    use Operand::{At, Descriptor};
    use Treatment::{Metadata, OnProcess, OnProcessIf};
    #[allow(clippy::wildcard_imports, reason = "a table of system call numbers")]
    use libc::*;
    &[
        (Treatment::LeaveGroup, &[SYS_setsid, SYS_setpgid]),
        (Treatment::GetGroup(Some(0)), &[SYS_getpgid]),
        #[cfg(target_arch = "x86_64")]
        (Treatment::GetGroup(None), &[SYS_getpgrp]),
        (Treatment::Kill, &[SYS_kill]),
        (OnProcess(0), &[
            SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr,
        ]),
        (OnProcessIf(0), &[SYS_setpriority]),
        (OnProcessIf(1), &[SYS_ioprio_set]),
        (Metadata(Mode, Descriptor), &[SYS_fchmod]),
        (Metadata(Mode, At { flags: None }), &[SYS_fchmodat]),
        (Metadata(Mode, At { flags: Some(3) }), &[SYS_FCHMODAT2]),
        (Metadata(Owner, Descriptor), &[SYS_fchown]),
        (Metadata(Owner, At { flags: Some(4) }), &[SYS_fchownat]),
        (Metadata(Times, At { flags: Some(3) }), &[SYS_utimensat]),
        #[cfg(target_arch = "x86_64")]
        (Metadata(Mode, Operand::Path { follow: true }), &[SYS_chmod]),
        #[cfg(target_arch = "x86_64")]
        (Metadata(Owner, Operand::Path { follow: true }), &[SYS_chown]),
        #[cfg(target_arch = "x86_64")]
        (Metadata(Owner, Operand::Path { follow: false }), &[SYS_lchown]),
        #[cfg(target_arch = "x86_64")]
        (Treatment::Fail(EPERM), &[SYS_utime, SYS_utimes, SYS_futimesat]),
    ]
};

/// The calls that change what is in a folder.
#[rustfmt::skip]
pub(super) const ON_FILES: &[(Treatment, &[c_long])] = {
    use Operation::{AskAccess, Link, MakeFolder, Open, Remove, Rename, Symlink};
    use Place::At;
    use Treatment::File;
    #[allow(clippy::wildcard_imports, reason = "a table of system call numbers")]
    use libc::*;
    &[
        (File(Open(At(1), None)), &[SYS_openat]),
        (Treatment::Fail(ENOSYS), &[SYS_openat2]),
        (File(AskAccess(At(1))), &[SYS_faccessat, SYS_faccessat2]),
        (File(MakeFolder(At(1))), &[SYS_mkdirat]),
        (File(Remove(At(1), None)), &[SYS_unlinkat]),
        (File(Symlink(At(2))), &[SYS_symlinkat]),
        #[cfg(not(target_arch = "riscv64"))]
        (File(Rename { from: At(1), to: At(3), has_flags: false }), &[SYS_renameat]),
        (File(Rename { from: At(1), to: At(3), has_flags: true }), &[SYS_renameat2]),
        (File(Link { from: At(1), to: At(3) }), &[SYS_linkat]),
        (Treatment::Metadata(Attribute::Length, Operand::Path { follow: true }), &[SYS_truncate]),
    ]
};

/// Their older forms, which newer architectures never had.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
pub(super) const ON_FILES_BY_PATH: &[(Treatment, &[c_long])] = {
    use Operation::{AskAccess, Link, MakeFolder, Open, Remove, Rename, Symlink};
    use Place::Plain;
    use Treatment::File;
    #[allow(clippy::wildcard_imports, reason = "a table of system call numbers")]
    use libc::*;
    &[
        (File(Open(Plain(0), None)), &[SYS_open]),
        (File(Open(Plain(0), Some(O_CREAT | O_WRONLY | O_TRUNC))), &[SYS_creat]),
        (File(AskAccess(Plain(0))), &[SYS_access]),
        (File(MakeFolder(Plain(0))), &[SYS_mkdir]),
        (File(Remove(Plain(0), Some(0))), &[SYS_unlink]),
        (File(Remove(Plain(0), Some(AT_REMOVEDIR))), &[SYS_rmdir]),
        (File(Symlink(Plain(1))), &[SYS_symlink]),
        (File(Rename { from: Plain(0), to: Plain(1), has_flags: false }), &[SYS_rename]),
        (File(Link { from: Plain(0), to: Plain(1) }), &[SYS_link]),
    ]
};
#[cfg(not(target_arch = "x86_64"))]
pub(super) const ON_FILES_BY_PATH: &[(Treatment, &[c_long])] = &[];

/// The second program that starts under bubblewrap is the command, and ends the set-up.
pub(super) const WITH_NAMESPACES: &[(Treatment, &[c_long])] =
    &[(Treatment::Execute, &[libc::SYS_execve, libc::SYS_execveat])];

/// Before its third version, Landlock lets any file be truncated.
pub(super) const BEFORE_LANDLOCK_3: &[(Treatment, &[c_long])] = &[
    (Treatment::Metadata(Attribute::Length, Operand::Path { follow: true }), &[libc::SYS_truncate]),
    // Its flags are behind a pointer, where the filter cannot look.
    (Treatment::Fail(libc::ENOSYS), &[libc::SYS_openat2]),
];

/// Before its sixth version, Landlock lets any process be signalled.
pub(super) const BEFORE_LANDLOCK_6: &[(Treatment, &[c_long])] = &[
    (
        Treatment::OnProcess(0),
        &[
            libc::SYS_tkill,
            libc::SYS_tgkill,
            libc::SYS_rt_sigqueueinfo,
            libc::SYS_rt_tgsigqueueinfo,
        ],
    ),
    (Treatment::Fail(libc::ENOSYS), &[libc::SYS_pidfd_send_signal]),
];

/// What to do with a call that the filter has handed over.
pub(super) fn treatment(call: c_long) -> Treatment {
    let mut rows = [
        ALWAYS,
        WITH_NAMESPACES,
        WITHOUT_NAMESPACES,
        ON_FILES,
        ON_FILES_BY_PATH,
        BEFORE_LANDLOCK_3,
        BEFORE_LANDLOCK_6,
    ]
    .into_iter()
    .flatten();
    match rows.find(|(_, calls)| calls.contains(&call)) {
        Some((treatment, _)) => *treatment,
        None if call == libc::SYS_connect => Treatment::Connect,
        None if call == libc::SYS_prlimit64 => Treatment::OnProcess(0),
        // The filter picked it for its arguments.
        None => Treatment::Fail(libc::EPERM),
    }
}
