//! Starts a child and waits for it, on a thread of its own.

use std::io::{self, PipeReader, PipeWriter};
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::group::Group;
use crate::os::Confinement;
use crate::{Command, Level, Policy, Protection};

/// The child's ends of its pipes.
pub(crate) struct Stdio {
    pub(crate) stdin: PipeReader,
    pub(crate) stdout: PipeWriter,
    pub(crate) stderr: PipeWriter,
}

pub(crate) struct Exit {
    /// The exit code or, as in "was ended by signal 9", why there is none.
    pub(crate) code: Result<i32, String>,
    pub(crate) protections: Vec<Protection>,
}

/// A running command. Dropping it kills every process of its group.
pub(crate) struct Process {
    pub(crate) group: Arc<Group>,
    exit: oneshot::Receiver<Result<Exit>>,
}

impl Process {
    /// The thread is not from a pool, because the kernel kills the child when that thread ends.
    pub(crate) fn start(command: Command, policy: Policy, stdio: Stdio) -> io::Result<Self> {
        let (sender, exit) = oneshot::channel();
        let group = Arc::new(Group::default());
        let (watched, runtime) = (Arc::clone(&group), Handle::current());
        std::thread::Builder::new().name("hive-process".into()).spawn(move || {
            sender.send(run_to_exit(command, &policy, stdio, &watched, &runtime)).ok()
        })?;
        Ok(Self { group, exit })
    }

    pub(crate) async fn exit(&mut self) -> Result<Exit> {
        let lost = |_| Error::new(ErrorKind::Io, "the thread that waits for the script died");
        (&mut self.exit).await.map_err(lost)?
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.interrupt();
    }
}

fn run_to_exit(
    mut command: Command,
    policy: &Policy,
    stdio: Stdio,
    group: &Arc<Group>,
    runtime: &Handle,
) -> Result<Exit> {
    if policy.uses_proxy() && policy.level == Level::Basic {
        return Err(Error::new(ErrorKind::Config, "hosts and secrets need the level `strict`"));
    }
    let program = command.program.clone();
    let failed = |cause: io::Error| match cause.kind() {
        io::ErrorKind::ArgumentListTooLong | io::ErrorKind::InvalidInput => {
            Error::new(ErrorKind::InvalidInput, format!("the arguments cannot be passed: {cause}"))
                .with_hint("pass long or binary data in a file or on stdin")
        }
        _ => Error::io("run", &program, &cause),
    };
    let _context = runtime.enter();
    if policy.backend.is_container() {
        let image = policy
            .image
            .as_ref()
            .ok_or_else(|| Error::new(ErrorKind::Config, "a container needs an image"))?;
        return crate::container::run(image, command, policy, stdio, group);
    }
    let is_confined = policy.level > Level::Basic;
    let mut confinement =
        is_confined.then(|| Confinement::new(&mut command, policy)).transpose()?;

    let status = match &mut confinement {
        Some(confinement) => confinement.run(&command, stdio, group),
        None => run_plainly(&command, stdio, group),
    };
    let status = status.map_err(failed)?;

    if let Some(confinement) = &confinement {
        confinement.note_end(group);
    }
    let mut protections = vec![Protection::Timeout, Protection::OutputCap];
    protections.extend(cfg!(unix).then_some(Protection::ProcessGroup));
    protections.extend(confinement.iter().flat_map(|it| it.protections.clone()));
    let is_wrapped =
        protections.iter().any(|it| [Protection::Bubblewrap, Protection::Gvisor].contains(it));
    let code = match status.code() {
        Some(code) if is_wrapped => from_shell(code),
        Some(code) => Ok(code),
        None => Err(describe_signal(signal_of(status))),
    };
    Ok(Exit { code, protections })
}

/// Runs a command as it is, and ends the processes that it leaves in its group.
pub(crate) fn run_plainly(
    command: &Command,
    stdio: Stdio,
    group: &Group,
) -> io::Result<std::process::ExitStatus> {
    let expression = duct::cmd(&command.program, &command.args)
        .dir(&command.folder)
        .full_env(&command.env)
        .stdin_file(stdio.stdin)
        .stdout_file(stdio.stdout)
        .stderr_file(stdio.stderr)
        .unchecked();
    let child = in_own_group(&expression).start()?;
    // It holds the child's ends of the pipes.
    drop(expression);
    group.start(child.pids()[0]);
    wait_for_exit(&child);
    group.kill();
    Ok(child.wait()?.status)
}

/// An exit status as a shell gives it, in which the signals of a limit or a crash have 128 added.
pub(crate) fn from_shell(code: i32) -> Result<i32, String> {
    match code {
        134 | 137 | 139 | 152 | 153 | 159 => Err(describe_signal(code - 128)),
        code => Ok(code),
    }
}

fn describe_signal(signal: i32) -> String {
    match signal {
        24 => "passed its limit of CPU time".into(),
        25 => "passed its limit of file size".into(),
        31 => "made a forbidden system call".into(),
        _ => format!("was ended by signal {signal}"),
    }
}

fn signal_of(status: std::process::ExitStatus) -> i32 {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&status).unwrap_or_default();
    #[cfg(windows)]
    return status.code().unwrap_or_default();
}

#[cfg(unix)]
fn in_own_group(expression: &duct::Expression) -> duct::Expression {
    expression.before_spawn(|command| {
        std::os::unix::process::CommandExt::process_group(command, 0);
        Ok(())
    })
}

#[cfg(windows)]
fn in_own_group(expression: &duct::Expression) -> duct::Expression {
    expression.clone()
}

#[cfg(unix)]
fn wait_for_exit(child: &duct::Handle) {
    if let Some(id) = rustix::process::Pid::from_raw(child.pids()[0].cast_signed()) {
        wait_without_reaping(id);
    }
}

#[cfg(unix)]
pub(crate) fn wait_without_reaping(id: rustix::process::Pid) {
    use rustix::process::{WaitId, WaitIdOptions, waitid};
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    rustix::io::retry_on_intr(|| waitid(WaitId::Pid(id), options)).ok();
}

/// Windows keeps a process's number for as long as its handle is open.
#[cfg(windows)]
fn wait_for_exit(child: &duct::Handle) {
    child.wait().ok();
}
