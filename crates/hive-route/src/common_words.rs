//! How common a word is in its language. A catalog alone cannot tell: in a small one, every word is rare.
//!
//! A tokenizer learns frequent words first, so a word's number in `o200k_base` stands for its
//! frequency. The table has each stem's lowest number, for builds without that vocabulary.
//! It has too little everyday Chinese for this, so those words are in a model-written list.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::stop_words::is_foreign_stop_word;

const TABLE: &str = include_str!("common_words.txt");
/// The token numbers at which commonness is 1 and 0.
const COMMONEST: f32 = 500.0;
const RARE: u16 = 30_000;

static NUMBERS: LazyLock<HashMap<&str, u16>> = LazyLock::new(|| {
    let entry = |line: &'static str| {
        let (stem, number) = line.split_once(' ')?;
        Some((stem, number.parse().ok()?))
    };
    TABLE.lines().filter_map(entry).collect()
});

/// One line of the commonest words, and one of the next.
const CHINESE_LINES: &str = include_str!("common_chinese.txt");
const COMMONEST_CHINESE: f32 = 0.9;
const COMMON_CHINESE: f32 = 0.3;

static CHINESE: LazyLock<HashMap<&str, f32>> = LazyLock::new(|| {
    let lines = CHINESE_LINES.lines().zip([COMMONEST_CHINESE, COMMON_CHINESE]);
    lines.flat_map(|(line, level)| line.split(' ').map(move |word| (word, level))).collect()
});

/// From 0 for a word such as "kiln" to 1 for one such as "use".
pub(crate) fn commonness(stem: &str) -> f32 {
    if is_foreign_stop_word(stem) {
        return 1.0;
    }
    if !stem.is_ascii() {
        return CHINESE.get(stem).copied().unwrap_or_default();
    }
    let distance = |number: f32| (f32::from(RARE) / number).ln();
    NUMBERS.get(stem).map_or(0.0, |&it| (distance(it.into()) / distance(COMMONEST)).min(1.0))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::fmt::Write;

    use super::*;

    #[test]
    #[expect(clippy::disallowed_methods, reason = "a stale table is written again")]
    fn the_table_is_what_the_tokenizer_says() {
        let (mut table, mut seen) = (String::new(), HashSet::new());
        for number in 0..RARE {
            let token = tiktoken_rs::o200k_base_singleton().decode(&[number.into()]);
            let word = token.as_deref().ok().and_then(|it| it.strip_prefix(' '));
            let word = word.filter(|it| it.len() > 1 && it.bytes().all(|b| b.is_ascii_lowercase()));
            if let Some(stem) = word.and_then(crate::terms::stem)
                && seen.insert(stem.to_string())
            {
                writeln!(table, "{stem} {number}").unwrap();
            }
        }
        if table != TABLE {
            let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/common_words.txt");
            std::fs::write(path, table).unwrap();
            panic!("the table was stale, and has been written again");
        }
        assert!(commonness("use") > 0.7 && commonness("kiln") < 0.01);
    }
}
