//! Starts a child and waits for it, on a thread of its own.

use std::io::{self, PipeReader, PipeWriter};
use std::process::ExitStatus;
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result};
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
    pub(crate) status: ExitStatus,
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
        let watched = Arc::clone(&group);
        std::thread::Builder::new()
            .name("hive-process".into())
            .spawn(move || sender.send(run_to_exit(&command, &policy, stdio, &watched)).ok())?;
        Ok(Self { group, exit })
    }

    pub(crate) async fn exit(&mut self) -> Result<Exit> {
        let lost = |_| Error::new(ErrorKind::Io, "the thread that waits for the script died");
        (&mut self.exit).await.map_err(lost)?
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.kill();
    }
}

fn run_to_exit(
    command: &Command,
    policy: &Policy,
    stdio: Stdio,
    group: &Arc<Group>,
) -> Result<Exit> {
    let failed = |cause: io::Error| match cause.kind() {
        io::ErrorKind::ArgumentListTooLong | io::ErrorKind::InvalidInput => {
            Error::new(ErrorKind::InvalidInput, format!("the arguments cannot be passed: {cause}"))
                .with_hint("pass long or binary data in a file or on stdin")
        }
        _ => Error::io("run", &command.program, &cause),
    };
    let confinement =
        (policy.level > Level::Basic).then(|| Confinement::new(policy)).transpose()?;
    let mut protections = vec![Protection::Timeout, Protection::OutputCap];
    protections.extend(cfg!(unix).then_some(Protection::ProcessGroup));

    // The expression holds the child's ends of the pipes, so it must not outlive the start.
    let child = {
        let expression = duct::cmd(&command.program, &command.args)
            .dir(&command.folder)
            .full_env(&command.env)
            .stdin_file(stdio.stdin)
            .stdout_file(stdio.stdout)
            .stderr_file(stdio.stderr)
            .unchecked();
        match &confinement {
            Some(confinement) => confinement.apply(&expression).start(),
            None => in_own_group(&expression).start(),
        }
    };
    let child = child.map_err(failed)?;
    let leader = child.pids()[0];
    group.start(leader);

    let watched = confinement.map(|it| it.watch(leader, group)).transpose();
    if watched.is_ok() {
        wait_without_reaping(&child);
    }
    group.kill();
    let status = child.wait().map_err(failed)?.status;
    protections.extend(watched.map_err(failed)?.into_iter().flatten());
    Ok(Exit { status, protections })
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
fn wait_without_reaping(child: &duct::Handle) {
    use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
    if let Some(pid) = Pid::from_raw(child.pids()[0].cast_signed()) {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options)).ok();
    }
}

/// Windows keeps a process's number for as long as its handle is open.
#[cfg(windows)]
fn wait_without_reaping(child: &duct::Handle) {
    child.wait().ok();
}
