//! From every document's score to the best few, graded.

use hive_core::{Confidence, Hit};

/// The `limit` best documents that score at all, with their scores. Of equals, the earlier is first.
pub(crate) fn best(scores: &[f32], limit: usize) -> Vec<(usize, f32)> {
    /// Most blocks hold nothing above the floor, which a few vector instructions can tell.
    const BLOCK: usize = 32;
    let keep_best = |ranked: &mut Vec<(usize, f32)>| {
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.truncate(limit);
    };
    let (mut ranked, mut floor) = (Vec::new(), 0.0);
    for (block, start) in scores.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
        if block.iter().map(|score| u32::from(*score > floor)).sum::<u32>() == 0 {
            continue;
        }
        ranked.extend((start..).zip(block.iter().copied()).filter(|it| it.1 > floor));
        if ranked.len() > limit.saturating_mul(2) {
            keep_best(&mut ranked);
            floor = ranked.last().map_or(f32::INFINITY, |last| last.1);
        }
    }
    keep_best(&mut ranked);
    ranked
}

/// The least score for each grade.
#[derive(Clone, Copy)]
pub(crate) struct Grades {
    pub(crate) sure: f32,
    pub(crate) likely: f32,
}

impl Grades {
    /// Raises the bars so that only skills near the best one reach them.
    pub(crate) fn near(self, ranked: &[(usize, f32)], shares: Self) -> Self {
        let top = ranked.first().map_or(0.0, |first| first.1);
        Self {
            sure: self.sure.max(top * shares.sure),
            likely: self.likely.max(top * shares.likely),
        }
    }

    pub(crate) fn hits(self, ranked: Vec<(usize, f32)>) -> Vec<Hit> {
        let grade = |score| match score {
            _ if score >= self.sure => Confidence::Sure,
            _ if score >= self.likely => Confidence::Likely,
            _ => Confidence::Faint,
        };
        ranked
            .into_iter()
            .map(|(document, score)| Hit::new(document, score, grade(score)))
            .collect()
    }
}

/// How many powers of ten of skills there are to match by chance, from 0 for one to 4.
#[expect(clippy::cast_precision_loss, reason = "at most 10,000")]
pub(crate) fn crowding(documents: usize) -> f32 {
    (documents.clamp(1, 10_000) as f32).log10()
}
