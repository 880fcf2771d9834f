//! Runs git so that it asks nothing, and ends when nobody waits for it.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use hive_core::text::{one_line, shorten};
use hive_core::{Error, ErrorKind, Result};

use crate::source::shown;

const TIMEOUT: Duration = Duration::from_mins(10);

pub(super) fn as_input(bytes: &[u8]) -> std::io::Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind().map(|()| file)
}

pub(super) fn command(repository: Option<&Path>, args: &[&str]) -> Command {
    let mut command = Command::new("git");
    // Inside a hook these point at the user's own repository.
    for name in
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"]
    {
        command.env_remove(name);
    }
    // Nobody may be there to answer, so git, ssh and the credential manager fail where they would ask.
    command.envs([
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_ASKPASS", ""),
        ("GCM_INTERACTIVE", "never"),
        ("SSH_ASKPASS", "false"),
        ("SSH_ASKPASS_REQUIRE", "force"),
        ("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh"),
        ("GIT_HTTP_LOW_SPEED_LIMIT", "1"),
        ("GIT_HTTP_LOW_SPEED_TIME", "30"),
        ("LC_ALL", "C"),
    ]);
    command
        .envs(repository.map(|it| ("GIT_DIR", it)))
        .args(["-c", "maintenance.auto=false"])
        .args(args)
        .stdin(Stdio::null());
    command
}

pub(super) async fn run(command: Command, url: &str) -> Result<Vec<u8>> {
    let failed = |cause: &str| {
        Error::new(ErrorKind::Unavailable, format!("cannot fetch {}: {cause}", shown(url)))
    };
    let output = tokio::time::timeout(TIMEOUT, output(command)).await;
    let output = output.map_err(|_| failed("git took more than ten minutes"))?;
    let Output { status, stdout, stderr } = output.map_err(|cause| {
        failed(&format!("git does not start: {cause}")).with_hint("install git")
    })?;
    if status.success() {
        return Ok(stdout);
    }
    let said = String::from_utf8_lossy(&stderr).replace(url, &shown(url));
    if ["terminal prompts disabled", "Authentication failed", "Permission denied ("]
        .iter()
        .any(|it| said.contains(it))
    {
        return Err(failed("it asks for a password, or does not exist")
            .with_hint("set up a credential helper or an SSH agent for git"));
    }
    Err(failed(&shorten(&one_line(&said), 400)))
}

/// Dropping the future ends git, and the helpers that it has started.
async fn output(command: Command) -> std::io::Result<Output> {
    let mut command = tokio::process::Command::from(command);
    command.kill_on_drop(true).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(unix)]
    command.process_group(0);
    let child = command.spawn()?;
    let mut group = Group(child.id());
    let output = child.wait_with_output().await;
    group.0.take();
    output
}

struct Group(Option<u32>);

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        self.0
            .and_then(|it| Pid::from_raw(it.cast_signed()))
            .map(|leader| kill_process_group(leader, Signal::KILL));
    }
}
