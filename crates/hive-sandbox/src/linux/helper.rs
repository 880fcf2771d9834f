//! Starts a child with no `fork`: a new copy of the host's program confines itself instead.
//!
//! That copy gets the channel as its stdin, and through it the real stdin and the Landlock rules.

use std::convert::Infallible;
use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::sync::atomic::{AtomicBool, Ordering};

use super::channel;
use super::entry::Entry;
use crate::Command;

/// In front of the names of the command's variables, until it starts.
const PREFIX: &str = "HIVE_FOR_";
const FLAG: &str = "--hive-sandbox-helper";

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

pub(crate) fn enable() {
    let mut args = std::env::args_os().skip(1);
    if args.next().is_some_and(|first| first == FLAG) {
        let Err(cause) = become_command(args);
        writeln!(io::stderr(), "cannot confine the command: {cause}").ok();
        std::process::exit(126);
    }
    IS_ENABLED.store(true, Ordering::Relaxed);
}

pub(super) fn is_enabled() -> bool {
    IS_ENABLED.load(Ordering::Relaxed)
}

/// Makes the command start through the helper, and gives the stdin for that.
pub(super) fn wrap(
    command: &mut Command,
    entry: Entry,
    stdin: &PipeReader,
    host_end: &OwnedFd,
) -> io::Result<OwnedFd> {
    channel::send(host_end, 0, Some(stdin.as_fd()))?;
    channel::send(host_end, 0, entry.ruleset.as_ref().map(AsFd::as_fd))?;
    // The helper starts unconfined, so the command's folder and variables must not steer its loader.
    let folder = std::mem::replace(&mut command.folder, "/".into());
    let hide =
        |(name, value): (OsString, _)| ([OsStr::new(PREFIX), &name].into_iter().collect(), value);
    command.env = std::mem::take(&mut command.env).into_iter().map(hide).collect();
    let args = vec![FLAG.into(), serde_json::to_string(&entry.steps)?.into(), folder.into()];
    // This path leads to the host's program even after its file was replaced.
    command.wrap("/proc/self/exe".into(), args);
    // The host's own libraries may be found only through this.
    command.env.extend(env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH".into(), path)));
    Ok(entry.channel)
}

fn become_command(mut args: impl Iterator<Item = OsString>) -> io::Result<Infallible> {
    let missing = || io::Error::from(io::ErrorKind::InvalidInput);
    let steps = serde_json::from_slice(args.next().ok_or_else(missing)?.as_encoded_bytes())?;
    let channel = io::stdin().as_fd().try_clone_to_owned()?;
    let stdin = channel::receive(&channel)?.1.ok_or_else(missing)?;
    let ruleset = channel::receive(&channel)?.1;
    Entry { steps, ruleset, channel }.enter()?;
    let (folder, program) = args.next().zip(args.next()).ok_or_else(missing)?;
    let reveal = |(name, value): (OsString, _)| {
        Some((name.to_str()?.strip_prefix(PREFIX)?.to_owned(), value))
    };
    let mut command = std::process::Command::new(program);
    command.args(args).current_dir(folder).env_clear().envs(env::vars_os().filter_map(reveal));
    Err(command.stdin(stdin).exec())
}
