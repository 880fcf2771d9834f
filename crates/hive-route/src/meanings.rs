//! Ranking by words and by meaning together.

mod passages;
mod vector;

use std::sync::OnceLock;

use hive_core::{Explanation, Field, Hit, Index, Manifest, Reason};

pub use self::vector::Vector;
use crate::bm25;
use crate::ranking::{Grades, best};
use crate::terms::is_cjk;

/// What a similarity of 1 adds when no word matches.
const WEIGHT: f32 = 12.0;
/// The best score by words at which that is halved. Exact words tell close skills apart better than
/// a small model does.
const CONVINCING_SCORE: f32 = 0.95;
/// What it adds however well the words match.
const LEAST_WEIGHT: f32 = 0.8;
/// The share of a skill's similarity that comes from its nearest passage, and not from the whole.
const PASSAGE_SHARE: f32 = 0.7;
/// Where words leave doubt, a sure skill is this many times as similar as chance makes one, and
/// never less than the next, since among a few skills chance may give nothing.
const CHANCE_FACTOR: f32 = 2.1;
const MIN_SURE_SIMILARITY: f32 = 0.25;
/// That of a sure skill where they leave none.
const USUAL_SIMILARITY: f32 = 0.33;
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

/// Those in each language.
const HALF: u8 = 6;

/// The vectors of some skills, which add to the scores of an [`Index`] of the same skills.
///
/// Its thresholds assume that the index scores on the scale of [`Bm25`](crate::Bm25).
pub struct VectorIndex {
    bystanders: Vec<Vector>,
    /// For each skill, the whole and then its passages.
    skills: Vec<Vec<Vector>>,
    /// For English and for Chinese.
    chances: [OnceLock<f32>; 2],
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
                chances: Default::default(),
            }
        })
    }

    /// Those of only the skills at these positions.
    #[must_use]
    pub fn only(&self, positions: &[usize]) -> Self {
        let skills = positions.iter().filter_map(|position| self.skills.get(*position).cloned());
        Self {
            bystanders: self.bystanders.clone(),
            skills: skills.collect(),
            chances: Default::default(),
        }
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
        let doubt = WEIGHT / (1.0 + (top / CONVINCING_SCORE).powi(4));
        let weight = LEAST_WEIGHT + doubt;
        let zero = zero(&self.bystanders, vector);
        let mut scores: Vec<f32> =
            self.skills.iter().map(|it| weight * similarity(it, vector, zero).1).collect();
        for hit in hits {
            if let Some(score) = scores.get_mut(hit.document) {
                *score += hit.score;
            }
        }
        let ranked = best(&scores, limit);
        let Grades { sure, likely } = bm25::floors(self.skills.len());
        let needed = (CHANCE_FACTOR * self.chance(query)).max(MIN_SURE_SIMILARITY);
        let floors = Grades {
            sure: sure + doubt * needed + LEAST_WEIGHT * USUAL_SIMILARITY,
            likely: likely + weight * LIKELY_SIMILARITY,
        };
        Blend { zero, weight, grades: floors.near(&ranked, SHARES), ranked }
    }

    /// How near the nearest skill comes to a sentence that none is about, with this model and
    /// catalog, in the query's language.
    fn chance(&self, query: &str) -> f32 {
        let language = usize::from(query.contains(is_cjk));
        *self.chances[language].get_or_init(|| {
            let mut sum = 0.0;
            let half = self.bystanders.iter().skip(language * usize::from(HALF)).take(HALF.into());
            for (at, bystander) in half.enumerate() {
                // Neither itself nor its translation is unrelated to it.
                let mut others = self.bystanders.clone();
                others.remove(at + usize::from(HALF));
                others.remove(at);
                let zero = zero(&others, bystander);
                let similarities = self.skills.iter().map(|it| similarity(it, bystander, zero).1);
                sum += similarities.fold(0.0, f32::max);
            }
            sum / f32::from(HALF)
        })
    }
}

/// The mean similarity to the nearer half of the bystanders, which is the one in the query's language.
fn zero(bystanders: &[Vector], query: &Vector) -> f32 {
    let cosines: Vec<f32> = bystanders.iter().map(|it| it.cosine(query)).collect();
    best(&cosines, HALF.into()).iter().map(|it| it.1).sum::<f32>() / f32::from(HALF)
}

/// A skill's nearest passage, and its similarity from 0 for unrelated to 1.
fn similarity(passages: &[Vector], query: &Vector, zero: f32) -> (usize, f32) {
    let mut cosines = passages.iter().map(|it| it.cosine(query)).enumerate();
    let Some(whole) = cosines.next() else { return (0, 0.0) };
    let nearest = cosines.fold(whole, |best, next| if next.1 > best.1 { next } else { best });
    let cosine = PASSAGE_SHARE * nearest.1 + (1.0 - PASSAGE_SHARE) * whole.1;
    (nearest.0, ((cosine - zero) / (1.0 - zero).max(0.01)).max(0.0))
}
