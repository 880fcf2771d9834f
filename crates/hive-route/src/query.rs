use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::common_words::commonness;
use crate::terms::{self, Kind};

/// Past this, a message is material to work on and no longer a request.
const MAX_BYTES: usize = 16 * 1024;
/// The share of its weight that the commonest word of a language loses.
const COMMON_DISCOUNT: f32 = 0.8;
/// People say what they want first. A word this far in has three quarters of the first one's
/// weight, and none has less than half.
const FADING_WORDS: f32 = 8.0;
/// The start of a message counts a little less than the whole, so that it decides only when the
/// rest is noise.
const LEAD_WEIGHT: f32 = 0.85;
const DILUTION_POWER: f32 = 0.28;

/// The distinct words of a request, in order.
pub(crate) struct Query {
    pub(crate) words: Vec<Word>,
    /// Its words and characters as they follow each other, by their positions in `words`.
    pub(crate) sequence: Vec<usize>,
    /// The factor for every score from this reading of the request.
    pub(crate) weight: f32,
}

pub(crate) struct Word {
    pub(crate) stem: Rc<str>,
    pub(crate) typed: String,
    pub(crate) kind: Kind,
    /// How much it says about what is wanted, from 0 to 1.
    pub(crate) weight: f32,
    commonness: f32,
}

impl Query {
    /// The terms of the text or, if it is very long, of its two ends.
    pub(crate) fn new(text: &str) -> Self {
        let head = text.floor_char_boundary(MAX_BYTES / 2);
        let tail = text.ceil_char_boundary(text.len().saturating_sub(MAX_BYTES / 2));
        let parts = if head < tail { [&text[..head], &text[tail..]] } else { [text, ""] };
        // About the number of distinct words, so that neither has to grow.
        let room = text.len().min(MAX_BYTES) / 6;
        let mut seen = HashMap::with_capacity_and_hasher(room, RandomState::default());
        let (mut words, mut sequence) =
            (Vec::<Word>::with_capacity(room), Vec::with_capacity(room));
        let mut position = 0.0;
        for part in parts {
            terms::for_each(part, |term, kind| {
                let Some((stem, commonness)) = look_up(term) else { return };
                let number = *seen.entry(Rc::clone(&stem)).or_insert(words.len());
                if number == words.len() {
                    let earliness = 0.5 + 0.5 / (1.0 + position / FADING_WORDS);
                    let (weight, typed) = (kind.weight() * earliness, term.into());
                    words.push(Word { stem, typed, kind, weight, commonness });
                }
                sequence.extend((kind != Kind::Pair).then_some(number));
                position += kind.length();
                // The characters of a common word say no more than the word does.
                if kind == Kind::Pair && commonness > 0.0 {
                    for (at, character) in term.char_indices() {
                        if let Some(&part) = seen.get(&term[at..at + character.len_utf8()]) {
                            words[part].commonness = words[part].commonness.max(commonness);
                        }
                    }
                }
            });
        }
        for word in &mut words {
            word.weight *= 1.0 - COMMON_DISCOUNT * word.commonness;
        }
        // "Help me plan a trip" is not about help, but "help" alone is.
        if let Some(&help) = seen.get("help").filter(|_| words.len() > 1) {
            words.remove(help);
            sequence.retain(|number| *number != help);
            for number in &mut sequence {
                *number -= usize::from(*number > help);
            }
        }
        Self { words, sequence, weight: 1.0 }
    }

    /// The whole text and, if it has one, the instruction in front of its material, as in
    /// "Translate to French: …".
    pub(crate) fn readings(text: &str) -> Vec<Self> {
        let text = text.trim();
        let is_end = |&(at, mark): &(usize, &str)| {
            mark != ":" || text[at + 1..].starts_with(|c: char| !c.is_ascii_digit() && c != '/')
        };
        let lead = text.match_indices([':', '：', '\n']).find(is_end).map(|(end, _)| &text[..end]);
        let lead = lead.map(|lead| Self { weight: LEAD_WEIGHT, ..Self::new(lead) });
        [Self::new(text)].into_iter().chain(lead).collect()
    }

    /// Its length in words.
    pub(crate) fn length(&self) -> f32 {
        self.words.iter().map(|word| word.kind.length()).sum()
    }

    /// What each word's weight is divided by, since a long request has many words by chance.
    pub(crate) fn dilution(&self) -> f32 {
        self.length().max(2.0).powf(DILUTION_POWER)
    }

    /// The words and the pairs, without the single characters.
    pub(crate) fn into_words(self) -> impl Iterator<Item = Word> {
        self.words.into_iter().filter(|word| word.kind != Kind::Character)
    }
}

/// A stem and its commonness. `None` for a term that says nothing.
type Stem = Option<(Rc<str>, f32)>;

/// Requests keep using the same words, and stemming them costs as much as ranking does.
fn look_up(term: &str) -> Stem {
    const MAX_REMEMBERED: usize = 8192;
    thread_local! {
        static REMEMBERED: RefCell<HashMap<Box<str>, Stem>> = RefCell::default();
    }
    REMEMBERED.with_borrow_mut(|remembered| {
        if let Some(known) = remembered.get(term) {
            return known.clone();
        }
        if remembered.len() == MAX_REMEMBERED {
            remembered.clear();
        }
        let stem = terms::stem(term).map(|it| (Rc::from(&*it), commonness(&it)));
        remembered.entry(term.into()).or_insert(stem).clone()
    })
}
