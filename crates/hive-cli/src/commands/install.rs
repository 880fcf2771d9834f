use std::collections::BTreeMap;

use hive_facade::sharing::{Action, Change, Installer};
use hive_facade::{Hive, Result};
use serde_json::json;

use super::sharing::show_findings;
use crate::approval;
use crate::args::{Common, InstallFlags, Installing};
use crate::console::{self, Verdict};
use crate::setup::Setup;

pub(super) async fn install(common: &Common, command: &Installing) -> Result<Verdict> {
    let hive = Setup::new(common)?.lazy().build().await?;
    let done = change(&hive, command, common.json).await;
    let mut needs = BTreeMap::new();
    for change in done.iter().flat_map(|(changes, _)| changes) {
        if matches!(change.action, Action::Installed | Action::Updated)
            && let Ok(found) = hive.needs(change.name.as_str()).await
        {
            needs.insert(change.name.to_string(), found);
        }
    }
    hive.close().await;
    let (changes, mut document) = done?;
    if common.json {
        document["skills"] = json!(changes);
        document["needs"] = json!(needs);
        console::json(&document);
    } else {
        for change in &changes {
            show(change);
            needs.get(&change.name.to_string()).into_iter().for_each(super::needs::show);
        }
    }
    Ok(changes.iter().all(|it| it.action != Action::Held).into())
}

/// The changes, and the other fields of the JSON document.
async fn change(
    hive: &Hive,
    command: &Installing,
    json: bool,
) -> Result<(Vec<Change>, serde_json::Value)> {
    let changes = match command {
        Installing::Add { source, names, flags } => {
            installer(hive, flags).add(source, &borrowed(names)).await?
        }
        Installing::Remove { names, flags } => {
            installer(hive, flags).remove(&borrowed(names)).await?
        }
        Installing::Update { names, flags } => {
            installer(hive, flags).update(&borrowed(names)).await?
        }
        Installing::Sync(flags) => installer(hive, flags).sync().await?,
        Installing::Approve { name, digest, flags } => {
            let approved = installer(hive, flags).approve(name, *digest).await?;
            for judgement in approved.lifted.iter().filter(|_| !json) {
                console::line(format_args!("approved   {name}, for {}", judgement.digest()));
                show_findings(judgement.findings(), console::line);
            }
            if approved.lifted.is_empty() {
                console::note(format_args!("`{name}` is allowed already."));
            }
            return Ok((approved.changes, json!({ "lifted": approved.lifted })));
        }
    };
    if changes.is_empty() {
        console::note("No skill is installed here; `hive add SOURCE` installs one.");
    }
    Ok((changes, json!({})))
}

fn installer(hive: &Hive, flags: &InstallFlags) -> Installer {
    let is_accepted = flags.yes;
    let installer = hive.installer().force(flags.force).accept_permissions(move |change| {
        console::note(format_args!("The new version of `{}` asks to:", change.name));
        change
            .new_permissions
            .iter()
            .for_each(|it| console::note(format_args!("  {}", hive_facade::text::one_line(it))));
        is_accepted || approval::confirm("Accept that?")
    });
    if flags.global { installer.global() } else { installer }
}

fn show(change: &Change) {
    let (action, version) = (
        json!(change.action),
        change.version.as_ref().map(|it| format!("@{it}")).unwrap_or_default(),
    );
    let signer = change
        .judgement
        .as_ref()
        .and_then(|it| it.signer())
        .map(|it| format!(", signed by {it}"))
        .unwrap_or_default();
    console::line(format_args!(
        "{:9}  {}{version}{signer}",
        action.as_str().unwrap_or_default(),
        change.name
    ));
    if let Some(refusal) = &change.refusal {
        if let Some(judgement) = change.judgement.as_ref().filter(|it| !it.allows()) {
            show_findings(judgement.findings(), console::note);
        }
        console::note(format_args!("error: {}", refusal.message()));
        if let Some(hint) = refusal.hint() {
            console::note(format_args!("hint: {hint}"));
        }
    }
}

fn borrowed(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}
