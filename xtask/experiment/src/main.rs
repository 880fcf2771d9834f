//! Runs 30 tasks against 25 injected faults, passing and lasting, in four arms.
#![expect(clippy::print_stdout, reason = "an experiment reports to the terminal")]

mod skills;
mod table;
mod task;
mod trial;

use std::time::Duration;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use hive_facade::Hive;
use hive_facade::scripts::Scripts;

use crate::task::Task;
use crate::trial::{ARMS, Record, Trial};

/// Most of a timeout's cost is waiting.
const TRIALS_AT_ONCE: usize = 10;
/// Far above a step's own time on a busy machine, and below the fault `slow`.
const TIMEOUT: Duration = Duration::from_secs(3);

fn main() -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(run())
}

async fn run() -> Result<()> {
    let folder = std::env::args().nth(1).context("run this through `cargo xtask experiment`")?;
    let folder = std::path::absolute(folder)?;
    ["traces", "injector"].iter().try_for_each(|it| std::fs::create_dir_all(folder.join(it)))?;
    skills::write(&folder.join("skills"))?;
    let scripts = Scripts::on().timeout(TIMEOUT).allow_write(folder.join("injector"));
    let builder = Hive::builder().home(folder.join("home")).skills(folder.join("skills"));
    let hive = builder.scripts(scripts).build().await?;

    println!(
        "The traces are in {}. Run this again to go on after a stop.",
        folder.join("traces").display()
    );
    let tasks = task::all()?;
    let trials = stream::iter(tasks.iter().zip(0..).flat_map(trials).enumerate());
    let record = async |(position, trial): (usize, Trial<'_>)| {
        trial.record(&hive, &folder).await.map(|it| (position, it))
    };
    let mut records: Vec<(usize, Record)> =
        trials.map(record).buffer_unordered(TRIALS_AT_ONCE).try_collect().await?;
    records.sort_by_key(|it| it.0);
    let records: Vec<Record> = records.into_iter().map(|it| it.1).collect();
    table::print(records.as_chunks().0);
    Ok(())
}

/// A fault falls on a random step. Pollution falls on one that has no checks of its own.
fn trials((task, seed): (&Task, u64)) -> Vec<Trial<'_>> {
    let (mut random, mut trials) = (fastrand::Rng::with_seed(seed), Vec::new());
    for (family, faults) in skills::FAULTS {
        let mut open: Vec<usize> = (0..task.steps.len()).collect();
        open.retain(|it| family != skills::POLLUTION || !task.steps[*it].is_checked);
        for fault in faults {
            let target = open[random.usize(..open.len())];
            for lasts in [false, true] {
                trials.extend(ARMS.map(|arm| Trial { task, family, fault, target, lasts, arm }));
            }
        }
    }
    trials
}
