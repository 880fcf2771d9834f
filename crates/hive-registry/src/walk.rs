//! Finds the skill folders under a root.

use std::ffi::{OsStr, OsString};
use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use hive_core::{Diagnostic, Parser};
use rayon::prelude::*;

use crate::read::Listing;

const MAX_DEPTH: usize = 6;
const MAX_FOLDERS: usize = 500_000;

/// A walk over one root or several, which counts each real folder once.
#[derive(Default)]
pub(crate) struct Walk {
    visited: HashSet<OsString>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// What a folder turned out to be.
pub(crate) enum Found<T> {
    Skill(T),
    Other(Listing),
}

struct Folder {
    path: PathBuf,
    real: PathBuf,
}

impl Walk {
    /// The skills under a real path: the shallowest first, and then by name. The folders of one
    /// depth are inspected in parallel.
    pub(crate) fn skills<T: Send>(
        &mut self,
        root: &Path,
        inspect: impl Fn(&Path) -> io::Result<Found<T>> + Sync,
    ) -> Vec<T> {
        let (mut skills, mut folders_left) = (Vec::new(), MAX_FOLDERS);
        let mut level = vec![Folder { path: root.into(), real: root.into() }];
        for depth in 0..=MAX_DEPTH + 1 {
            let in_reach = depth <= MAX_DEPTH;
            level.retain(|it| !in_reach || self.visited.insert(it.real.clone().into()));
            if level.len() > folders_left {
                self.warn(root, format!("the search stopped after {MAX_FOLDERS} folders"));
                level.truncate(folders_left);
            }
            folders_left -= level.len();
            let found: Vec<_> = level.par_iter().map(|it| inspect(&it.path)).collect();
            for (folder, found) in std::mem::take(&mut level).into_iter().zip(found) {
                match found {
                    Ok(Found::Skill(skill)) if in_reach => skills.push(skill),
                    Ok(Found::Skill(_)) => self.warn(
                        &folder.path,
                        format!(
                            "this skill is more than {MAX_DEPTH} folders deep; name a nearer root"
                        ),
                    ),
                    Ok(Found::Other(Listing(entries))) if in_reach && folders_left > 0 => {
                        level.extend(entries.iter().filter_map(|it| self.child(&folder, it)));
                    }
                    Ok(Found::Other(_)) => {}
                    Err(cause) => self.warn(&folder.path, format!("cannot be read: {cause}")),
                }
            }
        }
        skills
    }

    fn child(&mut self, parent: &Folder, (name, kind): &(OsString, FileType)) -> Option<Folder> {
        let path = Some(parent.path.join(name)).filter(|_| !is_ignored(name))?;
        // Notepad adds the ending, and Windows hides it.
        if name.eq_ignore_ascii_case("SKILL.md.txt") || name.eq_ignore_ascii_case("SKILL.md.md") {
            self.warn(&path, "this file is not read; name it SKILL.md".into());
        }
        if !kind.is_symlink() {
            return kind.is_dir().then(|| Folder { path, real: parent.real.join(name) });
        }
        match path.canonicalize() {
            // A link to an ancestor is a loop, and would also lead out of the root.
            Ok(real) if real.is_dir() && !parent.real.starts_with(&real) => {
                return Some(Folder { path, real });
            }
            Ok(_) => {}
            Err(cause) => self.warn(&path, format!("this link leads nowhere: {cause}")),
        }
        None
    }

    pub(crate) fn warn(&mut self, path: &Path, message: String) {
        self.diagnostics.push(Diagnostic::warning(path, message));
    }
}

pub fn is_skill(folder: &Path, parser: &dyn Parser) -> bool {
    Listing::of(folder).is_ok_and(|listing| listing.is_skill(parser))
}

pub fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub fn is_ignored(name: &OsStr) -> bool {
    is_hidden(name) || ["node_modules", "__pycache__", "__MACOSX"].iter().any(|junk| name == *junk)
}
