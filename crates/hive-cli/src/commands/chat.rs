use std::io::{self, BufRead, IsTerminal, Read};

use hive_facade::scripts::KeptSandbox;
use hive_facade::{Error, ErrorKind, Hive, Outcome, Result};
use serde_json::json;

use super::run;
use crate::args::{Chat, Common};
use crate::console::{self, Verdict};
use crate::files;
use crate::history::HistoryStore;

pub(super) async fn chat(common: &Common, args: &Chat) -> Result<Verdict> {
    let store = HistoryStore::open(args.history.clone()).await?;
    let hive = run::engine(common, &args.engine).await?;
    let sandbox = KeptSandbox::default();
    let turns = converse(&hive, common, args, &store, &sandbox).await;
    for warning in sandbox.close().await {
        crate::console::note(format_args!("warning: {warning}"));
    }
    hive.close().await;
    let turns = turns?;
    if common.json {
        let entry = |turn: &Result<Outcome>| {
            turn.as_ref().map_or_else(|error| json!({ "error": error }), |it| json!(it))
        };
        console::json(&json!({ "turns": turns.iter().map(entry).collect::<Vec<_>>() }));
    }
    Ok(turns.iter().all(|it| it.as_ref().is_ok_and(Outcome::is_answered)).into())
}

/// A turn that fails leaves in the conversation only the tool calls that it had made.
async fn converse(
    hive: &Hive,
    common: &Common,
    args: &Chat,
    store: &HistoryStore,
    sandbox: &KeptSandbox,
) -> Result<Vec<Result<Outcome>>> {
    let (mut turns, mut inputs) = (Vec::new(), args.engine.scripts.files.clone());
    while let Some(message) = next_message().await? {
        let (_lock, history) = store.start_turn().await?;
        let checkpoints = store.clone();
        let request = run::request(&message, &args.named, &inputs, &args.engine.scripts)
            .history(history)
            .sandbox(sandbox)
            .on_checkpoint(move |history| {
                if let Err(error) = checkpoints.save(history) {
                    console::note(format_args!("warning: {error}"));
                }
            });
        match run::answer(hive, request, common, &args.turn, true).await {
            Ok(None) => break,
            Ok(Some(outcome)) => {
                inputs.clear();
                if let Some(history) = outcome.history() {
                    store.save(history.clone())?;
                }
                turns.push(Ok(outcome.with_history(None)));
            }
            Err(error) => {
                console::note(format_args!("error: {error}"));
                turns.push(Err(error));
            }
        }
    }
    Ok(turns)
}

/// The next line that is not empty. `None` at the end of the input, or at `/exit`.
async fn next_message() -> Result<Option<String>> {
    let read = || loop {
        if io::stdin().is_terminal() {
            console::note_part("> ");
        }
        let mut line = String::new();
        match io::stdin().lock().take(files::MAX_BYTES as u64).read_line(&mut line)? {
            0 => return Ok(None),
            files::MAX_BYTES => return Err(io::Error::other("the line is larger than 64 MiB")),
            _ => {}
        }
        match line.trim().trim_start_matches('\u{feff}') {
            "" => {}
            "/exit" | "/quit" => return Ok(None),
            message => return Ok(Some(message.to_owned())),
        }
    };
    let message: io::Result<_> = hive_io::blocking(read).await;
    message.map_err(|cause| {
        Error::new(ErrorKind::InvalidInput, format!("cannot read a message: {cause}"))
    })
}
