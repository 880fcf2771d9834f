//! Times opening a sandbox, and a Python script's start in it, against bare and bubblewrap, and weighs the host under a flood.
#![expect(clippy::print_stdout, reason = "a measurement reports to the terminal")]

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use hive_facade::models::{Reply, ScriptedModel};
use hive_facade::scripts::{Level, Scripts};
use hive_facade::tools::Workbench;
use hive_facade::{Event, Hive};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 100;
/// It imports what a typical skill's script does.
const SCRIPT: &str = "import argparse, json, pathlib\nprint(json.dumps('hello'))";
const BUBBLEWRAP: &str = "--unshare-all --ro-bind / / --dev /dev --proc /proc";
const FLOOD: &str = "import sys\nprint('HEAD')\nfor _ in range(1024): sys.stdout.write('x' * (1 << 20))\nprint('TAIL')";

fn main() -> Result<()> {
    let host = std::env::args().nth(1).unwrap_or_default();
    if host.is_empty() {
        // Each host is a process, so that its memory is its own.
        println!(
            "| Host | Script | Bare | bubblewrap alone | `basic` | `strict` | `sandbox` | Opening |"
        );
        println!("|---|---|---|---|---|---|---|---|");
        for host in ["small", "large", "flood"] {
            assert!(Command::new(std::env::current_exe()?).arg(host).status()?.success());
        }
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("demo"))?;
    for (name, text) in
        [("SKILL.md", "Demo."), ("empty.py", ""), ("usual.py", SCRIPT), ("flood.py", FLOOD)]
    {
        fs::write(folder.path().join("demo").join(name), text)?;
    }
    let ballast = vec![1_u8; if host == "large" { 2 << 30 } else { 0 }];
    tokio::runtime::Runtime::new()?.block_on(async {
        match host.as_str() {
            "flood" => flood(folder.path()).await,
            "small" => start_up("Small", folder.path()).await,
            _ => start_up("2 GB", folder.path()).await,
        }
    })?;
    std::hint::black_box(ballast);
    Ok(())
}

/// All take turns, so that a change in the machine's load falls on all alike.
async fn start_up(host: &str, folder: &Path) -> Result<()> {
    let python =
        Command::new("python3").args(["-Ic", "import sys; print(sys.executable)"]).output()?.stdout;
    let python = String::from_utf8(python)?;
    let (mut hives, mut benches) = (Vec::new(), Vec::new());
    for &level in Level::ALL {
        let builder = Hive::builder().home(folder).skills(folder.join("demo"));
        let hive = builder.scripts(Scripts::on().level(level)).build().await?;
        benches.push(hive.workbench("/demo").await?);
        hives.push(hive);
    }
    for script in ["usual.py", "empty.py"] {
        let mut times = [const { Vec::new() }; 6];
        let [mut bare, mut wrapped] = [python.trim(), "/usr/bin/bwrap"].map(Command::new);
        wrapped.args(BUBBLEWRAP.split(' ')).arg(python.trim());
        for command in [&mut bare, &mut wrapped] {
            command.arg(folder.join("demo").join(script));
        }
        for _ in 0..ROUNDS {
            for (command, times) in [&mut bare, &mut wrapped].into_iter().zip(&mut times) {
                let start = Instant::now();
                assert!(command.output()?.status.success());
                times.push(start.elapsed());
            }
            for (bench, times) in benches.iter().zip(&mut times[2..]) {
                times.push(time(bench, script).await?);
            }
            let start = Instant::now();
            let new = hives[1].workbench("/demo").await?;
            time(&new, script).await?;
            times[5].push(start.elapsed());
            new.close().await;
        }
        let [bare, wrapped, basic, strict, sandbox, first] = times.map(median_ms);
        let ratios = [wrapped, basic, strict, sandbox].map(|time| format!("{:.2}×", time / bare));
        println!(
            "| {host} | {script} | {bare:.1} ms | {} | {:.1} ms |",
            ratios.join(" | "),
            first - strict
        );
    }
    Ok(())
}

async fn time(bench: &Workbench, script: &str) -> Result<Duration> {
    let start = Instant::now();
    assert!(bench.run_script("demo", script, [""; 0]).await?.output.succeeded());
    Ok(start.elapsed())
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}

async fn flood(folder: &Path) -> Result<()> {
    let call = Reply::call("run_script", json!({ "skill": "demo", "script": "flood.py" }));
    let model = ScriptedModel::new([call, Reply::say("Done")]);
    let builder = Hive::builder().home(folder).skills(folder.join("demo")).scripts(Scripts::on());
    let hive = builder.custom_model("default", model.clone()).build().await?;
    let before = status_kib("VmRSS:")?;
    let _kept: Vec<Event> = hive.stream("/demo").try_collect().await?;
    let growth = (status_kib("VmHWM:")? - before) / 1024.0;
    let requests = model.requests();
    let sent = requests[1].messages[2].text();
    assert!(sent.starts_with("HEAD") && sent.ends_with("TAIL"));
    println!(
        "\n1 GiB of output: the host's peak grew by {growth:.1} MiB, and the model got the head and the tail."
    );
    Ok(())
}

fn status_kib(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let value = status.split(field).nth(1).and_then(|rest| rest.split_whitespace().next());
    Ok(value.ok_or("no such field")?.parse()?)
}
