//! Decides which of the skills with one name is used.

use std::cmp::Reverse;

use foldhash::HashMap;
use hive_core::{Catalog, Diagnostic, Skill, SkillName, State, Version};

pub(crate) struct Candidate {
    pub(crate) skill: Skill,
    /// Its root's position; the first is the strongest.
    pub(crate) root: usize,
    pub(crate) body_hash: u64,
    /// Whether its root keeps older versions on purpose.
    pub(crate) is_spare: bool,
}

/// The strongest root wins, then the newest version, then the first found.
pub(crate) fn merge(mut candidates: Vec<Candidate>, mut diagnostics: Vec<Diagnostic>) -> Catalog {
    candidates.sort_by_cached_key(|it| {
        (it.root, Reverse(Version::precedence(it.skill.manifest().version.as_deref())))
    });
    let mut winners: HashMap<SkillName, (usize, u64)> = HashMap::default();
    let mut skills: Vec<Skill> = Vec::with_capacity(candidates.len());
    for Candidate { mut skill, body_hash, is_spare, .. } in candidates {
        if let Some(reason) = skill.state().reason() {
            tracing::debug!(skill = %skill.name(), reason, "unavailable");
        } else if let Some(&(position, winning_hash)) = winners.get(skill.name()) {
            let winner = &skills[position];
            let is_older = is_spare && winner.manifest().version != skill.manifest().version;
            if !is_older && (winning_hash != body_hash || winner.manifest() != skill.manifest()) {
                let message =
                    format!("`{}` is shadowed by {}", skill.name(), winner.path().display());
                diagnostics.push(Diagnostic::warning(skill.path(), message));
            }
            skill = skill.with_state(State::Shadowed(winner.path().to_owned()));
        } else {
            winners.insert(skill.name().clone(), (skills.len(), body_hash));
        }
        skills.push(skill);
    }
    Catalog::new(skills, diagnostics)
}
