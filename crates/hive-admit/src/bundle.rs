use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use hive_core::text::shorten;
use hive_core::{Error, ErrorKind, Parser, Result, SkillFiles};

use crate::{Digest, is_system_litter};

/// As many as Linux follows.
const MAX_LINK_HOPS: usize = 40;
const MAX_PATH_BYTES: usize = 1024;

/// All the files of one skill, by their paths with `/` between names. No path leaves the skill.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bundle {
    files: BTreeMap<String, File>,
    digest: Digest,
}

/// One entry of a [`Bundle`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum File {
    /// A regular file.
    Regular {
        /// What it holds.
        bytes: Vec<u8>,
        /// Whether it may be run.
        is_executable: bool,
    },
    /// A symbolic link to this path.
    Link(String),
}

impl File {
    /// A regular file that is not executable.
    pub fn plain(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Regular { bytes: bytes.into(), is_executable: false }
    }

    /// What a regular file holds.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Regular { bytes, .. } => Some(bytes),
            Self::Link(_) => None,
        }
    }
}

impl Bundle {
    /// Refuses a path that is absolute, climbs, is given twice, or lies under a file or a link.
    pub fn new(entries: impl IntoIterator<Item = (String, File)>) -> Result<Self> {
        let mut files = BTreeMap::new();
        for (path, file) in entries {
            Self::check_path(&path)?;
            match files.entry(path) {
                Entry::Vacant(place) => drop(place.insert(file)),
                Entry::Occupied(place) => return Err(unsafe_path(place.key(), "is there twice")),
            }
        }
        let mut listing = Vec::new();
        for (path, file) in &files {
            if path.match_indices('/').any(|(end, _)| files.contains_key(&path[..end])) {
                return Err(unsafe_path(path, "lies under a file or a link"));
            }
            let (kind, digest) = match file {
                File::Regular { bytes, .. } => ("file", Digest::of(bytes)),
                File::Link(target) => ("link", Digest::of(target.as_bytes())),
            };
            listing.extend(format!("{kind} {} {path}\0", digest.hex()).bytes());
        }
        Ok(Self { files, digest: Digest::of(&listing) })
    }

    /// Refuses a path that could lead out of a folder, on any system.
    #[doc(hidden)]
    pub fn check_path(path: &str) -> Result<()> {
        let has_drive =
            path.as_bytes().get(1) == Some(&b':') || cfg!(windows) && path.contains(':');
        if path.starts_with(['/', '\\']) || has_drive {
            Err(unsafe_path(path, "is absolute"))
        } else if path.split(['/', '\\']).any(|name| matches!(name, "" | "." | "..")) {
            Err(unsafe_path(path, "has `..`, `.` or an empty name in it"))
        } else if path.len() > MAX_PATH_BYTES || path.contains('\0') {
            Err(unsafe_path(path, "is too long, or holds a null character"))
        } else {
            Ok(())
        }
    }

    /// Of the paths, the contents and the links. Modes do not count, since some systems have none.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The entries, by path.
    pub fn files(&self) -> impl Iterator<Item = (&str, &File)> {
        self.files.iter().map(|(path, file)| (path.as_str(), file))
    }

    /// The same, less what an operating system has left in it.
    #[doc(hidden)]
    pub fn without_litter(&self) -> Cow<'_, Self> {
        if !self.files.keys().any(|path| is_system_litter(path)) {
            return Cow::Borrowed(self);
        }
        let files = self.files.clone().into_iter().filter(|(path, _)| !is_system_litter(path));
        Self::new(files).map_or(Cow::Borrowed(self), Cow::Owned)
    }

    /// The entry at a path.
    pub fn get(&self, path: &str) -> Option<&File> {
        self.files.get(path)
    }

    /// The bytes at a path, through any links that stay in the skill.
    pub fn read(&self, path: &str) -> Option<&[u8]> {
        self.files.get(&self.resolve(path)?)?.bytes()
    }

    /// The links that lead out of the skill, or nowhere but round in a circle.
    #[doc(hidden)]
    pub fn escaping_links(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files().filter_map(|(path, file)| match file {
            File::Link(target) if self.resolve(path).is_none() => Some((path, target.as_str())),
            _ => None,
        })
    }

    /// The files that `parser` reads, as if they were in this folder.
    #[doc(hidden)]
    pub fn description(&self, folder: &Path, parser: &dyn Parser) -> SkillFiles {
        let found = parser.files().iter().filter_map(|wanted| {
            let spellings = self.files.keys().filter(|it| it.eq_ignore_ascii_case(wanted));
            let path = spellings.min_by_key(|it| it != wanted)?;
            Some((path, self.read(path)?))
        });
        let mut files = SkillFiles::new(folder);
        for (path, bytes) in found {
            files = files.with(path, bytes);
        }
        files
    }

    /// Name by name, as a kernel does, since `..` after a link climbs from the link's target.
    fn resolve(&self, path: &str) -> Option<String> {
        let (mut done, mut left): (Vec<&str>, Vec<&str>) = (Vec::new(), path.rsplit('/').collect());
        let mut hops = 0;
        while let Some(name) = left.pop() {
            match name {
                "" | "." => continue,
                ".." => done.pop().map(drop)?,
                name => done.push(name),
            }
            if let Some(target) = self.link_at(&done) {
                hops += 1;
                if hops > MAX_LINK_HOPS
                    || target.starts_with('/')
                    || target.contains(['\\', ':'])
                    || target.len() > MAX_PATH_BYTES
                {
                    return None;
                }
                // Where letter case is ignored, `A/..` may pass through a link named `a`.
                if target.split('/').skip_while(|it| matches!(*it, "." | "..")).any(|it| it == "..")
                {
                    return None;
                }
                done.pop();
                left.extend(target.rsplit('/'));
            }
        }
        Some(done.join("/"))
    }

    fn link_at(&self, names: &[&str]) -> Option<&str> {
        match self.files.get(&names.join("/"))? {
            File::Link(target) => Some(target),
            File::Regular { .. } => None,
        }
    }
}

impl Default for Bundle {
    fn default() -> Self {
        Self { files: BTreeMap::new(), digest: Digest::of(&[]) }
    }
}

fn unsafe_path(path: &str, fault: &str) -> Error {
    Error::new(ErrorKind::InvalidSkill, format!("the path `{}` {fault}", shorten(path, 200)))
}
