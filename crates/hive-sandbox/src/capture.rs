use std::collections::VecDeque;

use hive_core::text::abridge;

const MAX_CHARACTER_BYTES: usize = 4;

/// Keeps the head and the tail of a stream of any length.
pub(crate) struct Capture {
    max_characters: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
}

impl Capture {
    pub(crate) fn new(max_characters: usize) -> Self {
        Self { max_characters, head: Vec::new(), tail: VecDeque::new() }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        // Enough for half the characters at each end, and one more that the gap may have split.
        let room = (self.max_characters / 2 + 1).saturating_mul(MAX_CHARACTER_BYTES);
        let (head, tail) = bytes.split_at(bytes.len().min(room - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(room);
        self.tail.drain(..excess);
    }

    /// The text, within the limit, and whether it was cut.
    pub(crate) fn finish(mut self) -> (String, bool) {
        self.head.extend(self.tail);
        let text = String::from_utf8_lossy(&self.head);
        let kept = abridge(&text, self.max_characters);
        let is_cut = kept != text;
        // Programs on Windows end their lines in CRLF, which no reader of a result expects.
        (if cfg!(windows) { kept.replace("\r\n", "\n") } else { kept.into_owned() }, is_cut)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_ends_survive_any_chunking(text in "[a汉🙂]{0,300}", chunk in 1..50_usize, max in 0..120_usize) {
            let mut capture = Capture::new(max);
            text.as_bytes().chunks(chunk).for_each(|bytes| capture.push(bytes));
            let (kept, cut) = capture.finish();
            prop_assert_eq!(cut, text.chars().count() > max);
            prop_assert_eq!(kept.chars().count(), text.chars().count().min(max));
            prop_assert!(!kept.contains(char::REPLACEMENT_CHARACTER));
            match kept.split_once("\n[… cut …]\n") {
                Some((head, tail)) => prop_assert!(text.starts_with(head) && text.ends_with(tail)),
                None => prop_assert!(cut || kept == text),
            }
        }
    }
}
