use std::io;
use std::pin::pin;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Result};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use crate::capture::Capture;
use crate::process::{Exit, Process, Stdio};
use crate::{Command, Output, Policy, Status, pipe};

/// At `basic`, a process that has left the group can hold the pipes open for ever.
const PIPE_GRACE: Duration = Duration::from_millis(500);

/// Runs a command to its end. Dropping the future kills the command's processes.
///
/// A level that this machine cannot enforce is an error, and nothing is run.
pub async fn run(mut command: Command, policy: Policy) -> Result<Output> {
    let failed = |cause| Error::new(ErrorKind::Io, format!("cannot start a process: {cause}"));
    let limits = policy.limits;
    let (mut stdout, mut stderr) =
        (Capture::new(limits.max_output), Capture::new(limits.max_output));
    let input = std::mem::take(&mut command.stdin);
    let (stdio, pipes) = connect(input, &mut stdout, &mut stderr).map_err(failed)?;
    let mut process = Process::start(command, policy, stdio).map_err(failed)?;

    let (mut timed_out, mut pipes_closed) = (false, false);
    let Exit { status, protections } = {
        let (mut pipes, mut deadline) = (Box::pin(pipes), pin!(sleep(limits.timeout)));
        let exit = loop {
            tokio::select! {
                biased;
                exit = process.exit() => break exit?,
                () = &mut deadline, if !timed_out => {
                    timed_out = true;
                    process.group.kill();
                }
                () = &mut pipes, if !pipes_closed => pipes_closed = true,
            }
        };
        if !pipes_closed {
            timeout(PIPE_GRACE, pipes).await.ok();
        }
        exit
    };

    let findings = process.group.findings();
    let (status, exit_code, reason) = match (findings.stopped_for, status.code()) {
        (Some(reason), _) => (Status::Killed, None, Some(reason)),
        _ if timed_out => {
            let reason = format!("timed out after {} s", limits.timeout.as_secs_f64());
            (Status::TimedOut, None, Some(reason))
        }
        (None, None) => (Status::Killed, None, Some(format!("was ended by {status}"))),
        (None, code) => (Status::Exited, code, None),
    };
    let ((stdout, stdout_cut), (stderr, stderr_cut)) = (stdout.finish(), stderr.finish());
    let (truncated, network_denied) = (stdout_cut || stderr_cut, findings.network_denied);
    Ok(Output { status, exit_code, reason, stdout, stderr, truncated, protections, network_denied })
}

/// The child's ends of three pipes, and a future that serves the host's ends until they close.
fn connect<'a>(
    input: Vec<u8>,
    stdout: &'a mut Capture,
    stderr: &'a mut Capture,
) -> io::Result<(Stdio, impl Future<Output = ()> + 'a)> {
    let (stdin_pipe, stdout_pipe, stderr_pipe) = (io::pipe()?, io::pipe()?, io::pipe()?);
    let feed = feed(pipe::writer(stdin_pipe.1)?, input);
    let stdout = drain(pipe::reader(stdout_pipe.0)?, stdout);
    let stderr = drain(pipe::reader(stderr_pipe.0)?, stderr);
    let stdio = Stdio { stdin: stdin_pipe.0, stdout: stdout_pipe.1, stderr: stderr_pipe.1 };
    Ok((stdio, async {
        tokio::join!(feed, stdout, stderr);
    }))
}

async fn feed(mut pipe: impl AsyncWrite + Unpin, input: Vec<u8>) {
    // A command need not read its input.
    pipe.write_all(&input).await.and(pipe.flush().await).ok();
}

async fn drain(mut pipe: impl AsyncRead + Unpin, capture: &mut Capture) {
    let mut buffer = vec![0; 64 * 1024];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        capture.push(&buffer[..length]);
    }
}
