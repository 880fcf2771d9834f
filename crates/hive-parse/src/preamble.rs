//! Finds the frontmatter under what editors, templates and pasting leave above it. Missed, its
//! restrictions would be lost.

use crate::repair::restricts;

/// A byte-order mark, the zero-width characters, and the marks of direction.
const INVISIBLE: &[char] =
    &['\u{feff}', '\u{200b}', '\u{200c}', '\u{200d}', '\u{200e}', '\u{200f}', '\u{2060}'];

const COMMENT_END: &str = "-->";

/// Where the line that opens the frontmatter starts.
pub(crate) enum Opening {
    /// Nothing that can be seen is above it.
    First(usize),
    /// Under comments, titles or the start of a code block.
    Below(usize),
    /// Under other text, so it may be only an example. But it would restrict the skill.
    Doubtful(usize),
    None,
}

pub(crate) fn is_fence(line: &str) -> bool {
    let line = line.trim_start_matches(INVISIBLE).trim_end_matches(is_unseen);
    line.len() >= 3 && line.bytes().all(|byte| byte == b'-')
}

fn is_unseen(character: char) -> bool {
    character.is_whitespace() || INVISIBLE.contains(&character)
}

pub(crate) fn find_opening(text: &str) -> Opening {
    let mut start = text.len() - text.trim_start_matches(is_unseen).len();
    if text[start..].lines().next().is_some_and(is_fence) {
        return Opening::First(start);
    }
    let last_comment_end = text.rfind(COMMENT_END);
    let mut has_prose = false;
    let mut is_code = false;
    loop {
        let rest = &text[start..];
        let Some(line) = rest.split_inclusive('\n').next() else { return Opening::None };
        // A block of code after the text has begun is an example.
        if is_fence(line) && !(has_prose && is_code) {
            let block = rest.lines().skip(1).take_while(|line| !is_fence(line));
            let keys: Vec<&str> =
                block.filter_map(|line| Some(line.split_once([':', '：'])?.0)).collect();
            if keys.iter().any(|key| restricts(key) && key.contains('-')) {
                return if has_prose { Opening::Doubtful(start) } else { Opening::Below(start) };
            }
            if !has_prose && keys.iter().any(|key| ["name", "description"].contains(key)) {
                return Opening::Below(start);
            }
        }
        let visible = line.trim_matches(is_unseen);
        let is_comment = visible.starts_with("<!--") && last_comment_end > Some(start);
        is_code ^= visible.starts_with("```");
        has_prose |= !is_comment
            && !visible.is_empty()
            && !["#", "//", "```", "---"].iter().any(|mark| visible.starts_with(mark));
        let comment_end = is_comment.then(|| rest.find(COMMENT_END)).flatten();
        start += comment_end.map_or(line.len(), |end| end + COMMENT_END.len());
    }
}
