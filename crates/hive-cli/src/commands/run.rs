use std::io::IsTerminal;
use std::path::PathBuf;

use futures::TryStreamExt;
use hive_facade::scripts::OutputStream;
use hive_facade::{Ending, Event, Hive, Mode, Outcome, Request, Result};

use crate::args::{Common, Engine, Run, ScriptFlags, TurnFlags};
use crate::console::{self, Verdict};
use crate::setup::Setup;
use crate::{approval, files};

pub(super) async fn run(common: &Common, args: Run) -> Result<Verdict> {
    let mut request = request(
        &args.message.unwrap_or_default(),
        &args.named,
        &args.engine.scripts.files,
        &args.engine.scripts,
    );
    if let Some(intent) = args.intent {
        request = request.intent(intent);
    }
    for (key, text) in args.params {
        request = request.param_text(key, text);
    }
    let schema = args.output_schema.as_deref().map(files::read_json).transpose()?;
    // An answer that must be corrected is of no use to a reader.
    let may_stream = schema.is_none();
    if let Some(schema) = schema {
        request = request.output_schema(schema);
    }

    let hive = engine(common, &args.engine).await?;
    let outcome = answer(&hive, request, common, &args.turn, may_stream).await;
    hive.close().await;
    let Some(outcome) = outcome? else { return Ok(Verdict::Success) };
    if common.json {
        console::json(&outcome);
    }
    Ok(outcome.is_answered().into())
}

pub(super) async fn engine(common: &Common, flags: &Engine) -> Result<Hive> {
    let shows_scripts = std::io::stderr().is_terminal() && console::shows_content();
    let setup = Setup::new(common)?.engine(flags)?.listen(move |event| match event {
        Event::ScriptOutput { stream: OutputStream::Stderr, text, .. } if shows_scripts => {
            console::note_part(text);
        }
        _ => {}
    });
    setup.build_and_warn().await
}

/// Runs a request and, unless JSON is wanted, prints its answer. `None` if the reader left first.
pub(super) async fn answer(
    hive: &Hive,
    mut request: Request,
    common: &Common,
    flags: &TurnFlags,
    may_stream: bool,
) -> Result<Option<Outcome>> {
    if let Some(system) = &flags.system {
        request = request.system_prompt(system);
    }
    if let Some(timeout) = flags.run_timeout {
        request = request.run_timeout(timeout);
    }
    if let Some(tokens) = flags.max_run_tokens {
        request = request.max_run_tokens(tokens);
    }
    let is_watched = std::io::stdout().is_terminal() && !common.json;
    let streams = flags.stream || is_watched && !flags.no_stream;
    let prints = may_stream && !common.json;
    let run = async |request| {
        if streams {
            stream(hive, request, prints).await
        } else {
            hive.run(request).await.map(Some)
        }
    };
    let mut outcome = run(request.clone()).await?;
    if let Some(proposal) = outcome.as_ref().filter(|it| it.ending() == Ending::NeedsConfirmation)
        && let ([skill], calls @ [call, ..]) = (proposal.activated(), proposal.pending_calls())
        && approval::confirm_intent(skill, calls).await
    {
        outcome = run(request.skill(skill.as_str()).intent(&call.name)).await?;
    }
    if let Some(outcome) = outcome.as_ref().filter(|_| !common.json) {
        show(outcome, streams && prints && outcome.mode() == Mode::Model);
    }
    Ok(outcome)
}

pub(super) fn request(
    message: &str,
    skills: &[String],
    files: &[PathBuf],
    flags: &ScriptFlags,
) -> Request {
    let mut request = Request::new(message).files_from(".");
    for skill in skills {
        request = request.skill(skill);
    }
    for file in files {
        request = request.file(file);
    }
    if let Some(workdir) = &flags.workdir {
        request = request.workdir(workdir);
    }
    request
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
    if outcome.ending() == Ending::IntentFailed {
        console::note(outcome.text().trim_end());
    } else if !(text_is_shown && is_models_text) {
        let value = outcome.value().filter(|_| outcome.mode() == Mode::Model);
        console::line(value.map_or(outcome.text().trim_end().into(), |it| format!("{it:#}")));
    }
    if outcome.ending() == Ending::CutShort {
        console::note(
            "error: the answer is empty, or the provider stopped it at a token limit or a filter; \
             --max-tokens sets the limit",
        );
    }
    name_files(outcome.files());
}

pub(super) fn name_files(files: &[PathBuf]) {
    for file in files {
        console::note(format_args!("wrote: {}", file.display()));
    }
}
