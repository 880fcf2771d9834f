use std::fmt;

use serde::Serialize;

/// Why a skill has the score that it has for a query.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The parts that add up to the score, the largest first.
    pub reasons: Vec<Reason>,
    /// The words of the query that the skill does not have.
    pub missing: Vec<String>,
    /// The score from which a skill is activated for this query.
    pub needed: Option<f32>,
    /// What is left of each part because the description reads as a pile of keywords.
    pub stuffing_factor: Option<f32>,
}

impl Explanation {
    /// The sum of the parts.
    pub fn score(&self) -> f32 {
        self.reasons.iter().fold(0.0, |sum, reason| sum + reason.score)
    }
}

/// One part of a score.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// A word of the query or, for [`Field::Meaning`], the skill's text that is nearest to it.
    pub text: String,
    /// The weightiest field that has it.
    pub field: Field,
    /// What it adds.
    pub score: f32,
}

impl Reason {
    /// A part of a score.
    pub fn new(text: impl Into<String>, field: Field, score: f32) -> Self {
        Self { text: text.into(), field, score }
    }
}

/// Where a skill matches a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Field {
    /// Its name.
    Name,
    /// Its tags.
    Tags,
    /// Its description, or that of an intent.
    Description,
    /// Its example requests, triggers or `when_to_use`.
    Examples,
    /// Its instructions.
    Body,
    /// Two words that are neighbours in its name, description or examples too.
    Phrase,
    /// What its description says that it is not for. This lowers the score.
    NotFor,
    /// What it means, by an [`Embedder`](crate::Embedder).
    Meaning,
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFor => f.pad("not for"),
            _ => f.pad(&format!("{self:?}").to_lowercase()),
        }
    }
}
