//! How soon a change at one registry server reaches two nodes of another, over one bucket.

use std::io::Write;
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::serving::{Server, TOKEN};
use crate::table::{Row, Target, median};

const PUBLISHED: usize = 200;
const ROUNDS: usize = 20;
const S3: &str = "weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
    -master.volumeSizeLimitMB=64 -volume.max=100 -master.port=22101 -volume.port=22102 \
    -filer.port=22103 -s3 -s3.port=22104 -s3.port.iceberg=0";
const BUCKET: &str =
    "curl -sf -X PUT --aws-sigv4 aws:amz:us-east-1:s3 -u dummy:dummy http://127.0.0.1:22104/hive";
const STORE: &str = "--store s3://hive?endpoint=http://127.0.0.1:22104";

pub(crate) fn measure(hive: &Path) -> Result<Vec<Row>> {
    let folder = tempfile::tempdir()?;
    let root = folder.path();
    let command = |home: &str, line: &str| {
        let mut words = line.split_whitespace();
        let program = words.next().map(|it| if it == "hive" { hive } else { it.as_ref() });
        let mut command = Command::new(program.unwrap_or(hive));
        command.args(words).current_dir(root).env_clear().env("HIVE_HOME", root.join(home));
        let secrets =
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "HIVE_TOKEN", "HIVE_NODE_TOKEN"];
        command.envs(secrets.map(|it| (it, TOKEN))).env("AWS_EC2_METADATA_DISABLED", "true");
        command
            .envs(std::env::var_os("PATH").map(|it| ("PATH", it)))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    };
    let _s3 = Server(command("", S3).spawn().context("install SeaweedFS")?);
    wait(|| Ok(command("", BUCKET).status()?.success()))?;
    let serve = |home: &str, flags: &str| {
        Server::start(&mut command(
            home,
            &format!("hive serve --listen 127.0.0.1:0 --rate 0 {flags}"),
        ))
    };
    let ((_front, front), (_back, back)) = (serve("front", STORE)?, serve("back", STORE)?);
    let change = |line: &str| {
        ensure!(
            command("user", &format!("hive {line} http://{front}")).status()?.success(),
            "`{line}` failed"
        );
        Ok(())
    };
    let write = |folder: String, name: &str| {
        std::fs::create_dir_all(root.join(&folder))?;
        let text = format!(
            "---\nname: {name}\ndescription: Fires {name} in a kiln.\nversion: 1.0.0\n---\nFire it.\n"
        );
        std::fs::write(root.join(folder).join("SKILL.md"), text)
    };
    (0..PUBLISHED).try_for_each(|it| write(format!("stock/s{it}"), &format!("s{it}")))?;
    change("publish stock --to")?;
    let follow = format!("--follow http://{back}");
    let nodes = [serve("east", &follow)?, serve("west", &follow)?];

    let mut times =
        [("A published skill", Vec::new()), ("A policy", Vec::new()), ("A yank", Vec::new())];
    for round in 0..ROUNDS {
        let (name, denied) = (format!("new{round}"), format!("s{round}"));
        write(name.clone(), &name)?;
        std::fs::write(root.join("policy.yaml"), format!("deny_skills: [{denied}]"))?;
        let changes = [
            (format!("publish {name} --to"), &name, true),
            ("policy set policy.yaml --to".into(), &denied, false),
            (format!("yank {name}@1.0.0 --from"), &name, false),
        ];
        for ((line, skill, is_wanted), (_, times)) in changes.into_iter().zip(&mut times) {
            // Or each change would come just after the server has looked.
            std::thread::sleep(Duration::from_millis(fastrand::u64(..400)));
            ensure!(has(&nodes[0].1, skill)? != is_wanted, "`{line}` would change nothing");
            let began = Instant::now();
            change(&line)?;
            nodes.iter().try_for_each(|node| wait(|| Ok(has(&node.1, skill)? == is_wanted)))?;
            times.push(began.elapsed().as_secs_f64());
        }
    }
    let row = |(what, times): (&str, Vec<f64>)| {
        let slowest = times.iter().copied().fold(0.0, f64::max);
        Row::new(
            format!("{what} at both nodes, at worst; the median is {:.2} s", median(times)),
            slowest,
            " s",
            Target::AtMost(2.0),
        )
    };
    Ok(times.map(row).into())
}

/// Showing a skill has the node fetch and judge it too.
fn has(address: &str, skill: &str) -> Result<bool> {
    let mut stream = TcpStream::connect(address)?;
    let head = format!("Host: {address}\r\nAuthorization: Bearer {TOKEN}");
    stream.write_all(format!("GET /skills/{skill} HTTP/1.0\r\n{head}\r\n\r\n").as_bytes())?;
    Ok(std::io::read_to_string(stream)?.starts_with("HTTP/1.0 200"))
}

fn wait(mut has_happened: impl FnMut() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !has_happened()? {
        ensure!(began.elapsed() < Duration::from_mins(1), "nothing happened for a minute");
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}
