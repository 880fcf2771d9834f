//! Disarms the protected files that appear where nothing refuses them: in a folder of Hive's own, where
//! a script may unpack or clone a whole project, and under a back end that guards only existing files.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use hive_core::text::shorten;
use hive_sandbox::{Change, Guard};
use walkdir::WalkDir;

use super::{disarmed, git};

/// A folder, and the protected files that it may keep.
pub(crate) struct Sweep {
    guard: Guard,
    known: HashSet<(PathBuf, u64)>,
    is_own: bool,
}

impl Sweep {
    /// For a folder in which every such file is a script's.
    pub(crate) fn of_all(guard: Guard) -> Self {
        Self { guard, known: HashSet::new(), is_own: true }
    }

    /// For a folder whose present files are the user's. It blocks.
    pub(crate) fn of_new(guard: Guard) -> Self {
        let known = find(&guard, &HashSet::new(), true).into_iter().collect();
        Self { guard, known, is_own: false }
    }

    /// The guard, with each of the user's protected files named.
    pub(crate) fn guard(&self) -> Guard {
        self.guard.clone().with_paths(self.known.iter().map(|(path, _)| path.clone()))
    }

    /// Renames the others, and gives a warning if there were any. It blocks.
    pub(crate) fn run(&self) -> Option<String> {
        let folder = self.guard.folder();
        if self.is_own {
            // A script could hide a file in a folder that it has closed or made read-only.
            hive_io::unlock_folders(folder);
        }
        let (mut renamed, mut faults) = (Vec::new(), String::new());
        for (path, _) in find(&self.guard, &self.known, false) {
            let inside = path.strip_prefix(folder).unwrap_or(&path);
            match rename(folder, inside) {
                Ok(()) => renamed.push(inside.display().to_string()),
                Err(cause) => {
                    faults = format!("; {} could not be renamed: {cause}", path.display());
                }
            }
        }
        (!renamed.is_empty() || !faults.is_empty()).then(|| {
            format!(
                "a script's file that decides what may run in its folder gets `_` in front of its name: {}{faults}",
                shorten(&renamed.join(", "), 500)
            )
        })
    }
}

/// Through a handle, since a running script may put a link in a folder's place.
fn rename(folder: &Path, inside: &Path) -> io::Result<()> {
    let folder = Dir::open_ambient_dir(folder, ambient_authority())?;
    let mut target = inside.to_owned();
    while folder.symlink_metadata(&target).is_ok() {
        target.set_file_name(disarmed(target.file_name().unwrap_or_default()));
    }
    folder.rename(inside, &folder, target)
}

/// Each protected path that is not known, with its file's number.
fn find(
    guard: &Guard,
    known: &HashSet<(PathBuf, u64)>,
    with_harmless: bool,
) -> Vec<(PathBuf, u64)> {
    let mut found = Vec::new();
    let mut walk = WalkDir::new(guard.folder()).follow_root_links(false).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
        let is_protected = if git::is_setting(path) {
            with_harmless || !git::is_harmless(path)
        } else {
            // What makes a repository is judged by that repository's settings.
            let is_repository =
                entry.file_name() == "HEAD" || entry.file_name() == ".git" && is_folder;
            !is_repository && guard.refuses(path, Change::Content)
        };
        // A package may ship its authors' settings, which no program reads from there.
        let is_packages =
            ["node_modules", "site-packages"].map(OsStr::new).contains(&entry.file_name());
        if is_folder && (is_protected || is_packages || git::is_setting(path)) {
            walk.skip_current_dir();
        }
        if is_protected {
            found.push((path.to_owned(), inode(path)));
        }
    }
    found.retain(|file| !known.contains(file));
    found
}

/// It tells a new file from one that was moved away with its folder.
fn inode(path: &Path) -> u64 {
    #[cfg(unix)]
    return path.symlink_metadata().map_or(0, |found| std::os::unix::fs::MetadataExt::ino(&found));
    #[cfg(not(unix))]
    return u64::from(path.exists());
}
