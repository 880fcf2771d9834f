//! What a model is told of the skills that are not active.

use std::fmt;
use std::sync::Arc;

use hive_core::text::{one_line, shorten};
use hive_core::{Skill, SkillName};

use crate::language::Language;

/// With no skill active, the whole prompt stays within 500 tokens of the message. This is what the
/// standing text and tools leave of that.
const IDLE_TOKENS: usize = 345;
/// Beside an active skill the others are only a fallback, and one line each will do.
const RUNNER_UP_LENGTH: usize = 110;
/// The lengths that the descriptions are cut to, until all fit.
const SUMMARY_LENGTHS: [usize; 4] = [400, 240, 160, 110];
/// Where the names do not all fit, they leave this share of the tokens for descriptions.
const SUMMARY_SHARE: usize = 3;
/// The tags around the descriptions, and the words before the names.
const FRAME_TOKENS: usize = 14;
/// The sentences about the skills that are not named.
const ADVICE_TOKENS: usize = 14;

/// The skills that could be shortlisted for a request.
#[derive(Debug, Clone, Default)]
pub struct Candidates {
    /// Those worth a description, best first.
    pub(crate) likely: Vec<Arc<Skill>>,
    /// Those worth a name, best first.
    pub(crate) others: Vec<Arc<Skill>>,
    /// How many more there are.
    pub(crate) unseen: usize,
    /// That of the catalog, if the request's words will find nothing.
    pub(crate) language: Option<Language>,
}

/// Descriptions of the likely skills, the names of others, and how to find the rest.
#[derive(Debug, Clone, Default)]
pub struct Shortlist {
    described: Vec<Listing>,
    named: Vec<Arc<Skill>>,
    unnamed: usize,
    language: Option<Language>,
}

impl Candidates {
    /// Leaves out the skills for which `is_active` holds.
    pub fn remove(&mut self, is_active: impl Fn(&SkillName) -> bool) {
        self.likely.retain(|skill| !is_active(skill.name()));
        self.others.retain(|skill| !is_active(skill.name()));
    }

    /// Spends the tokens on names first, since a model can ask for any skill that it has heard of,
    /// and then on at most `max_described` descriptions. `is_idle` says that no skill is active.
    /// `count` gives a text's tokens: it is [`count_tokens`](crate::count_tokens), or remembers that.
    pub fn shortlist(
        &self,
        max_described: usize,
        max_tokens: usize,
        is_idle: bool,
        mut count: impl FnMut(String) -> usize,
    ) -> Shortlist {
        let (max_tokens, max_length) = if is_idle {
            (max_tokens.min(IDLE_TOKENS), usize::MAX)
        } else {
            (max_tokens, RUNNER_UP_LENGTH)
        };
        if max_described == 0 || max_tokens < FRAME_TOKENS + ADVICE_TOKENS {
            return Shortlist::default();
        }
        let mut named: Vec<_> = self.likely.iter().chain(&self.others).cloned().collect();
        let costs: Vec<usize> = named.iter().map(|skill| count(word(skill))).collect();
        let mut room = max_tokens - FRAME_TOKENS;
        let names_all = self.unseen == 0 && costs.iter().sum::<usize>() <= room;
        let mut language = self.language;
        if names_all {
            language.take_if(|_| costs.iter().sum::<usize>() + ADVICE_TOKENS > room);
        }
        if !names_all || language.is_some() {
            room -= ADVICE_TOKENS;
        }
        let kept_back = if names_all || self.likely.is_empty() { 0 } else { room / SUMMARY_SHARE };
        let (fitting, spent) = fit(costs.iter().copied(), room - kept_back);
        let unnamed = self.unseen + named.len() - fitting;
        named.truncate(fitting);

        let wanted = self.likely.len().min(max_described).min(fitting);
        let mut described = Vec::new();
        for length in SUMMARY_LENGTHS.into_iter().filter(|length| *length <= max_length) {
            described = named[..wanted].iter().map(|skill| Listing::new(skill, length)).collect();
            // A described skill's name is paid for.
            let lines = described.iter().zip(&costs);
            let extra = lines.map(|(line, name)| count(format!("{line}\n")).saturating_sub(*name));
            described.truncate(fit(extra, room - spent).0);
            if described.len() == wanted {
                break;
            }
        }
        named.drain(..described.len());
        Shortlist { described, named, unnamed, language }
    }
}

/// How many of the costs fit in `room`, and their sum.
fn fit(costs: impl Iterator<Item = usize>, room: usize) -> (usize, usize) {
    let (mut number, mut sum) = (0, 0);
    for cost in costs {
        if sum + cost > room {
            break;
        }
        (number, sum) = (number + 1, sum + cost);
    }
    (number, sum)
}

/// A name with the space before it, which costs no token, as a comma would.
fn word(skill: &Skill) -> String {
    let name = skill.name().as_str().replace('<', "&lt;");
    if name.contains(|c: char| c.is_whitespace() || c == '"') {
        format!(" {}", serde_json::Value::from(name))
    } else {
        format!(" {name}")
    }
}

impl Shortlist {
    /// The skills that it describes or names, best first.
    pub fn listed(&self) -> Vec<SkillName> {
        let described = self.described.iter().map(Listing::skill);
        described.chain(&self.named).map(|skill| skill.name().clone()).collect()
    }

    /// Its text for the prompt.
    pub fn text(&self) -> String {
        self.text_after("")
    }

    /// The same without the names and advice that an earlier shortlist's text has.
    pub fn text_after(&self, earlier: &str) -> String {
        let mut lines = Vec::new();
        if !self.described.is_empty() {
            lines.push("<likely_skills>".to_owned());
            lines.extend(self.described.iter().map(Listing::to_string));
            lines.push("</likely_skills>".to_owned());
        }
        let is_new = |word: &String| {
            let mut ends = earlier.match_indices(word).map(|(at, _)| &earlier[at + word.len()..]);
            !ends.any(|after| after.is_empty() || after.starts_with([' ', '\n']))
        };
        let names: String = self.named.iter().map(|skill| word(skill)).filter(is_new).collect();
        if !names.is_empty() {
            lines.push(format!("Other skills:{names}"));
        }
        if self.unnamed > 0 && !earlier.contains(" more skills.") {
            lines.push(format!("There are {} more skills.", self.unnamed));
        }
        lines.extend(self.language.map(Language::advice).filter(|it| !earlier.contains(it)));
        lines.join("\n")
    }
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
