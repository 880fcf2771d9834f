use std::io;
use std::pin::pin;
use std::time::Duration;

use hive_core::{Error, ErrorKind, OutputStream, Result};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use crate::drain::Drain;
use crate::group::Findings;
use crate::process::{Exit, Process, Stdio};
use crate::{Command, Level, Limits, Output, Policy, Status, pipe};

/// A process in the background can hold the pipes open for ever.
const PIPE_GRACE: Duration = Duration::from_millis(500);

const NAMESPACES_HINT: &str = "it needs unprivileged namespaces, which containers often forbid; on \
    Ubuntu 24.04, give the back end an AppArmor profile that allows `userns`";

/// Runs a command to its end. Dropping the future kills the command's processes.
///
/// A level that this machine cannot enforce is an error, and nothing is run.
pub async fn run(command: Command, policy: Policy) -> Result<Output> {
    let is_native = policy.level > Level::Basic && !policy.backend.is_container();
    match run_as_asked(command, policy).await {
        Err(error) if is_native && error.kind() == ErrorKind::Unavailable => {
            Err(Box::pin(crate::container::with_suggestion(error)).await)
        }
        outcome => outcome,
    }
}

async fn run_as_asked(mut command: Command, policy: Policy) -> Result<Output> {
    let limits = policy.limits;
    let [mut stdout, mut stderr] = [OutputStream::Stdout, OutputStream::Stderr]
        .map(|stream| Drain::new(&command, stream, limits.max_output));
    let input = std::mem::take(&mut command.stdin);
    let (stdio, feed, mut out, mut errors) =
        connect(input).map_err(|cause| cannot_start(&cause))?;
    let is_lasting = policy.sandbox.is_some() && policy.level > Level::Basic;
    let mut process =
        Process::start(command, policy, stdio).map_err(|cause| cannot_start(&cause))?;
    let pipes = async {
        tokio::join!(feed, stdout.read(&mut out), stderr.read(&mut errors));
    };
    let ending = wait(&mut process, pipes, limits.timeout).await?;
    if is_lasting {
        tokio::spawn(async { tokio::join!(discard(out), discard(errors)) });
    }
    finish(&process, ending, limits, stdout, stderr)
}

/// A server in the background would die of a closed pipe at its first line of log. One that floods it is slowed down.
async fn discard(mut pipe: impl AsyncRead + Unpin) {
    let mut bytes = vec![0; 16 * 1024];
    while let Ok(1..) = pipe.read(&mut bytes).await {
        sleep(Duration::from_millis(10)).await;
    }
}

pub(crate) fn cannot_start(cause: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot start a process: {cause}"))
}

/// Serves the pipes until the process exits, and says whether it had to be ended for its time.
pub(crate) async fn wait(
    process: &mut Process,
    pipes: impl Future<Output = ()>,
    time: Duration,
) -> Result<(Exit, bool)> {
    let (mut timed_out, mut pipes_closed) = (false, false);
    let (mut pipes, mut deadline) = (Box::pin(pipes), pin!(sleep(time)));
    let exit = loop {
        tokio::select! {
            biased;
            exit = process.exit() => break exit?,
            () = &mut deadline, if !timed_out => {
                timed_out = true;
                process.group.interrupt();
            }
            () = &mut pipes, if !pipes_closed => pipes_closed = true,
        }
    };
    if !pipes_closed {
        timeout(PIPE_GRACE, pipes).await.ok();
    }
    Ok((exit, timed_out))
}

pub(crate) fn finish(
    process: &Process,
    (Exit { code, protections }, timed_out): (Exit, bool),
    limits: Limits,
    stdout: Drain,
    stderr: Drain,
) -> Result<Output> {
    let Findings {
        stopped_for,
        network_denied,
        hosts_denied,
        paths_denied,
        disk_full,
        earlier_container,
        missing,
        is_setting_up,
        ..
    } = process.group.findings();
    let ((stdout, stdout_cut), (stderr, stderr_cut)) = (stdout.finish(), stderr.finish());
    let (status, exit_code, reason) = match (stopped_for, code) {
        _ if timed_out => {
            let reason = format!("timed out after {} s", limits.timeout.as_secs_f64());
            (Status::TimedOut, None, Some(reason))
        }
        (Some(reason), _) | (None, Err(reason)) => (Status::Killed, None, Some(reason)),
        _ if is_setting_up => {
            let message = format!("the sandbox could not be built: {}", stderr.trim());
            let is_forbidden =
                ["namespace", "ermission", "not permitted"].iter().any(|it| stderr.contains(it));
            let hint = if is_forbidden {
                NAMESPACES_HINT
            } else {
                "`hive doctor` shows which levels work"
            };
            return Err(Error::new(ErrorKind::Unavailable, message).with_hint(hint));
        }
        (None, Ok(code)) => (Status::Exited, Some(code), None),
    };
    let truncated = stdout_cut || stderr_cut;
    Ok(Output {
        status,
        exit_code,
        reason,
        stdout,
        stderr,
        truncated,
        protections,
        network_denied,
        hosts_denied,
        paths_denied,
        disk_full,
        earlier_container,
        missing,
    })
}

/// The child's ends of three pipes, a future that feeds the first, and the host's ends of the others.
fn connect(
    input: Vec<u8>,
) -> io::Result<(Stdio, impl Future<Output = ()>, impl AsyncRead + Unpin, impl AsyncRead + Unpin)> {
    let (feeding, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
    let stdio = Stdio { stdin: feeding.0, stdout: stdout.1, stderr: stderr.1 };
    Ok((
        stdio,
        feed(pipe::writer(feeding.1)?, input),
        pipe::reader(stdout.0)?,
        pipe::reader(stderr.0)?,
    ))
}

async fn feed(mut pipe: impl AsyncWrite + Unpin, input: Vec<u8>) {
    // A command need not read its input.
    pipe.write_all(&input).await.and(pipe.flush().await).ok();
}
