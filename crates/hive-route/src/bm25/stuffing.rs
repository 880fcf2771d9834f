//! Tells a description from a pile of keywords. Each limit is passed by about one public skill in a
//! thousand.

use hive_core::Manifest;

use crate::stop_words::{is_stop_character, is_stop_word};

/// What fits in the 1,024 characters that the specification allows.
const MAX_WORDS: f32 = 130.0;
/// How often the average word may stand.
const MAX_REPEATS: f32 = 2.5;
/// How many words may be left over when each "the", "of" or "的" has bound a few into prose.
const MAX_LOOSE_WORDS: f32 = 60.0;
const BOUND_WORDS: f32 = 3.0;

/// The share of its score that a skill keeps, given the words in its name, description and tags.
pub(super) fn focus(manifest: &Manifest, words: f32, distinct_words: f32) -> f32 {
    let loose = if words > MAX_LOOSE_WORDS { loose_words(manifest) } else { 0.0 };
    let repeats = words / distinct_words.max(1.0);
    let excess = (words / MAX_WORDS).max(repeats / MAX_REPEATS).max(loose / MAX_LOOSE_WORDS);
    // Squared, so that another keyword always costs more than it brings.
    excess.max(1.0).powi(-2)
}

fn loose_words(manifest: &Manifest) -> f32 {
    let texts = manifest.tags.iter().chain([&manifest.description]);
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    let binds = |word: &str| is_stop_word(&word.to_lowercase()) || word.contains(is_stop_character);
    words.filter(|it| !it.is_empty()).map(|it| if binds(it) { -BOUND_WORDS } else { 1.0 }).sum()
}
