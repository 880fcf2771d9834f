//! Times a Python script's start at each level against bare, and weighs the host under a flood.
#![expect(clippy::print_stdout, reason = "a measurement reports to the terminal")]

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use hive_facade::models::{Reply, ScriptedModel};
use hive_facade::scripts::{Level, ScriptCall, Scripts};
use hive_facade::{Event, Hive};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 100;
/// It imports what a typical skill's script does.
const SCRIPT: &str = "import argparse, json, pathlib\nprint(json.dumps('hello'))";
const FLOOD: &str = "import sys\nprint('HEAD')\nfor _ in range(1024): sys.stdout.write('x' * (1 << 20))\nprint('TAIL')";

fn main() -> Result<()> {
    let host = std::env::args().nth(1).unwrap_or_default();
    if !["small", "large"].contains(&host.as_str()) {
        hive_facade::scripts::enable_helper();
    }
    if host.is_empty() {
        // Whether the helper is on holds for a whole process, so each host is one.
        println!(
            "| Host | Script | Bare | `basic` | `strict` | `sandbox` |\n|---|---|---|---|---|---|"
        );
        for host in ["small", "large", "large-helped", "flood"] {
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
    let ballast = vec![1_u8; if host.starts_with("large") { 2 << 30 } else { 0 }];
    tokio::runtime::Runtime::new()?.block_on(async {
        match host.as_str() {
            "flood" => flood(folder.path()).await,
            "small" => start_up("Small", folder.path()).await,
            "large" => start_up("2 GB", folder.path()).await,
            _ => start_up("2 GB, with the helper", folder.path()).await,
        }
    })?;
    std::hint::black_box(ballast);
    Ok(())
}

/// The four take turns, so that a change in the machine's load falls on all alike.
async fn start_up(host: &str, folder: &Path) -> Result<()> {
    let python =
        Command::new("python3").args(["-Ic", "import sys; print(sys.executable)"]).output()?.stdout;
    let python = String::from_utf8(python)?;
    let hive = |level| {
        Hive::builder()
            .home(folder)
            .skills(folder.join("demo"))
            .scripts(Scripts::on().level(level))
            .build()
    };
    let hives =
        [hive(Level::Basic).await?, hive(Level::Strict).await?, hive(Level::Sandbox).await?];
    for script in ["usual.py", "empty.py"] {
        let mut times = [const { Vec::new() }; 4];
        for _ in 0..ROUNDS {
            let start = Instant::now();
            assert!(
                Command::new(python.trim())
                    .arg(folder.join("demo").join(script))
                    .output()?
                    .status
                    .success()
            );
            times[0].push(start.elapsed());
            for (hive, times) in hives.iter().zip(&mut times[1..]) {
                let start = Instant::now();
                assert!(hive.exec(ScriptCall::new("demo", script)).await?.output.succeeded());
                times.push(start.elapsed());
            }
        }
        let [bare, basic, strict, sandbox] = times.map(median_ms);
        println!(
            "| {host} | {script} | {bare:.1} ms | {:.2}× | {:.2}× | {:.2}× |",
            basic / bare,
            strict / bare,
            sandbox / bare
        );
    }
    Ok(())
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
