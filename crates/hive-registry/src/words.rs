//! The matcher's index, brought up to date skill by skill.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use hive_core::{Document, Entry, Index, Matcher, Skill};

use crate::store;

pub(crate) struct LexicalIndex {
    /// Of each indexed skill's files, in the index's order.
    digests: Vec<u128>,
    pub(crate) index: Box<dyn Index>,
}

impl LexicalIndex {
    pub(crate) fn load(path: &Path, matcher: &dyn Matcher) -> Option<Self> {
        store::load(path, |digests, bytes| Some(Self { digests, index: matcher.restore(bytes)? }))
    }

    pub(crate) fn save(&self, path: &Path) {
        if let Some(bytes) = self.index.to_bytes() {
            store::save(path, &self.digests, &bytes);
        }
    }

    pub(crate) fn is_of(&self, skills: &[(Arc<Skill>, u128)]) -> bool {
        self.digests.iter().eq(skills.iter().map(|(_, digest)| digest))
    }

    /// Indexes skills, each given with its digest. `body` is asked only for those that `earlier`
    /// lacks, and gives `None` if that version is gone, which leaves the skill to be indexed again.
    pub(crate) fn new(
        matcher: &dyn Matcher,
        earlier: Option<&Self>,
        skills: &[(Arc<Skill>, u128)],
        body: impl Fn(&Skill) -> Option<String>,
    ) -> Self {
        let mut digests: Vec<u128> = skills.iter().map(|(_, digest)| *digest).collect();
        let mut document = |position: usize| {
            let skill = &skills[position].0;
            tracing::debug!(skill = %skill.name(), "indexing");
            let body = body(skill).unwrap_or_else(|| {
                digests[position] = 0;
                String::new()
            });
            Document::new(skill.manifest(), body)
        };
        let revised = earlier.and_then(|earlier| {
            let places: HashMap<_, _> = earlier.digests.iter().zip(0..).collect();
            earlier.index.revise(&mut skills.iter().enumerate().map(|(position, (_, digest))| {
                places
                    .get(digest)
                    .map_or_else(|| Entry::New(document(position)), |it| Entry::Kept(*it))
            }))
        });
        let index = revised.unwrap_or_else(|| matcher.index(&mut (0..skills.len()).map(document)));
        Self { digests, index }
    }
}
