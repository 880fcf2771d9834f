//! What the operator has accepted, and the audit log of that.

use std::collections::BTreeSet;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use hive_admit::{Digest, Judgement};
use hive_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::admission::now;
use crate::document;
use crate::skill_paths::path_text;

/// The trusted projects and the approved contents of one home. Its calls block.
#[derive(Debug, Clone)]
pub struct TrustStore {
    file: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Accepted {
    projects: BTreeSet<String>,
    approved: BTreeSet<Digest>,
}

impl TrustStore {
    /// The one that is kept in this home.
    pub fn new(home: &Path) -> Self {
        Self { file: home.join("trust.json") }
    }

    /// Whether the project in this folder counts as the user's own.
    pub fn trusts(&self, project: &Path) -> Result<bool> {
        let projects = self.read()?.projects;
        Ok(real_path(project).is_ok_and(|it| projects.contains(&it)))
    }

    /// Accepts a project as the user's own, or takes that back. Gives its real path.
    pub fn set_trust(&self, project: &Path, is_trusted: bool) -> Result<String> {
        let project = real_path(project)?;
        let entry =
            json!({ "action": if is_trusted { "trust" } else { "distrust" }, "project": project });
        self.change(entry, |it| {
            if is_trusted {
                it.projects.insert(project.clone())
            } else {
                it.projects.remove(&project)
            }
        })?;
        Ok(project)
    }

    pub(crate) fn approve(&self, name: &str, judgement: &Judgement) -> Result<()> {
        let entry = json!({
            "action": "approve", "skill": name, "digest": judgement.digest(),
            "verdict": judgement.verdict(), "findings": judgement.findings(),
        });
        self.change(entry, |it| it.approved.insert(judgement.digest()))
    }

    pub(crate) fn approves(&self, content: Digest) -> Result<bool> {
        Ok(self.read()?.approved.contains(&content))
    }

    pub(crate) fn file(&self) -> &Path {
        &self.file
    }

    fn read(&self) -> Result<Accepted> {
        Ok(document::read(&self.file)?.unwrap_or_default())
    }

    /// The log comes first, so that nothing takes effect unrecorded.
    fn change(&self, mut entry: Value, change: impl FnOnce(&mut Accepted) -> bool) -> Result<()> {
        let _lock = document::lock_folder(&self.file.with_file_name(""))?;
        let mut accepted = self.read()?;
        if !change(&mut accepted) {
            return Ok(());
        }
        entry["version"] = 1.into();
        entry["time"] = now().as_secs().into();
        entry["user"] = ["USER", "USERNAME"].iter().find_map(|it| std::env::var(it).ok()).into();
        let log = self.file.with_file_name("audit.jsonl");
        let file = OpenOptions::new().create(true).append(true).open(&log);
        file.and_then(|mut it| it.write_all(format!("{entry}\n").as_bytes()))
            .map_err(|cause| Error::io("write", &log, &cause))?;
        document::write(&self.file, &accepted)
    }
}

fn real_path(project: &Path) -> Result<String> {
    let real =
        project.join(".").canonicalize().map_err(|cause| Error::io("open", project, &cause))?;
    Ok(path_text(&real))
}
