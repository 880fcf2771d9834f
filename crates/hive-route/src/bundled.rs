//! A skill that the user installed goes before a bundled one for the same job.

use hive_core::{Confidence, Manifest, Match, Skill};

use crate::{not_for, terms};

/// The least share of the bundled skill's score. Short, tagged descriptions score higher than most.
const MIN_SHARE: f32 = 0.45;

/// Gives each bundled match's place and confidence to the best installed one that does its job.
pub fn prefer_installed(matches: &mut [Match], is_bundled: impl Fn(&Skill) -> bool) {
    for at in 0..matches.len() {
        let bundled = &matches[at];
        if bundled.confidence < Confidence::Likely || !is_bundled(&bundled.skill) {
            continue;
        }
        let is_rival = |other: &Match| {
            let (installed, own) = (other.skill.manifest(), bundled.skill.manifest());
            let is_near = other.score >= MIN_SHARE * bundled.score;
            !is_bundled(&other.skill)
                && (is_named_for(installed, own) || is_near && does_job_of(installed, own))
        };
        let Some(rival) = matches.iter().position(is_rival) else { continue };
        matches[rival].confidence = matches[rival].confidence.max(matches[at].confidence);
        matches[at].confidence = Confidence::Likely;
        if rival > at {
            matches[at..=rival].rotate_right(1);
        }
    }
}

/// A bundled skill's tags name its job, as `pptx` does that of `slides`.
fn is_named_for(installed: &Manifest, bundled: &Manifest) -> bool {
    let name = terms::stems(installed.name.as_str());
    bundled.tags.iter().any(|tag| terms::stems(tag) == name)
}

/// It has one of those tags as a part of its name, or half of them in its description.
fn does_job_of(installed: &Manifest, bundled: &Manifest) -> bool {
    let name = terms::stems(installed.name.as_str());
    let (description, _not_for) = not_for::divide(&installed.description);
    let about = terms::stems(&format!("{description} {}", installed.tags.join(" ")));
    let tags = || bundled.tags.iter().map(|tag| (tag.is_ascii(), terms::stems(tag)));
    let has_half = |in_english: bool| {
        let tags = tags().filter(|(is_english, _)| *is_english == in_english);
        let (had, lacked): (Vec<_>, Vec<_>) = tags.partition(|(_, tag)| tag.is_subset(&about));
        !had.is_empty() && had.len() >= lacked.len()
    };
    tags().any(|(_, tag)| !tag.is_empty() && tag.is_subset(&name))
        || has_half(true)
        || has_half(false)
}
