use std::collections::HashSet;

use hive_core::{Document, Explanation, Field, Hit, Index, Matcher, Reason};

use crate::not_for;
use crate::query::{Query, Word};
use crate::ranking::{Grades, best};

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
            let (description, _not_for) = not_for::divide(&manifest.description);
            let text = format!("{} {description} {tags}", manifest.name);
            Query::new(&text).into_words().map(|word| word.stem.to_string()).collect()
        });
        Box::new(KeywordIndex(stems.collect()))
    }
}

struct KeywordIndex(Vec<HashSet<String>>);

impl Index for KeywordIndex {
    #[expect(clippy::cast_precision_loss, reason = "a query has a few thousand terms at most")]
    fn rank(&self, query: &str, limit: usize) -> Vec<Hit> {
        let readings = readings(query);
        let hit_rate = |stems: &HashSet<String>| {
            let rates = readings.iter().map(|words| {
                let hits = words.iter().filter(|word| stems.contains(&*word.stem)).count();
                hits as f32 / words.len().max(1) as f32
            });
            rates.fold(0.0, f32::max)
        };
        let rates: Vec<f32> = self.0.iter().map(hit_rate).collect();
        Grades { sure: SURE, likely: 0.0 }.hits(best(&rates, limit))
    }

    #[expect(clippy::cast_precision_loss, reason = "a query has a few thousand terms at most")]
    fn explain(&self, query: &str, document: usize) -> Explanation {
        let has = |word: &Word| self.0.get(document).is_some_and(|it| it.contains(&*word.stem));
        let explain = |words: Vec<Word>| {
            let mut explanation = Explanation::default();
            explanation.needed = Some(SURE);
            let share = 1.0 / words.len() as f32;
            for word in words {
                if has(&word) {
                    explanation.reasons.push(Reason::new(word.typed, Field::Description, share));
                } else {
                    explanation.missing.push(word.typed);
                }
            }
            explanation
        };
        let explanations = readings(query).into_iter().map(explain);
        explanations.max_by(|a, b| a.score().total_cmp(&b.score())).unwrap_or_default()
    }
}

fn readings(query: &str) -> Vec<Vec<Word>> {
    Query::readings(query).into_iter().map(|it| it.into_words().collect()).collect()
}
