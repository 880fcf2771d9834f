//! Builds an index from new documents and from what an earlier index has of the others.

use foldhash::HashMap;
use hive_core::{Document, Entry};

use super::phrases::{self, MAX_EXAMPLE_WORDS, Phrases};
use super::{Bm25Index, Lists, Posting, Scale, rarity, stuffing};
use crate::stop_words::is_foreign_stop_word;
use crate::terms::{self, Kind};
use crate::{not_for, quotes};

/// Positions in [`FIELDS`](super::FIELDS), and two more.
const NAME: u8 = 0;
const TAGS: u8 = 1;
const DESCRIPTION: u8 = 2;
const EXAMPLES: u8 = 3;
const BODY: u8 = 4;
const NOT_FOR: u8 = 5;

/// BM25's constants, with fixed lengths in place of a catalog's means: a document's postings then
/// never depend on the others, and outlast their edits.
const SATURATION: f32 = 2.3;
const LENGTH_PENALTY: f32 = 0.55;
const METADATA: Prose = Prose { weight: 0.75, usual_words: 40.0 };
const EXAMPLE_TEXT: Prose = Prose { weight: 0.3, usual_words: 30.0 };
/// Saying a word more often than this adds nothing.
const MAX_COUNT: u8 = 4;
/// A word that is a tag, against one that is the whole name.
const TAG_SHARE: f32 = 0.5;

/// The length of body and examples at which having a word counts half.
const HALVING_WORDS: f32 = 4000.0;
/// A skill has said what it is about by then.
const MAX_BODY_BYTES: usize = 12 * 1024;

/// How much a new word of each field counts towards a list of keywords after the description.
const LOOSENESS: [f32; 6] = [0.0, 0.0, 0.0, 3.0, 1.0, 0.0];

struct Prose {
    weight: f32,
    usual_words: f32,
}

impl Prose {
    fn saturate(&self, count: u8, words: f32) -> f32 {
        let damping = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * words / self.usual_words;
        let count = f32::from(count.min(MAX_COUNT));
        self.weight * count * (SATURATION + 1.0) / (count + SATURATION * damping)
    }
}

/// One stem in the document that is being read.
#[derive(Clone, Copy, Default)]
struct Tally {
    first_field: Option<u8>,
    in_metadata: u8,
    in_examples: u8,
}

/// Stems are numbered as they are met, and sorted at the end.
#[derive(Default)]
pub(super) struct Builder {
    stems: HashMap<Box<[u8]>, u32>,
    /// Stemming is the costly step, so each spelling goes through it once. Nearly all fit in
    /// the key itself, which spares a look elsewhere in memory for every word.
    spellings: HashMap<[u64; 2], Option<u32>>,
    tallies: Vec<Tally>,
    /// For each stem, its hash, and whether it is a stop word in some other language.
    traits: Vec<(u64, bool)>,
    postings: Vec<(u32, Posting)>,
    mentions: Vec<(u32, u32)>,
    exclusions: Vec<(u32, u32)>,
    phrases: Vec<(u64, u32)>,
    scales: Vec<Scale>,
}

#[expect(clippy::cast_possible_truncation, reason = "memory ends long before 2³² stems or skills")]
impl Builder {
    pub(super) fn build(
        earlier: &Bm25Index,
        entries: &mut dyn Iterator<Item = Entry<'_>>,
    ) -> Bm25Index {
        let mut builder = Self::default();
        let mut moves = vec![None; earlier.scales.len()];
        for (position, entry) in (0..).zip(entries) {
            let scale = match entry {
                Entry::New(document) => builder.add(position, &document),
                Entry::Kept(was) if was < moves.len() => {
                    moves[was] = Some(position);
                    earlier.scales[was]
                }
                Entry::Kept(_) => Scale::default(),
            };
            builder.scales.push(scale);
        }
        builder.keep(earlier, &moves);
        builder.finish()
    }

    fn add(&mut self, id: u32, Document { manifest, body, .. }: &Document<'_>) -> Scale {
        let (description, not_for) = not_for::divide(&manifest.description);
        let intents =
            manifest.intents.iter().flat_map(|it| it.description.iter().chain([&it.name]));
        let cues = manifest.cues.iter().map(String::as_str).chain(quotes::quoted(&description));
        let cues: Vec<&str> = cues.collect();
        self.add_examples(id, &cues);
        let cues = cues.into_iter().chain(intents.map(String::as_str));
        let texts = [(manifest.name.as_str(), NAME)].into_iter();
        let texts = texts
            .chain(manifest.tags.iter().map(|tag| (tag.as_str(), TAGS)))
            .chain([(&*description, DESCRIPTION)])
            .chain(cues.map(|text| (text, EXAMPLES)))
            .chain([(&*not_for, NOT_FOR)])
            .chain([(&body[..body.floor_char_boundary(MAX_BODY_BYTES)], BODY)]);

        let mut found = Vec::with_capacity(64);
        let [mut metadata, mut distinct, mut examples, mut body] = [0.0; 4];
        // Of the examples and the body.
        let [mut new_words, mut stop_words] = [0.0; 2];
        for (text, field) in texts {
            let mut previous = None;
            terms::for_each(text, |term, kind| {
                let Some(stem) = self.stem_of(term) else {
                    stop_words += f32::from(field >= EXAMPLES);
                    return;
                };
                let (hash, binds) = self.traits[stem as usize];
                stop_words += f32::from(binds && field >= EXAMPLES);
                let this = (kind == Kind::Word && field < BODY).then_some(hash);
                if let Some((first, second)) = std::mem::replace(&mut previous, this).zip(this) {
                    self.phrases.push((phrases::neighbours_key(first, second), id));
                }
                let tally = &mut self.tallies[stem as usize];
                if tally.first_field.is_none() {
                    tally.first_field = Some(field);
                    found.push(stem);
                    distinct += if field < EXAMPLES { kind.length() } else { 0.0 };
                    new_words += LOOSENESS[usize::from(field)] * f32::from(kind == Kind::Word);
                }
                let (count, length) = match field {
                    BODY | NOT_FOR => (&mut 0, &mut body),
                    EXAMPLES => (&mut tally.in_examples, &mut examples),
                    _ => (&mut tally.in_metadata, &mut metadata),
                };
                *count = count.saturating_add(1);
                *length += kind.length();
            });
        }

        let brevity = stuffing::prose_share(new_words, stop_words)
            / (1.0 + (body + examples) / HALVING_WORDS);
        for stem in found {
            let tally = std::mem::take(&mut self.tallies[stem as usize]);
            let field = tally.first_field.unwrap_or(BODY);
            if field >= BODY {
                let list = if field == BODY { &mut self.mentions } else { &mut self.exclusions };
                list.push((stem, id));
                continue;
            }
            let frequency = METADATA.saturate(tally.in_metadata, metadata)
                + EXAMPLE_TEXT.saturate(tally.in_examples, examples);
            let posting =
                Posting { document: id, frequency: frequency / brevity, title: 0.0, field };
            self.postings.push((stem, posting));
        }
        let focus = stuffing::focus(manifest, metadata, distinct);
        Scale { brevity, focus, tags: TAG_SHARE * stuffing::tag_share(manifest) }
    }

    fn add_examples(&mut self, id: u32, examples: &[&str]) {
        for example in examples {
            let mut words = Vec::new();
            terms::for_each(example, |term, kind| {
                let stem = self.stem_of(term).filter(|_| kind != Kind::Pair);
                words.extend(stem.map(|stem| self.traits[stem as usize].0));
            });
            if (1..=MAX_EXAMPLE_WORDS).contains(&words.len()) {
                self.phrases.push((phrases::example_key(&words), id));
            }
        }
    }

    fn keep(&mut self, earlier: &Bm25Index, moves: &[Option<u32>]) {
        let place = |document: u32| *moves.get(document as usize)?;
        for list in 0..earlier.stems.len() {
            let postings = earlier.postings.get(list).iter();
            let postings =
                postings.filter_map(|it| Some(Posting { document: place(it.document)?, ..*it }));
            let [mentions, exclusions] = [&earlier.mentions, &earlier.exclusions]
                .map(|lists| lists.get(list).iter().filter_map(|it| place(*it)));
            let mut documents = mentions.clone().chain(exclusions.clone());
            if postings.clone().next().is_some() || documents.next().is_some() {
                let stem = self.number_of(earlier.stems.get(list));
                self.postings.extend(postings.map(|it| (stem, it)));
                self.mentions.extend(mentions.map(|it| (stem, it)));
                self.exclusions.extend(exclusions.map(|it| (stem, it)));
            }
        }
        let phrases = earlier.phrases.entries();
        self.phrases.extend(phrases.filter_map(|(key, document)| Some((key, place(document)?))));
    }

    fn stem_of(&mut self, term: &str) -> Option<u32> {
        let key = packed(term);
        if let Some(known) = key.and_then(|key| self.spellings.get(&key)) {
            return *known;
        }
        let stem = terms::stem(term).map(|stem| self.number_of(stem.as_bytes()));
        self.spellings.extend(key.map(|key| (key, stem)));
        stem
    }

    fn number_of(&mut self, stem: &[u8]) -> u32 {
        *self.stems.entry(stem.into()).or_insert_with(|| {
            let binds = str::from_utf8(stem).is_ok_and(is_foreign_stop_word);
            self.traits.push((phrases::hash(stem), binds));
            self.tallies.push(Tally::default());
            self.tallies.len() as u32 - 1
        })
    }

    fn finish(self) -> Bm25Index {
        let mut sorted: Vec<_> = self.stems.into_iter().collect();
        sorted.sort_unstable();
        let (mut stems, mut places) = (Lists::default(), vec![0; sorted.len()]);
        for (place, (stem, number)) in sorted.into_iter().enumerate() {
            stems.push(&stem);
            places[number as usize] = place;
        }
        let postings = self.postings.iter().map(|&(stem, it)| (places[stem as usize], it));
        let mut postings = Lists::grouped(places.len(), &postings);
        share_titles(&mut postings, &self.scales);
        let [mentions, exclusions] = [self.mentions, self.exclusions].map(|documents| {
            let numbered = documents.iter().map(|&(stem, it)| (places[stem as usize], it));
            Lists::grouped(places.len(), &numbered)
        });
        let (phrases, scales) = (Phrases::new(self.phrases), self.scales);
        Bm25Index { stems, postings, mentions, exclusions, phrases, scales, ..Bm25Index::default() }
    }
}

/// A term of at most 16 bytes, as numbers.
fn packed(term: &str) -> Option<[u64; 2]> {
    let (head, tail) = term.as_bytes().split_at(term.len().min(8));
    let number = |bytes: &[u8]| bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
    (tail.len() <= 8).then(|| [number(head), number(tail)])
}

/// Divides each name among its words by their rarity, so that `pdf` is most of `pdf-tools`.
fn share_titles(postings: &mut Lists<Posting>, scales: &[Scale]) {
    let mut names = vec![0.0; scales.len()];
    for list in (0..postings.len()).map(|stem| postings.get(stem)) {
        let rarity = rarity(list.len(), scales.len());
        let in_names = list.iter().filter(|it| it.field == NAME);
        in_names.for_each(|it| names[it.document as usize] += rarity);
    }
    for posting in postings.items_mut().iter_mut().filter(|it| it.field <= TAGS) {
        let document = posting.document as usize;
        let share =
            if posting.field == NAME { 1.0 / names[document] } else { scales[document].tags };
        posting.title = share / scales[document].brevity;
    }
}
