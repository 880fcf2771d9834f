//! Cuts text into the terms that matchers compare.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use crate::stop_words::{is_stop_character, is_stop_word};

/// Anything longer is a hash or a blob.
const MAX_WORD_BYTES: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    /// Two neighbours in a script written without spaces, where most words have two characters.
    Pair,
    /// One character of such a script.
    Character,
}

impl Kind {
    /// How much a match of this kind says, against a whole word.
    pub(crate) fn weight(self) -> f32 {
        match self {
            Self::Word => 1.0,
            Self::Pair => 0.7,
            Self::Character => 0.2,
        }
    }

    /// Its length in words. A Chinese word makes about two characters and two pairs.
    pub(crate) fn length(self) -> f32 {
        if self == Self::Word { 1.0 } else { 0.25 }
    }
}

/// Calls `visit` with each term, in lower case and not yet stemmed.
pub(crate) fn for_each(text: &str, mut visit: impl FnMut(&str, Kind)) {
    let folded = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfkc().flat_map(char::to_lowercase).collect()
    };
    let mut rest = folded.as_str();
    while !rest.is_empty() {
        let (spaced, tail) = rest.split_at(rest.find(is_cjk).unwrap_or(rest.len()));
        let (unspaced, tail) = tail.split_at(tail.find(|c| !is_cjk(c)).unwrap_or(tail.len()));
        words(spaced, &mut visit);
        characters_and_pairs(unspaced, &mut visit);
        rest = tail;
    }
}

pub(crate) fn stem(term: &str) -> Cow<'_, str> {
    if !term.is_ascii() {
        return Cow::Borrowed(term);
    }
    let stemmer = Stemmer::create(Algorithm::English);
    match american(term) {
        Some(spelling) => Cow::Owned(stemmer.stem(&spelling).into_owned()),
        None => stemmer.stem(term),
    }
}

/// The stemmer knows "summarize" and "analyze", but not their British spellings.
fn american(word: &str) -> Option<String> {
    const ENDINGS: &[&str] = &["e", "es", "ed", "er", "ers", "ing", "ation", "ations"];
    ENDINGS.iter().find_map(|ending| {
        let root = word.strip_suffix(ending)?.strip_suffix('s')?;
        (root.len() >= 5 && root.ends_with(['i', 'y'])).then(|| format!("{root}z{ending}"))
    })
}

fn words(text: &str, visit: &mut impl FnMut(&str, Kind)) {
    // Unicode keeps `read_file` and `report.pdf` whole, but their parts are what matches.
    text.unicode_words()
        .flat_map(|word| word.split(['_', '.', ':', '\'', '’']))
        .filter(|word| (1..=MAX_WORD_BYTES).contains(&word.len()) && !is_stop_word(word))
        .for_each(|word| visit(word, Kind::Word));
}

fn characters_and_pairs(run: &str, visit: &mut impl FnMut(&str, Kind)) {
    let mut previous = None;
    for (start, character) in run.char_indices() {
        let end = start + character.len_utf8();
        let is_stop = is_stop_character(character);
        if !is_stop {
            visit(&run[start..end], Kind::Character);
        }
        if let Some((pair_start, was_stop)) = previous.replace((start, is_stop))
            && !(was_stop && is_stop)
        {
            visit(&run[pair_start..end], Kind::Pair);
        }
    }
}

/// Han, kana and Hangul.
pub(crate) fn is_cjk(character: char) -> bool {
    matches!(
        character,
        '\u{3041}'..='\u{30FA}'
            | '\u{30FC}'..='\u{30FF}'
            | '\u{3400}'..='\u{4DBF}'
            | '\u{4E00}'..='\u{9FFF}'
            | '\u{AC00}'..='\u{D7AF}'
            | '\u{F900}'..='\u{FAFF}'
            | '\u{20000}'..='\u{323AF}'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_becomes_terms() {
        let cases = [
            ("Building the read_file UIs", "build read file ui"),
            ("summarise Summarizing analysed analyzer", "summar summar analyz analyz"),
            ("把ＰＤＦ翻译了", "pdf 翻 译 翻译 译了"),
            ("good morning 你好 🙂", ""),
        ];
        for (text, expected) in cases {
            let mut terms = Vec::new();
            for_each(text, |term, _| terms.push(stem(term).into_owned()));
            assert_eq!(terms.join(" "), expected);
        }
    }
}
