//! Decides which of the skills with one name is used.

use std::cmp::Reverse;

use foldhash::HashMap;
use hive_core::{Catalog, Diagnostic, Skill, SkillName, State, Version};

use crate::plugin;

pub(crate) struct Candidate {
    pub(crate) skill: Skill,
    /// Its root's position; the first is the strongest.
    pub(crate) root: usize,
    pub(crate) body_hash: u64,
    /// Whether its root keeps older versions on purpose.
    pub(crate) is_spare: bool,
}

/// The strongest root wins, then the newest version, then the first found. A plugin's skill that
/// loses its name to one from elsewhere stays usable as `plugin:skill`.
pub(crate) fn merge(
    mut candidates: Vec<Candidate>,
    mut diagnostics: Vec<Diagnostic>,
    plugins_of: &dyn Fn(&Skill) -> Vec<String>,
) -> Catalog {
    candidates.sort_by_cached_key(|it| {
        (it.root, Reverse(Version::precedence(it.skill.manifest().version.as_deref())))
    });
    let mut winners: HashMap<SkillName, (usize, u64)> = HashMap::default();
    let mut skills: Vec<Skill> = Vec::with_capacity(candidates.len());
    for Candidate { mut skill, body_hash, is_spare, .. } in candidates {
        if let Some(reason) = skill.state().reason() {
            tracing::debug!(skill = %skill.name(), reason, "unavailable");
            skills.push(skill);
            continue;
        }
        let is_older = |skill: &Skill, position: usize| {
            is_spare && skills[position].manifest().version != skill.manifest().version
        };
        let is_alike = |skill: &Skill, (position, winning_hash): (usize, u64)| {
            winning_hash == body_hash && skills[position].manifest() == skill.manifest()
        };
        if let Some(&winner) = winners.get(skill.name())
            && !is_older(&skill, winner.0)
            && let Some(name) = name_beside(&skill, &skills[winner.0], plugins_of)
        {
            let mut manifest = skill.manifest().clone();
            // Its scripts may be others, but routing cannot tell the two apart.
            manifest.model_invocable &= !is_alike(&skill, winner);
            manifest.name = name;
            skill = Skill::new(manifest, skill.path(), skill.root());
        }
        if let Some(&winner) = winners.get(skill.name()) {
            let path = skills[winner.0].path();
            if !is_older(&skill, winner.0) && !is_alike(&skill, winner) {
                let message = format!("`{}` is shadowed by {}", skill.name(), path.display());
                diagnostics.push(Diagnostic::warning(skill.path(), message));
            }
            skill = skill.with_state(State::Shadowed(path.to_owned()));
        } else {
            winners.insert(skill.name().clone(), (skills.len(), body_hash));
        }
        skills.push(skill);
    }
    Catalog::new(skills, diagnostics)
}

fn name_beside(
    skill: &Skill,
    winner: &Skill,
    plugins_of: &dyn Fn(&Skill) -> Vec<String>,
) -> Option<SkillName> {
    let plugins = plugins_of(skill);
    let name = plugin::qualified(&plugins, skill.name().as_str())?;
    plugins_of(winner).iter().all(|other| !plugins.contains(other)).then_some(name)
}
