//! The `UserPromptSubmit` hook of Claude Code and Codex, which send and take the same JSON.

mod clients;
mod settings;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use hive_facade::admission::Judgement;
use hive_facade::routing::{Confidence, Match};
use hive_facade::scripts::Level;
use hive_facade::text::{one_line, read_at_most, shorten};
use hive_facade::{Builder, Error, ErrorKind, Hive, Result};
use serde::Deserialize;
use serde_json::json;

pub(super) use self::settings::edit;
use crate::args::Common;
use crate::console::{self, Verdict};
use crate::files;
use crate::setup::{Setup, close};

const EVENT: &str = "UserPromptSubmit";
/// Below the time that `hive hook install` has the client allow.
const PATIENCE: Duration = Duration::from_secs(20);
/// With these, the text stays far below the 10,000 characters that Claude Code takes whole.
const MAX_SKILLS: usize = 5;
const MAX_DESCRIPTION_CHARACTERS: usize = 400;
/// Beside a sure skill, a likely one with this share of its score is named too.
const RUNNER_UP_SHARE: f32 = 0.7;

#[derive(Deserialize)]
struct Event {
    hook_event_name: Option<String>,
    prompt: String,
    cwd: Option<PathBuf>,
}

/// It always succeeds, since a hook's failure would stop or trouble the user's prompt.
pub(super) async fn answer(common: Common) -> Verdict {
    match tokio::time::timeout(PATIENCE, advice(common)).await {
        Ok(Ok(None)) => {}
        Ok(Ok(Some(text))) => console::json(&json!({
            "hookSpecificOutput": { "hookEventName": EVENT, "additionalContext": text }
        })),
        Ok(Err(error)) => console::note(format_args!("warning: {error}")),
        Err(_) => console::note("warning: finding the skills took too long"),
    }
    Verdict::Success
}

async fn advice(mut common: Common) -> Result<Option<String>> {
    let event = read_event().await?;
    if event.hook_event_name.is_some_and(|name| name != EVENT) {
        return Ok(None);
    }
    for path in common.skills.iter_mut().chain(&mut common.config).filter(|path| path.exists()) {
        *path = std::path::absolute(&*path).map_err(|cause| Error::io("use", path, &cause))?;
    }
    if let Some(project) = event.cwd.filter(|folder| folder.is_dir()) {
        std::env::set_current_dir(&project).map_err(|cause| Error::io("use", &project, &cause))?;
    }
    let defaults = |builder: Builder| {
        let mut builder = builder.usual_skills();
        for root in clients::skill_roots() {
            builder = builder.skills(root);
        }
        builder
    };
    // The client runs a skill's scripts itself, so they are judged as unconfined ones.
    let unconfined =
        |builder: Builder| builder.adjust_scripts(|scripts| scripts.level(Level::Basic));
    let hive = Setup::with_defaults(&common, defaults)?.adjust(unconfined).build().await?;
    let lines = fitting(&hive, &event.prompt).await?;
    close(hive).await;
    let opening = "These installed skills may fit this request. If one does, load it or read its file before you start.";
    Ok((!lines.is_empty()).then(|| format!("{opening}\n{}", lines.join("\n"))))
}

async fn read_event() -> Result<Event> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::InvalidInput, format!("stdin holds no {EVENT} event: {cause}"))
    };
    if io::stdin().is_terminal() {
        return Err(invalid(&"it is a terminal").with_hint("`hive hook install` sets up the hook"));
    }
    let bytes = tokio::task::spawn_blocking(|| read_at_most(io::stdin(), files::MAX_BYTES)).await;
    let bytes = bytes.map_err(|cause| invalid(&cause))?.map_err(|cause| invalid(&cause))?;
    let text = hive_facade::text::decode("stdin".as_ref(), &bytes)
        .map_err(|fault| invalid(&fault.message))?;
    serde_json::from_str(&text).map_err(|fault| invalid(&fault))
}

/// A line for each skill that fits and is admitted.
async fn fitting(hive: &Hive, prompt: &str) -> Result<Vec<String>> {
    // The client loads the skill of a `/name` itself.
    let first_word = prompt.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    if let Some(name) = first_word
        && (prompt.split_whitespace().count() == 1 || hive.skill(name).await.is_ok())
    {
        return Ok(Vec::new());
    }
    let turned_off = clients::TurnedOff::read();
    let (mut lines, mut least) = (Vec::new(), f32::INFINITY);
    for Match { skill, score, confidence, .. } in hive.search(prompt, MAX_SKILLS).await? {
        let is_sure = confidence == Confidence::Sure;
        if !is_sure && score < least || turned_off.has(&skill) {
            continue;
        }
        let name = skill.name().as_str();
        // The client would also open a path that the skill links to, which Hive itself could keep closed.
        if hive.judgements(name).await.is_ok_and(|all| all.iter().all(Judgement::allows)) {
            least = if is_sure { least.min(RUNNER_UP_SHARE * score) } else { least };
            let description =
                one_line(&shorten(&skill.manifest().description, MAX_DESCRIPTION_CHARACTERS));
            let path = std::path::absolute(skill.path()).unwrap_or_default();
            let line = format!("- {name} (file: {}): {description}", json!(path.to_string_lossy()));
            lines.push(line.replace('<', "&lt;"));
        }
    }
    Ok(lines)
}
