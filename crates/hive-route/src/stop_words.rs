//! Words that say nothing about which skill a request needs.

use std::sync::LazyLock;

use foldhash::HashSet;

use crate::terms::is_cjk;

const ENGLISH: &str = include_str!("stop_words.txt");

/// Particles and pronouns. They still count as half of a two-character word.
const CHINESE: &str =
    "的了是在我你您他她它们这那个些一不也都就还很和与及或吗呢吧啊呀把被给请帮有好么什下";

/// Particles and the endings of verbs.
const KOREAN_AND_JAPANESE: &str = "을를은는이가의에로으과와고다며서때면요해줘하한할합니주세좀그게있없어のをにはがでとてしるすまくださいこれ";

/// German, Dutch, Spanish, Portuguese, French, Italian, Polish, Turkish, Indonesian and Vietnamese.
const FOREIGN: &str = "der die das den dem des und oder für mit von zu zum zur im ein eine einen \
    einer wenn aus auf bei ist nicht ich wie het een van en voor de del el la las los y o un una \
    para por con que se su sus cuando es da dos em um uma ou não le les du et une pour avec dans \
    sur est il di che per gli della w z na się lub dla ve bir için ile veya dan yang untuk atau \
    và của cho khi các";

static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| ENGLISH.split_whitespace().collect());

pub(crate) fn is_stop_word(word: &str) -> bool {
    WORDS.contains(word)
}

pub(crate) fn is_stop_character(character: char) -> bool {
    CHINESE.contains(character) || KOREAN_AND_JAPANESE.contains(character)
}

/// Whether a word binds others into prose, in a language other than English or Chinese.
pub(crate) fn is_foreign_stop_word(word: &str) -> bool {
    static LISTED: LazyLock<HashSet<&str>> = LazyLock::new(|| FOREIGN.split_whitespace().collect());
    // Outside the Latin script, hardly any word this short is more than a preposition or a particle.
    let is_short = |c: char| c > '\u{36F}' && c.is_alphabetic() && !is_cjk(c);
    LISTED.contains(word) || word.chars().count() <= 3 && word.chars().all(is_short)
}
