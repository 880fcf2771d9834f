//! One commit of a repository, through the user's own `git` and its credentials. Nothing is checked
//! out, so no hook, filter or line-ending setting touches the bytes.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use hive_admit::File;
use hive_core::text::{one_line, shorten};
use hive_core::{Error, ErrorKind, Result};
use tempfile::TempDir;

use super::shown;
use super::tree::Tree;

const TIMEOUT: Duration = Duration::from_mins(10);

pub(crate) struct Repository {
    folder: TempDir,
    pub(super) commit: String,
    blobs: BTreeMap<String, Blob>,
}

struct Blob {
    mode: String,
    id: String,
    size: u64,
}

impl Repository {
    pub(super) async fn fetch(url: &str, reference: Option<&str>) -> Result<Self> {
        let folder = tempfile::tempdir()
            .map_err(|cause| Error::io("write in", &std::env::temp_dir(), &cause))?;
        let git = |args: &[&str]| run(command(Some(folder.path()), args), url);
        git(&["init", "--quiet", "--bare", "--template="]).await?;
        let (reference, mut tip) = (reference.unwrap_or("HEAD"), "FETCH_HEAD");
        if let Err(error) =
            git(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", url, reference]).await
        {
            // A static server cannot cut the history, and no server finds a commit by its first digits.
            let is_commit =
                reference.len() >= 7 && reference.bytes().all(|it| it.is_ascii_hexdigit());
            if is_commit {
                git(&[
                    "fetch",
                    "--quiet",
                    "--",
                    url,
                    "+refs/heads/*:refs/heads/*",
                    "+refs/tags/*:refs/tags/*",
                ])
                .await?;
                tip = reference;
            } else if error.message().contains("shallow") {
                git(&["fetch", "--quiet", "--no-tags", "--", url, reference]).await?;
            } else {
                return Err(error);
            }
        }
        let commit = git(&["rev-parse", "--verify", &format!("{tip}^{{commit}}")]).await;
        let commit = commit.map_err(|_| {
            Error::new(
                ErrorKind::Unavailable,
                format!("{} has no commit `{reference}`", shown(url)),
            )
        })?;
        let listing = git(&["ls-tree", "-r", "-l", "-z", commit.trim()]).await?;
        Ok(Self {
            commit: commit.trim().into(),
            blobs: listing.split('\0').filter_map(blob).collect(),
            folder,
        })
    }

    /// Text that changes when the reference moves.
    pub(crate) async fn state(url: &str, reference: Option<&str>) -> Result<String> {
        run(command(None, &["ls-remote", "--", url, reference.unwrap_or("HEAD")]), url).await
    }
}

/// `None` for a submodule, which has no size.
fn blob(entry: &str) -> Option<(String, Blob)> {
    let (facts, path) = entry.split_once('\t')?;
    let [mode, _, id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    Some((path.into(), Blob { mode: mode.into(), id: id.into(), size: size.parse().ok()? }))
}

impl Tree for Repository {
    fn sizes(&self) -> BTreeMap<&str, u64> {
        self.blobs.iter().map(|(path, blob)| (path.as_str(), blob.size)).collect()
    }

    fn files(&self, paths: &[&str]) -> Result<Vec<File>> {
        let blobs: Vec<&Blob> = paths.iter().filter_map(|path| self.blobs.get(*path)).collect();
        let read = || -> std::io::Result<Vec<File>> {
            let mut ids = tempfile::tempfile()?;
            ids.write_all(
                blobs.iter().flat_map(|it| [&it.id, "\n"]).collect::<String>().as_bytes(),
            )?;
            ids.rewind()?;
            let output = command(Some(self.folder.path()), &["cat-file", "--batch=."])
                .stdin(ids)
                .output()?;
            let mut rest = output.stdout.as_slice();
            // Each blob stands between `.\n` and `\n`.
            let next = |blob: &&Blob| {
                let entry = rest.split_off(..usize::try_from(blob.size).ok()? + 3)?;
                let bytes = entry.strip_prefix(b".\n")?.strip_suffix(b"\n")?;
                Some(match &*blob.mode {
                    "120000" => File::Link(String::from_utf8_lossy(bytes).into()),
                    mode => File::Regular { bytes: bytes.into(), is_executable: mode == "100755" },
                })
            };
            blobs
                .iter()
                .map(next)
                .collect::<Option<_>>()
                .ok_or_else(|| std::io::Error::other("git's output is cut short"))
        };
        read().map_err(|cause| Error::io("read", self.folder.path(), &cause))
    }
}

fn command(repository: Option<&Path>, args: &[&str]) -> Command {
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

async fn run(command: Command, url: &str) -> Result<String> {
    let failed = |cause: &str| {
        Error::new(ErrorKind::Unavailable, format!("cannot fetch {}: {cause}", shown(url)))
    };
    let output = tokio::time::timeout(TIMEOUT, output(command)).await;
    let output = output.map_err(|_| failed("git took more than ten minutes"))?;
    let Output { status, stdout, stderr } = output.map_err(|cause| {
        failed(&format!("git does not start: {cause}")).with_hint("install git")
    })?;
    if status.success() {
        return Ok(String::from_utf8_lossy(&stdout).into());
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
