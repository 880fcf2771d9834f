use hive_facade::Result;
use hive_facade::routing::{Confidence, Explanation, Match, Reason};
use hive_facade::text::{one_line, shorten};
use serde_json::{Value, json};

use super::catalog::{brief, name_width};
use crate::args::{Common, Search};
use crate::console::{self, Verdict};
use crate::setup::{Setup, close};

/// The most words that are shown of those that match, and of those that do not.
const SHOWN_WORDS: usize = 12;

struct Row {
    found: Match,
    rank: Option<usize>,
    explanation: Option<Explanation>,
}

pub(super) async fn search(common: &Common, args: &Search) -> Result<Verdict> {
    let query = args.query.as_deref().unwrap_or_default();
    let hive = Setup::new(common)?.embedder(&args.embedder)?.build_and_warn().await?;
    let limit = if args.named.is_empty() { args.top.max(1) } else { usize::MAX };
    let mut matches = hive.search(query, limit).await?;
    // Only a whole prompt tells which bodies fit, and counting its tokens takes a while.
    if args.explain
        && let Ok(preview) = hive.prompt(query).await
    {
        for found in matches.iter_mut().filter(|it| !preview.activated.contains(it.skill.name())) {
            found.confidence = found.confidence.min(Confidence::Likely);
        }
    }
    let activates = matches.iter().any(|it| it.confidence == Confidence::Sure);
    let ranked =
        (1..).zip(matches).map(|(rank, found)| Row { found, rank: Some(rank), explanation: None });
    let is_named = |row: &Row, name: &String| row.found.skill.name().as_str() == name;
    let mut rows: Vec<Row> = ranked
        .filter(|row| row.rank <= Some(args.top) || args.named.iter().any(|it| is_named(row, it)))
        .collect();
    for name in &args.named {
        if !rows.iter().any(|row| is_named(row, name)) {
            let skill = hive.skill(name).await?.skill().clone();
            let found =
                Match::new(skill, hive_facade::routing::Hit::new(0, 0.0, Confidence::Faint));
            rows.push(Row { found, rank: None, explanation: None });
        }
    }
    for row in rows.iter_mut().filter(|_| args.explain) {
        row.explanation = Some(hive.explain(query, row.found.skill.name().as_str()).await?);
    }
    close(hive).await;

    if common.json {
        console::json(&json!({ "matches": rows.iter().map(Row::to_json).collect::<Vec<_>>() }));
        return Ok(Verdict::Success);
    }
    let width = name_width(rows.iter().map(|row| &row.found.skill));
    for row in &rows {
        let Match { skill, score, confidence, .. } = &row.found;
        let mark = if *confidence == Confidence::Sure { '*' } else { ' ' };
        console::line(format_args!(
            "{mark} {score:5.2}  {:width$}  {}",
            skill.name(),
            brief(skill)
        ));
        if let Some(explanation) = &row.explanation {
            row.explain(explanation);
        }
    }
    console::note(if activates { "* would be activated" } else { "No skill would be activated." });
    if args.explain && args.named.is_empty() {
        console::note("To see why a skill is not here, add --skill NAME.");
    }
    Ok(Verdict::Success)
}

impl Row {
    fn to_json(&self) -> Value {
        let Match { skill, score, confidence, .. } = &self.found;
        let score = (f64::from(*score) * 1e4).round() / 1e4;
        let mut entry = json!({ "name": skill.name(), "score": score, "activate": *confidence == Confidence::Sure });
        if let Some(explanation) = &self.explanation {
            entry["rank"] = json!(self.rank);
            entry["explanation"] = json!(explanation);
        }
        entry
    }

    fn explain(&self, explanation: &Explanation) {
        let detail = |text: &str| console::line(format_args!("{:9}{text}", ""));
        let Explanation { reasons, missing, needed, stuffing_factor, .. } = explanation;
        let (shown, rest) = reasons.split_at(reasons.len().min(SHOWN_WORDS));
        for Reason { text, field, score, .. } in shown {
            detail(&format!("{score:+.2} {field:11}  {}", one_line(&shorten(text, 60))));
        }
        if !rest.is_empty() {
            let sum: f32 = rest.iter().map(|it| it.score).sum();
            detail(&format!("{sum:+.2} from {} more words", rest.len()));
        }
        if !missing.is_empty() {
            let more = if missing.len() > SHOWN_WORDS { ", …" } else { "" };
            detail(&format!(
                "lacks: {}{more}",
                missing[..missing.len().min(SHOWN_WORDS)].join(", ")
            ));
        }
        if let Some(factor) = stuffing_factor {
            let percent = 100.0 * factor;
            detail(&format!(
                "keeps {percent:.0}% of its score: the description is too long, repetitive or list-like"
            ));
        }
        let rank = self.rank.map_or("unranked".into(), |rank| format!("rank {rank}"));
        let fate = match (self.found.confidence, needed) {
            (Confidence::Sure, _) => "activated".into(),
            (_, Some(needed)) if self.found.score >= *needed => {
                "not activated: refused, or past `max_activated_skills` or `activated_tokens`, \
 or ruled out, or behind an installed skill"
                    .into()
            }
            (_, Some(needed)) => format!("not activated, which takes {needed:.2}"),
            (_, None) => "not activated".to_owned(),
        };
        detail(&format!("{rank}; {fate}"));
    }
}
