mod builder;
mod lists;
mod phrases;
mod stuffing;

use std::sync::OnceLock;

use hive_core::{Document, Entry, Explanation, Field, Hit, Index, Matcher, Reason};
use serde::{Deserialize, Serialize};

use self::builder::Builder;
use self::lists::Lists;
use self::phrases::{Phrases, Shared};
use crate::query::{Query, Word};
use crate::ranking::{Grades, best, crowding};
use crate::terms::Kind;

/// What saved bytes start with. The number grows with any change to terms, weights or layout.
const FORMAT: &[u8] = b"bm25 2\n";

/// The score that activates the only skill there is, and its rise with each tenfold of skills.
const SURE_ALONE: f32 = 1.14;
const SURE_STEP: f32 = 0.19;
const LIKELY: f32 = 0.25;
/// The least share of the best score for each grade.
const SHARES: Grades = Grades { sure: 0.85, likely: 0.25 };

/// What a whole name in the request adds.
const TITLE_WEIGHT: f32 = 0.5;
/// What a word takes from a skill that says it is not for that, against what it adds elsewhere.
const EXCLUSION_WEIGHT: f32 = 2.0;
/// Below 1, several fairly rare words outweigh a single very rare one.
const RARITY_POWER: f32 = 0.7;
/// Rarity is estimated as if the catalog also held this many unrelated skills. Without them, a
/// word that two of three skills share would look like noise.
const UNSEEN_SKILLS: f32 = 20.0;

/// BM25 over a skill's metadata, plus credit for each word that it has anywhere, for its name, and for
/// its phrases. What a description says that the skill is not for counts against it.
///
/// English is stemmed, and Chinese, Japanese and Korean are matched by characters and pairs.
#[derive(Debug, Clone, Copy, Default)]
pub struct Bm25;

impl Matcher for Bm25 {
    fn index(&self, documents: &mut dyn Iterator<Item = Document<'_>>) -> Box<dyn Index> {
        Box::new(Builder::build(&Bm25Index::default(), &mut documents.map(Entry::New)))
    }

    fn restore(&self, bytes: &[u8]) -> Option<Box<dyn Index>> {
        Some(Box::new(postcard::from_bytes::<Bm25Index>(bytes.strip_prefix(FORMAT)?).ok()?))
    }
}

/// The four lists have one entry for each stem, in the order of the stems' bytes.
#[derive(Default, Serialize, Deserialize)]
struct Bm25Index {
    stems: Lists<u8>,
    /// The documents that have the stem in their metadata.
    postings: Lists<Posting>,
    /// Those that have it in the body alone.
    mentions: Lists<u32>,
    /// Those whose description has it only in what the skill is not for.
    exclusions: Lists<u32>,
    phrases: Phrases,
    scales: Vec<Scale>,
    /// What each scale comes to, side by side so that they multiply many at a time.
    #[serde(skip)]
    factors: OnceLock<Vec<f32>>,
    #[serde(skip)]
    starts: OnceLock<Vec<u64>>,
}

/// What a stem in the metadata adds. Both amounts are already divided by [`Scale::brevity`].
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Posting {
    document: u32,
    /// Its saturated count.
    frequency: f32,
    /// Its share of the name or of a tag.
    title: f32,
    /// The position in [`FIELDS`] of the first field that has it.
    field: u8,
}

const FIELDS: [Field; 4] = [Field::Name, Field::Tags, Field::Description, Field::Examples];

/// The factors for a document's whole sum.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Scale {
    /// A long text has many words by chance.
    brevity: f32,
    focus: f32,
    /// The [`Posting::title`] of its tags.
    tags: f32,
}

/// One word of a query, and what it adds to the documents that have it.
struct Term<'a> {
    postings: &'a [Posting],
    mentions: &'a [u32],
    exclusions: &'a [u32],
    presence: f32,
    frequency: f32,
    title: f32,
}

impl Term<'_> {
    fn score(&self, posting: &Posting) -> f32 {
        self.presence + self.frequency * posting.frequency + self.title * posting.title
    }

    fn penalty(&self) -> f32 {
        -EXCLUSION_WEIGHT * self.frequency
    }
}

impl Index for Bm25Index {
    fn rank(&self, query: &str, limit: usize) -> Vec<Hit> {
        let ranked = self.ranked(query, limit);
        self.grades(&ranked).hits(ranked)
    }

    fn explain(&self, query: &str, document: usize) -> Explanation {
        let readings = Query::readings(query);
        let explanations = readings.iter().rev().map(|it| self.explain_reading(it, document));
        let mut explanation =
            explanations.max_by(|a, b| a.score().total_cmp(&b.score())).unwrap_or_default();
        explanation.reasons.sort_by(|a, b| b.score.total_cmp(&a.score));
        explanation.needed = Some(self.grades(&self.ranked(query, 1)).sure);
        explanation
    }

    fn revise(&self, entries: &mut dyn Iterator<Item = Entry<'_>>) -> Option<Box<dyn Index>> {
        Some(Box::new(Builder::build(self, entries)))
    }

    fn to_bytes(&self) -> Option<Vec<u8>> {
        postcard::to_extend(self, FORMAT.to_vec()).ok()
    }
}

impl Bm25Index {
    fn ranked(&self, query: &str, limit: usize) -> Vec<(usize, f32)> {
        let readings = Query::readings(query);
        let sums = readings.iter().map(|reading| self.sums(reading)).reduce(|mut whole, lead| {
            whole.iter_mut().zip(lead).for_each(|(whole, lead)| *whole = whole.max(lead));
            whole
        });
        let factors = || self.scales.iter().map(|it| it.brevity * it.focus).collect();
        let mut scores = sums.unwrap_or_default();
        scores.iter_mut().zip(self.factors.get_or_init(factors)).for_each(|(sum, it)| *sum *= it);
        best(&scores, limit)
    }

    fn grades(&self, ranked: &[(usize, f32)]) -> Grades {
        floors(self.scales.len()).near(ranked, SHARES)
    }

    fn sums(&self, query: &Query) -> Vec<f32> {
        let mut sums = vec![0.0; self.scales.len()];
        let mut add = |document: u32, score| {
            if let Some(sum) = sums.get_mut(document as usize) {
                *sum += score;
            }
        };
        for (_, term) in self.terms(query) {
            term.postings.iter().for_each(|it| add(it.document, term.score(it)));
            term.mentions.iter().for_each(|&document| add(document, term.presence));
            term.exclusions.iter().for_each(|&document| add(document, term.penalty()));
        }
        self.phrases.visit(query, self.scales.len(), |it| add(it.document, it.score));
        sums
    }

    /// The weights put scores on a scale that holds across requests and catalogs.
    fn terms<'a>(&'a self, query: &'a Query) -> impl Iterator<Item = (&'a Word, Term<'a>)> {
        let (length, starts) = (query.length(), self.starts.get_or_init(|| self.stems.starts()));
        let dilution = query.dilution();
        // A name is surer when it is all that the request says.
        let title_weight = query.weight * TITLE_WEIGHT * (2.0 / length).clamp(1.0, 2.0);
        query.words.iter().map(move |word| {
            let stem = self.stems.find(starts, word.stem.as_bytes()).unwrap_or(usize::MAX);
            let (postings, mentions) = (self.postings.get(stem), self.mentions.get(stem));
            let exclusions = self.exclusions.get(stem);
            let rarity = |holders| rarity(holders, self.scales.len());
            let weight = query.weight * word.weight / dilution;
            let presence = weight * rarity(postings.len() + mentions.len()).powf(RARITY_POWER);
            let frequency = weight * rarity(postings.len()).powf(RARITY_POWER);
            let title = title_weight * word.kind.weight() * rarity(postings.len());
            (word, Term { postings, mentions, exclusions, presence, frequency, title })
        })
    }

    fn explain_reading(&self, query: &Query, document: usize) -> Explanation {
        let mut explanation = Explanation::default();
        let Scale { brevity, focus, .. } = self.scales.get(document).copied().unwrap_or_default();
        explanation.stuffing_factor = (focus < 1.0).then_some(focus);
        for (word, term) in self.terms(query) {
            let posting = term.postings.iter().find(|it| it.document as usize == document);
            let found =
                posting.and_then(|it| Some((*FIELDS.get(usize::from(it.field))?, term.score(it))));
            let has = |documents: &[u32]| documents.iter().any(|&it| it as usize == document);
            let found = found.or(has(term.mentions).then_some((Field::Body, term.presence)));
            match found.or(has(term.exclusions).then_some((Field::NotFor, term.penalty()))) {
                Some((field, sum)) => {
                    explanation.reasons.push(Reason::new(
                        &word.typed,
                        field,
                        sum * (brevity * focus),
                    ));
                }
                None if word.kind == Kind::Character => {}
                None => explanation.missing.push(word.typed.clone()),
            }
        }
        self.phrases.visit(query, self.scales.len(), |shared| {
            if shared.document as usize == document {
                explanation.reasons.push(phrase_reason(query, &shared, brevity * focus));
            }
        });
        explanation
    }
}

fn phrase_reason(query: &Query, shared: &Shared<'_>, factor: f32) -> Reason {
    let mut text = String::new();
    for word in shared.words.iter().map(|at| &query.words[*at]) {
        text.extend([if word.kind == Kind::Word { " " } else { "" }, &word.typed]);
    }
    let field = if shared.is_example { Field::Examples } else { Field::Phrase };
    Reason::new(format!("\"{}\"", text.trim_start()), field, shared.score * factor)
}

/// The least score for each grade. More skills leave more to chance.
pub(crate) fn floors(documents: usize) -> Grades {
    Grades { sure: SURE_ALONE + SURE_STEP * crowding(documents), likely: LIKELY }
}

/// Inverse document frequency, scaled so that a word of one skill alone has 1 in any catalog.
#[expect(clippy::cast_precision_loss, reason = "skill counts")]
fn rarity(holders: usize, documents: usize) -> f32 {
    let inverse_frequency =
        |holders: f32| ((documents as f32 + UNSEEN_SKILLS) / (holders + 0.5)).ln();
    inverse_frequency(holders.max(1) as f32) / inverse_frequency(1.0)
}
