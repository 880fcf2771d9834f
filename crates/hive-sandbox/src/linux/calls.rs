//! The system calls that go to the supervisor, and what it does with each.

use libc::{c_int, c_long};

use super::metadata::{Change, Operand};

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
    Metadata(Change, Operand),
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
    use Change::{Mode, Owner, Times};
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

/// The second program that starts under bubblewrap is the command, and ends the set-up.
pub(super) const WITH_NAMESPACES: &[(Treatment, &[c_long])] =
    &[(Treatment::Execute, &[libc::SYS_execve, libc::SYS_execveat])];

/// Before its third version, Landlock lets any file be truncated.
pub(super) const BEFORE_LANDLOCK_3: &[(Treatment, &[c_long])] = &[
    (Treatment::Metadata(Change::Length, Operand::Path { follow: true }), &[libc::SYS_truncate]),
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
    let mut rows =
        [ALWAYS, WITH_NAMESPACES, WITHOUT_NAMESPACES, BEFORE_LANDLOCK_3, BEFORE_LANDLOCK_6]
            .into_iter()
            .flatten();
    match rows.find(|(_, calls)| calls.contains(&call)) {
        Some((treatment, _)) => *treatment,
        None if call == libc::SYS_prlimit64 => Treatment::OnProcess(0),
        // The filter picked it for its arguments.
        None => Treatment::Fail(libc::EPERM),
    }
}
