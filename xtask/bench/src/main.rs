//! The measurements behind `cargo xtask bench`.
#![expect(clippy::print_stdout, reason = "a measurement reports to the terminal")]
#![expect(clippy::cast_precision_loss, reason = "counts and sizes become ratios")]

mod accuracy;
mod chart;
mod container;
mod conversation;
mod data;
mod engine;
mod nodes;
mod program;
mod savings;
mod scale;
mod scan;
mod serving;
mod soak;
mod table;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::data::{Data, Skills};
use crate::table::Row;

const PARTS: [&str; 16] = [
    "words",
    "triggers",
    "meaning",
    "tokens",
    "conversation",
    "scale",
    "program",
    "commands",
    "engine",
    "confinement",
    "container",
    "python",
    "scan",
    "serving",
    "soak",
    "nodes",
];

fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let mut path =
        || args.next().map(PathBuf::from).context("run this through `cargo xtask bench`");
    let (hive, data, out) = (path()?, Data(path()?), path()?);
    let asked: Vec<String> = args.collect();
    if let Some(unknown) = asked.iter().find(|it| !PARTS.contains(&it.as_str())) {
        bail!("there is no part `{unknown}`; use {}", PARTS.join(", "));
    }

    let own = std::env::current_exe()?;
    let (runtime, mut rows) = (tokio::runtime::Runtime::new()?, Vec::new());
    for part in
        PARTS.into_iter().filter(|it| asked.is_empty() || asked.iter().any(|asked| asked == it))
    {
        let measured = match part {
            "words" => runtime.block_on(accuracy::by_words(&data))?,
            "triggers" => runtime.block_on(accuracy::on_fresh_publishers(&data))?,
            "commands" => program::against_search(&hive, &data)?,
            "meaning" => runtime.block_on(accuracy::by_meaning(&data, &out))?,
            "tokens" => runtime.block_on(savings::measure(&data))?,
            "conversation" => runtime.block_on(conversation::measure())?,
            "engine" if asked == ["engine"] => runtime.block_on(engine::measure(&data))?,
            // Memory that an earlier part has freed would hide its growth.
            "engine" => apart(Command::new(&own).args([&hive, &data.0, &out]).arg(part))?,
            "container" => runtime.block_on(container::measure()).map(|()| Vec::new())?,
            "scale" => scale::measure(&data)?,
            "scan" => scan::measure(&hive)?,
            "serving" => serving::measure(&hive, &data)?,
            "soak" => soak::measure(&hive)?,
            "nodes" => nodes::measure(&hive)?,
            "program" => program::measure(&hive, &data)?,
            "python" => {
                let skills = Skills::write(&data.catalog("real")?[..1000])?;
                let python = std::env::var_os("HIVE_PYTHON").unwrap_or_else(|| "python3".into());
                let mut python = Command::new(python);
                apart(
                    python
                        .args(["-c", include_str!("../python.py")])
                        .arg(skills.root().join("skills")),
                )?
            }
            // It compares hosts of two sizes.
            _ => apart(&mut Command::new(own.with_file_name("confinement")))?,
        };
        table::print(&measured);
        rows.extend(measured);
    }
    if rows.iter().any(|row| row.measure.starts_with(chart::SUBJECT)) {
        let file = out.join("routing.svg");
        std::fs::write(&file, chart::draw(&rows))?;
        println!("The chart is {}", file.display());
    }
    Ok(())
}

/// Runs a part in a process of its own, which prints its own rows.
fn apart(program: &mut Command) -> Result<Vec<Row>> {
    ensure!(program.status()?.success(), "{program:?} failed");
    Ok(Vec::new())
}
