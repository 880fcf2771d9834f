use std::io::{self, BufRead, IsTerminal, Read};

use hive_facade::{Error, ErrorKind, History, Hive, Outcome, Result};
use serde_json::json;

use super::run;
use crate::args::{Chat, Common};
use crate::console::{self, Verdict};
use crate::files;

pub(super) async fn chat(common: &Common, args: &Chat) -> Result<Verdict> {
    let stored = args.history.as_deref().filter(|it| it.metadata().is_ok_and(|it| it.len() > 0));
    let history = stored.map(files::read_json).transpose()?.unwrap_or_default();
    // A file that cannot be written must not cost a turn.
    args.history.iter().try_for_each(|path| files::write_json(path, &history))?;
    let hive = run::engine(common, &args.engine).await?;
    let turns = converse(&hive, common, args, history).await;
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

/// A turn that fails leaves the conversation as it was, so that the user can try again.
async fn converse(
    hive: &Hive,
    common: &Common,
    args: &Chat,
    mut history: History,
) -> Result<Vec<Result<Outcome>>> {
    let (mut turns, mut inputs) = (Vec::new(), args.engine.scripts.files.clone());
    while let Some(message) = next_message().await? {
        let request = run::request(&message, &args.named, &inputs, &args.engine.scripts)
            .history(history.clone());
        match run::answer(hive, request, common, &args.turn, true).await {
            Ok(None) => break,
            Ok(Some(outcome)) => {
                history = outcome.history().cloned().unwrap_or(history);
                inputs.clear();
                args.history.iter().try_for_each(|path| files::write_json(path, &history))?;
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
    let message: io::Result<_> =
        tokio::task::spawn_blocking(read).await.unwrap_or_else(|it| Err(it.into()));
    message.map_err(|cause| {
        Error::new(ErrorKind::InvalidInput, format!("cannot read a message: {cause}"))
    })
}
