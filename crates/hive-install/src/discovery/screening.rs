use std::collections::HashMap;

use hive_admit::{Judgement, Trust, Verdict};
use hive_core::{Document, Manifest, Matcher, Result, SkillName, SkillSource};
use hive_io::blocking;
use hive_route::Bm25;
use serde::Serialize;

use super::{Candidate, Discovery, Query};

/// The most that each part gives. Relevance outweighs standing, so a good stranger can be found.
const WEIGHTS: ScoreParts =
    ScoreParts { name: 0.3, tags: 0.15, text: 0.35, trust: 0.1, health: 0.1 };

/// A [`Candidate`] that has passed the filters.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Screened {
    /// The skill.
    #[serde(flatten)]
    pub candidate: Candidate,
    /// The sum of the parts, from 0 to 1.
    pub score: f64,
    /// Where that comes from.
    pub parts: ScoreParts,
    /// On its content, if that is on this machine.
    pub verdict: Option<Verdict>,
}

/// The parts of a [`Screened`] candidate's score.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ScoreParts {
    /// How well its name fits the text, beside the best name: up to 0.3.
    pub name: f64,
    /// The same for its tags and intents: up to 0.15.
    pub tags: f64,
    /// The same for its description: up to 0.35.
    pub text: f64,
    /// 0.1 if it is the user's own, 0.08 if signed, 0.04 if only allowed, and else 0.
    pub trust: f64,
    /// Its recent share of successful calls, or a half if it has had none: up to 0.1.
    pub health: f64,
}

impl ScoreParts {
    fn total(self) -> f64 {
        rounded(self.name + self.tags + self.text + self.trust + self.health)
    }
}

impl Discovery {
    /// At most `limit` of the candidates that pass the query's filters, best first. Nothing is fetched.
    pub async fn screen(
        &self,
        query: &Query,
        mut candidates: Vec<Candidate>,
        limit: usize,
    ) -> Result<Vec<Screened>> {
        candidates.retain(|it| query.accepts(it));
        let health: HashMap<_, _> = self
            .installer
            .engine
            .pool()
            .standings()
            .into_iter()
            .map(|it| (it.skill, it.health))
            .collect();
        let (text, is_filtered) = (query.text.clone(), query.has_filter());
        let mut screened = blocking(move || relevance(&text, candidates)).await;
        // GitHub has matched text that it does not show.
        screened.retain(|it| {
            it.score > 0.0
                || is_filtered && query.text.trim().is_empty()
                || it.candidate.found_in == super::FoundIn::GitHub
        });
        screened.sort_by(|a, b| b.score.total_cmp(&a.score));
        // Judging reads a skill whole, so only those near enough to the top are judged.
        let bar = screened
            .get(limit.saturating_sub(1))
            .map_or(0.0, |it| it.score - WEIGHTS.trust - WEIGHTS.health);
        screened.retain(|it| it.score >= bar);

        let view = self.installer.engine.view().await?;
        let catalog = view.catalog().await?;
        for Screened { candidate, score, parts, verdict } in &mut screened {
            let local = catalog.get(candidate.name.as_str()).filter(|_| candidate.source.is_none());
            let is_at_hand = candidate.found_in == super::FoundIn::Code
                || local
                    .is_some_and(|it| it.folder().exists() || it.root().starts_with(&self.bundled));
            let judgement = match local.filter(|_| is_at_hand) {
                Some(skill) => {
                    view.judgements(skill).await.ok().and_then(|it| it.into_iter().next())
                }
                None => None,
            };
            parts.trust = rounded(WEIGHTS.trust * judgement.as_ref().map_or(0.0, standing));
            parts.health = rounded(
                WEIGHTS.health * local.and_then(|it| *health.get(it.name())?).unwrap_or(0.5),
            );
            *score = parts.total();
            *verdict = judgement.map(|it| it.verdict());
        }
        screened.sort_by(|a, b| b.score.total_cmp(&a.score));
        screened.truncate(limit);
        Ok(screened)
    }
}

impl Query {
    fn accepts(&self, candidate: &Candidate) -> bool {
        self.name.as_ref().is_none_or(|part| candidate.name.as_str().to_lowercase().contains(part))
            && self.tags.iter().all(|tag| candidate.tags.iter().any(|it| it.to_lowercase() == *tag))
            && self.intent.as_ref().is_none_or(|intent| candidate.intents.contains(intent))
    }
}

fn relevance(text: &str, candidates: Vec<Candidate>) -> Vec<Screened> {
    let shares = |weight: f64, field: fn(&Candidate) -> String| {
        // A name that has no words, so that only the one field counts.
        let manifests: Vec<_> = candidates
            .iter()
            .filter_map(|it| Some(Manifest::new(SkillName::new("-").ok()?, field(it))))
            .collect();
        let hits = Bm25
            .index(&mut manifests.iter().map(|it| Document::new(it, "")))
            .rank(text, manifests.len());
        let (best, mut shares) =
            (hits.first().map_or(1.0, |it| it.score), vec![0.0; manifests.len()]);
        for hit in hits {
            shares[hit.document] = rounded(weight * f64::from(hit.score / best));
        }
        shares
    };
    let name = shares(WEIGHTS.name, |it| it.name.as_str().replace(['-', '_'], " "));
    let tags = shares(WEIGHTS.tags, |it| {
        [it.tags.join(" "), it.intents.join(" ").replace('_', " ")].join(" ")
    });
    let text = shares(WEIGHTS.text, |it| it.description.clone());
    let screened = |(at, candidate): (usize, Candidate)| {
        let parts =
            ScoreParts { name: name[at], tags: tags[at], text: text[at], trust: 0.0, health: 0.0 };
        Screened { candidate, score: parts.total(), parts, verdict: None }
    };
    candidates.into_iter().enumerate().map(screened).collect()
}

fn standing(judgement: &Judgement) -> f64 {
    match judgement.trust() {
        _ if !judgement.allows() => 0.0,
        Trust::Own => 1.0,
        Trust::Signed => 0.8,
        _ => 0.4,
    }
}

fn rounded(score: f64) -> f64 {
    (score * 1e4).round() / 1e4
}
