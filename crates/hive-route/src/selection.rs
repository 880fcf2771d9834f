use std::fmt;
use std::sync::Arc;

use hive_core::text::{one_line, shorten};
use hive_core::{Confidence, Match, Skill};

/// The lengths that a shortlist's descriptions are cut to, until it fits.
const SUMMARY_LENGTHS: &[usize] = &[400, 240, 160, 110, 70, 40];

/// Beside an active skill the others are only a fallback, and one line each will do.
const RUNNER_UP_LENGTH: usize = 110;

/// The matches for a request, divided into those to activate and those to shortlist.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    activated: Vec<Arc<Skill>>,
    likely: Vec<Arc<Skill>>,
}

impl Selection {
    /// By default, the most skills that are active at once.
    pub const MAX_ACTIVATED: usize = 5;
    /// By default, the most tokens in their bodies.
    pub const ACTIVATED_TOKENS: usize = 12_000;
    /// By default, the most skills in a shortlist.
    pub const SHORTLIST_SKILLS: usize = 10;
    /// By default, the most tokens in that.
    pub const SHORTLIST_TOKENS: usize = 800;

    /// Activates the sure matches, best first, up to the cap. Those past it count as likely.
    pub fn new(matches: &[Match], max_activated: usize) -> Self {
        let mut selection = Self::default();
        for Match { skill, confidence, .. } in matches {
            if *confidence == Confidence::Sure && selection.activated.len() < max_activated {
                selection.activated.push(Arc::clone(skill));
            } else if *confidence >= Confidence::Likely {
                selection.likely.push(Arc::clone(skill));
            }
        }
        selection
    }

    /// The skills whose bodies go before the model.
    pub fn activated(&self) -> &[Arc<Skill>] {
        &self.activated
    }

    /// Puts skills that were to be activated at the top of the shortlist.
    pub fn defer(&mut self, skills: Vec<Arc<Skill>>) {
        self.activated.retain(|it| !skills.iter().any(|deferred| Arc::ptr_eq(it, deferred)));
        self.likely.splice(..0, skills);
    }

    /// The likely skills, within both limits. Descriptions are cut before a skill is dropped.
    /// `count` gives a line's tokens: it is [`count_tokens`](crate::count_tokens), or remembers that.
    pub fn shortlist(
        &self,
        max_skills: usize,
        max_tokens: usize,
        mut count: impl FnMut(String) -> usize,
    ) -> Vec<Listing> {
        let longest = if self.activated.is_empty() { usize::MAX } else { RUNNER_UP_LENGTH };
        let mut listings = Vec::new();
        for &length in SUMMARY_LENGTHS.iter().filter(|length| **length <= longest) {
            let skills = self.likely.iter().take(max_skills);
            listings = skills.map(|skill| Listing::new(skill, length)).collect();
            if fits(&listings, max_tokens, &mut count) {
                return listings;
            }
        }
        while listings.pop().is_some() && !fits(&listings, max_tokens, &mut count) {}
        listings
    }
}

fn fits(listings: &[Listing], max_tokens: usize, count: impl FnMut(String) -> usize) -> bool {
    let lines: Vec<String> = listings.iter().map(|listing| format!("{listing}\n")).collect();
    // A token is at least a byte, so a short list need not wait for the vocabulary to load.
    lines.iter().map(String::len).sum::<usize>() <= max_tokens
        || lines.into_iter().map(count).sum::<usize>() <= max_tokens
}

/// A skill's line in a list for the model. It displays as `- name: summary`, with `<` escaped.
#[derive(Debug, Clone)]
pub struct Listing {
    skill: Arc<Skill>,
    summary: String,
}

impl Listing {
    /// A line with at most `length` characters of the skill's description.
    pub fn new(skill: &Arc<Skill>, length: usize) -> Self {
        let summary = one_line(&shorten(&skill.manifest().description, length));
        Self { skill: Arc::clone(skill), summary }
    }

    /// The skill.
    pub fn skill(&self) -> &Arc<Skill> {
        &self.skill
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("- {}: {}", self.skill.name(), self.summary).replace('<', "&lt;"))
    }
}
