use std::io::IsTerminal;
use std::path::PathBuf;

use futures::TryStreamExt;
use hive_facade::{Ending, Event, Hive, Mode, Outcome, Request, Result, Stream};
use serde_json::json;

use crate::args::{Common, Run, ScriptFlags};
use crate::console::{self, Verdict};
use crate::setup::Setup;

pub(super) async fn run(common: &Common, args: Run) -> Result<Verdict> {
    let setup = Setup::new(common)?.engine(&args.engine)?;
    let shows_scripts = std::io::stderr().is_terminal();
    let setup = setup.listen(move |event| match event {
        Event::ScriptOutput { stream: Stream::Stderr, text, .. } if shows_scripts => {
            console::note_part(text);
        }
        _ => {}
    });
    let hive = setup.build_and_warn().await?;
    let request = request(&args.message.unwrap_or_default(), &args.named, &args.engine.scripts);
    let request = args.intent.into_iter().fold(request, Request::intent);
    let request = args.params.into_iter().fold(request, |it, (key, text)| it.param_text(key, text));

    let is_watched = std::io::stdout().is_terminal() && !common.json;
    let streams = args.stream || is_watched && !args.no_stream;
    let outcome = if streams {
        stream(&hive, request, !common.json).await?
    } else {
        Some(hive.run(request).await?)
    };
    let Some(outcome) = outcome else { return Ok(Verdict::Success) };
    if common.json {
        console::json(&json!(outcome));
    } else {
        show(&outcome, streams && outcome.mode() == Mode::Model);
    }
    Ok(outcome.is_answered().into())
}

pub(super) fn request(message: &str, skills: &[String], flags: &ScriptFlags) -> Request {
    let request = skills.iter().fold(Request::new(message), Request::skill);
    let request = flags.files.iter().fold(request, Request::file);
    flags.workdir.iter().fold(request, Request::workdir)
}

/// The outcome, unless the reader left before it came.
async fn stream(hive: &Hive, request: Request, prints: bool) -> Result<Option<Outcome>> {
    let (mut events, mut is_mid_line) = (hive.stream(request), false);
    while !console::is_closed() {
        let event = events.try_next().await;
        if let Ok(Some(Event::Text { text })) = &event {
            if prints && !text.is_empty() {
                console::text_part(text);
                is_mid_line = !text.ends_with('\n');
            }
            continue;
        }
        if std::mem::take(&mut is_mid_line) {
            console::line("");
        }
        match event? {
            Some(Event::Finished(outcome)) => return Ok(Some(*outcome)),
            Some(_) => {}
            None => break,
        }
    }
    Ok(None)
}

fn show(outcome: &Outcome, text_is_shown: bool) {
    let is_models_text = matches!(outcome.ending(), Ending::Answered | Ending::CutShort);
    if !(text_is_shown && is_models_text) {
        console::line(outcome.text().trim_end());
    }
    if outcome.ending() == Ending::CutShort {
        console::note("error: the provider stopped the answer early, at a token limit or a filter");
    }
    name_files(outcome.files());
}

pub(super) fn name_files(files: &[PathBuf]) {
    for file in files {
        console::note(format_args!("wrote: {}", file.display()));
    }
}
