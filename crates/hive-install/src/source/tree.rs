//! The files of a folder, an archive or a commit.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use hive_admit::{Bundle, File, is_system_litter};
use hive_core::{Error, ErrorKind, Result};
use hive_registry::skill_paths::{self, is_litter};
use walkdir::WalkDir;

const MAX_FILES: usize = 500_000;

/// Files, by their paths with `/` between names.
pub(crate) trait Tree: Send + Sync {
    fn sizes(&self) -> BTreeMap<&str, u64>;

    /// The paths that are symbolic links.
    fn links(&self) -> Vec<&str>;

    /// The files at some of those paths, in that order.
    fn files(&self, paths: &[&str]) -> Result<Vec<File>>;

    fn gaps(&self) -> Vec<Gap> {
        Vec::new()
    }

    /// Asks for the submodule at a gap, which is fetched before the tree is looked at again.
    fn need(&self, _gap: &Gap) {}

    /// The content for a pointer of Git LFS. `None` if there is no server to ask.
    fn large_file(&self, _path: &str, _pointer: &[u8]) -> Option<Result<Vec<u8>>> {
        None
    }
}

/// A file or a folder that a source has and its tree does not.
#[derive(Clone)]
pub(crate) struct Gap {
    pub(crate) path: String,
    /// It ends the sentence that the path starts.
    pub(crate) cause: String,
    /// Whether another try would find the same, so that a skill is as whole as it can be.
    pub(crate) is_lasting: bool,
}

impl Gap {
    pub(crate) fn misnamed(path: String) -> Self {
        Self { path, cause: "has a name that is not UTF-8".into(), is_lasting: false }
    }

    pub(crate) fn error(&self) -> Error {
        Error::new(ErrorKind::Unavailable, format!("`{}` {}", self.path, self.cause))
    }
}

impl Tree for Bundle {
    fn sizes(&self) -> BTreeMap<&str, u64> {
        self.files()
            .map(|(path, file)| (path, file.bytes().unwrap_or_default().len() as u64))
            .collect()
    }

    fn links(&self) -> Vec<&str> {
        self.files().filter(|(_, file)| file.bytes().is_none()).map(|(path, _)| path).collect()
    }

    fn files(&self, paths: &[&str]) -> Result<Vec<File>> {
        Ok(paths.iter().filter_map(|path| self.get(path).cloned()).collect())
    }
}

pub(crate) struct Folder {
    path: PathBuf,
    sizes: BTreeMap<String, u64>,
    links: Vec<String>,
    gaps: Vec<Gap>,
}

impl Folder {
    /// `path` is real.
    pub(crate) fn new(path: PathBuf) -> Result<Self> {
        fs::read_dir(&path).map_err(|cause| Error::io("read", &path, &cause))?;
        let walk = WalkDir::new(&path).min_depth(1).into_iter();
        let mut folder = Self { path, sizes: BTreeMap::new(), links: Vec::new(), gaps: Vec::new() };
        for entry in walk.filter_entry(|entry| !is_litter(entry.file_name())) {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((metadata, entry)) => folder.add(entry.path(), &metadata),
                Err(error) => {
                    let path = folder.name(error.path().unwrap_or(&folder.path));
                    let cause = error.io_error().map(ToString::to_string).unwrap_or_default();
                    let cause = format!("cannot be read: {cause}");
                    folder.gaps.push(Gap { path, cause, is_lasting: false });
                }
            }
            if folder.sizes.len() > MAX_FILES {
                let cause = std::io::Error::other(format!("it has more than {MAX_FILES} files"));
                return Err(Error::io("read", &folder.path, &cause));
            }
        }
        folder.gaps.retain(|gap| !is_system_litter(&gap.path));
        Ok(folder)
    }

    fn add(&mut self, path: &Path, metadata: &walkdir::Metadata) {
        let name = self.name(path);
        if !metadata.is_file() && !metadata.is_symlink() {
            return;
        }
        if path.strip_prefix(&self.path).ok().and_then(Path::to_str).is_none() {
            self.gaps.push(Gap::misnamed(name));
            return;
        }
        self.links.extend(metadata.is_symlink().then(|| name.clone()));
        self.sizes.insert(name, metadata.len());
    }

    fn name(&self, path: &Path) -> String {
        let inside = path.strip_prefix(&self.path).unwrap_or(path);
        inside.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    fn read(&self, name: &str) -> std::io::Result<File> {
        let path = self.path.join(name);
        match skill_paths::read_file(&path, path.symlink_metadata()?.is_symlink())? {
            // An absolute link within the folder is as good as a relative one.
            File::Link(target)
                if Path::new(&target).is_absolute()
                    && let Ok(real) = path.canonicalize()
                    && real.starts_with(&self.path) =>
            {
                Ok(File::Link("../".repeat(name.matches('/').count()) + &self.name(&real)))
            }
            file => Ok(file),
        }
    }
}

impl Tree for Folder {
    fn sizes(&self) -> BTreeMap<&str, u64> {
        self.sizes.iter().map(|(path, size)| (path.as_str(), *size)).collect()
    }

    fn links(&self) -> Vec<&str> {
        self.links.iter().map(String::as_str).collect()
    }

    fn files(&self, paths: &[&str]) -> Result<Vec<File>> {
        let read = |name: &&str| {
            self.read(name).map_err(|cause| Error::io("read", &self.path.join(name), &cause))
        };
        paths.iter().map(read).collect()
    }

    fn gaps(&self) -> Vec<Gap> {
        self.gaps.clone()
    }
}
