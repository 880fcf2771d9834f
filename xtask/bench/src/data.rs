//! The outside data, and skill folders made from it.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hive_facade::routing::Case;
use hive_facade::scripts::Scripts;
use hive_facade::{Builder, Hive};
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;

pub(crate) struct Data(pub(crate) PathBuf);

#[derive(Clone, Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) description: String,
    tags: Vec<String>,
    #[serde(default)]
    body: String,
}

impl Data {
    pub(crate) fn catalog(&self, name: &str) -> Result<Vec<Entry>> {
        self.entries(&format!("routing/catalogs/{name}.jsonl"))
    }

    /// The skills of publishers that no weight was fitted on, and their own trigger tests.
    pub(crate) fn triggers(&self) -> Result<(Vec<Entry>, Vec<Case>)> {
        Ok((
            self.entries("triggers/catalog.jsonl")?,
            Case::read(self.0.join("triggers/queries.jsonl"))?,
        ))
    }

    fn entries(&self, file: &str) -> Result<Vec<Entry>> {
        let file = self.0.join(file);
        let text = fs::read_to_string(&file).with_context(|| {
            format!("cannot read {}; HIVE_DATA names the data's folder", file.display())
        })?;
        text.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
    }

    pub(crate) fn cases(&self, set: &str) -> Result<Vec<Case>> {
        Ok(Case::read(self.0.join(format!("routing/queries/{set}.jsonl")))?)
    }
}

/// Skills on disk, for as long as this lives.
pub(crate) struct Skills(TempDir);

impl Skills {
    pub(crate) fn write(entries: &[Entry]) -> Result<Self> {
        let root = tempfile::tempdir()?;
        for (number, Entry { name, description, tags, body }) in entries.iter().enumerate() {
            let folder = root.path().join(format!("skills/{number}"));
            let front = json!({ "name": name, "description": description, "tags": tags });
            fs::create_dir_all(&folder)?;
            fs::write(folder.join("SKILL.md"), format!("---\n{front}\n---\n{body}"))?;
        }
        Ok(Self(root))
    }

    /// It holds `skills`.
    pub(crate) fn root(&self) -> &std::path::Path {
        self.0.path()
    }

    /// With scripts on, as in the `hive` program, so that prompts have the same tools.
    pub(crate) fn builder(&self) -> Builder {
        let root = self.0.path();
        Hive::builder().skills(root.join("skills")).home(root.join("home")).scripts(Scripts::on())
    }
}

/// A random part of a catalog, and the cases that it can serve or that need no skill.
pub(crate) fn sample(
    catalog: &[Entry],
    cases: &[Case],
    size: usize,
    seed: u64,
) -> (Vec<Entry>, Vec<Case>) {
    let entries = fastrand::Rng::with_seed(seed).choose_multiple(catalog.iter().cloned(), size);
    let is_there = |name: &String| entries.iter().any(|it| it.name == *name);
    let is_served = |case: &&Case| case.expect.iter().chain(&case.avoid).all(is_there);
    let cases = cases.iter().filter(is_served).cloned().collect();
    (entries, cases)
}
