use std::path::{Path, PathBuf};

use crate::{Diagnostic, Manifest};

/// Turns the files of a skill's folder into a manifest and a body.
pub trait Parser: Send + Sync {
    /// The files to read, relative to a skill's folder. Those that exist are handed to `parse`.
    /// A folder that directly holds one of them is a skill.
    fn files(&self) -> &[&str];

    /// Reads a skill. Where it gives none, a diagnostic must say why.
    fn parse(&self, files: &SkillFiles) -> (Option<Parsed>, Vec<Diagnostic>);

    /// Text that changes whenever the same files would be read differently. Without it, nothing
    /// that this parser has read is kept on disk.
    fn version(&self) -> Option<&str> {
        None
    }
}

/// The bytes of the files that describe one skill.
#[derive(Debug, Clone)]
pub struct SkillFiles {
    folder: PathBuf,
    files: Vec<(String, Vec<u8>)>,
}

impl SkillFiles {
    /// No files yet. The folder gives the default name and the paths in diagnostics.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), files: Vec::new() }
    }

    /// Adds a file, named relative to the folder. The first one stands for the skill.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.push((name.into(), bytes.into()));
        self
    }

    /// The skill's folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The path of the file that stands for the skill.
    pub fn main_path(&self) -> PathBuf {
        self.folder.join(self.files.first().map_or("SKILL.md", |(name, _)| name))
    }

    /// Each file's name and bytes.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()))
    }

    /// The path and bytes of the file of this name, in any letter case.
    pub fn get(&self, name: &str) -> Option<(PathBuf, &[u8])> {
        let (found, bytes) = self.files.iter().find(|(file, _)| file.eq_ignore_ascii_case(name))?;
        Some((self.folder.join(found), bytes))
    }
}

/// What a [`Parser`] reads.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Parsed {
    /// What the skill says about itself.
    pub manifest: Manifest,
    /// Its instructions for the model.
    pub body: String,
}

impl Parsed {
    /// A manifest and its body.
    pub fn new(manifest: Manifest, body: impl Into<String>) -> Self {
        Self { manifest, body: body.into() }
    }
}
