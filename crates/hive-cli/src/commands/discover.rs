use hive_facade::Result;
use hive_facade::sharing::{Query, ScoreParts, Screened};
use hive_facade::text::{one_line, shorten};
use serde_json::json;

use crate::args::{Common, Search};
use crate::console::{self, Verdict};
use crate::setup::Setup;

pub(super) async fn discover(common: &Common, args: &Search) -> Result<Verdict> {
    let filters = &args.discovery;
    let mut query = Query::from(args.query.clone().unwrap_or_default());
    if let Some(name) = &filters.name {
        query = query.name(name);
    }
    for tag in &filters.tags {
        query = query.tag(tag);
    }
    if let Some(intent) = &filters.intent {
        query = query.intent(intent);
    }
    let hive = Setup::new(common)?.embedder(&args.embedder)?.build_and_warn().await?;
    let found = hive.screen(&query, hive.candidates(&query).await?, args.top).await?;
    if common.json {
        let entry = |it: &Screened| {
            let mut entry = json!(it);
            entry["activate"] = false.into();
            entry
        };
        console::json(&json!({ "matches": found.iter().map(entry).collect::<Vec<_>>() }));
        return Ok(Verdict::Success);
    }
    for Screened { candidate, score, parts, verdict, .. } in &found {
        let version =
            candidate.version.as_ref().map(|it| format!("@{}", one_line(it))).unwrap_or_default();
        console::line(format_args!(
            "{score:.2}  {}{version}  {}",
            candidate.name,
            one_line(&shorten(&candidate.description, 72))
        ));
        let ScoreParts { name, tags, text, trust, health, .. } = parts;
        console::line(format_args!(
            "      name {name:.2} + tags {tags:.2} + text {text:.2} + trust {trust:.2} + health {health:.2}"
        ));
        let place = candidate
            .source
            .as_deref()
            .map_or_else(|| "in the catalog".into(), |it| format!("from {}", one_line(it)));
        console::line(format_args!(
            "      {place}; {}",
            verdict.map_or("not yet scanned".into(), |it| format!("verdict: {it}"))
        ));
    }
    console::note(if found.is_empty() {
        "No skill matches."
    } else {
        "`hive add SOURCE` scans a skill, and installs it if it is allowed."
    });
    Ok(Verdict::Success)
}
