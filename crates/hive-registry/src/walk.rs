//! Finds the skill folders under a root.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use hive_core::{Diagnostic, Parser};

const MAX_DEPTH: usize = 6;
const MAX_FOLDERS: usize = 500_000;

/// A walk over one root or several, which counts each real folder once.
pub(crate) struct Walk<'a> {
    parser: &'a dyn Parser,
    visited: HashSet<PathBuf>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

struct Folder {
    path: PathBuf,
    real: PathBuf,
    depth: usize,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(parser: &'a dyn Parser) -> Self {
        Self { parser, visited: HashSet::new(), diagnostics: Vec::new() }
    }

    /// The skills under a real path: the shallowest first, and then by name.
    pub(crate) fn skill_folders(&mut self, root: &Path) -> Vec<PathBuf> {
        let mut skills = Vec::new();
        let mut queue = VecDeque::from([Folder { path: root.into(), real: root.into(), depth: 0 }]);
        for _ in 0..MAX_FOLDERS {
            let Some(folder) = queue.pop_front() else { return skills };
            let in_reach = folder.depth <= MAX_DEPTH;
            if in_reach && !self.visited.insert(folder.real.clone()) {
                continue;
            }
            let entries = entries(&folder.path).unwrap_or_else(|cause| {
                self.warn(&folder.path, format!("cannot be read: {cause}"));
                Vec::new()
            });
            match (marks_skill(&entries, self.parser), in_reach) {
                (true, true) => skills.push(folder.path),
                (true, false) => self.warn(
                    &folder.path,
                    format!("this skill is more than {MAX_DEPTH} folders deep; name a nearer root"),
                ),
                (false, true) => {
                    queue.extend(entries.iter().filter_map(|it| self.child(&folder, it)));
                }
                (false, false) => {}
            }
        }
        self.warn(root, format!("the search stopped after {MAX_FOLDERS} folders"));
        skills
    }

    fn child(&mut self, parent: &Folder, entry: &DirEntry) -> Option<Folder> {
        let (name, path) = (entry.file_name(), entry.path());
        let kind = entry.file_type().ok().filter(|_| !is_ignored(&name))?;
        let depth = parent.depth + 1;
        if !kind.is_symlink() {
            return kind.is_dir().then(|| Folder { path, real: parent.real.join(name), depth });
        }
        match path.canonicalize() {
            // A link to an ancestor is a loop, and would also lead out of the root.
            Ok(real) if real.is_dir() && !parent.real.starts_with(&real) => {
                return Some(Folder { path, real, depth });
            }
            Ok(_) => {}
            Err(cause) => self.warn(&path, format!("this link leads nowhere: {cause}")),
        }
        None
    }

    fn warn(&mut self, path: &Path, message: String) {
        self.diagnostics.push(Diagnostic::warning(path, message));
    }
}

pub(crate) fn is_skill(folder: &Path, parser: &dyn Parser) -> bool {
    entries(folder).is_ok_and(|entries| marks_skill(&entries, parser))
}

pub(crate) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub(crate) fn is_ignored(name: &OsStr) -> bool {
    is_hidden(name) || ["node_modules", "__pycache__", "__MACOSX"].iter().any(|junk| name == *junk)
}

fn marks_skill(entries: &[DirEntry], parser: &dyn Parser) -> bool {
    entries.iter().any(|entry| {
        let name = entry.file_name();
        parser.files().iter().any(|file| name.eq_ignore_ascii_case(file))
    })
}

fn entries(folder: &Path) -> io::Result<Vec<DirEntry>> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_cached_key(DirEntry::file_name);
    Ok(entries)
}
