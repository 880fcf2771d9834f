//! Times a later command in a workbench's container beside a plain `podman exec`.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use hive_facade::Hive;
use hive_facade::scripts::{Backend, Level, Scripts};

use crate::table::median;

const ROUNDS: usize = 60;
const IMAGE: &str = "hive-runtime";
const SCRIPTS: [(&str, &str); 2] =
    [("usual.py", "import argparse, json, pathlib\nprint(json.dumps('hello'))"), ("empty.py", "")];

pub(crate) async fn measure() -> Result<()> {
    let home = tempfile::tempdir()?;
    let skill = home.path().join("demo");
    fs::create_dir(&skill)?;
    for (name, text) in SCRIPTS.into_iter().chain([("SKILL.md", "Demo.")]) {
        fs::write(skill.join(name), text)?;
    }
    let scripts = Scripts::on().level(Level::Sandbox).backend(Backend::Podman).image(IMAGE);
    let hive = Hive::builder().home(home.path()).skills(&skill).scripts(scripts).build().await?;
    let volume = format!("--volume={}:/demo:ro", skill.display());
    let plain =
        podman(&["run", "--detach", "--rm", "--network=none", &volume, IMAGE, "sleep", "900"])?;

    println!(
        "| Script | `podman exec` | `run_script` | `run_command` | First script |\n|---|---|---|---|---|"
    );
    for (script, _) in SCRIPTS {
        let start = Instant::now();
        let bench = hive.workbench("/demo").await?;
        ensure!(bench.run_script("demo", script, [""; 0]).await?.output.succeeded());
        let first = start.elapsed().as_secs_f64();
        // All take turns, so that a change in the machine's load falls on all alike.
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            let start = Instant::now();
            podman(&["exec", &plain, "python3", &format!("/demo/{script}")])?;
            times[0].push(start.elapsed().as_secs_f64());
            let start = Instant::now();
            ensure!(bench.run_script("demo", script, [""; 0]).await?.output.succeeded());
            times[1].push(start.elapsed().as_secs_f64());
            let start = Instant::now();
            ensure!(bench.run_command(format!("python3 {script}")).await?.output.succeeded());
            times[2].push(start.elapsed().as_secs_f64());
        }
        bench.close().await;
        let [exec, as_script, as_command] = times.map(median);
        println!(
            "| {script} | {:.0} ms | {:.2}× | {:.2}× | {:.0} ms |",
            exec * 1000.0,
            as_script / exec,
            as_command / exec,
            first * 1000.0
        );
    }
    podman(&["kill", &plain]).map(drop)
}

fn podman(args: &[&str]) -> Result<String> {
    let output = Command::new("podman").args(args).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().into())
}
