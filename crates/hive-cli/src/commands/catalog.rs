use std::borrow::Cow;
use std::sync::Arc;

use hive_facade::Result;
use hive_facade::skills::{Diagnostic, Intent, Skill};
use hive_facade::text::{one_line, shorten};
use serde::Serialize;
use serde_json::json;

use crate::args::Common;
use crate::console::{self, Verdict};
use crate::setup::{Setup, close};

pub(super) async fn list(common: &Common, all: bool) -> Result<Verdict> {
    let hive = Setup::new(common)?.without_index().build().await?;
    let catalog = hive.catalog().await?;
    close(hive).await;
    let skills: Vec<&Arc<Skill>> =
        if all { catalog.all().iter().collect() } else { catalog.skills().collect() };
    if common.json {
        let skills = skills.iter().map(|skill| summary(skill)).collect();
        console::json(&Listed { skills, diagnostics: catalog.diagnostics() });
        return Ok(Verdict::Success);
    }
    catalog.diagnostics().iter().map(console::describe).for_each(console::note);
    let width = name_width(skills.iter().copied());
    let row = |skill: &&Arc<Skill>| match skill.state().reason() {
        Some(reason) => format!("{:width$}  ({}: {reason})\n", skill.name(), skill.state().label()),
        None => format!("{:width$}  {}\n", skill.name(), brief(skill)),
    };
    console::text_part(&skills.iter().map(row).collect::<String>());
    let unavailable =
        catalog.all().iter().filter(|skill| skill.state().label() == "unavailable").count();
    if unavailable > 0 && !all {
        console::note(format_args!("unavailable here: {unavailable}; `hive list --all` says why"));
    } else if skills.is_empty() {
        console::note("No skills were found; `hive new NAME` starts one.");
    }
    Ok(Verdict::Success)
}

pub(super) async fn show(common: &Common, name: &str) -> Result<Verdict> {
    let hive = Setup::new(common)?.build().await?;
    let active = hive.skill(name).await?;
    let needs =
        hive.needs(name).await.inspect_err(|error| console::note(format_args!("warning: {error}")));
    let needs = needs.unwrap_or_default();
    let (skill, manifest) = (active.skill(), active.skill().manifest());
    if common.json {
        let mut document = json!(manifest);
        document["path"] = skill.path().to_string_lossy().into();
        document["state"] = skill.state().label().into();
        document["files"] = active.files().into();
        document["needs"] = json!(needs);
        document["body"] = active.body().into();
        console::json(&document);
        return Ok(Verdict::Success);
    }
    let permissions = match &manifest.permissions {
        None => "none declared, so its scripts get the host's grants".to_owned(),
        Some(asked) if *asked == hive_facade::skills::Permissions::default() => {
            "only its own folder and the work folder".to_owned()
        }
        Some(asked) => json!(asked).to_string(),
    };
    let intents: Vec<String> = manifest.intents.iter().map(signature).collect();
    let rows = [
        ("name", skill.name().to_string()),
        ("description", one_line(&manifest.description)),
        ("version", manifest.version.clone().unwrap_or_default()),
        ("tags", manifest.tags.join(", ")),
        ("path", skill.path().display().to_string()),
        ("permissions", permissions),
        ("allowed-tools", manifest.allowed_tools.join(", ")),
        ("disallowed", manifest.disallowed_tools.join(", ")),
        ("intents", intents.join("\n")),
        ("needs", super::needs::describe(&needs).join("\n")),
        ("files", active.files().join("\n")),
    ];
    for (label, value) in rows {
        for (position, line) in value.lines().enumerate() {
            console::line(format_args!("{:13}  {line}", if position == 0 { label } else { "" }));
        }
    }
    console::line(format_args!("\n{}", active.body()));
    Ok(Verdict::Success)
}

/// Borrowed, since a tree of JSON values for a large catalog outweighs the catalog.
#[derive(Serialize)]
struct Listed<'a> {
    skills: Vec<Summary<'a>>,
    diagnostics: &'a [Diagnostic],
}

#[derive(Serialize)]
struct Summary<'a> {
    name: &'a str,
    description: &'a str,
    version: Option<&'a str>,
    tags: &'a [String],
    path: Cow<'a, str>,
    state: &'a str,
    reason: Option<String>,
}

fn summary(skill: &Skill) -> Summary<'_> {
    let manifest = skill.manifest();
    Summary {
        name: manifest.name.as_str(),
        description: &manifest.description,
        version: manifest.version.as_deref(),
        tags: &manifest.tags,
        path: skill.path().to_string_lossy(),
        state: skill.state().label(),
        reason: skill.state().reason(),
    }
}

/// An intent as in `format_json(file, indent?)`.
fn signature(intent: &Intent) -> String {
    let mark =
        |name: &str| if intent.required_parameters().any(|it| it == name) { "" } else { "?" };
    let names: Vec<String> =
        intent.parameters().map(|(name, _)| [name, mark(name)].concat()).collect();
    format!("{}({})", intent.name, names.join(", "))
}

pub(super) fn brief(skill: &Skill) -> String {
    one_line(&shorten(&skill.manifest().description, 72))
}

pub(super) fn name_width<'a>(skills: impl Iterator<Item = &'a Arc<Skill>>) -> usize {
    skills.map(|skill| skill.name().as_str().chars().count()).max().unwrap_or(0).min(32)
}
