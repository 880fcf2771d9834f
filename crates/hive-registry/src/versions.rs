//! Copies of skills, which later edits do not reach.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hive_admit::Origin;
use hive_core::{ActiveSkill, Skill};

use crate::linked::Linked;
use crate::skill_paths::{self, Kind, SkillPaths, WalkScope};
use crate::stamp::Fingerprint;
use crate::store;

/// Longer than any run.
pub(crate) const COPY_LIFE: Duration = Duration::from_hours(24);

/// One version of a skill, with the paths outside its folder that it names.
pub(crate) struct Version {
    /// Where the copy is. It has no body, which would cost memory.
    pub(crate) copy: ActiveSkill,
    pub(crate) original: Fingerprint,
    folder: PathBuf,
}

impl Version {
    /// Makes a copy under `copies`, unless one is there. `began` is from before the skill was read.
    pub(crate) fn keep(
        active: &ActiveSkill,
        origin: Origin,
        copies: &Path,
        began: SystemTime,
    ) -> io::Result<Self> {
        let skill = active.skill();
        let real = skill.folder().canonicalize()?;
        let tops = || active.links().iter().chain([&real]);
        let reach = WalkScope::of(origin);
        let skill_paths = SkillPaths::of(tops(), reach, &Linked::of(&real, origin))?;
        if !skill_paths.is_whole {
            return Err(io::Error::other(skill_paths::too_large()));
        }
        let plugin = Some(active.plugin_folder()).filter(|it| *it != skill.folder());
        // Everything keeps its place below this folder, so that relative paths still lead there.
        let holds_all = |folder: &&Path| {
            tops().map(PathBuf::as_path).chain(plugin).all(|it| it.starts_with(folder))
        };
        let base = real.ancestors().skip(1).find(holds_all).unwrap_or(&real);

        let original = Fingerprint::new(skill_paths.paths().chain([skill.folder().into()]), began);
        let named =
            original.stamp().map(|stamp| copies.join(format!("{stamp:016x}{}", reach as u8)));
        let folder = match named {
            Some(folder) if store::keep_alive(&folder) => folder,
            named => write(&skill_paths, base, copies, named)?,
        };

        let moved = |path: &Path| folder.join(path.strip_prefix(base).unwrap_or(path));
        let bulk =
            skill_paths.entries.iter().filter(|it| it.1 == Kind::Bulk).map(|it| it.0.clone());
        let path = moved(&real).join(skill.path().file_name().unwrap_or_default());
        let copy = ActiveSkill::new(Arc::new(Skill::clone(skill).moved_to(path)), "")
            .with_plugin(plugin.map(moved))
            .with_files(active.files().into())
            .with_links(active.links().iter().map(|it| moved(it)).chain(bulk).collect());
        Ok(Self { copy, original, folder })
    }

    /// Whether the original is unchanged, and the copy still there.
    pub(crate) fn is_current(&self) -> bool {
        self.original.holds() && store::keep_alive(&self.folder)
    }
}

fn write(
    skill_paths: &SkillPaths,
    base: &Path,
    copies: &Path,
    named: Option<PathBuf>,
) -> io::Result<PathBuf> {
    let draft = tempfile::tempdir_in(copies)?;
    let moved = |path: &Path| draft.path().join(path.strip_prefix(base).unwrap_or(path));
    for (path, kind) in &skill_paths.entries {
        let target = moved(path);
        // One linked path may lie in another.
        if target.symlink_metadata().is_ok() {
            continue;
        }
        target.parent().map(fs::create_dir_all).transpose()?;
        match kind {
            Kind::Folder => fs::create_dir(target)?,
            Kind::File => fs::copy(path, target).map(drop)?,
            Kind::Bulk => store::link(path, &target)?,
            Kind::Link => store::link(&destination(path, skill_paths)?, &target)?,
        }
    }
    // Files too fresh to have a stamp get a copy of their own, as does the loser of a race.
    Ok(named.filter(|folder| fs::rename(&draft, folder).is_ok()).unwrap_or_else(|| draft.keep()))
}

/// A relative link to something that is copied too stays as it is, and any other keeps its target.
fn destination(link: &Path, skill_paths: &SkillPaths) -> io::Result<PathBuf> {
    let is_copied = |real: &PathBuf| skill_paths.entries.iter().any(|it| it.0 == *real);
    match link.canonicalize() {
        Ok(real) if !is_copied(&real) => Ok(real),
        _ => fs::read_link(link),
    }
}
