//! What a user would lose with a skill's folder.

use std::path::Path;

use hive_admit::{Bundle, is_system_litter};
use hive_registry::project::edits::with_newlines;
use hive_registry::skill_paths::{self, is_litter};
use walkdir::WalkDir;

const MAX_SHOWN: usize = 20;

/// What is at `folder` and in none of the `kept`, for a person to read.
pub(super) fn describe(folder: &Path, kept: &[Bundle]) -> String {
    if folder.is_symlink() {
        return format!("the link {}, and not its target", folder.display());
    }
    let mut walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let mut lost = Vec::new();
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let name = name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let is_kept = || {
            let found = skill_paths::read_file(entry.path(), entry.path_is_symlink());
            let originals = kept.iter().filter_map(|bundle| bundle.get(&name));
            found.is_ok_and(|found| {
                originals.map(with_newlines).any(|it| it == with_newlines(&found))
            })
        };
        if is_litter(entry.file_name()) || is_system_litter(&name) {
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
            lost.extend((entry.file_name() == ".git").then(|| format!("{name} with its history")));
        } else if !entry.file_type().is_dir() && !is_kept() {
            lost.push(name);
        }
    }
    let more = lost.len().saturating_sub(MAX_SHOWN);
    lost.truncate(MAX_SHOWN);
    lost.extend((more > 0).then(|| format!("and {more} more")));
    if lost.is_empty() {
        return folder.display().to_string();
    }
    format!("{} and your work in it: {}", folder.display(), lost.join(", "))
}
