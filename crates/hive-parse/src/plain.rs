//! Most frontmatter is a few lines of `key: text`, for which the YAML scanner is most of the cost of
//! listing a catalog. This reads those, and leaves all that is in any doubt to the scanner.

use serde_json::{Map, Value};

const MAX_LINES: usize = 32;
/// What YAML reads as something other than text, though it starts with a letter.
const KEYWORDS: [&str; 3] = ["true", "false", "null"];

pub(crate) fn read(yaml: &str) -> Option<Map<String, Value>> {
    let mut map = Map::new();
    for line in yaml.lines() {
        let (key, value) = line.split_once(": ")?;
        let is_key =
            key.len() < 64 && key.bytes().all(|it| it.is_ascii_alphabetic() || b"-_".contains(&it));
        let key = text(key).filter(|_| is_key && map.len() < MAX_LINES)?;
        if map.insert(key.into(), text(value)?.into()).is_some() {
            return None;
        }
    }
    Some(map)
}

fn text(value: &str) -> Option<&str> {
    // Among the others are YAML's further line breaks, and what it refuses.
    let is_printable = |c: char| matches!(c, ' '..='~' | '\u{A1}'..='\u{2027}' | '\u{2030}'..='\u{D7FF}' | '\u{FF00}'..='\u{FFEF}');
    if !value.chars().all(is_printable) {
        return None;
    }
    if let Some(quoted) = value.strip_prefix('"') {
        return quoted.strip_suffix('"').filter(|it| !it.contains(['"', '\\']));
    }
    let is_plain = value.starts_with(char::is_alphabetic)
        && !value.ends_with([' ', ':'])
        && !value.contains(": ")
        && !value.contains(" #")
        && !KEYWORDS.iter().any(|it| value.eq_ignore_ascii_case(it));
    is_plain.then_some(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::yaml::Budget;

    #[test]
    fn usual_frontmatter_is_plain() {
        let map = read("name: pdf\ndescription: \"Fills in: forms, 表格.\"\n").unwrap();
        assert_eq!(map["description"], "Fills in: forms, 表格.");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_reads_as_the_scanner_does(
            yaml in "((name|tags|a_b|null|-x): (\"|[a-z译]|true|NULL|inf|nan|1)([ -~]|[ :#\"\t\u{85}\u{2028}\u{feff}：é]){0,3}\"?\n){1,2}",
        ) {
            if let Some(map) = read(&yaml) {
                prop_assert_eq!(Budget::for_text(&yaml).unwrap().load(&yaml).ok(), Some(map.into()));
            }
        }
    }
}
