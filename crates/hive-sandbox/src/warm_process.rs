use std::io;
use std::time::Duration;

use hive_core::{OutputStream, Result};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use crate::drain::Drain;
use crate::process::{Process, Stdio};
use crate::run::{cannot_start, finish};
use crate::{Command, Limits, Output, Policy, Status, pipe};

/// A confined program that stays running, and answers each line on its stdin with one on its stdout.
/// An empty answer stands for failure. Dropping it kills its processes.
pub struct WarmProcess {
    process: Process,
    /// For its mask and its listener.
    command: Command,
    limits: Limits,
    stdin: Box<dyn AsyncWrite + Send + Unpin>,
    stdout: Box<dyn AsyncRead + Send + Unpin>,
    stderr: Box<dyn AsyncRead + Send + Unpin>,
}

impl WarmProcess {
    /// Starts the program. The policy's limits on time and output hold for each question.
    pub fn start(command: Command, policy: Policy) -> Result<Self> {
        let policy = Policy { is_warm_process: true, ..policy };
        let start = || {
            let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
            Ok(Self {
                stdin: Box::new(pipe::writer(stdin.1)?),
                stdout: Box::new(pipe::reader(stdout.0)?),
                stderr: Box::new(pipe::reader(stderr.0)?),
                limits: policy.limits,
                command: command.clone(),
                process: Process::start(
                    command,
                    policy,
                    Stdio { stdin: stdin.0, stdout: stdout.1, stderr: stderr.1 },
                )?,
            })
        };
        start().map_err(|cause: io::Error| cannot_start(&cause))
    }

    /// The answer, as if the program had then exited with 0 or 1, and the program if it still runs.
    pub async fn ask(mut self, line: &str) -> Result<(Output, Option<Self>)> {
        let [mut stdout, mut stderr] = [OutputStream::Stdout, OutputStream::Stderr]
            .map(|stream| Drain::new(&self.command, stream, self.limits.max_output));
        self.process.group.restart_cpu_time();
        let start = tokio::time::Instant::now();
        let exchange = async {
            let question = [line, "\n"].concat();
            self.stdin.write_all(question.as_bytes()).await.and(self.stdin.flush().await).is_ok()
                && stdout.read_line(&mut self.stdout).await
        };
        let complaints = async {
            stderr.read(&mut self.stderr).await;
            std::future::pending::<()>().await;
        };
        let is_answered = tokio::select! {
            answered = timeout(self.limits.timeout, exchange) => answered.unwrap_or(false),
            () = complaints => false,
        };
        if !is_answered {
            let pipes = async {
                tokio::join!(stdout.read(&mut self.stdout), stderr.read(&mut self.stderr));
            };
            let ending = crate::run::wait(
                &mut self.process,
                pipes,
                self.limits.timeout.saturating_sub(start.elapsed()),
            )
            .await?;
            return Ok((finish(&self.process, ending, self.limits, stdout, stderr)?, None));
        }

        // What it printed before its answer is in the pipe by now.
        timeout(Duration::ZERO, stderr.read(&mut self.stderr)).await.ok();
        let ((stdout, stdout_cut), (stderr, stderr_cut)) = (stdout.finish(), stderr.finish());
        let findings = self.process.group.findings();
        let output = Output {
            status: Status::Exited,
            exit_code: Some(stdout.trim().is_empty().into()),
            reason: None,
            stdout,
            stderr,
            truncated: stdout_cut || stderr_cut,
            protections: Vec::new(),
            network_denied: findings.network_denied,
            hosts_denied: findings.hosts_denied,
            paths_denied: findings.paths_denied,
            disk_full: findings.disk_full,
            earlier_container: None,
            missing: findings.missing,
        };
        Ok((output, Some(self)))
    }
}
