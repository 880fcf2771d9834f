//! Counts tokens as OpenAI's `o200k_base` does, from the tables that `build.rs` writes.

use std::cell::RefCell;
use std::sync::LazyLock;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::{Anchored, Input};

/// Merging is quadratic, so a longer run of letters or signs is counted in parts.
const MAX_PIECE_BYTES: usize = 512;
const NO_TOKEN: u64 = u64::MAX;

#[expect(clippy::expect_used, reason = "made by the build")]
static RANKS: LazyLock<fst::Map<&[u8]>> = LazyLock::new(|| {
    fst::Map::new(&include_bytes!(concat!(env!("OUT_DIR"), "/ranks.fst"))[..]).expect("a map")
});

#[expect(clippy::expect_used, reason = "made by the build")]
static PIECES: LazyLock<DFA> = LazyLock::new(|| {
    DFA::new(include_str!(concat!(env!("OUT_DIR"), "/pattern.txt"))).expect("a pattern")
});

thread_local! {
    static STATES: RefCell<Cache> = RefCell::new(PIECES.create_cache());
}

pub(super) fn count(mut text: &str) -> usize {
    STATES.with_borrow_mut(|states| {
        let mut count = 0;
        while !text.is_empty() {
            let (piece, rest) = text.split_at(piece_length(text, states));
            count += tokens_in(piece.as_bytes());
            text = rest;
        }
        count
    })
}

/// The length of the first word, number, or run of signs or spaces. No token spans two of these.
fn piece_length(text: &str, states: &mut Cache) -> usize {
    let start = &text[..text.floor_char_boundary(MAX_PIECE_BYTES)];
    let found = PIECES.try_search_fwd(states, &Input::new(start).anchored(Anchored::Yes));
    let piece = found.ok().flatten().map_or(start, |end| &start[..end.offset()]);
    // The last of several spaces goes with what follows them.
    if piece.len() < text.len()
        && !piece.ends_with(['\r', '\n'])
        && piece.chars().all(char::is_whitespace)
        && let Some((last @ 1.., _)) = piece.char_indices().next_back()
    {
        return last;
    }
    piece.len()
}

/// Starts from single bytes, and keeps joining the two neighbours that make the earliest token.
fn tokens_in(piece: &[u8]) -> usize {
    if RANKS.contains_key(piece) {
        return 1;
    }
    let joined_rank = |bounds: &[usize], at: usize| {
        bounds.get(at + 2).and_then(|&end| RANKS.get(&piece[bounds[at]..end])).unwrap_or(NO_TOKEN)
    };
    let mut bounds: Vec<usize> = (0..=piece.len()).collect();
    let mut ranks: Vec<u64> = (0..piece.len()).map(|at| joined_rank(&bounds, at)).collect();
    while let Some(at) = (0..ranks.len()).min_by_key(|at| ranks[*at])
        && ranks[at] != NO_TOKEN
    {
        bounds.remove(at + 1);
        ranks.remove(at + 1);
        ranks[at] = joined_rank(&bounds, at);
        if let Some(before) = at.checked_sub(1) {
            ranks[before] = joined_rank(&bounds, before);
        }
    }
    ranks.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_count_is_that_of_the_reference(
            text in "(\\PC|[a-zA-Z]{1,9}|[0-9]|'s|'LL|预算表|[ \t\r\n\u{a0}\u{3000}]{1,3}|[-./=]{1,4}){0,24}",
        ) {
            let reference = tiktoken_rs::o200k_base_singleton().encode_ordinary(&text);
            prop_assert_eq!(super::count(&text), reference.len());
        }
    }
}
