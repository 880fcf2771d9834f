use hive_facade::{Confidence, Match, Request, Result};
use serde_json::json;

use super::catalog::{brief, name_width};
use crate::args::{Common, Engine};
use crate::console::{self, Verdict};
use crate::setup::Setup;

pub(super) async fn search(common: &Common, query: &str, top: usize) -> Result<Verdict> {
    let matches = Setup::new(common)?.build_and_warn().await?.search(query, top).await?;
    let activates = |found: &Match| found.confidence == Confidence::Sure;
    if common.json {
        let entry = |found: &Match| {
            let score = (f64::from(found.score) * 1e4).round() / 1e4;
            json!({ "name": found.skill.name(), "score": score, "activate": activates(found) })
        };
        console::json(&json!({ "matches": matches.iter().map(entry).collect::<Vec<_>>() }));
        return Ok(Verdict::Success);
    }
    let width = name_width(matches.iter().map(|found| &found.skill));
    for found @ Match { skill, score, .. } in &matches {
        let mark = if activates(found) { '*' } else { ' ' };
        console::line(format_args!(
            "{mark} {score:5.2}  {:width$}  {}",
            skill.name(),
            brief(skill)
        ));
    }
    console::note(if matches.iter().any(activates) {
        "* would be activated"
    } else {
        "No skill would be activated."
    });
    Ok(Verdict::Success)
}

pub(super) async fn prompt(common: &Common, request: Request, engine: &Engine) -> Result<Verdict> {
    let setup = Setup::new(common)?.model(&engine.model)?.scripts(&engine.scripts);
    let preview = setup.build_and_warn().await?.prompt(request).await?;
    if common.json {
        console::json(&json!(preview));
        return Ok(Verdict::Success);
    }
    console::line(format_args!("--- system\n{}\n--- tools", preview.prompt.system));
    for tool in &preview.prompt.tools {
        console::line(format_args!("{}: {}", tool.name, tool.description));
    }
    for message in &preview.prompt.messages {
        console::line(format_args!("--- user\n{}", message.text()));
    }
    console::line(format_args!("--- {} tokens, with the tools", preview.prompt_tokens));
    Ok(Verdict::Success)
}
