use std::path::PathBuf;

use serde::Deserialize;

/// One script to run, with no model.
///
/// It deserialises from a mapping with `skill`, `script`, `args`, `stdin`, `files` and `workdir`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct ScriptCall {
    pub(crate) skill: String,
    pub(crate) script: String,
    #[serde(default)]
    pub(crate) args: Vec<String>,
    #[serde(default)]
    pub(crate) stdin: String,
    #[serde(default)]
    pub(crate) files: Vec<PathBuf>,
    pub(crate) workdir: Option<PathBuf>,
}

impl ScriptCall {
    /// The script at this path in this skill.
    pub fn new(skill: impl Into<String>, script: impl Into<String>) -> Self {
        Self {
            skill: skill.into(),
            script: script.into(),
            args: Vec::new(),
            stdin: String::new(),
            files: Vec::new(),
            workdir: None,
        }
    }

    /// Adds arguments. They pass through no shell.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Gives the script this text to read.
    pub fn stdin(self, text: impl Into<String>) -> Self {
        Self { stdin: text.into(), ..self }
    }

    /// Copies a file into the work folder.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Works in this folder, and not in a new one under Hive's home.
    pub fn workdir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workdir = Some(folder.into());
        self
    }
}
