//! A tree's listing, with its links and its gaps, for looking things up.

use std::cell::Cell;
use std::collections::BTreeMap;

use hive_admit::{File, is_system_litter};
use hive_core::{Error, ErrorKind, Result};
use hive_registry::skill_paths::{MAX_BYTES, MAX_ENTRIES, is_litter};

use super::submodule;
use super::tree::{Gap, Tree};

/// Of all the skills that are taken from one source at once.
const MAX_TOTAL_BYTES: u64 = 4 * MAX_BYTES;
/// Of a link, a plugin's manifest or another file that is read to find the skills.
const MAX_SMALL_BYTES: u64 = 4 << 20;
const MAX_LINK_BYTES: u64 = 4096;
/// As many as Linux follows.
const MAX_LINK_HOPS: usize = 40;
/// No path of a skill is as deep.
const MAX_PATH_DEPTH: usize = 128;
/// Each look-up goes through them all.
const MAX_GAPS: usize = 2_000;

/// A folder, as a prefix of paths: empty, or ending in `/`.
pub(super) type Prefix<'a> = &'a str;

pub(super) struct Files<'a> {
    pub(super) tree: &'a dyn Tree,
    pub(super) sizes: BTreeMap<&'a str, u64>,
    /// Each one's target.
    pub(super) links: BTreeMap<&'a str, String>,
    pub(super) gaps: Vec<Gap>,
    taken: Cell<u64>,
}

impl<'a> Files<'a> {
    pub(super) fn new(tree: &'a dyn Tree, keeps_litter: bool) -> Result<Self> {
        let mut sizes = tree.sizes();
        sizes.retain(|path, _| {
            !path.split('/').any(|name| is_litter(name.as_ref()))
                && (keeps_litter || !is_system_litter(path))
        });
        let mut paths = tree.links();
        paths.retain(|path| sizes.get(path).is_some_and(|size| *size <= MAX_LINK_BYTES));
        let mut links = BTreeMap::new();
        for (path, file) in paths.iter().zip(tree.files(&paths)?) {
            if let File::Link(target) = file {
                links.insert(*path, target);
            }
        }
        let mut files = Self { tree, sizes, links, gaps: tree.gaps(), taken: Cell::new(0) };
        files.add_empty_submodules()?;
        Ok(files)
    }

    /// A forge's archive and a plain clone both lack what a submodule holds.
    fn add_empty_submodules(&mut self) -> Result<()> {
        for (folder, file) in self.small_files(submodule::FILE)? {
            for (path, url) in submodule::urls(&file) {
                let path = format!("{folder}{path}");
                if !self.is_folder(&format!("{path}/")) && !self.is_in_gap(&path) {
                    let cause = submodule::describe(&url, "is empty here");
                    self.gaps.push(Gap { path, cause, is_lasting: true });
                }
                if self.gaps.len() > MAX_GAPS {
                    let message =
                        format!("the source lacks over {MAX_GAPS} submodules or other parts");
                    return Err(Error::new(ErrorKind::InvalidSkill, message));
                }
            }
        }
        Ok(())
    }

    /// Each folder that has a small file at this path, and the file's bytes.
    pub(super) fn small_files(&self, name: &str) -> Result<Vec<(Prefix<'a>, Vec<u8>)>> {
        let (mut folders, mut paths) = (Vec::new(), Vec::new());
        for (path, _) in self.sizes.iter().filter(|(_, size)| **size < MAX_SMALL_BYTES) {
            if let Some(folder) = path.strip_suffix(name)
                && (folder.is_empty() || folder.ends_with('/') && !is_dependency(folder))
            {
                folders.push(folder);
                paths.push(*path);
            }
        }
        self.count(name, 0, paths.iter().map(|path| self.sizes[path]).sum())?;
        let files = folders.into_iter().zip(self.tree.files(&paths)?);
        Ok(files.filter_map(|(folder, file)| Some((folder, file.bytes()?.into()))).collect())
    }

    /// Each file's path, and its path from the folder.
    pub(super) fn below<'s>(
        &'s self,
        folder: Prefix<'s>,
    ) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a, 's> {
        let from = (std::ops::Bound::Included(folder), std::ops::Bound::Unbounded);
        let rest = self.sizes.range::<str, _>(from);
        rest.map_while(move |(path, _)| Some((*path, path.strip_prefix(folder)?)))
    }

    /// Whether two folders hold the same files. One that cannot be read is taken to differ.
    pub(super) fn are_copies(&self, a: Prefix<'_>, b: Prefix<'_>) -> bool {
        let listing = |folder| self.below(folder).map(|(path, inside)| (inside, self.sizes[path]));
        let read = |folder| {
            let paths: Vec<_> = self.below(folder).map(|(path, _)| path).collect();
            self.tree.files(&paths).ok()
        };
        listing(a).eq(listing(b))
            && listing(a).map(|(_, size)| size).sum::<u64>() <= MAX_BYTES
            && read(a).is_some_and(|files| Some(files) == read(b))
    }

    pub(super) fn is_folder(&self, folder: Prefix<'_>) -> bool {
        self.below(folder).next().is_some()
    }

    pub(super) fn is_in_gap(&self, path: &str) -> bool {
        self.gaps.iter().any(|gap| is_within(path, &gap.path))
    }

    /// The gaps at, in or around a real path. Their submodules are asked for.
    pub(super) fn need(&self, path: &str) -> Vec<&Gap> {
        let is_near = |gap: &&Gap| is_within(&gap.path, path) || is_within(path, &gap.path);
        self.gaps.iter().filter(is_near).inspect(|gap| self.tree.need(gap)).collect()
    }

    /// The path with no link in it, which need not exist. `None` if it leaves the tree or goes round.
    pub(super) fn resolve(&self, path: &str) -> Option<String> {
        let (mut done, mut left): (Vec<&str>, Vec<&str>) = (Vec::new(), path.rsplit('/').collect());
        let mut hops = 0;
        while let Some(name) = left.pop() {
            match name {
                "" | "." => continue,
                ".." => done.pop().map(drop)?,
                _ if done.len() == MAX_PATH_DEPTH => return None,
                name => done.push(name),
            }
            if let Some(target) = self.links.get(done.join("/").as_str()) {
                hops += 1;
                if hops > MAX_LINK_HOPS || target.starts_with('/') || target.contains(':') {
                    return None;
                }
                done.pop();
                left.extend(target.rsplit(['/', '\\']));
            }
        }
        Some(done.join("/"))
    }

    /// Refuses a skill of this many files and bytes, if it is too large alone or with the others.
    pub(super) fn count(&self, skill: &str, files: usize, bytes: u64) -> Result<()> {
        self.taken.set(self.taken.get().saturating_add(bytes));
        if files <= MAX_ENTRIES && bytes <= MAX_BYTES && self.taken.get() <= MAX_TOTAL_BYTES {
            return Ok(());
        }
        Err(too_large(skill))
    }
}

pub(super) fn too_large(skill: &str) -> Error {
    let message = format!(
        "`{skill}` is too large: a skill may have {MAX_ENTRIES} files and {} MiB, and all together {} MiB",
        MAX_BYTES >> 20,
        MAX_TOTAL_BYTES >> 20
    );
    Error::new(ErrorKind::InvalidSkill, message)
}

/// Whether a path is this folder, or lies in it. Either may end in `/`.
pub(super) fn is_within(path: &str, folder: &str) -> bool {
    let folder = folder.trim_end_matches('/');
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(super) fn is_dependency(path: &str) -> bool {
    path.split('/').any(|name| name == "node_modules")
}

pub(super) fn as_prefix(path: &str) -> String {
    if path.is_empty() { String::new() } else { format!("{path}/") }
}

/// The folder, and the name in it.
pub(super) fn split(path: &str) -> (Prefix<'_>, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// Outermost first.
pub(super) fn parents(folder: Prefix<'_>) -> impl Iterator<Item = Prefix<'_>> {
    let ends = [0].into_iter().chain(folder.match_indices('/').map(|(slash, _)| slash + 1));
    ends.filter(|end| *end < folder.len()).map(|end| &folder[..end])
}
