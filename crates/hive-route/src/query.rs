use std::collections::BTreeMap;

use crate::terms::{self, Kind};

/// Past this, a message is material to work on and no longer a request.
const MAX_BYTES: usize = 16 * 1024;

/// The distinct stems of a request, in a fixed order so that sums of scores repeat exactly.
pub(crate) struct Query(pub(crate) BTreeMap<String, Kind>);

impl Query {
    /// The terms of the text or, if it is very long, of its two ends.
    pub(crate) fn new(text: &str) -> Self {
        let head = text.floor_char_boundary(MAX_BYTES / 2);
        let tail = text.ceil_char_boundary(text.len().saturating_sub(MAX_BYTES / 2));
        let parts = if head < tail { [&text[..head], &text[tail..]] } else { [text, ""] };
        let mut stems = BTreeMap::new();
        for part in parts {
            terms::for_each(part, |term, kind| {
                stems.insert(terms::stem(term).into_owned(), kind);
            });
        }
        // "Help me plan a trip" is not about help, but "help" alone is.
        if stems.len() > 1 {
            stems.remove("help");
        }
        Self(stems)
    }

    /// The words and the pairs, without the single characters.
    pub(crate) fn into_words(self) -> impl Iterator<Item = String> {
        self.0.into_iter().filter(|(_, kind)| *kind != Kind::Character).map(|(stem, _)| stem)
    }

    /// The instruction in front of a message's material, as in "Translate to French: …".
    pub(crate) fn lead(text: &str) -> Option<Self> {
        let text = text.trim();
        let is_end = |&(at, mark): &(usize, &str)| {
            mark != ":" || text[at + 1..].starts_with(|c: char| !c.is_ascii_digit() && c != '/')
        };
        let (end, _) = text.match_indices([':', '：', '\n']).find(is_end)?;
        Some(Self::new(&text[..end]))
    }
}
