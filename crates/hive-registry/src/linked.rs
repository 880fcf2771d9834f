//! The symbolic links out of a skill's folder that count as its own files.

use std::path::{Path, PathBuf};

use hive_admit::Origin;
use walkdir::{DirEntry, WalkDir};

use crate::walk::is_hidden;

/// The folders into which one skill's links are followed.
#[derive(Default)]
pub struct Linked {
    skill: PathBuf,
    /// Where its SKILL.md really is, since GNU stow and Nix link a skill file by file.
    original: Option<PathBuf>,
    /// Only one of the user's own may link to the rest of its repository.
    repository: Option<PathBuf>,
}

impl Linked {
    pub fn of(real_skill: &Path, origin: Origin) -> Self {
        let main = real_skill.join("SKILL.md").canonicalize().ok();
        let original = main.as_deref().filter(|main| main.ends_with("SKILL.md"));
        let original = original.and_then(Path::parent).filter(|folder| *folder != real_skill);
        // A stranger's files could otherwise borrow those of any skill of the user's.
        let original =
            original.filter(|folder| origin == Origin::Own || is_all_links_to(real_skill, folder));
        let is_repository = |folder: &&Path| origin == Origin::Own && folder.join(".git").exists();
        Self {
            skill: real_skill.into(),
            original: original.map(Into::into),
            repository: real_skill.ancestors().find(is_repository).map(Into::into),
        }
    }

    pub fn follows(&self, link: &Path) -> bool {
        let real_parent = link.parent().and_then(|parent| parent.canonicalize().ok());
        let (Ok(target), Some(real_parent)) = (link.canonicalize(), real_parent) else {
            return false;
        };
        let Ok(name) = link.strip_prefix(&self.skill) else { return false };
        let is_twin = self.original.as_ref().is_some_and(|folder| folder.join(name) == target);
        // A hidden file may hold a secret.
        let is_open_in = |folder: &PathBuf| {
            target.strip_prefix(folder).is_ok_and(|inside| !inside.iter().any(is_hidden))
        };
        !target.starts_with(&self.skill)
            && !real_parent.starts_with(&target)
            && (is_twin || self.original.iter().chain(&self.repository).any(is_open_in))
    }
}

/// Whether each of a skill's files is a link to its namesake in `original`.
fn is_all_links_to(skill: &Path, original: &Path) -> bool {
    let is_twin = |entry: DirEntry| {
        let twin = entry.path().strip_prefix(skill).map(|name| original.join(name));
        entry.file_type().is_dir() || twin.ok() == entry.path().canonicalize().ok()
    };
    WalkDir::new(skill).into_iter().all(|entry| entry.is_ok_and(is_twin))
}
