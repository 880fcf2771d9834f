//! A server's memory over many tasks, each of which runs a confined script and leaves a file.

use std::io::Write;
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};

use crate::serving::{Server, TOKEN};
use crate::table::{Row, Target};

const CLIENTS: usize = 64;
const STAGES: [usize; 5] = [500, 5_000, 10_000, 20_000, 30_000];

pub(crate) fn measure(hive: &Path) -> Result<Vec<Row>> {
    let root = tempfile::tempdir()?;
    let skill = root.path().join("skills/note");
    std::fs::create_dir_all(&skill)?;
    std::fs::write(skill.join("SKILL.md"), "---\nname: note\ndescription: Writes a note.\n---\n")?;
    std::fs::write(
        skill.join("skill.json"),
        r#"{"triggers": [{"intent": "note", "script": "note.sh"}]}"#,
    )?;
    std::fs::write(skill.join("note.sh"), "echo 1 > note.txt; echo 1")?;
    let mut command = Command::new(hive);
    command
        .args("serve --listen 127.0.0.1:0 --rate 0 --skills skills".split(' '))
        .current_dir(root.path());
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HIVE_HOME", root.path().join("home"))
        .env("HIVE_TOKEN", TOKEN);
    let (server, address) = Server::start(&mut command)?;

    let (mut rows, mut done, began) = (Vec::new(), 0, Instant::now());
    for stage in STAGES {
        let next = AtomicUsize::new(std::mem::replace(&mut done, stage));
        let client = || {
            while next.fetch_add(1, Ordering::Relaxed) < stage {
                run_task(&address)?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let clients: Vec<_> = (0..CLIENTS).map(|_| scope.spawn(client)).collect();
            clients.into_iter().try_for_each(|client| {
                client.join().unwrap_or_else(|_| Err(anyhow!("a client panicked")))
            })
        })?;
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.0.id()))?;
        let field = |name: &str| {
            status.lines().find_map(|line| {
                line.strip_prefix(name)?.split_whitespace().next()?.parse::<f64>().ok()
            })
        };
        let (kibibytes, threads) =
            field("VmRSS:").zip(field("Threads:")).context("Linux reports no VmRSS")?;
        let measure = format!(
            "Memory after {stage} tasks, with {threads} threads, at {:.0} s",
            began.elapsed().as_secs_f64()
        );
        rows.push(Row::new(measure, kibibytes / 1024.0, " MiB", Target::None));
    }
    Ok(rows)
}

fn run_task(address: &str) -> Result<()> {
    let (mut stream, body) = (TcpStream::connect(address)?, r#"{"intent": "note"}"#);
    let head = format!(
        "Host: {address}\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\nContent-Length: {}",
        body.len()
    );
    stream.write_all(format!("POST /tasks HTTP/1.0\r\n{head}\r\n\r\n{body}").as_bytes())?;
    let answer = std::io::read_to_string(stream)?;
    ensure!(answer.contains(r#""files":["note.txt"]"#), "{answer}");
    Ok(())
}
