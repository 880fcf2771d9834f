//! Tells a description from a pile of keywords. Hardly any public skill passes these limits.

use hive_core::Manifest;

use crate::stop_words::{is_stop_character, is_stop_word};

/// What fits in the 1,024 characters that the specification allows, with a name and tags.
const MAX_WORDS: f32 = 170.0;
/// How often the average word may stand.
const MAX_REPEATS: f32 = 2.5;
/// Repeats gain little in any case, so they cost no more than this share.
const REPEATS_COST: f32 = 0.5;
/// How many words may be left over when each "the", "of" or "的" has bound a few into prose.
const MAX_LOOSE_WORDS: f32 = 70.0;
const BOUND_WORDS: f32 = 3.0;

/// The share of its score that a skill keeps, given the words in its name, description and tags.
pub(super) fn focus(manifest: &Manifest, words: f32, distinct_words: f32) -> f32 {
    let loose = if words > MAX_LOOSE_WORDS { loose_words(manifest) } else { 0.0 };
    let unrepeated = (MAX_REPEATS * distinct_words / words).min(1.0);
    let excess = unrepeated * (words / MAX_WORDS).max(loose / MAX_LOOSE_WORDS);
    // Squared, so that another keyword always costs more than it brings.
    unrepeated.powi(2).max(1.0 - REPEATS_COST) / excess.max(1.0).powi(2)
}

fn loose_words(manifest: &Manifest) -> f32 {
    let words =
        manifest.description.split(|c: char| c.is_whitespace() || ",;/|，；、。".contains(c));
    let words = words.chain(manifest.tags.iter().map(String::as_str));
    let binds = |word: &str| is_stop_word(&word.to_lowercase()) || word.contains(is_stop_character);
    words.filter(|it| !it.is_empty()).map(|it| if binds(it) { -BOUND_WORDS } else { 1.0 }).sum()
}
