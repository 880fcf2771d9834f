//! All that the program prints. Results go to stdout, and the rest to stderr.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use hive_facade::skills::Diagnostic;
use serde::Serialize;

static CLOSED: AtomicBool = AtomicBool::new(false);
static LOGS_NOTES: AtomicBool = AtomicBool::new(false);
static BROKEN: AtomicBool = AtomicBool::new(false);

/// Whether a command's work succeeded.
#[derive(Clone, Copy)]
pub(crate) enum Verdict {
    Success,
    Failure,
}

impl From<bool> for Verdict {
    fn from(succeeded: bool) -> Self {
        if succeeded { Self::Success } else { Self::Failure }
    }
}

pub(crate) fn line(text: impl Display) {
    text_part(&format!("{text}\n"));
}

pub(crate) fn text_part(text: &str) {
    write(&harmless(text));
}

/// A script's own output, which is escaped only for a terminal.
pub(crate) fn script_output(text: &str) {
    if io::stdout().is_terminal() { text_part(text) } else { write(text) }
}

pub(crate) fn json(document: &impl Serialize) {
    let text = serde_json::to_string_pretty(document).unwrap_or_default();
    // serde_json escapes only the ASCII controls. The others can stand only inside strings.
    write(&escape(&(text + "\n"), |it| format!("\\u{:04x}", u32::from(it))));
}

pub(crate) fn note(text: impl Display) {
    note_part(&format!("{text}\n"));
}

/// Turns notes into log records, so that stderr holds nothing else.
pub(crate) fn log_notes() {
    LOGS_NOTES.store(true, Ordering::Relaxed);
}

pub(crate) fn note_part(text: &str) {
    if LOGS_NOTES.load(Ordering::Relaxed) {
        return match text.trim_end().split_once(": ") {
            Some(("error", message)) => tracing::error!("{message}"),
            Some(("warning", message)) => tracing::warn!("{message}"),
            _ => tracing::info!("{}", text.trim_end()),
        };
    }
    io::stderr().write_all(harmless(text).as_bytes()).ok();
}

pub(crate) fn describe(diagnostic: &Diagnostic) -> String {
    format!("{}: {diagnostic}", if diagnostic.is_error() { "error" } else { "warning" })
}

/// Whether text from a request or a model may go to stderr, which it may not if that is a log.
pub(crate) fn shows_content() -> bool {
    !LOGS_NOTES.load(Ordering::Relaxed)
}

/// Whether the reader has gone, as `head` does. That is no failure.
pub(crate) fn is_closed() -> bool {
    CLOSED.load(Ordering::Relaxed)
}

/// Whether a result was lost, to a full disk for one.
pub(crate) fn is_broken() -> bool {
    BROKEN.load(Ordering::Relaxed)
}

fn write(text: &str) {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => {
            CLOSED.store(true, Ordering::Relaxed);
        }
        Err(cause) if !BROKEN.swap(true, Ordering::Relaxed) => {
            note(format_args!("error: cannot write the result: {cause}"));
        }
        _ => {}
    }
}

/// Spells out the characters with which a skill's or a model's text could steer a terminal.
fn harmless(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), |character| character.escape_default().to_string()).into()
}

fn escape(text: &str, spell: impl Fn(char) -> String) -> Cow<'_, str> {
    let steers = |character: char| {
        let reorders = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        reorders || character.is_control() && !matches!(character, '\n' | '\t')
    };
    if !text.contains(steers) {
        return text.into();
    }
    text.chars().map(|it| if steers(it) { spell(it) } else { it.into() }).collect()
}

/// Prints a command's result: the document with `--json`, and otherwise the lines.
pub(crate) fn print(
    is_json: bool,
    document: &impl serde::Serialize,
    lines: impl FnOnce() -> Vec<String>,
) {
    if is_json {
        return json(document);
    }
    lines().iter().map(|it| it.trim_end()).for_each(line);
}
