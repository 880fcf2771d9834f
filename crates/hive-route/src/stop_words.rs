//! Words that say nothing about which skill a request needs.

use std::collections::HashSet;
use std::sync::LazyLock;

const ENGLISH: &str = "\
    a about above after again all also am an and any are as at be because been before being below \
    between both but by can could d did didn do does doesn doing don down during each few for from \
    further had has have having he her here hers him his how i if in into is isn it its itself just \
    let ll m may me might more most must my myself no nor not now of off on once only or other our \
    ours out over own re s same shall she should so some such t than that the their theirs them \
    then there these they this those through to too under until up us ve very was we were what \
    when where which while who whom why will with would you your yours yourself \
    afternoon bye evening good goodbye hello hey hi morning ok okay please thank thanks yes";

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
