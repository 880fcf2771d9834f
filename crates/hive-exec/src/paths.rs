//! Turns the paths that a model or a user gives into real files, or refuses them.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Component, Path, PathBuf};

use hive_core::text::{closest, shorten};
use hive_core::{ActiveSkill, Error, ErrorKind, Result};

/// A file of the skill, or one that its text links to.
pub(crate) fn in_skill(skill: &ActiveSkill, path: &str) -> Result<PathBuf> {
    let folder = real_folder(skill)?;
    let place = format!("the skill `{}`", skill.name());
    resolve(&folder, skill.links(), path, &place).map_err(|error| {
        let by_name = skill.files().iter().find(|file| file.rsplit('/').next() == Some(path));
        let files = skill.files().iter().map(String::as_str);
        match by_name.map(String::as_str).or_else(|| closest(path, files)) {
            Some(near) if error.kind() == ErrorKind::NotFound => {
                error.with_hint(format!("did you mean `{near}`?"))
            }
            _ => error,
        }
    })
}

pub(crate) fn real_folder(skill: &ActiveSkill) -> Result<PathBuf> {
    let folder = skill.skill().folder();
    folder.canonicalize().map_err(|cause| Error::io("open", folder, &cause))
}

/// The real file at `path` from `folder`, if it lies in that folder or in one of `also`.
pub(crate) fn resolve(folder: &Path, also: &[PathBuf], path: &str, place: &str) -> Result<PathBuf> {
    Some(locate(folder, also, path, place)?).filter(|real| real.is_file()).ok_or_else(|| {
        Error::new(
            ErrorKind::NotFound,
            format!("there is no file `{}` in {place}", shorten(path, 200)),
        )
    })
}

/// The same for a file that need not exist. What is outside gets one answer whether it does or not.
pub(crate) fn locate(folder: &Path, also: &[PathBuf], path: &str, place: &str) -> Result<PathBuf> {
    let real = real_or_new(&folder.join(path.replace('\\', "/")));
    real.filter(|real| real.starts_with(folder) || also.iter().any(|it| real.starts_with(it)))
        .ok_or_else(|| {
            Error::new(
                ErrorKind::Refused,
                format!("the path `{}` leads outside {place}", shorten(path, 200)),
            )
            .with_hint("name a file in it, by its path from there")
        })
}

/// The real path of a file, or the one that it would get. A link that cannot be resolved gives
/// `None`, because the kernel may follow it all the same.
pub(crate) fn real_or_new(path: &Path) -> Option<PathBuf> {
    let is_absent = |it: &Path| {
        it.symlink_metadata().is_err_and(|cause| matches!(cause.kind(), NotFound | NotADirectory))
    };
    let existing = path.ancestors().find(|it| !is_absent(it))?;
    let new = path.strip_prefix(existing).ok()?.components();
    let climbs = new.clone().any(|part| part == Component::ParentDir);
    Some(existing.canonicalize().ok().filter(|_| !climbs)?.components().chain(new).collect())
}

/// Whether `name` fits a pattern in which `*` stands for any text.
pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let between = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.is_some_and(|rest| {
        middle.split('*').try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(
            fits("scripts/*.py", "scripts/a.py") && fits("*/a*.py", "x/ab.py") && fits("a", "a")
        );
        assert!(!fits("scripts/*.py", "scripts/a.sh") && !fits("a*a", "a") && !fits("a", "ab"));
    }
}
