//! Cuts text into the terms that matchers compare.

use std::borrow::Cow;

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};
use unicode_segmentation::UnicodeSegmentation;

use crate::stop_words::{is_stop_character, is_stop_word};

/// Anything longer is a hash or a blob.
const MAX_WORD_BYTES: usize = 64;

const PAIR_WEIGHT: f32 = 0.4;
const CHARACTER_WEIGHT: f32 = 0.32;

const SMALL_LETTER: u8 = 1;
const CAPITAL_OR_DIGIT: u8 = 2;
const NOT_ASCII: u8 = 4;
/// Each byte's class, or 0 for one that ends a word. Most words need no more than this.
const CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([NOT_ASCII; 256], 0_u8);
    while byte.is_ascii() {
        classes[byte as usize] = match byte {
            b'a'..=b'z' => SMALL_LETTER,
            b'A'..=b'Z' | b'0'..=b'9' => CAPITAL_OR_DIGIT,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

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
            Self::Pair => PAIR_WEIGHT,
            Self::Character => CHARACTER_WEIGHT,
        }
    }

    /// Its length in words. A Chinese word makes about two characters and two pairs.
    pub(crate) fn length(self) -> f32 {
        if self == Self::Word { 1.0 } else { 0.25 }
    }
}

/// Calls `visit` with each term, in lower case and not yet stemmed.
pub(crate) fn for_each(text: &str, mut visit: impl FnMut(&str, Kind)) {
    let (bytes, mut start) = (text.as_bytes(), 0);
    let mut lower = String::new();
    while start < bytes.len() {
        let (mut end, mut classes) = (start, 0);
        while let Some(class @ 1..) = bytes.get(end).map(|&it| CLASSES[usize::from(it)]) {
            end += 1;
            classes |= class;
        }
        match (classes, &text[start..end]) {
            (0, _) => {}
            (SMALL_LETTER, piece) if piece.len() <= MAX_WORD_BYTES => visit(piece, Kind::Word),
            (..NOT_ASCII, piece) => word(piece, &mut lower, &mut visit),
            (_, piece) => unicode(piece, &mut lower, &mut visit),
        }
        start = end + 1;
    }
}

fn unicode(piece: &str, lower: &mut String, visit: &mut impl FnMut(&str, Kind)) {
    let is_folded = is_nfkc_quick(piece.chars()) == IsNormalized::Yes;
    let folded = if is_folded { Cow::Borrowed(piece) } else { piece.nfkc().collect() };
    let mut rest = &*folded;
    while !rest.is_empty() {
        let (spaced, tail) = rest.split_at(rest.find(is_cjk).unwrap_or(rest.len()));
        let (unspaced, tail) = tail.split_at(tail.find(|c| !is_cjk(c)).unwrap_or(tail.len()));
        // Unicode keeps `it’s` and a full-width `report.pdf` whole, but their parts are what matches.
        let words = spaced.unicode_words().flat_map(|it| it.split(['_', '.', ':', '\'', '’']));
        words.for_each(|it| word(it, lower, visit));
        characters_and_pairs(unspaced, visit);
        rest = tail;
    }
}

/// What the forms of a word have in common. `None` for a word that says nothing.
pub(crate) fn stem(term: &str) -> Option<Cow<'_, str>> {
    if !term.is_ascii() || term.ends_with(|c: char| c.is_ascii_digit()) {
        return Some(Cow::Borrowed(term));
    }
    let stemmer = Stemmer::create(Algorithm::English);
    (!is_stop_word(term)).then(|| match american(term) {
        Some(spelling) => Cow::Owned(stemmer.stem(&spelling).into_owned()),
        None => stemmer.stem(term),
    })
}

/// The distinct stems of a text.
pub(crate) fn stems(text: &str) -> HashSet<String> {
    let mut stems = HashSet::default();
    for_each(text, |term, _| stems.extend(stem(term).map(Cow::into_owned)));
    stems
}

/// The stemmer knows "summarize" and "analyze", but not their British spellings.
fn american(word: &str) -> Option<String> {
    const ENDINGS: &[&str] = &["e", "es", "ed", "er", "ers", "ing", "ation", "ations"];
    ENDINGS.iter().find_map(|ending| {
        let root = word.strip_suffix(ending)?.strip_suffix('s')?;
        (root.len() >= 5 && root.ends_with(['i', 'y'])).then(|| format!("{root}z{ending}"))
    })
}

/// Visits a word and, if it is written like `readFile` or `net10`, its parts.
fn word(typed: &str, lower: &mut String, visit: &mut impl FnMut(&str, Kind)) {
    let bytes = typed.as_bytes();
    if !(1..=MAX_WORD_BYTES).contains(&bytes.len()) {
        return;
    }
    if !typed.is_ascii() {
        return visit(&typed.to_lowercase(), Kind::Word);
    }
    typed.clone_into(lower);
    lower.make_ascii_lowercase();
    visit(lower, Kind::Word);
    let mut start = 0;
    for end in (1..=bytes.len()).filter(|&at| at == bytes.len() || starts_part(bytes, at)) {
        if (2..bytes.len()).contains(&(end - start)) {
            visit(&lower[start..end], Kind::Word);
        }
        start = end;
    }
}

fn starts_part(word: &[u8], at: usize) -> bool {
    let (before, this, after) = (word[at - 1], word[at], &word[at + 1..]);
    // The P of `HTMLParser`, but not the F of `PDFs`.
    let follows_acronym = after.first().is_some_and(u8::is_ascii_lowercase) && after != b"s";
    before.is_ascii_digit() != this.is_ascii_digit()
        || this.is_ascii_uppercase() && (before.is_ascii_lowercase() || follows_acronym)
}

fn characters_and_pairs(run: &str, visit: &mut impl FnMut(&str, Kind)) {
    let mut previous = None;
    for (start, character) in run.char_indices() {
        let end = start + character.len_utf8();
        let is_stop = is_stop_character(character);
        // A letter of Korean or Japanese is a sound, and means nothing alone.
        if !is_stop && (is_han(character) || run.len() == end - start) {
            visit(&run[start..end], Kind::Character);
        }
        if let Some((pair_start, was_stop)) = previous.replace((start, is_stop))
            && !(was_stop && is_stop)
        {
            visit(&run[pair_start..end], Kind::Pair);
        }
    }
}

fn is_han(character: char) -> bool {
    is_cjk(character) && !matches!(character, '\u{3041}'..='\u{30FF}' | '\u{AC00}'..='\u{D7AF}')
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
            ("HTMLParser net10 PDFs k8s", "htmlparser html parser net10 net 10 pdfs k8s"),
            ("Café’s ÜBER—naïve", "café über naïve"),
            ("good morning 你好 🙂", ""),
        ];
        for (text, expected) in cases {
            let mut terms = Vec::new();
            for_each(text, |term, _| terms.extend(stem(term).map(Cow::into_owned)));
            assert_eq!(terms.join(" "), expected);
        }
    }
}
