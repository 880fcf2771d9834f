//! Words that stand together, in a request and in a skill.
//!
//! A phrase's key is the sum of its words' hashes, so "merge PDFs" is the same as "PDF merging".

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::rarity;
use crate::query::Query;
use crate::terms::Kind;

/// What two neighbours add, against one rare word.
const NEIGHBOURS_WEIGHT: f32 = 0.37;
/// What a request gains by holding a whole example, and the weight of words from which it gains all.
const EXAMPLE_WEIGHT: f32 = 0.53;
const TELLING_EXAMPLE: f32 = 1.5;
/// No request repeats a longer example word for word. A Chinese character counts as a word.
pub(super) const MAX_EXAMPLE_WORDS: usize = 8;
/// Keeps an example of two words apart from two neighbours.
const EXAMPLE_MARK: u64 = 0x9E37_79B9_7F4A_7C15;

pub(super) fn hash(stem: &[u8]) -> u64 {
    xxh3_64(stem)
}

pub(super) fn neighbours_key(first: u64, second: u64) -> u64 {
    first.wrapping_add(second)
}

pub(super) fn example_key(words: &[u64]) -> u64 {
    words.iter().fold(EXAMPLE_MARK, |key, word| key.wrapping_add(*word))
}

/// Each key, with each document that has it, in order.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Phrases {
    keys: Vec<[u8; 8]>,
    documents: Vec<u32>,
}

/// A phrase of a request that a document has too.
pub(super) struct Shared<'a> {
    pub(super) document: u32,
    /// By their positions among the query's words.
    pub(super) words: &'a [usize],
    pub(super) is_example: bool,
    pub(super) score: f32,
}

impl Phrases {
    pub(super) fn new(mut entries: Vec<(u64, u32)>) -> Self {
        entries.sort_unstable();
        entries.dedup();
        let (keys, documents) =
            entries.into_iter().map(|(key, document)| (key.to_be_bytes(), document)).unzip();
        Self { keys, documents }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (u64, u32)> {
        self.keys.iter().map(|key| u64::from_be_bytes(*key)).zip(self.documents.iter().copied())
    }

    /// Visits each pair of neighbours once, and each document's best example.
    pub(super) fn visit<'a>(
        &self,
        query: &'a Query,
        skills: usize,
        mut visit: impl FnMut(Shared<'a>),
    ) {
        let hashes: Vec<u64> = query.words.iter().map(|word| hash(word.stem.as_bytes())).collect();
        let weight_of =
            |words: &[usize]| words.iter().map(|at| query.words[*at].weight).sum::<f32>();
        let dilution = query.dilution();
        let (mut seen, mut examples) = (foldhash::HashSet::default(), Vec::new());
        for start in 0..query.sequence.len() {
            let (following, mut key) = (&query.sequence[start..], EXAMPLE_MARK);
            for (last, &word) in following.iter().enumerate().take(MAX_EXAMPLE_WORDS) {
                key = key.wrapping_add(hashes[word]);
                let (words, holders) = (&following[..=last], self.holders(key));
                if !holders.is_empty() && seen.insert(key) {
                    let share = (weight_of(words) / TELLING_EXAMPLE).min(1.0);
                    let score = query.weight * EXAMPLE_WEIGHT * share;
                    let found = |&document| Shared { document, words, is_example: true, score };
                    examples.extend(holders.iter().map(found));
                }
            }
            let Some(words @ &[first, second]) = following.get(..2) else { continue };
            let key = neighbours_key(hashes[first], hashes[second]);
            let holders = self.holders(key);
            if query.words[first].kind == Kind::Word && !holders.is_empty() && seen.insert(key) {
                let weight = query.weight * weight_of(words) / 2.0 / dilution;
                let score = NEIGHBOURS_WEIGHT * weight * rarity(holders.len(), skills);
                for &document in holders {
                    visit(Shared { document, words, is_example: false, score });
                }
            }
        }
        examples.sort_by(|a, b| a.document.cmp(&b.document).then(b.score.total_cmp(&a.score)));
        examples.dedup_by_key(|example| example.document);
        examples.into_iter().for_each(visit);
    }

    fn holders(&self, key: u64) -> &[u32] {
        let start = self.keys.partition_point(|other| u64::from_be_bytes(*other) < key);
        let count =
            self.keys[start..].iter().take_while(|other| **other == key.to_be_bytes()).count();
        self.documents.get(start..start + count).unwrap_or_default()
    }
}
