use std::collections::HashSet;

use hive_core::{Confidence, Document, Hit, Index, Matcher};

use crate::query::Query;
use crate::selection::best;

/// The least share of the request's words that activates a skill.
const SURE: f32 = 0.25;

/// Scores a skill by the share of the request's words that its name, description or tags hold.
///
/// It ranks worse than [`Bm25`](crate::Bm25), but a skill's score never depends on the others.
#[derive(Debug, Clone, Copy, Default)]
pub struct Keyword;

impl Matcher for Keyword {
    fn index(&self, documents: &mut dyn Iterator<Item = Document<'_>>) -> Box<dyn Index> {
        let stems = documents.map(|Document { manifest, .. }| {
            let tags = manifest.tags.join(" ");
            let text = format!("{} {} {tags}", manifest.name, manifest.description);
            Query::new(&text).into_words().collect()
        });
        Box::new(KeywordIndex(stems.collect()))
    }
}

struct KeywordIndex(Vec<HashSet<String>>);

impl Index for KeywordIndex {
    #[expect(clippy::cast_precision_loss, reason = "a query has a few thousand terms at most")]
    fn rank(&self, query: &str, limit: usize) -> Vec<Hit> {
        let readings = Query::lead(query).into_iter().chain([Query::new(query)]);
        let readings: Vec<Vec<String>> = readings.map(|it| it.into_words().collect()).collect();
        let hit_rate = |stems: &HashSet<String>| {
            let rates = readings.iter().map(|words| {
                let hits = words.iter().filter(|word| stems.contains(*word)).count();
                hits as f32 / words.len().max(1) as f32
            });
            rates.fold(0.0, f32::max)
        };
        let rates: Vec<f32> = self.0.iter().map(hit_rate).collect();
        best(&rates, limit, |rate| if rate >= SURE { Confidence::Sure } else { Confidence::Likely })
    }
}
