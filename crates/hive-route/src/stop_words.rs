//! Words that say nothing about which skill a request needs.

use std::sync::LazyLock;

use foldhash::HashSet;

const ENGLISH: &str = include_str!("stop_words.txt");

/// Particles and pronouns. They still count as half of a two-character word.
const CHINESE: &str =
    "的了是在我你您他她它们这那个些一不也都就还很和与及或吗呢吧啊呀把被给请帮有好么什下";

static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| ENGLISH.split_whitespace().collect());

pub(crate) fn is_stop_word(word: &str) -> bool {
    WORDS.contains(word)
}

pub(crate) fn is_stop_character(character: char) -> bool {
    CHINESE.contains(character)
}
