//! What the engine itself costs: a run with a model that answers at once, and a workspace.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use hive_facade::models::{Model, Prompt, Reply};
use hive_facade::{History, Hive, Request, async_trait};

use crate::data::{Data, Skills, sample};
use crate::table::{Row, Target, median};

const RUNS: usize = 100_000;
const WORKSPACES: usize = 1000;

struct Instantly;

#[async_trait]
impl Model for Instantly {
    async fn complete(&self, _: &Prompt) -> hive_facade::Result<Reply> {
        Ok(Reply::say("Done"))
    }
}

/// The mean milliseconds of a turn, in a conversation of this many that each add about 1,200 bytes.
async fn turn_time(hive: &Hive, turns: usize) -> Result<f64> {
    let mut history = History::default();
    let start = Instant::now();
    for number in 0..turns {
        let message =
            format!("Note {number}. {}", "It rained all day, so we stayed in. ".repeat(33));
        let outcome = hive.run(Request::new(message).history(history)).await?;
        history = outcome.history().context("a conversation has a history")?.clone();
    }
    Ok(start.elapsed().as_secs_f64() * 1e3 / turns as f64)
}

/// The median milliseconds of a request that names an intent, in a workspace among this many skills.
async fn intent_time(data: &Data, size: usize) -> Result<f64> {
    let skills = Skills::write(&data.catalog("scale")?[..size])?;
    let folder = skills.root().join("skills/ping");
    fs::create_dir(&folder)?;
    fs::write(folder.join("SKILL.md"), "---\nname: ping\ndescription: Answers.\n---\n")?;
    fs::write(
        folder.join("skill.json"),
        r#"{"triggers": [{"intent": "ping", "script": "ping.sh"}]}"#,
    )?;
    fs::write(folder.join("ping.sh"), "echo 1")?;
    let hive = skills.builder().build().await?.workspace("tenant").build().await?;
    let mut times = Vec::new();
    for _ in 0..100 {
        let start = Instant::now();
        ensure!(
            hive.run(Request::new("").intent("ping")).await?.is_answered(),
            "the intent failed"
        );
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(median(times))
}

pub(crate) async fn measure(data: &Data) -> Result<Vec<Row>> {
    let (entries, cases) = sample(&data.catalog("real")?, &data.cases("skill-evals")?, 1000, 0);
    let skills = Skills::write(&entries)?;
    let hive = skills.builder().custom_model("default", Instantly).build().await?;
    // Filled beforehand, so that it is no part of the growth.
    let (mut times, mut early) = (vec![f64::NAN; RUNS], 0.0);
    for (number, case) in cases.iter().cycle().take(RUNS).enumerate() {
        let start = Instant::now();
        hive.run(case.query.as_str()).await?;
        times[number] = start.elapsed().as_secs_f64() * 1e3;
        if number == RUNS / 10 {
            early = resident_mib()?;
        }
    }
    let late = resident_mib()?;

    let (start, mut workspaces) = (Instant::now(), Vec::new());
    for number in 0..WORKSPACES {
        let workspace = hive.workspace(number.to_string()).build().await?;
        workspace.run(cases[number % cases.len()].query.as_str()).await?;
        workspaces.push(workspace);
    }
    Ok(vec![
        Row::new(
            "1,000 workspaces with one run each: time",
            start.elapsed().as_secs_f64(),
            " s",
            Target::None,
        ),
        Row::new(
            "1,000 workspaces with one run each: memory",
            resident_mib()? - late,
            " MiB",
            Target::None,
        ),
        Row::new("A run among 1,000 skills, median", median(times), " ms", Target::AtMost(1.0)),
        Row::new(
            "Growth from the 10,000th run to the 100,000th",
            late - early,
            " MiB",
            Target::None,
        ),
        Row::new("An intent among 10 skills", intent_time(data, 10).await?, " ms", Target::None),
        Row::new(
            "An intent among 10,000 skills",
            intent_time(data, 10_000).await?,
            " ms",
            Target::None,
        ),
        Row::new("Mean time of a turn, over 50", turn_time(&hive, 50).await?, " ms", Target::None),
        Row::new(
            "Mean time of a turn, over 500",
            turn_time(&hive, 500).await?,
            " ms",
            Target::None,
        ),
    ])
}

fn resident_mib() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let resident = status.lines().find_map(|it| it.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    Ok(resident.context("Linux reports no VmRSS")?.trim().parse::<f64>()? / 1024.0)
}
