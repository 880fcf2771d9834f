use std::io;
use std::pin::pin;
use std::time::Duration;

use hive_core::{Error, ErrorKind, OutputStream, Result};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use crate::drain::Drain;
use crate::group::Findings;
use crate::process::{Exit, Process, Stdio};
use crate::{Command, Limits, Output, Policy, Status, pipe};

/// At `basic`, a process that has left the group can hold the pipes open for ever.
const PIPE_GRACE: Duration = Duration::from_millis(500);

const NAMESPACES_HINT: &str = "it needs unprivileged namespaces, which containers often forbid; on \
    Ubuntu 24.04, give the back end an AppArmor profile that allows `userns`";

/// Runs a command to its end. Dropping the future kills the command's processes.
///
/// A level that this machine cannot enforce is an error, and nothing is run.
pub async fn run(mut command: Command, policy: Policy) -> Result<Output> {
    let limits = policy.limits;
    let [mut stdout, mut stderr] = [OutputStream::Stdout, OutputStream::Stderr]
        .map(|stream| Drain::new(&command, stream, limits.max_output));
    let input = std::mem::take(&mut command.stdin);
    let (stdio, pipes) =
        connect(input, &mut stdout, &mut stderr).map_err(|it| cannot_start(&it))?;
    let mut process = Process::start(command, policy, stdio).map_err(|it| cannot_start(&it))?;
    let ending = wait(&mut process, pipes, limits.timeout).await?;
    finish(&process, ending, limits, stdout, stderr)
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
    let Findings { stopped_for, network_denied, hosts_denied, is_setting_up, .. } =
        process.group.findings();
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
    })
}

/// The child's ends of three pipes, and a future that serves the host's ends until they close.
fn connect<'a>(
    input: Vec<u8>,
    stdout: &'a mut Drain,
    stderr: &'a mut Drain,
) -> io::Result<(Stdio, impl Future<Output = ()> + 'a)> {
    let (stdin_pipe, stdout_pipe, stderr_pipe) = (io::pipe()?, io::pipe()?, io::pipe()?);
    let feed = feed(pipe::writer(stdin_pipe.1)?, input);
    let stdout = stdout.read(pipe::reader(stdout_pipe.0)?);
    let stderr = stderr.read(pipe::reader(stderr_pipe.0)?);
    let stdio = Stdio { stdin: stdin_pipe.0, stdout: stdout_pipe.1, stderr: stderr_pipe.1 };
    Ok((stdio, async {
        tokio::join!(feed, stdout, stderr);
    }))
}

async fn feed(mut pipe: impl AsyncWrite + Unpin, input: Vec<u8>) {
    // A command need not read its input.
    pipe.write_all(&input).await.and(pipe.flush().await).ok();
}
