//! Starting a skill, and checking one.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::{Diagnostic, Error, ErrorKind, Parser, Result, Schema, SkillFiles};
use hive_parse::StandardParser;
use serde::Serialize;

use crate::{Finder, Root};

/// What [`validate`] found.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// How many skills were read.
    pub checked: usize,
    /// What is wrong with them.
    pub diagnostics: Vec<Diagnostic>,
}

impl Validation {
    /// Whether no diagnostic is an error.
    pub fn is_valid(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Holds the skills at or under each path to the specification. It blocks.
pub fn validate(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Validation> {
    let mut validation = Validation::default();
    for path in paths {
        let finder = Finder::new(vec![Root::folder(path.as_ref())], Arc::new(StandardParser));
        let (skills, faults) = finder.files()?;
        if skills.is_empty() && !faults.iter().any(Diagnostic::is_error) {
            validation
                .diagnostics
                .push(Diagnostic::error(path.as_ref(), "there is no SKILL.md here"));
        }
        validation.checked += skills.len();
        validation.diagnostics.extend(faults);
        for files in &skills {
            validation.diagnostics.extend(hive_parse::validate(files));
            validation.diagnostics.extend(check_intents(files));
        }
    }
    Ok(validation)
}

/// What the parser cannot see: whether the schemas compile and the scripts exist.
fn check_intents(files: &SkillFiles) -> Vec<Diagnostic> {
    let (Some(skill), Some((path, _))) = (StandardParser.parse(files).0, files.get("skill.json"))
    else {
        return Vec::new();
    };
    let mut diagnostics = Vec::new();
    for intent in &skill.manifest.intents {
        let schemas = [Some(&intent.params), intent.returns.as_ref()].into_iter().flatten();
        let bad_schemas = schemas.filter_map(|it| Schema::new(it).err()).map(|it| it.to_string());
        let script = intent.script.as_ref().or(skill.manifest.entry.as_ref());
        let missing = script.filter(|script| !files.folder().join(script).is_file());
        let faults = bad_schemas.chain(missing.map(|script| format!("there is no file {script}")));
        let report =
            |fault| Diagnostic::error(&path, format!("the intent `{}`: {fault}", intent.name));
        diagnostics.extend(faults.map(report));
    }
    diagnostics
}

/// Starts a valid skill in a new folder under `root`, and gives the path of its SKILL.md. It blocks.
pub fn new_skill(name: &str, root: impl AsRef<Path>) -> Result<PathBuf> {
    hive_parse::check_name(name)?;
    let (root, folder) = (root.as_ref(), root.as_ref().join(name));
    if folder.symlink_metadata().is_ok() {
        let message = format!("{} already exists", folder.display());
        return Err(Error::new(ErrorKind::InvalidInput, message).with_hint("pick another name"));
    }
    let write = || {
        fs::create_dir_all(root)?;
        let draft = tempfile::Builder::new().prefix(".new-").tempdir_in(root)?;
        fs::write(
            draft.path().join("SKILL.md"),
            format!(include_str!("new_skill.md"), name = name),
        )?;
        fs::rename(draft.path(), &folder)
    };
    write().map_err(|cause| Error::io("create", &folder, &cause))?;
    Ok(folder.join("SKILL.md"))
}
