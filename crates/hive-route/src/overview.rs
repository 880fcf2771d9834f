use std::sync::Arc;

use hive_core::Skill;

use crate::Language;

/// What a [`Route`](crate::Route) needs to know of all the skills that routing may pick.
#[derive(Debug, Clone, Default)]
pub struct Overview {
    pub(crate) count: usize,
    /// All of them, or none if their names could never fit.
    pub(crate) skills: Vec<Arc<Skill>>,
    pub(crate) language: Option<Language>,
}

impl Overview {
    /// Twice as many as an idle prompt can name. Of more, an arbitrary part would be of little use.
    const MAX_NAMED: usize = 128;

    /// That of these skills. It takes no longer for many.
    pub fn new(skills: &[Arc<Skill>]) -> Self {
        let (count, language) = (skills.len(), Language::of_skills(skills));
        let skills = if count <= Self::MAX_NAMED { skills.to_vec() } else { Vec::new() };
        Self { count, skills, language }
    }

    /// Adds some other skills.
    pub fn merge(&mut self, other: &Self) {
        if other.count > self.count {
            self.language = other.language;
        }
        self.count += other.count;
        self.skills.extend_from_slice(&other.skills);
    }

    /// The language of most.
    pub fn language(&self) -> Option<Language> {
        self.language
    }
}
