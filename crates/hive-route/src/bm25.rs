mod builder;

use std::collections::HashMap;

use hive_core::{Confidence, Document, Hit, Index, Matcher};

use self::builder::Builder;
use crate::query::Query;
use crate::selection::best;

/// The least score for each grade.
const SURE: f32 = 1.6;
const LIKELY: f32 = 0.2;
/// The least share of the best score for each grade.
const SURE_SHARE: f32 = 0.7;
const LIKELY_SHARE: f32 = 0.15;

/// The factor for a skill whose whole name, or one whole tag, is in the request.
const TITLE_BONUS: f32 = 1.5;
/// One shared word is often chance. A score counts in full from this many in the metadata.
const WORDS_BEYOND_CHANCE: f32 = 2.0;
/// What is left of a score that comes from the body alone.
const BODY_ONLY_SHARE: f32 = 0.25;

/// Field-weighted BM25 over name, description, tags and body, with English stemming and CJK pairs.
#[derive(Debug, Clone, Copy, Default)]
pub struct Bm25;

impl Matcher for Bm25 {
    fn index(&self, documents: &mut dyn Iterator<Item = Document<'_>>) -> Box<dyn Index> {
        let mut builder = Builder::default();
        documents.for_each(|document| builder.add(&document));
        Box::new(builder.finish())
    }
}

struct Bm25Index {
    impacts: HashMap<String, Vec<Impact>>,
    /// Names and tags, each under one of its stems.
    titles: HashMap<String, Vec<Title>>,
    documents: usize,
}

/// What one stem adds to one document's score.
struct Impact {
    document: u32,
    score: f32,
    in_metadata: bool,
}

struct Title {
    document: u32,
    other_stems: Vec<String>,
}

#[derive(Clone, Copy, Default)]
struct Evidence {
    bm25: f32,
    shared_words: f32,
    has_title: bool,
}

impl Index for Bm25Index {
    fn rank(&self, query: &str, limit: usize) -> Vec<Hit> {
        let mut scores = self.scores(&Query::new(query));
        if let Some(lead) = Query::lead(query) {
            for (whole, lead) in scores.iter_mut().zip(self.scores(&lead)) {
                *whole = whole.max(lead);
            }
        }
        let top = scores.iter().copied().fold(0.0, f32::max);
        let sure = (SURE * self.crowding()).max(top * SURE_SHARE);
        let likely = LIKELY.max(top * LIKELY_SHARE);
        best(&scores, limit, |score| match score {
            _ if score >= sure => Confidence::Sure,
            _ if score >= likely => Confidence::Likely,
            _ => Confidence::Faint,
        })
    }
}

impl Bm25Index {
    /// Each document's score, on a scale that holds across requests and catalogs.
    fn scores(&self, query: &Query) -> Vec<f32> {
        let length: f32 = query.0.values().map(|kind| kind.length()).sum();
        let enough_words = length.clamp(1.5, WORDS_BEYOND_CHANCE);
        let dilution = length.max(2.0).cbrt();
        let score = |Evidence { bm25, shared_words, has_title }| {
            let coverage = (shared_words / enough_words).min(1.0);
            let trust = BODY_ONLY_SHARE + (1.0 - BODY_ONLY_SHARE) * coverage;
            bm25 * if has_title { TITLE_BONUS } else { trust } / dilution
        };
        self.evidence(query).into_iter().map(score).collect()
    }

    fn evidence(&self, Query(stems): &Query) -> Vec<Evidence> {
        let mut evidence = vec![Evidence::default(); self.documents];
        for (stem, kind) in stems {
            for impact in self.impacts.get(stem).into_iter().flatten() {
                let found = &mut evidence[impact.document as usize];
                found.bm25 += kind.weight() * impact.score;
                found.shared_words += kind.weight() * f32::from(impact.in_metadata);
            }
            for title in self.titles.get(stem).into_iter().flatten() {
                let is_whole = title.other_stems.iter().all(|other| stems.contains_key(other));
                evidence[title.document as usize].has_title |= is_whole;
            }
        }
        evidence
    }

    /// Few skills leave less to chance, so less evidence will do: from 0.55 for one to 1 for 100.
    #[expect(clippy::cast_precision_loss, reason = "at most 100")]
    fn crowding(&self) -> f32 {
        0.55 + 0.45 * (self.documents.clamp(1, 100) as f32).log(100.0)
    }
}
