use std::borrow::Cow;
use std::sync::Arc;

use crate::{Explanation, Manifest, Skill};

/// A way to rank skills for a request.
pub trait Matcher: Send + Sync {
    /// Indexes the skills. They come one at a time, so that the bodies are never all in memory.
    fn index(&self, documents: &mut dyn Iterator<Item = Document<'_>>) -> Box<dyn Index>;

    /// The index that [`Index::to_bytes`] saved. `None` for another matcher's or version's bytes.
    fn restore(&self, _bytes: &[u8]) -> Option<Box<dyn Index>> {
        None
    }
}

/// The skills that a [`Matcher`] has indexed.
pub trait Index: Send + Sync {
    /// At most `limit` skills that have something to do with the query, best first.
    fn rank(&self, query: &str, limit: usize) -> Vec<Hit>;

    /// Where a document's score comes from.
    fn explain(&self, _query: &str, _document: usize) -> Explanation {
        Explanation::default()
    }

    /// The index of a changed list of skills. With `None`, they are all indexed again.
    fn revise(&self, _entries: &mut dyn Iterator<Item = Entry<'_>>) -> Option<Box<dyn Index>> {
        None
    }

    /// The index as bytes, if it is worth keeping on disk.
    fn to_bytes(&self) -> Option<Vec<u8>> {
        None
    }
}

/// One skill in the list that [`Index::revise`] is given.
#[derive(Debug, Clone)]
pub enum Entry<'a> {
    /// The document at this position in the earlier index, unchanged.
    Kept(usize),
    /// A skill that is new or edited.
    New(Document<'a>),
}

/// One skill, as a [`Matcher`] sees it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Document<'a> {
    /// What the skill says about itself.
    pub manifest: &'a Manifest,
    /// Its instructions.
    pub body: Cow<'a, str>,
}

impl<'a> Document<'a> {
    /// A manifest and its body.
    pub fn new(manifest: &'a Manifest, body: impl Into<Cow<'a, str>>) -> Self {
        Self { manifest, body: body.into() }
    }
}

/// One result from an [`Index`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The document's position among those that were indexed.
    pub document: usize,
    /// Higher is better. Scores compare only within one query.
    pub score: f32,
    /// What to do with the skill.
    pub confidence: Confidence,
}

impl Hit {
    /// A result for the document at this position.
    pub fn new(document: usize, score: f32, confidence: Confidence) -> Self {
        Self { document, score, confidence }
    }
}

/// How sure a matcher is that a request needs a skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Confidence {
    /// Worth showing only to someone who searches.
    Faint,
    /// Worth a line in the shortlist.
    Likely,
    /// Worth activating.
    Sure,
}

/// A skill that matches a query.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Match {
    /// The skill.
    pub skill: Arc<Skill>,
    /// Higher is better. Scores compare only within one query.
    pub score: f32,
    /// What to do with the skill.
    pub confidence: Confidence,
}

impl Match {
    /// The skill that a hit stands for.
    pub fn new(skill: Arc<Skill>, hit: Hit) -> Self {
        Self { skill, score: hit.score, confidence: hit.confidence }
    }
}
