use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Something that a file's author should know, and where it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The file or folder.
    #[serde(serialize_with = "crate::text::serialize_path")]
    pub path: PathBuf,
    /// The line, counted from 1.
    pub line: Option<usize>,
    /// Whether the file can still be used.
    pub severity: Severity,
    /// What is wrong, and how to mend it.
    pub message: String,
}

/// How much a [`Diagnostic`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// The file was used, but its author should act.
    Warning,
    /// The file was not used, or breaks the specification.
    Error,
}

impl Diagnostic {
    /// A fault that keeps the file from being used.
    pub fn error(path: impl Into<PathBuf>, message: impl Into<String>) -> Self {
        Self { path: path.into(), line: None, severity: Severity::Error, message: message.into() }
    }

    /// A fault that the file was used in spite of.
    pub fn warning(path: impl Into<PathBuf>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(path, message) }
    }

    /// Points at a line, counted from 1.
    #[must_use]
    pub fn at(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }

    /// Whether the severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)
    }
}
