//! `hive scan` against Cisco's `skill-scanner`, with its rules only, on the same folders.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::table::Row;
use crate::table::Target::{AtLeast, AtMost};

/// The other scanner takes about a second for each.
const SAMPLE: usize = 150;

pub(crate) fn measure(hive: &Path) -> Result<Vec<Row>> {
    let public = std::env::var_os("HIVE_FOLDERS")
        .context("set HIVE_FOLDERS to a folder of public skill repositories")?;
    let scratch = tempfile::tempdir()?;
    // At this level no finding is excused, so the figures are the most that is held back.
    std::fs::write(scratch.path().join("hive.yaml"), "scripts: { level: basic }")?;
    let scan = |folder: &Path| -> Result<(Vec<Value>, f64)> {
        let (stdout, seconds) = time(
            Command::new(hive)
                .args(["scan", "--json"])
                .arg(folder)
                .env("HIVE_HOME", scratch.path()),
        )?;
        let skills = serde_json::from_slice::<Value>(&stdout)?["skills"].take();
        Ok((serde_json::from_value(skills).context("hive scanned nothing")?, seconds))
    };
    let path = |skill: &Value| PathBuf::from(skill["path"].as_str().unwrap_or_default());
    let (mut all, _) = scan(Path::new(&public))?;
    // Some repositories list each skill again for another client, as a link.
    all.retain(|it| !path(it).is_symlink() && !path(it).join("SKILL.md").is_symlink());
    let refused = all.iter().filter(|it| it["verdict"] != "allow").count();

    let sample = scratch.path().join("sample");
    std::fs::create_dir(&sample)?;
    for (number, skill) in all.iter().step_by((all.len() / SAMPLE).max(1)).take(SAMPLE).enumerate()
    {
        let copied = Command::new("cp")
            .arg("-R")
            .arg(path(skill))
            .arg(sample.join(number.to_string()))
            .status()?;
        ensure!(copied.success(), "cannot copy a skill");
    }
    let (sampled, own) = scan(&sample)?;
    let report = scratch.path().join("report.json");
    let mut cisco = Command::new("skill-scanner");
    let (_, other) = time(
        cisco.arg("scan-all").arg(&sample).args(["--format", "json", "--output"]).arg(&report),
    )
    .context("install the Python package cisco-ai-skill-scanner")?;
    let report: Value = serde_json::from_slice(&std::fs::read(report)?)?;
    let theirs = report["results"].as_array().context("skill-scanner scanned nothing")?;
    let is_high = |it: &&Value| it["max_severity"] == "HIGH" || it["max_severity"] == "CRITICAL";
    let share = |part: usize, whole: usize| Some(part as f64 / whole as f64);
    Ok(vec![
        Row::share(
            format!("Not allowed, of {} whole skill folders", all.len()),
            share(refused, all.len()),
            AtMost(2.0),
        ),
        Row::share(
            format!(
                "Not allowed, of a sample of {}, against high or above by skill-scanner",
                sampled.len()
            ),
            share(sampled.iter().filter(|it| it["verdict"] != "allow").count(), sampled.len()),
            crate::table::Target::None,
        )
        .against(
            share(theirs.iter().filter(is_high).count(), theirs.len())
                .map(|it| (it * 1e3).round() / 10.0),
        ),
        Row::new(
            format!(
                "Speed on that sample, {own:.2} s against {other:.0} s for {} of them",
                theirs.len()
            ),
            other / own,
            "×",
            AtLeast(50.0),
        ),
    ])
}

fn time(command: &mut Command) -> Result<(Vec<u8>, f64)> {
    let start = Instant::now();
    Ok((command.output()?.stdout, start.elapsed().as_secs_f64()))
}
