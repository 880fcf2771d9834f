use std::path::{Path, PathBuf};

/// What a command may not change in a folder that it may otherwise write in.
///
/// On Linux the kernel is told that the folder is read-only, and the host makes each allowed change
/// for the command. Under gVisor, in a container and on macOS only the listed paths are protected, so a caller there lists the rule's too.
#[derive(Debug, Clone)]
pub struct Guard {
    pub(crate) folder: PathBuf,
    pub(crate) paths: Vec<PathBuf>,
    rule: fn(&Path, Change) -> bool,
}

/// A kind of change to a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// A file is written, or a mode or a time is set.
    Content,
    /// A folder is made, or something is removed, or a file is renamed.
    Name,
    /// A folder or a link arrives or leaves, and with it every path that leads through it.
    Tree,
}

impl Guard {
    /// Protects these real paths in a real folder, whether or not they exist, and any other for which
    /// `rule` holds. That is given the path from the folder.
    pub fn new(folder: PathBuf, paths: Vec<PathBuf>, rule: fn(&Path, Change) -> bool) -> Self {
        Self { folder, paths, rule }
    }

    /// Protects these real paths too.
    #[must_use]
    pub fn with_paths(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.paths.extend(paths);
        self
    }

    /// The folder that it guards.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether this change to a real path is refused.
    pub fn refuses(&self, path: &Path, change: Change) -> bool {
        // Or the folder around a protected path could be moved away, and another put in its place.
        let is_touched = |protected: &PathBuf| {
            path.starts_with(protected) || change != Change::Content && protected.starts_with(path)
        };
        self.paths.iter().any(is_touched)
            || path.strip_prefix(&self.folder).is_ok_and(|inside| (self.rule)(inside, change))
    }
}
