use std::io;
use std::sync::Arc;

use hive_facade::scripts::{OutputStream, ScriptCall};
use hive_facade::{Error, ErrorKind, Event, Result, text};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;

use super::run::name_files;
use crate::args::{Common, Exec};
use crate::console::{self, Verdict};
use crate::files;
use crate::setup::{Setup, report};

pub(super) async fn exec(common: &Common, args: Exec) -> Result<Verdict> {
    let (echo, json) = (Arc::new(Echo::default()), common.json);
    let live = Arc::clone(&echo);
    let listener = move |event| match event {
        Event::ScriptOutput { stream, text, .. } if !json => live.while_running(stream, &text),
        // The user has just named the skill.
        Event::SkillActivated { .. } => {}
        other => report(other),
    };
    let setup =
        Setup::new(common)?.scripts(&args.scripts).adjust(|builder| builder.on_event(listener));
    let hive = setup.build().await?;
    let stdin = if args.stdin == "-" { read_stdin().await? } else { args.stdin };
    let mut call = ScriptCall::new(args.skill, args.script).args(args.args).stdin(stdin);
    for file in &args.scripts.files {
        call = call.file(file);
    }
    if let Some(workdir) = &args.scripts.workdir {
        call = call.workdir(workdir);
    }
    let report = tokio::select! {
    report = hive.exec(call) => report?,
    () = echo.reader_left.notified() => return Ok(Verdict::Success),
    };
    let verdict = report.output.succeeded().into();
    if common.json {
        console::json(&json!(report));
        return Ok(verdict);
    }
    echo.at_the_end(OutputStream::Stdout, &report.output.stdout);
    echo.at_the_end(OutputStream::Stderr, &report.output.stderr);
    if !report.output.stderr.is_empty() && !report.output.stderr.ends_with('\n') {
        console::note("");
    }
    if report.output.truncated {
        console::note("warning: the output was cut; `scripts.max_output` sets the limit");
    }
    if let Some(failure) = report.failure() {
        console::note(format_args!("error: the script {failure}"));
    }
    report.hints.iter().for_each(|hint| console::note(format_args!("hint: {hint}")));
    name_files(&report.files);
    Ok(verdict)
}

async fn read_stdin() -> Result<String> {
    let read = || {
        String::from_utf8(text::read_at_most(io::stdin(), files::MAX_BYTES)?)
            .map_err(io::Error::other)
    };
    let failed = |cause| Error::new(ErrorKind::InvalidInput, format!("cannot read stdin: {cause}"));
    hive_io::blocking(read).await.map_err(failed)
}

/// Shows the start of a script's output as it comes, and then the rest of what was kept.
#[derive(Default)]
struct Echo {
    shown: Mutex<[String; 2]>,
    reader_left: Notify,
}

impl Echo {
    /// Within the head that the default `max_output` keeps.
    const LIVE_BYTES: usize = 14_000;

    fn while_running(&self, stream: OutputStream, text: &str) {
        self.show(stream, |shown| {
            &text[..text.ceil_char_boundary(Self::LIVE_BYTES.saturating_sub(shown.len()))]
        });
    }

    fn at_the_end(&self, stream: OutputStream, kept: &str) {
        self.show(stream, |shown| {
            let same = shown.bytes().zip(kept.bytes()).take_while(|(a, b)| a == b).count();
            &kept[kept.floor_char_boundary(same)..]
        });
    }

    fn show<'a>(&self, stream: OutputStream, next: impl FnOnce(&str) -> &'a str) {
        let shown = &mut self.shown.lock()[stream as usize];
        let text = next(shown);
        shown.push_str(text);
        match stream {
            OutputStream::Stdout => console::script_output(text),
            OutputStream::Stderr => console::note_part(text),
        }
        if console::is_closed() {
            self.reader_left.notify_one();
        }
    }
}
