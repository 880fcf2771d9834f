//! A script's inline metadata, against the regular expression that PEP 723 defines it by.

use std::sync::LazyLock;

use regex_lite::Regex;

#[allow(dead_code, reason = "it is private to hive-exec, and has other formats too")]
#[path = "../../../crates/hive-exec/src/dependencies/declared.rs"]
mod declared;

/// Unlike the PEP's own, it takes an empty block too, as the PEP's text does.
static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^# /// script$\s((^#(| .*)$\s)*)^# ///$").expect("the pattern is valid")
});

pub(crate) fn check(script: &str) {
    let found = declared::inline(script);
    // Hive also forgives space at the end of a line.
    if script.split('\n').any(|it| it != it.trim_end()) {
        return;
    }
    assert_eq!(declared::inline(&script.replace('\n', "\r\n")), found, "with CRLF");
    let blocks: Vec<_> = BLOCK.captures_iter(script).collect();
    let expected = match blocks.as_slice() {
        [] => Some(None),
        [block] => {
            let lines = block[1].lines().map(|it| it.get(2..).unwrap_or_default());
            toml::from_str(&lines.collect::<Vec<_>>().join("\n")).map(Some).ok()
        }
        _ => None,
    };
    assert_eq!(found.ok(), expected);
}
