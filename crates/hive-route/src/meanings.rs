//! Ranking by words and by meaning together.

mod passages;
mod vector;

use hive_core::{Explanation, Field, Hit, Index, Manifest, Reason};

pub use self::vector::Vector;
use crate::bm25;
use crate::ranking::{Grades, best, crowding};

/// What a similarity of 1 adds when no word matches.
const WEIGHT: f32 = 8.0;
/// The best score by words at which that is halved. Exact words tell close skills apart better than
/// a small model does.
const CONVINCING_SCORE: f32 = 1.2;
/// The share of a skill's similarity that comes from its nearest passage, and not from the whole.
const PASSAGE_SHARE: f32 = 0.7;
/// The similarity that chance gives one skill, and the rise of the best with each tenfold of skills.
const CHANCE_ALONE: f32 = 0.17;
const CHANCE_STEP: f32 = 0.05;
const LIKELY_SIMILARITY: f32 = 0.12;
/// The least share of the best score for each grade.
const SHARES: Grades = Grades { sure: 0.9, likely: 0.4 };
/// Past this many, a skill's score by words counts as none.
const WORD_HITS: usize = 256;

/// Sentences that no request is about. Each model has its own idea of "unrelated", and a poor one in
/// a language that it does not know, so a query's similarity to these is its zero.
const BYSTANDERS: [&str; 12] = [
    "The meeting was moved to Thursday afternoon.",
    "My grandmother grew tomatoes behind the house.",
    "It rained all week in the mountains.",
    "The train leaves from the second platform.",
    "She painted the door green last summer.",
    "Whales travel long distances every year.",
    "会议改到星期四下午了。",
    "奶奶在屋后种了西红柿。",
    "山里下了一整个星期的雨。",
    "火车从第二站台出发。",
    "去年夏天她把门刷成了绿色。",
    "鲸鱼每年都要游很远。",
];

/// The vectors of some skills, which add to the scores of an [`Index`] of the same skills.
///
/// Its thresholds assume that the index scores on the scale of [`Bm25`](crate::Bm25).
pub struct VectorIndex {
    bystanders: Vec<Vector>,
    /// For each skill, the whole and then its passages.
    skills: Vec<Vec<Vector>>,
}

/// The scores for one query.
struct Blend {
    zero: f32,
    weight: f32,
    ranked: Vec<(usize, f32)>,
    grades: Grades,
}

impl VectorIndex {
    /// What to embed for these skills.
    pub fn texts<'a>(skills: impl Iterator<Item = &'a Manifest>) -> Vec<String> {
        BYSTANDERS
            .map(str::to_owned)
            .into_iter()
            .chain(skills.flat_map(passages::of_skill))
            .collect()
    }

    /// What to embed for a query. `None` if it says nothing.
    pub fn query_text(query: &str) -> Option<String> {
        passages::of_query(query)
    }

    /// Takes the vectors of [`VectorIndex::texts`]. `None` if they differ in length.
    pub fn new<'a>(
        skills: impl Iterator<Item = &'a Manifest>,
        vectors: Vec<Vector>,
    ) -> Option<Self> {
        vectors.is_sorted_by(|a, b| a.dimensions() == b.dimensions()).then(|| {
            let mut vectors = vectors.into_iter();
            let mut take = |count| vectors.by_ref().take(count).collect();
            let bystanders = take(BYSTANDERS.len());
            Self {
                bystanders,
                skills: skills.map(|it| take(passages::of_skill(it).len())).collect(),
            }
        })
    }

    /// Those of only the skills at these positions.
    #[must_use]
    pub fn only(&self, positions: &[usize]) -> Self {
        let skills = positions.iter().filter_map(|position| self.skills.get(*position).cloned());
        Self { bystanders: self.bystanders.clone(), skills: skills.collect() }
    }

    /// Whether a query's vector is as long as the skills'.
    pub fn accepts(&self, vector: &Vector) -> bool {
        self.bystanders.iter().all(|it| it.dimensions() == vector.dimensions())
    }

    /// As [`Index::rank`], with the query's vector.
    pub fn rank(&self, words: &dyn Index, query: &str, vector: &Vector, limit: usize) -> Vec<Hit> {
        let Blend { ranked, grades, .. } = self.blend(words, query, vector, limit);
        grades.hits(ranked)
    }

    /// As [`Index::explain`], with the query's vector and the document's manifest.
    pub fn explain(
        &self,
        words: &dyn Index,
        query: &str,
        vector: &Vector,
        document: usize,
        manifest: &Manifest,
    ) -> Explanation {
        let Blend { zero, weight, grades, .. } = self.blend(words, query, vector, 1);
        let mut explanation = words.explain(query, document);
        explanation.needed = Some(grades.sure);
        if !words.rank(query, WORD_HITS).iter().any(|hit| hit.document == document) {
            explanation.reasons.clear();
        }
        let (nearest, similarity) =
            similarity(self.skills.get(document).map_or(&[], |it| it), vector, zero);
        if let Some(text) = passages::of_skill(manifest).get(nearest).filter(|_| similarity > 0.0) {
            explanation.reasons.push(Reason::new(text, Field::Meaning, weight * similarity));
            explanation.reasons.sort_by(|a, b| b.score.total_cmp(&a.score));
        }
        explanation
    }

    fn blend(&self, words: &dyn Index, query: &str, vector: &Vector, limit: usize) -> Blend {
        let hits = words.rank(query, WORD_HITS);
        let top = hits.first().map_or(0.0, |hit| hit.score);
        let (zero, weight) = (self.zero(vector), WEIGHT / (1.0 + (top / CONVINCING_SCORE).powi(4)));
        let mut scores: Vec<f32> =
            self.skills.iter().map(|it| weight * similarity(it, vector, zero).1).collect();
        for hit in hits {
            if let Some(score) = scores.get_mut(hit.document) {
                *score += hit.score;
            }
        }
        let ranked = best(&scores, limit);
        let Grades { sure, likely } = bm25::floors(self.skills.len());
        let chance = CHANCE_ALONE + CHANCE_STEP * crowding(self.skills.len());
        let floors =
            Grades { sure: sure + weight * chance, likely: likely + weight * LIKELY_SIMILARITY };
        Blend { zero, weight, grades: floors.near(&ranked, SHARES), ranked }
    }

    /// The mean of the nearer half, which is the one in the query's language.
    fn zero(&self, query: &Vector) -> f32 {
        const HALF: u8 = 6;
        let cosines: Vec<f32> = self.bystanders.iter().map(|it| it.cosine(query)).collect();
        let nearest = best(&cosines, HALF.into());
        nearest.iter().map(|it| it.1).sum::<f32>() / f32::from(HALF)
    }
}

/// A skill's nearest passage, and its similarity from 0 for unrelated to 1.
fn similarity(passages: &[Vector], query: &Vector, zero: f32) -> (usize, f32) {
    let mut cosines = passages.iter().map(|it| it.cosine(query)).enumerate();
    let Some(whole) = cosines.next() else { return (0, 0.0) };
    let nearest = cosines.fold(whole, |best, next| if next.1 > best.1 { next } else { best });
    let cosine = PASSAGE_SHARE * nearest.1 + (1.0 - PASSAGE_SHARE) * whole.1;
    (nearest.0, ((cosine - zero) / (1.0 - zero).max(0.01)).max(0.0))
}
