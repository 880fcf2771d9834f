//! Disarms the protected files that appear where nothing refuses them: in a folder of Hive's own, where
//! a script may unpack or clone a whole project, and under a back end that guards only existing files.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use hive_core::text::shorten;
use hive_sandbox::{Change, Guard};
use walkdir::WalkDir;

use super::{disarmed, git};

/// A package may ship its authors' settings, which no program reads from there.
const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];

/// A folder, and the protected files that were in it before the scripts ran.
pub(crate) struct Sweep {
    guard: Guard,
    known: HashMap<PathBuf, Fingerprint>,
    keeping: Keeping,
}

/// What keeps a script from the known files.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keeping {
    /// Nothing, in a folder that Hive made.
    Nothing,
    /// The back end guards each, which the user may yet edit.
    Files,
    /// It also holds the folders above them in place, so only the user can replace one.
    FilesAndFolders,
}

#[derive(PartialEq)]
struct Fingerprint {
    hash: u64,
    is_link: bool,
}

impl Sweep {
    /// For a folder that Hive made. It blocks.
    pub(crate) fn of_results(folder: &Path) -> Self {
        Self::new(Guard::new(folder.into(), Vec::new(), super::is_protected), Keeping::Nothing)
    }

    /// It blocks.
    pub(crate) fn new(guard: Guard, keeping: Keeping) -> Self {
        let mut sweep = Self { guard, known: HashMap::new(), keeping };
        sweep.known = sweep.find().into_iter().collect();
        sweep
    }

    pub(crate) fn folder(&self) -> &Path {
        self.guard.folder()
    }

    /// The guard, with each of the present files named.
    pub(crate) fn guard(&self) -> Guard {
        self.guard.clone().with_paths(self.known.keys().cloned())
    }

    /// Renames the new ones, and gives a warning if there were any. It blocks.
    pub(crate) fn run(&self) -> Option<String> {
        let folder = self.guard.folder();
        if self.keeping == Keeping::Nothing {
            // A script could hide a file in a folder that it has closed or made read-only.
            hive_io::unlock_folders(folder);
        }
        let mut renamed = Vec::new();
        for (path, found) in self.find() {
            // No back end can guard a link itself.
            let is_users = |known: &Fingerprint| {
                *known == found || self.keeping == Keeping::FilesAndFolders && !known.is_link
            };
            if self.known.get(&path).is_some_and(is_users)
                || git::is_setting(&path) && git::is_harmless(&path)
            {
                continue;
            }
            let inside = path.strip_prefix(folder).unwrap_or(&path);
            renamed.push(match disarm(folder, inside) {
                Ok(()) => inside.display().to_string(),
                Err(cause) => format!("{} (in vain: {cause})", inside.display()),
            });
        }
        (!renamed.is_empty()).then(|| {
            format!(
                "a file that decides what may run in its folder, and that appeared while a script ran, gets `_` in front of its name: {}",
                shorten(&renamed.join(", "), 500)
            )
        })
    }

    /// Each protected path, with its fingerprint.
    fn find(&self) -> Vec<(PathBuf, Fingerprint)> {
        let (mut found, top) = (Vec::new(), self.guard.folder());
        let mut walk = WalkDir::new(top).follow_root_links(false).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
            let is_git = entry.file_name() == ".git";
            // What makes a repository is judged by that repository's settings.
            let is_repository = entry.file_name() == "HEAD" || is_git && is_folder;
            let mut names = path.strip_prefix(top).into_iter().flatten();
            let is_packaged =
                !is_git && names.any(|name| PACKAGE_FOLDERS.map(OsStr::new).contains(&name));
            if git::is_setting(path)
                || !is_repository && !is_packaged && self.guard.refuses(path, Change::Content)
            {
                found.push((path.to_owned(), self.fingerprint(path)));
                if is_folder {
                    walk.skip_current_dir();
                }
            }
        }
        found
    }

    /// A script can forge a file's time of change, but not that of its last change of status.
    fn fingerprint(&self, path: &Path) -> Fingerprint {
        let (mut hasher, is_open) = (DefaultHasher::new(), self.keeping == Keeping::Nothing);
        let depth = if is_open { usize::MAX } else { 0 };
        for entry in
            WalkDir::new(path).follow_root_links(false).max_depth(depth).into_iter().flatten()
        {
            let Ok(found) = entry.path().symlink_metadata() else { continue };
            // A new file may get the number of the one that was removed for it.
            (found.file_type(), found.created().ok(), entry.path().read_link().ok())
                .hash(&mut hasher);
            #[cfg(unix)]
            {
                use std::os::unix::fs::MetadataExt;
                (found.ino(), is_open.then(|| (found.ctime(), found.ctime_nsec())))
                    .hash(&mut hasher);
            }
            #[cfg(not(unix))]
            is_open.then(|| found.modified().ok()).hash(&mut hasher);
        }
        Fingerprint { hash: hasher.finish(), is_link: path.is_symlink() }
    }
}

/// Through a handle, since a running script may put a link in a folder's place.
fn disarm(top: &Path, inside: &Path) -> io::Result<()> {
    let harmless = git::harmless_part(&top.join(inside));
    let folder = Dir::open_ambient_dir(top, ambient_authority())?;
    let mut target = inside.to_owned();
    while folder.symlink_metadata(&target).is_ok() {
        target.set_file_name(disarmed(target.file_name().unwrap_or_default()));
    }
    folder.rename(inside, &folder, target)?;
    if let Some(config) = harmless {
        folder
            .open_with(inside, OpenOptions::new().write(true).create_new(true))?
            .write_all(config.as_bytes())?;
    }
    Ok(())
}
