//! Starts a child that shares the host's memory until its `exec`, as `posix_spawn` does. A `fork` would
//! copy the host's page tables, which takes 45 ms for each gigabyte.
//!
//! Joining a PID namespace moves only one's children into it. So a child that is to be in one starts
//! a second process, gives that the host as its parent, and exits.
#![expect(unsafe_code, reason = "no library lets a child take steps of its own without a `fork`")]

use std::convert::Infallible;
use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};

use super::entry::{Entry, check};
use super::{channel, files};
use crate::Command;

/// Far more than the steps take, also without optimisation.
const STACK_BYTES: usize = 256 << 10;
const SIGNALS: c_int = 64;

/// A process that has started, and that the host must [`reap`].
pub(super) struct Child {
    pub(super) id: Pid,
    /// Why it could not become the command.
    pub(super) failure: Option<io::Error>,
}

/// What the child reads in the host's memory.
struct Start<'a> {
    entry: &'a Entry,
    folder: CString,
    /// Each ends with a null pointer. The first argument is the program.
    args: Vec<*const c_char>,
    variables: Vec<*const c_char>,
    stdio: [OwnedFd; 3],
    /// Gets an error's number, and closes at the `exec`. The host closes its own copy before the children are done.
    report: RawFd,
    second_stack: *mut c_void,
    second_id: AtomicI32,
}

/// Returns once the child has become the command, or has failed to.
pub(super) fn start(command: &Command, stdio: [OwnedFd; 3], entry: &Entry) -> io::Result<Child> {
    let text = |parts: &[&OsStr]| CString::new(parts.join(OsStr::new("=")).as_bytes());
    let args =
        [command.program.as_os_str()].into_iter().chain(command.args.iter().map(AsRef::as_ref));
    let args: Vec<CString> = args.map(|arg| text(&[arg])).collect::<Result<_, _>>()?;
    let variables: Vec<CString> =
        command.env.iter().map(|(name, value)| text(&[name, value])).collect::<Result<_, _>>()?;
    let pointers =
        |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();

    let mut stacks = Box::<[u128]>::new_uninit_slice(2 * STACK_BYTES / size_of::<u128>());
    let (first_stack, second_stack) = stacks.split_at_mut(STACK_BYTES / size_of::<u128>());
    let top = |stack: &mut [MaybeUninit<u128>]| stack.as_mut_ptr_range().end.cast();
    let (reports, report) = io::pipe()?;
    // Clear of the numbers that the child gives to its stdin, stdout and stderr.
    let report = rustix::io::fcntl_dupfd_cloexec(report, 3)?;
    let start = Start {
        entry,
        folder: text(&[command.folder.as_os_str()])?,
        args: pointers(&args),
        variables: pointers(&variables),
        stdio,
        report: report.as_raw_fd(),
        second_stack: top(second_stack),
        second_id: AtomicI32::new(0),
    };

    // None of the host's signal handlers may run in the child.
    let blocked = block_signals(u64::MAX);
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the children have stacks of their own, make only system calls, and change nothing in `start` but
    // an atomic. This thread waits for the first here and for the second below, before it frees anything.
    let first = unsafe {
        libc::clone(first_child, top(first_stack), flags, (&raw const start).cast_mut().cast())
    };
    let first = check(first.into());
    drop(report);
    let (mut code, mut failure) = ([0; 4], None);
    // Only the end of the pipe may end this. rustix does not use `errno`, which the children share with this thread.
    while retry_on_intr(|| rustix::io::read(&reports, &mut code)).is_ok_and(|length| length > 0) {
        failure = Some(io::Error::from_raw_os_error(i32::from_ne_bytes(code)));
    }
    block_signals(blocked);

    let first = Pid::from_raw(first?).ok_or(io::ErrorKind::InvalidData)?;
    let second = Pid::from_raw(start.second_id.load(Ordering::SeqCst));
    if second.is_some() {
        reap(first)?;
    }
    Ok(Child { id: second.unwrap_or(first), failure })
}

extern "C" fn first_child(start: *mut c_void) -> c_int {
    // SAFETY: it is the `Start` that the host keeps until both children are done with it.
    let start = unsafe { &*start.cast::<Start<'_>>() };
    reset_signal_handlers();
    start.exit_code(match &start.entry.steps.role {
        Some(role) => role.enter_namespaces().and_then(|()| start.start_second()),
        None => start.become_command().map(drop),
    })
}

extern "C" fn second_child(start: *mut c_void) -> c_int {
    // SAFETY: as in `first_child`.
    let start = unsafe { &*start.cast::<Start<'_>>() };
    start.exit_code(start.become_command().map(drop))
}

impl Start<'_> {
    fn start_second(&self) -> io::Result<()> {
        // Before Linux 5.16, a signal from within the sandbox that dumps core would end all who share the memory.
        let memory = if files::landlock_version() > Some(1) { libc::CLONE_VM } else { 0 };
        let flags = memory | libc::CLONE_PARENT | libc::CLONE_PARENT_SETTID | libc::SIGCHLD;
        let start = ptr::from_ref(self).cast_mut().cast();
        // SAFETY: as in `start`. The kernel writes the new number to the atomic.
        let id = unsafe {
            libc::clone(second_child, self.second_stack, flags, start, self.second_id.as_ptr())
        };
        channel::send(&self.entry.sibling_channel, check(id.into())?, None)
    }

    fn become_command(&self) -> io::Result<Infallible> {
        // In a host that has closed its own, one of ours may have a low number.
        let [stdin, stdout, stderr] =
            self.stdio.each_ref().map(|file| rustix::io::fcntl_dupfd_cloexec(file, 3));
        self.entry.enter()?;
        rustix::process::chdir(&self.folder)?;
        rustix::stdio::dup2_stdin(stdin?.as_fd())?;
        rustix::stdio::dup2_stdout(stdout?.as_fd())?;
        rustix::stdio::dup2_stderr(stderr?.as_fd())?;
        block_signals(0);
        // SAFETY: both lists end with a null pointer, and their texts live in the host's `start`.
        unsafe { libc::execve(self.args[0], self.args.as_ptr(), self.variables.as_ptr()) };
        Err(io::Error::last_os_error())
    }

    fn exit_code(&self, outcome: io::Result<()>) -> c_int {
        let Err(cause) = outcome else { return 0 };
        let code = cause.raw_os_error().unwrap_or(libc::EINVAL);
        // SAFETY: the kernel reads the bytes of `code`.
        unsafe { libc::syscall(libc::SYS_write, self.report, &raw const code, size_of_val(&code)) };
        126
    }
}

/// Gives the signals that were blocked before. The C library's own call would leave two of them out.
fn block_signals(signals: u64) -> u64 {
    let mut before = 0_u64;
    // SAFETY: the kernel reads one set of eight bytes, and writes another.
    unsafe {
        libc::syscall(
            libc::SYS_rt_sigprocmask,
            libc::SIG_SETMASK,
            &raw const signals,
            &raw mut before,
            size_of::<u64>(),
        );
    }
    before
}

fn reset_signal_handlers() {
    // In every architecture's `sigaction`, zeros are the default handler with no flags.
    let default = [0_u64; 4];
    for signal in 1..=SIGNALS {
        // SAFETY: the kernel reads no more than `default`, and changes only this process's own table.
        unsafe {
            libc::syscall(libc::SYS_rt_sigaction, signal, &raw const default, 0, size_of::<u64>())
        };
    }
}

pub(super) fn reap(id: Pid) -> io::Result<ExitStatus> {
    let found = retry_on_intr(|| waitpid(Some(id), WaitOptions::empty()))?;
    found
        .map(|(_, status)| ExitStatus::from_raw(status.as_raw()))
        .ok_or(io::ErrorKind::NotFound.into())
}
