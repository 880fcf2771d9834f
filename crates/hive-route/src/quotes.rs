//! The phrases that a description quotes, which are its author's examples of requests.

const MARKS: [(char, char); 6] =
    [('"', '"'), ('“', '”'), ('「', '」'), ('«', '»'), ('\'', '\''), ('‘', '’')];
/// Anything longer is a quotation mark that nothing closes.
const MAX_BYTES: usize = 200;

/// The texts between quotation marks. The apostrophe in "don't" is no such mark.
pub(crate) fn quoted(text: &str) -> Vec<&str> {
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    let (mut phrases, mut done) = (Vec::new(), 0);
    for (at, open) in text.char_indices() {
        let Some((_, close)) = MARKS.iter().find(|(mark, _)| *mark == open) else { continue };
        if at < done || text[..at].ends_with(is_letter) {
            continue;
        }
        let start = at + open.len_utf8();
        let inside = &text[start..text.floor_char_boundary(start + MAX_BYTES)];
        let mut ends = inside.match_indices(*close).map(|(end, mark)| (end, end + mark.len()));
        if let Some((end, after)) = ends.find(|(_, after)| !inside[*after..].starts_with(is_letter))
        {
            phrases.push(&inside[..end]);
            done = start + after;
        }
    }
    phrases
}

#[cfg(test)]
mod tests {
    #[test]
    fn apostrophes_and_inches_open_nothing() {
        let text = r#"Use when the user's note says 'don't forget', "a 5" disk, “记住”或「别忘了」 or "never"#;
        assert_eq!(super::quoted(text), ["don't forget", "a 5", "记住", "别忘了"]);
    }
}
