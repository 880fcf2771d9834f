//! The words in which an intent can be asked for.

use std::borrow::Cow;

use foldhash::HashSet;
use hive_core::{Intent, Manifest};

use crate::terms::{self, Kind, is_cjk};

/// These turn a request round, so it means nothing that a description has them too.
const NEGATIONS: &[&str] = &[
    "no", "not", "never", "nor", "or", "but", "without", "except", "out", "dont", "不", "别", "没",
    "勿", "非", "除", "或",
];

/// Where an intent or its skill has a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    IntentName,
    IntentDescription,
    /// The skill's name, or what the call takes or gives. It tells no intent from another.
    Context,
    /// What the skill says of itself, and none of its other intents does.
    Skill,
}

pub(super) struct Vocabulary {
    name: Stems,
    description: Stems,
    skill_name: Stems,
    context: Stems,
    skill: Stems,
    other_intents: Stems,
}

impl Vocabulary {
    pub(super) fn new<'a>(
        skill: &'a Manifest,
        intent: &'a Intent,
        context: impl Iterator<Item = &'a str>,
    ) -> Self {
        let results = intent.returns.iter().filter_map(|schema| schema["properties"].as_object());
        let results = results.flat_map(|properties| properties.keys().map(String::as_str));
        let others = skill.intents.iter().filter(|other| other.name != intent.name);
        let others = others.flat_map(|other| [&other.name].into_iter().chain(&other.description));
        let about = [&skill.description].into_iter().chain(&skill.tags).chain(&skill.cues);
        Self {
            name: Stems::of([&intent.name]),
            description: Stems::of(&intent.description),
            skill_name: Stems::of([skill.name.as_str()]),
            context: Stems::of(context.chain(results)),
            skill: Stems::of(about),
            other_intents: Stems::of(others),
        }
    }

    pub(super) fn source(&self, word: &str) -> Option<Source> {
        let word = word.to_lowercase().replace('’', "'");
        if NEGATIONS.contains(&word.as_str()) || word.ends_with("n't") {
            return None;
        }
        let word = word.strip_suffix("'s").unwrap_or(&word);
        if self.name.has(word) {
            Some(Source::IntentName)
        } else if self.description.has(word) {
            Some(Source::IntentDescription)
        } else if self.skill_name.has(word) || self.context.has(word) {
            Some(Source::Context)
        } else {
            (self.skill.has(word) && !self.other_intents.has(word)).then_some(Source::Skill)
        }
    }

    pub(super) fn names_skill(&self, word: &str) -> bool {
        self.skill_name.has(&word.to_lowercase())
    }
}

/// Chinese counts by the character, since nothing marks where its words end.
struct Stems(HashSet<String>);

impl Stems {
    fn of(texts: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut stems = HashSet::default();
        for text in texts {
            let text = text.as_ref();
            stems.extend(text.chars().filter(|letter| is_cjk(*letter)).map(String::from));
            terms::for_each(text, |term, kind| {
                if kind == Kind::Word {
                    stems.insert(stem(term).into_owned());
                }
            });
        }
        Self(stems)
    }

    /// Whether it has each part of a word such as "pretty-print".
    fn has(&self, word: &str) -> bool {
        let parts = word.split(|letter: char| !letter.is_alphanumeric());
        parts.filter(|part| !part.is_empty()).all(|part| self.0.contains(&*stem(part)))
    }
}

fn stem(word: &str) -> Cow<'_, str> {
    terms::stem(word).unwrap_or(Cow::Borrowed(word))
}
