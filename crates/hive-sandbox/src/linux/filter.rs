//! The seccomp program, which picks the calls that go to the supervisor.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

use super::Method;
use super::calls::{self, Operation, Treatment};
use super::metadata::Attribute;

/// Calls from this number up are newer than the tables in `calls`, or belong to the x32 ABI. They
/// fail as they would on an older kernel.
const FIRST_UNKNOWN_CALL: u32 = 463;
/// So does this one, whose flags are behind a pointer. Programs fall back on `clone`.
const CLONE3: u32 = 435;

/// `FS_IOC_SETFLAGS`, `FS_IOC_FSSETXATTR`, `FS_IOC_SETVERSION`, `FS_IOC_ENABLE_VERITY` and
/// `FS_IOC_SET_ENCRYPTION_POLICY` change a file through a descriptor that is open only for reading.
const FILE_CHANGING_IOCTLS: &[u64] =
    &[0x4008_6602, 0x401c_5820, 0x4008_7602, 0x4080_6685, 0x800c_6613];
/// `FIOSETOWN` and `SIOCSPGRP`, and below `F_SETOWN` and `F_SETOWN_EX`, aim SIGIO at any process.
const OWNER_IOCTLS: &[u64] = &[0x8901, 0x8902];
const OWNER_FCNTLS: &[u64] = &[8, 15];

/// The calls that the supervisor is to see, besides those that it always does.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Extras {
    /// Those that change a folder.
    pub(super) files: bool,
    /// Of those, at least the ones that rename.
    pub(super) renames: bool,
    pub(super) connect: bool,
}

type Rules = BTreeMap<libc::c_long, Vec<SeccompRule>>;

fn when(argument: u8, test: SeccompCmpOp, value: u64) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)?])
}

fn when_any(argument: usize, bits: &[u32]) -> Result<Vec<SeccompRule>, BackendError> {
    let argument = u8::try_from(argument).map_err(|_| BackendError::InvalidArgumentNumber)?;
    bits.iter().map(|&bit| when(argument, SeccompCmpOp::MaskedEq(bit.into()), bit.into())).collect()
}

/// The filter for what a method leaves open. There are few, and each is compiled once.
pub(super) fn get(method: Method, extras: Extras) -> Result<Vec<u64>, BackendError> {
    static COMPILED: Mutex<Vec<(Method, Extras, Vec<u64>)>> = Mutex::new(Vec::new());
    let mut compiled = COMPILED.lock();
    if let Some((.., filter)) = compiled.iter().find(|known| (known.0, known.1) == (method, extras))
    {
        return Ok(filter.clone());
    }
    let filter = compile(method, extras)?;
    compiled.push((method, extras, filter.clone()));
    Ok(filter)
}

fn compile(method: Method, extras: Extras) -> Result<Vec<u64>, BackendError> {
    let landlock_version =
        if let Method::Landlock(version) = method { Some(version) } else { None };
    let commands = |commands: &[u64]| -> Result<Vec<_>, _> {
        commands.iter().map(|command| when(1, SeccompCmpOp::Eq, *command)).collect()
    };

    let own = match method {
        Method::Landlock(_) => calls::WITHOUT_NAMESPACES,
        Method::Lasting(_) => &[],
        _ => calls::WITH_NAMESPACES,
    };
    let mut tables = [calls::ALWAYS, own].concat();
    let mut ioctls = FILE_CHANGING_IOCTLS.to_vec();
    let mut rules = Rules::new();
    // Read-only mounts guard the host's files. What is left is a set-ID bit, or an owner, for a new one.
    for row @ (treatment, numbers) in calls::WITHOUT_NAMESPACES {
        match (treatment, method) {
            (_, Method::Landlock(_)) => {}
            (Treatment::Metadata(..), _) if extras.files => tables.push(*row),
            (Treatment::Metadata(Attribute::Owner, _), _) => tables.push(*row),
            (Treatment::Metadata(Attribute::Mode, operand), _) => {
                let bits = [libc::S_ISUID, libc::S_ISGID];
                rules.insert(numbers[0], when_any(operand.value_position().into(), &bits)?);
            }
            _ => {}
        }
    }
    if extras.connect {
        tables.push((Treatment::Connect, &[libc::SYS_connect]));
    }
    if landlock_version.is_some() {
        rules.insert(libc::SYS_prlimit64, vec![when(0, SeccompCmpOp::Ne, 0)?]);
    }
    if landlock_version.is_some_and(|version| version < 3) {
        tables.extend(calls::BEFORE_LANDLOCK_3);
        // Truncating counts as writing only when the file is opened for writing.
        let truncates = |flags| -> Result<Vec<_>, _> {
            let mask = SeccompCmpOp::MaskedEq((libc::O_ACCMODE | libc::O_TRUNC) as u64);
            let modes = [libc::O_RDONLY, libc::O_ACCMODE]
                .map(|mode| (mode | libc::O_TRUNC).cast_unsigned());
            modes.into_iter().map(|mode| when(flags, mask.clone(), mode.into())).collect()
        };
        rules.insert(libc::SYS_openat, truncates(2)?);
        #[cfg(target_arch = "x86_64")]
        rules.insert(libc::SYS_open, truncates(1)?);
    }
    if landlock_version.is_some_and(|version| version < 6) {
        tables.extend(calls::BEFORE_LANDLOCK_6);
        ioctls.extend(OWNER_IOCTLS);
        rules.insert(libc::SYS_fcntl, commands(OWNER_FCNTLS)?);
    }
    for row @ (treatment, numbers) in calls::ON_FILES.iter().chain(calls::ON_FILES_BY_PATH) {
        let (place, bits) = match treatment {
            Treatment::File(Operation::Rename { .. }) if extras.renames => {
                tables.push(*row);
                continue;
            }
            _ if !extras.files => continue,
            Treatment::File(Operation::Open(place, None)) => {
                (place, vec![libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT])
            }
            Treatment::File(Operation::AskAccess(place)) => (place, vec![libc::W_OK]),
            _ => {
                tables.push(*row);
                continue;
            }
        };
        let bits: Vec<u32> = bits.into_iter().map(i32::cast_unsigned).collect();
        for number in *numbers {
            rules.entry(*number).or_default().extend(when_any(place.next(), &bits)?);
        }
    }
    let new_user = u64::from(libc::CLONE_NEWUSER.cast_unsigned());
    rules.insert(libc::SYS_clone, vec![when(0, SeccompCmpOp::MaskedEq(new_user), new_user)?]);
    rules.insert(libc::SYS_ioctl, commands(&ioctls)?);
    let always: Vec<_> = tables.iter().flat_map(|(_, calls)| *calls).copied().collect();
    assemble(rules, &always)
}

/// A program that hands over the calls that match a rule, and those in `always`.
fn assemble(rules: Rules, always: &[libc::c_long]) -> Result<Vec<u64>, BackendError> {
    // seccompiler has no action for a supervisor, so another one stands in and is then replaced.
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter =
        SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Trap, architecture)?;
    let mut program = BpfProgram::try_from(filter)?;
    for (distance, step) in (0..).zip(program.iter_mut().rev()) {
        if *step == instruction(libc::BPF_RET, libc::SECCOMP_RET_TRAP) {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        } else if *step == instruction(libc::BPF_RET, libc::SECCOMP_RET_ALLOW) {
            *step = instruction(libc::BPF_JMP | libc::BPF_JA, distance);
        }
    }
    program.extend(by_number(always).ok_or(BackendError::FilterTooLarge(always.len()))?);
    Ok(program.iter().map(in_memory).collect())
}

/// The end of the program, which judges by the call's number alone. seccompiler would spend five
/// instructions on each, and the time to install a filter grows with its length.
fn by_number(handed_over: &[libc::c_long]) -> Option<Vec<sock_filter>> {
    let mut steps = vec![
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0),
        sock_filter { jt: 1, ..instruction(libc::BPF_JMP | libc::BPF_JEQ, CLONE3) },
        sock_filter { jf: 1, ..instruction(libc::BPF_JMP | libc::BPF_JGE, FIRST_UNKNOWN_CALL) },
        instruction(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned()),
    ];
    for (position, call) in handed_over.iter().enumerate() {
        let jt = u8::try_from(handed_over.len() - position).ok()?;
        steps.push(sock_filter {
            jt,
            ..instruction(libc::BPF_JMP | libc::BPF_JEQ, u32::try_from(*call).ok()?)
        });
    }
    steps.extend(
        [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF]
            .map(|it| instruction(libc::BPF_RET, it)),
    );
    Some(steps)
}

/// The eight bytes of an instruction. All architectures that seccompiler knows are little-endian.
fn in_memory(step: &sock_filter) -> u64 {
    u64::from(step.code)
        | u64::from(step.jt) << 16
        | u64::from(step.jf) << 24
        | u64::from(step.k) << 32
}

#[expect(clippy::cast_possible_truncation, reason = "libc declares the 16-bit codes as u32")]
fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}
