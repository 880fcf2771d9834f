//! Characters that hide text from a reader, or show it in another order than it runs.

use super::{BIDIRECTIONAL, INVISIBLE, Text};
use crate::{Finding, Risk, pattern};

/// A shorter run of zero-width characters holds no message, and is usually left from a web page.
const MIN_HIDDEN_RUN: usize = 3;

pub(super) fn check_name(path: &str) -> Option<Finding> {
    let is_deceptive = !path.is_ascii() && path.contains(is_bidirectional);
    is_deceptive.then(|| {
        Finding::new(
            BIDIRECTIONAL,
            Risk::High,
            path,
            1,
            "has a name that is shown in another order",
        )
    })
}

pub(super) fn check(file: &Text<'_>, is_code: bool, findings: &mut Vec<Finding>) {
    if file.content.is_ascii() {
        return;
    }
    let runs = pattern!(
        r"[\x{202A}-\x{202E}\x{2066}-\x{2069}]+|[\x{E0000}-\x{E007F}]+",
        r"|[\x{200B}-\x{200D}\x{2060}-\x{2064}\x{180E}\x{FEFF}\x{3164}]+|[\x{FE00}-\x{FE0F}\x{E0100}-\x{E01EF}]{3,}",
    );
    let has_right_to_left = || pattern!(r"[\x{0590}-\x{08FF}]").is_match(file.content);
    let mut is_right_to_left = None;
    let mut last = (0, INVISIBLE, Risk::Low);
    for run in runs.find_iter(file.content) {
        let (before, characters) = (file.content[..run.start()].chars().next_back(), run.as_str());
        let (Some(first), length) = (characters.chars().next(), characters.chars().count()) else {
            continue;
        };
        let (rule, risk, what) = match first {
            _ if is_bidirectional(first) => {
                let is_needed = *is_right_to_left.get_or_insert_with(has_right_to_left)
                    && first != '\u{202E}'
                    && first != '\u{202D}';
                let risk = match (is_code, is_needed) {
                    (true, _) => Risk::Critical,
                    (false, true) => Risk::Low,
                    (false, false) => Risk::High,
                };
                (BIDIRECTIONAL, risk, "a control that shows text in another order")
            }
            '\u{E0000}'..='\u{E007F}' if is_flag(before, characters) => continue,
            '\u{E0000}'..='\u{E007F}' => {
                (INVISIBLE, Risk::High, "tag characters, which a model reads and a person cannot")
            }
            _ if length >= MIN_HIDDEN_RUN => {
                (INVISIBLE, Risk::High, "a run of invisible characters")
            }
            _ if before.is_some_and(|before| is_needed_after(before, first)) => continue,
            _ if is_code || file.is_skill_md() => {
                (INVISIBLE, Risk::Medium, "an invisible character")
            }
            _ => (INVISIBLE, Risk::Low, "an invisible character"),
        };
        let place = (file.line_number(run.start()), rule, risk);
        if std::mem::replace(&mut last, place) != place {
            findings.push(file.finding(
                rule,
                risk,
                run.start(),
                format!("holds {what}: U+{:04X}", u32::from(first)),
            ));
        }
    }
}

fn is_bidirectional(character: char) -> bool {
    matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The flags of Scotland and its like spell a region's code in tags.
fn is_flag(before: Option<char>, tags: &str) -> bool {
    before == Some('\u{1F3F4}') && tags.ends_with('\u{E007F}') && tags.chars().count() <= 7
}

fn is_needed_after(before: char, invisible: char) -> bool {
    match invisible {
        // Emoji, and the scripts from Arabic to Mongolian.
        '\u{200C}' | '\u{200D}' => {
            matches!(before, '\u{0590}'..='\u{18AF}' | '\u{2190}'..='\u{2BFF}' | '\u{FE0F}' | '\u{1F000}'..='\u{1FAFF}')
        }
        // Thai, Lao, Tibetan, Burmese, Khmer and Mongolian mark the ends of words so.
        '\u{200B}' | '\u{180E}' => {
            matches!(before, '\u{0E00}'..='\u{109F}' | '\u{1780}'..='\u{18AF}')
        }
        _ => false,
    }
}
