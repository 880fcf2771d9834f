//! The texts that stand for a skill or a query before an embedding model.

use hive_core::Manifest;
use hive_core::text::{abridge, shorten};
use unicode_segmentation::UnicodeSegmentation;

use crate::not_for;

/// Within the 2,048 tokens of the providers' smallest inputs, for English and for Chinese.
const MAX_CHARACTERS: usize = 1200;
const MAX_SENTENCES: usize = 6;
const MAX_EXAMPLES: usize = 20;
/// A shorter one is an abbreviation's tail or a label.
const MIN_SENTENCE_BYTES: usize = 11;

/// The name with the description, and then each sentence and example alone: a request is usually
/// about one of the things that a skill does.
pub(super) fn of_skill(manifest: &Manifest) -> Vec<String> {
    let (description, _not_for) = not_for::divide(&manifest.description);
    let whole = format!("{}: {description}", manifest.name.as_str().replace('-', " "));
    let sentences = description.unicode_sentences().flat_map(|it| it.split_inclusive([';', '；']));
    let sentences = sentences.map(str::trim).filter(|it| it.len() >= MIN_SENTENCE_BYTES);
    // Quoted phrases stay in their sentences: alone, they are so short that they match anything.
    let examples = manifest.cues.iter().map(|it| it.trim()).filter(|it| !it.is_empty());
    let passages = sentences.take(MAX_SENTENCES).chain(examples.take(MAX_EXAMPLES));
    [whole.as_str()]
        .into_iter()
        .chain(passages)
        .map(|it| shorten(it, MAX_CHARACTERS).into())
        .collect()
}

pub(super) fn of_query(query: &str) -> Option<String> {
    query.contains(char::is_alphanumeric).then(|| abridge(query.trim(), MAX_CHARACTERS).into())
}
