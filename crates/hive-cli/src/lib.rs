//! The `hive` program: arguments and rendering. To embed Hive, use `hive-facade`.
//!
//! [`main()`] is the only public item. It parses the arguments and runs one command, most often on
//! a [`Hive`](hive_facade::Hive) built from the configuration and the flags. The command prints
//! text or JSON. An [`Error`] is printed once, with its hint, and its [`ErrorKind`] decides the
//! exit status.

mod approval;
mod args;
mod cluster;
mod commands;
mod console;
mod files;
mod flags;
mod history;
mod progress;
mod project;
mod setup;
mod signals;

use std::ffi::OsString;
use std::io::IsTerminal;

use clap::{CommandFactory, Parser};
use hive_facade::{Error, ErrorKind, Result};
use serde_json::json;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::args::{Cli, Command};
use crate::console::Verdict;

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Runs the program with these arguments, of which the first is its name, and gives its exit status.
pub fn main(args: &[OsString]) -> u8 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => Cli { program: args.first().map(Into::into).unwrap_or_default(), ..cli },
        Err(usage) => return refuse(&usage, args),
    };
    hive_facade::Setting::name_with(flags::for_setting);
    let is_verbose = cli.common.verbose || cli.common.log_json;
    // A service has no other way to tell its operator of trouble.
    if is_verbose || matches!(cli.command, Command::Serve(_) | Command::Worker(_)) {
        let level = if is_verbose { LevelFilter::DEBUG } else { LevelFilter::WARN };
        // Hive's own logs alone: those of the HTTP crates can hold a prompt.
        let own = tracing_subscriber::registry().with(Targets::new().with_target("hive", level));
        let logs = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            // Temporal's crates turn colours on for the whole build.
            .with_ansi(false)
            .with_span_events(FmtSpan::CLOSE);
        if cli.common.log_json {
            console::log_notes();
            own.with(logs.json()).init();
        } else {
            own.with(logs).init();
        }
    }

    let json = cli.common.json;
    match execute(cli) {
        Ok(Some(Verdict::Success)) if !console::is_broken() => 0,
        Ok(Some(_)) => FAILED,
        Ok(None) => fail(&Error::new(ErrorKind::Io, "interrupted"), json, INTERRUPTED),
        Err(error) => match error.kind() {
            ErrorKind::Config | ErrorKind::NotFound | ErrorKind::InvalidInput => {
                fail(&error, json, WRONG_USAGE)
            }
            _ => fail(&error, json, FAILED),
        },
    }
}

/// `None` if a signal came first. The command is then dropped, which ends its scripts.
fn execute(cli: Cli) -> Result<Option<Verdict>> {
    use tokio::runtime::Builder;
    // A server drains on a signal, and has work for every core.
    let is_server = matches!(cli.command, Command::Serve(_) | Command::Worker(_));
    let mut builder =
        if is_server { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let runtime = builder.enable_all().build();
    let runtime =
        runtime.map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start: {cause}")))?;
    let verdict = runtime.block_on(async {
        let interruption = signals::interruption()?;
        tokio::select! {
            biased;
            () = interruption, if !is_server => Ok(None),
            verdict = commands::dispatch(cli) => verdict.map(Some),
        }
    });
    // An interrupted run has yet to bring in its saved files, and to disarm the protected ones.
    hive_io::wait_for_drops(std::time::Duration::from_mins(1));
    // A question on the terminal may still be waiting for its answer.
    runtime.shutdown_background();
    verdict
}

fn fail(error: &Error, json: bool, status: u8) -> u8 {
    console::note(format_args!("error: {}", error.message()));
    if let Some(hint) = error.hint() {
        console::note(format_args!("hint: {hint}"));
    }
    if json {
        console::json(&json!({ "error": error }));
    }
    status
}

/// Shows clap's help or its complaint.
fn refuse(usage: &clap::Error, args: &[OsString]) -> u8 {
    usage.print().ok();
    // To a client, a hook's status 2 means that the prompt must not be sent.
    if !usage.use_stderr() || is_hook(args) {
        return 0;
    }
    if args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json") {
        let text = usage.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let error = Error::new(ErrorKind::InvalidInput, message).with_hint("see `hive --help`");
        console::json(&json!({ "error": error }));
    }
    WRONG_USAGE
}

/// Whether arguments that do not parse were meant for `hive hook` itself.
fn is_hook(args: &[OsString]) -> bool {
    let matches = Cli::command().ignore_errors(true).try_get_matches_from(args).unwrap_or_default();
    let hook = matches.subcommand_matches("hook");
    // A wrong word after `hook` is a person's slip, since `hive hook install` writes only flags.
    let has_word = args
        .windows(2)
        .any(|pair| pair[0] == "hook" && !pair[1].as_encoded_bytes().starts_with(b"-"));
    hook.is_some_and(|hook| hook.subcommand().is_none())
        && !has_word
        && !std::io::stdin().is_terminal()
}
