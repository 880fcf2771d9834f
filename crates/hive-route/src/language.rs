//! The language of a catalog, as far as its script and its commonest words tell.

use std::sync::Arc;

use hive_core::Skill;

use crate::stop_words::{is_foreign_stop_word, is_stop_word};
use crate::terms::{self, Kind};

/// Enough descriptions to tell by.
const SAMPLE: usize = 15;
const SAMPLE_BYTES: usize = 160;

/// The language in which a search will find skills.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Language(&'static str);

const ENGLISH: Language = Language("English");
const OTHER: Language = Language("the language of the skills' descriptions");

impl Language {
    /// That of most of some skills, taken evenly. `None` if there are none.
    pub fn of_skills(skills: &[Arc<Skill>]) -> Option<Self> {
        let sample = skills.iter().step_by(skills.len().div_ceil(SAMPLE).max(1));
        let mut all: Vec<_> = sample.map(|skill| Self::of(&skill.manifest().description)).collect();
        all.sort_unstable();
        all.chunk_by(PartialEq::eq).max_by_key(|same| same.len()).map(|same| same[0])
    }

    pub(crate) fn of(text: &str) -> Self {
        let text = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
        let [mut english, mut other, mut unspaced] = [0; 3];
        terms::for_each(text, |term, kind| match kind {
            Kind::Word if is_stop_word(term) => english += 1,
            Kind::Word => other += usize::from(!term.is_ascii() || is_foreign_stop_word(term)),
            _ => unspaced += 1,
        });
        if unspaced <= english + other {
            return if other > english { OTHER } else { ENGLISH };
        }
        let has = |script: std::ops::RangeInclusive<char>| text.contains(|c| script.contains(&c));
        match (has('ぁ'..='ヺ'), has('가'..='힣')) {
            (true, _) => Self("Japanese"),
            (_, true) => Self("Korean"),
            _ => Self("Chinese"),
        }
    }

    /// What to tell a model whose words find nothing.
    pub fn advice(self) -> String {
        format!("Search for skills in {}.", self.0)
    }
}
