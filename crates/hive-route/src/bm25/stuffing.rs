//! Tells a description from a pile of keywords. Hardly any public skill passes these limits.

use hive_core::Manifest;

use crate::stop_words::{is_foreign_stop_word, is_stop_character, is_stop_word};

/// What fits in the 1,024 characters that the specification allows, with a name and tags.
const MAX_WORDS: f32 = 170.0;
/// How often the average word may stand.
const MAX_REPEATS: f32 = 2.5;
/// Honest authors repeat themselves and write lists too, which costs no more than this share.
const MILD_COST: f32 = 0.5;
/// How many words may be left over when each "the", "of" or "的" has bound a few into prose.
const MAX_LOOSE_WORDS: f32 = 70.0;
const BOUND_WORDS: f32 = 3.0;

/// The same for the examples and the body, where code and tables are loose with good reason.
const MAX_LOOSE_TEXT: f32 = 250.0;
const BOUND_TEXT: f32 = 8.0;
/// A list of common words has this many of them too, each once.
const LISTED_STOP_WORDS: f32 = 80.0;

/// The share that a skill keeps of the credit for having a word, given the distinct words and the
/// stop words in its examples and body.
pub(super) fn prose_share(distinct_words: f32, stop_words: f32) -> f32 {
    let bound = BOUND_TEXT * (stop_words - LISTED_STOP_WORDS).max(0.0);
    ((distinct_words - bound) / MAX_LOOSE_TEXT).max(1.0).powi(-2)
}

/// A description of more words than this, with next to no "the" or "的" among them, is a bare list.
const MAX_BARE_WORDS: f32 = 15.0;
const BOUND_BARE_WORDS: f32 = 12.0;
/// More tags than this share the credit of this many.
const MAX_TAGS: f32 = 10.0;

/// The share of its score that a skill keeps, given the words in its name, description and tags.
#[expect(clippy::cast_precision_loss, reason = "a number of tags")]
pub(super) fn focus(manifest: &Manifest, words: f32, distinct_words: f32) -> f32 {
    let (content, binding) =
        if words > MAX_BARE_WORDS { count(&manifest.description) } else { (0.0, 0.0) };
    let loose = content + manifest.tags.len() as f32 - BOUND_WORDS * binding;
    let bareness = ((content - BOUND_BARE_WORDS * binding) / MAX_BARE_WORDS).max(1.0);
    let unrepeated = (MAX_REPEATS * distinct_words / words).min(1.0);
    let excess = unrepeated * (words / MAX_WORDS).max(loose / MAX_LOOSE_WORDS);
    // Squared, so that another keyword always costs more than it brings.
    (unrepeated / bareness).powi(2).max(1.0 - MILD_COST) / excess.max(1.0).powi(2)
}

/// The share of its credit that each of a skill's tags keeps.
#[expect(clippy::cast_precision_loss, reason = "a number of tags")]
pub(super) fn tag_share(manifest: &Manifest) -> f32 {
    (MAX_TAGS / manifest.tags.len() as f32).min(1.0)
}

/// The words that say something, and those that bind them. A Chinese clause counts as one word.
fn count(text: &str) -> (f32, f32) {
    let words = text.split(|c: char| c.is_whitespace() || ",;/|，；、。".contains(c));
    words.filter(|it| !it.is_empty()).fold((0.0, 0.0), |(content, binding), word| {
        let binds = is_stop_word(word)
            || is_foreign_stop_word(word)
            || !word.is_ascii() && word.contains(is_stop_character);
        (content + f32::from(!binds), binding + f32::from(binds))
    })
}
