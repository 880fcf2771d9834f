use std::path::PathBuf;

use hive_admit::{Digest, Judgement};
use hive_core::{Error, SkillName};
use hive_registry::project::lock::Entry;
use serde::Serialize;

/// What an install did with one version of one skill.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The skill.
    pub name: SkillName,
    /// Its version, as typed.
    pub version: Option<String>,
    /// What was done.
    pub action: Action,
    /// Where it comes from. `None` for a folder that the lock file does not list.
    pub source: Option<String>,
    /// Its content, likewise.
    pub digest: Option<Digest>,
    /// Its folder, if it is installed.
    pub path: Option<PathBuf>,
    /// What it may do that the installed version may not.
    pub new_permissions: Vec<String>,
    /// What admission made of it.
    pub judgement: Option<Judgement>,
    /// Why it is held back.
    pub refusal: Option<Error>,
}

/// The kind of a [`Change`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// It is new, or was missing.
    Installed,
    /// It took another content's place.
    Updated,
    /// It was there already.
    Unchanged,
    /// It is gone.
    Removed,
    /// It is not installed, for its verdict, its new permissions, or being gone from its source.
    Held,
}

impl Change {
    pub(super) fn new(entry: &Entry, action: Action) -> Self {
        Self {
            name: entry.name.clone(),
            version: entry.version.clone(),
            action,
            source: Some(crate::source::shown(&entry.source)),
            digest: Some(entry.digest),
            path: None,
            new_permissions: Vec::new(),
            judgement: None,
            refusal: None,
        }
    }

    /// The removal of a folder that the lock file does not list.
    pub(super) fn foreign(name: SkillName) -> Self {
        Self {
            name,
            version: None,
            action: Action::Removed,
            source: None,
            digest: None,
            path: None,
            new_permissions: Vec::new(),
            judgement: None,
            refusal: None,
        }
    }

    pub(super) fn held(self, refusal: Error) -> Self {
        Self { action: Action::Held, refusal: Some(refusal), ..self }
    }
}
