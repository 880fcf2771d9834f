//! Loads each public skill by its path, and scans them all, through the program.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::builds::Build;

/// A line of `expected.jsonl`. A skill with no frontmatter has no name and no description.
#[derive(Deserialize)]
struct Expected {
    path: String,
    name: Option<String>,
    description: Option<String>,
}

pub(crate) fn check(data: &Path) -> Result<()> {
    let hive = Build::for_tests().programs()?.join("hive");
    let unpacked = tempfile::tempdir()?;
    duct::cmd!("tar", "xzf", data.join("skills.tar.gz"), "-C", unpacked.path()).run()?;
    let lines = std::fs::read_to_string(data.join("expected.jsonl"))?;
    let all: Vec<Expected> = lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let is_wrong = |expected: &&Expected| {
        let compared = compare(&hive, unpacked.path(), expected);
        compared.inspect_err(|fault| println!("{}: {fault:#}", expected.path)).is_err()
    };
    let failed = all.par_iter().filter(is_wrong).count();
    let passed = all.len() - failed;
    println!("corpus: {passed} passed, {failed} failed");
    ensure!(failed == 0 && passed > 0, "not every skill loads as expected");
    scan(&hive, unpacked.path())
}

/// False alarms make people switch a scanner off.
fn scan(hive: &Path, folder: &Path) -> Result<()> {
    let scan = duct::cmd!(hive, "scan", "--json", ".").dir(folder).env("HIVE_HOME", folder);
    let report: Value = serde_json::from_str(&scan.unchecked().read()?)?;
    let skills = report["skills"].as_array().context("nothing was scanned")?;
    let refused = skills.iter().filter(|it| it["verdict"] != "allow").count();
    println!("corpus: {refused} of {} are not allowed as unverified", skills.len());
    ensure!(refused * 50 <= skills.len(), "that is more than 2%");
    Ok(())
}

fn compare(hive: &Path, folder: &Path, expected: &Expected) -> Result<()> {
    let list = duct::cmd!(hive, "list", "--all", "--json", "--skills", &expected.path);
    let listing: Value = serde_json::from_str(&list.dir(folder).env("HIVE_HOME", folder).read()?)?;
    let skill = listing["skills"]
        .get(0)
        .with_context(|| format!("no skill: {}", listing["diagnostics"]))?;
    for (field, value) in [("name", &expected.name), ("description", &expected.description)] {
        ensure!(
            value.as_ref().is_none_or(|it| skill[field] == it.trim()),
            "{field} is {}",
            skill[field]
        );
    }
    Ok(())
}
