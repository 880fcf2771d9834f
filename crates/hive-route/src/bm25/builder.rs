//! Works out, once, what each stem adds to each document's score.

use std::collections::HashMap;

use hive_core::{Document, Manifest};

use super::{Bm25Index, Impact, Title};
use crate::query::Query;
use crate::terms;

/// How many words of the description one word of these fields is worth.
const NAME_WEIGHT: f32 = 2.0;
const TAG_WEIGHT: f32 = 2.0;
/// The body is scored apart, so that its length does not dilute the metadata.
const BODY_WEIGHT: f32 = 0.35;
const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;

/// Rarity is estimated as if the catalog also held this many unrelated skills. Without them, a
/// word that two of three skills share would look like noise.
const UNSEEN_SKILLS: f32 = 20.0;

/// Weighted counts in the metadata and in the body.
type Counts = [f32; 2];
const METADATA: usize = 0;
const BODY: usize = 1;

#[derive(Default)]
pub(super) struct Builder {
    stems: HashMap<String, usize>,
    /// Stemming is the costly step, so each spelling goes through it once.
    spellings: HashMap<String, usize>,
    postings: Vec<Vec<(u32, Counts)>>,
    lengths: Vec<Counts>,
    titles: HashMap<String, Vec<Title>>,
}

#[expect(clippy::cast_precision_loss, clippy::cast_possible_truncation, reason = "skill counts")]
impl Builder {
    pub(super) fn add(&mut self, document: &Document<'_>) {
        let id = self.lengths.len() as u32;
        let mut length = Counts::default();
        let metadata = metadata(document.manifest).map(|(text, weight)| (text, METADATA, weight));
        for (text, field, weight) in metadata.chain([(&*document.body, BODY, 1.0)]) {
            terms::for_each(text, |term, kind| {
                length[field] += kind.length();
                let postings = self.postings_of(term);
                if postings.last().is_none_or(|(last, _)| *last != id) {
                    postings.push((id, Counts::default()));
                }
                if let Some((_, counts)) = postings.last_mut() {
                    counts[field] += weight;
                }
            });
        }
        self.lengths.push(length);

        let Manifest { name, tags, .. } = document.manifest;
        for title in tags.iter().map(String::as_str).chain([name.as_str()]) {
            let mut stems = Query::new(title).into_words();
            if let Some(first) = stems.next() {
                let title = Title { document: id, other_stems: stems.collect() };
                self.titles.entry(first).or_default().push(title);
            }
        }
    }

    fn postings_of(&mut self, term: &str) -> &mut Vec<(u32, Counts)> {
        let slot = self.spellings.get(term).copied().unwrap_or_else(|| {
            let slot = *self.stems.entry(terms::stem(term).into_owned()).or_insert_with(|| {
                self.postings.push(Vec::new());
                self.postings.len() - 1
            });
            self.spellings.insert(term.to_owned(), slot);
            slot
        });
        &mut self.postings[slot]
    }

    pub(super) fn finish(mut self) -> Bm25Index {
        let documents = self.lengths.len();
        let mean_lengths = [METADATA, BODY].map(|field| {
            let total: f32 = self.lengths.iter().map(|length| length[field]).sum();
            (total / documents as f32).max(1.0)
        });
        let mut impacts = HashMap::with_capacity(self.stems.len());
        for (stem, slot) in self.stems {
            let postings = std::mem::take(&mut self.postings[slot]);
            let rarities = [METADATA, BODY].map(|field| {
                let holders = postings.iter().filter(|(_, counts)| counts[field] > 0.0).count();
                rarity(holders as f32, documents as f32)
            });
            let impact = |(id, counts): (u32, Counts)| {
                let [metadata, body] = [METADATA, BODY].map(|field| {
                    let length = self.lengths[id as usize][field] / mean_lengths[field];
                    rarities[field] * saturate(counts[field], length)
                });
                let score = metadata + BODY_WEIGHT * body;
                Impact { document: id, score, in_metadata: metadata > 0.0 }
            };
            impacts.insert(stem, postings.into_iter().map(impact).collect());
        }
        Bm25Index { impacts, titles: self.titles, documents }
    }
}

/// A manifest's texts, each with its weight.
fn metadata(manifest: &Manifest) -> impl Iterator<Item = (&str, f32)> {
    let intents = manifest.intents.iter().flat_map(|it| it.description.iter().chain([&it.name]));
    let prose = manifest.cues.iter().chain([&manifest.description]).chain(intents);
    let tags = manifest.tags.iter().map(|tag| (tag.as_str(), TAG_WEIGHT));
    prose
        .map(|text| (text.as_str(), 1.0))
        .chain(tags)
        .chain([(manifest.name.as_str(), NAME_WEIGHT)])
}

/// Inverse document frequency, scaled so that a word of one skill alone has 1 in any catalog.
fn rarity(holders: f32, documents: f32) -> f32 {
    let inverse_frequency = |holders: f32| ((documents + UNSEEN_SKILLS) / (holders + 0.5)).ln();
    inverse_frequency(holders) / inverse_frequency(1.0)
}

fn saturate(count: f32, relative_length: f32) -> f32 {
    let damping = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * relative_length);
    count * (SATURATION + 1.0) / (count + damping)
}
