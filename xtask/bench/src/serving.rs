//! `hive serve` with 10,000 skills on loopback: search under `wrk`, and many streams at once.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use hive_facade::routing::Case;
use serde_json::{Value, json};

use crate::data::{Data, Entry, Skills};
use crate::table::{Row, Target, median};

const SKILLS: usize = 10_000;
const STREAMS: usize = 500;
const CHUNKS: usize = 20;
pub(crate) const TOKEN: &str = "dummy";

pub(crate) struct Server(pub(crate) Child);

impl Server {
    /// Starts a `hive serve`, and gives its address too.
    pub(crate) fn start(command: &mut Command) -> Result<(Self, String)> {
        let (mut server, mut line) =
            (Self(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?), String::new());
        BufReader::new(server.0.stdout.take().context("no stdout")?).read_line(&mut line)?;
        Ok((server, line.split('/').nth(2).context("the server did not start")?.into()))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub(crate) fn measure(hive: &Path, data: &Data) -> Result<Vec<Row>> {
    let (catalog, cases) = (data.catalog("scale")?, data.cases("skill-evals")?);
    let rename = |(number, entry): (usize, &Entry)| {
        let mut entry = entry.clone();
        entry.name = format!("{}-{number}", entry.name);
        entry
    };
    let skills = Skills::write(
        &catalog.iter().cycle().take(SKILLS).enumerate().map(rename).collect::<Vec<_>>(),
    )?;
    let (root, model) = (skills.root(), TcpListener::bind("127.0.0.1:0")?);
    let models = json!({ "default": { "model": "openai:m", "base_url": format!("http://{}", model.local_addr()?) } });
    std::fs::write(
        root.join("hive.yaml"),
        json!({ "skills": ["skills"], "models": models, "model_concurrency": STREAMS }).to_string(),
    )?;
    let mut command = Command::new(hive);
    command
        .args("serve --listen 127.0.0.1:0 --rate 0 --skills skills --config hive.yaml".split(' '))
        .current_dir(root);
    command.env_clear().env("HIVE_HOME", root.join("home")).env("HIVE_TOKEN", TOKEN);
    let (_server, address) = &Server::start(&mut command)?;

    let words = |case: &Case| case.query.split_whitespace().take(4).collect::<Vec<_>>().join(" ");
    let search = |text: String| {
        format!(
            "/search?q={}",
            text.bytes().map(|it| format!("%{it:02x}")).collect::<Vec<_>>().concat()
        )
    };
    let rate = |paths: Vec<String>| median_rate(root, address, &paths);
    let health = rate(vec!["/health".into()])?;
    let short = rate(cases.iter().map(words).map(search).collect())?;
    let whole = rate(cases.iter().map(|it| it.query.clone()).map(search).collect())?;
    let (whole_answers, at_once, seconds) = streams(model, address);
    let share = |what, rate: f64| {
        Row::share(
            format!("Search by {what}, {rate:.0} a second, against {health:.0} for /health"),
            Some(rate / health),
            Target::AtLeast(25.0),
        )
    };
    Ok(vec![
        share("whole requests", whole),
        share("their first four words", short),
        Row::new(
            format!(
                "Streamed runs answered in full, with {at_once} open at once, in {seconds:.1} s"
            ),
            whole_answers as f64,
            "",
            Target::AtLeast(STREAMS as f64),
        ),
    ])
}

/// Of three runs of five seconds, which go round these paths.
fn median_rate(folder: &Path, address: &str, paths: &[String]) -> Result<f64> {
    let script = folder.join("paths.lua");
    let prepare = format!(
        "paths = {{'{}'}}\ninit = function() for i, p in ipairs(paths) do paths[i] = wrk.format(nil, p) end end",
        paths.join("','")
    );
    std::fs::write(
        &script,
        format!("{prepare}\nn = 0\nrequest = function() n = n % #paths + 1; return paths[n] end"),
    )?;
    let run = |_| {
        let mut wrk = Command::new("wrk");
        wrk.args(["-t1", "-c32", "-d5s", "-H", &format!("Authorization: Bearer {TOKEN}"), "-s"])
            .arg(&script);
        let report = String::from_utf8(
            wrk.arg(format!("http://{address}")).output().context("install wrk")?.stdout,
        )?;
        ensure!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
        Ok(report
            .lines()
            .find_map(|it| it.strip_prefix("Requests/sec:"))
            .context("wrk gave no rate")?
            .trim()
            .parse()?)
    };
    (0..3).map(run).collect::<Result<_>>().map(median)
}

/// How many clients got their own whole answer, how many were at the model at once, and the time.
fn streams(model: TcpListener, address: &str) -> (usize, usize, f64) {
    let arrived = Arc::new((Mutex::new(0), Condvar::new()));
    let counted = Arc::clone(&arrived);
    std::thread::spawn(move || {
        for stream in model.incoming().flatten() {
            let arrived = Arc::clone(&counted);
            std::thread::spawn(move || answer(stream, &arrived));
        }
    });
    let began = Instant::now();
    let whole = std::thread::scope(|scope| {
        let clients: Vec<_> =
            (0..STREAMS).map(|number| scope.spawn(move || ask(address, number))).collect();
        clients.into_iter().filter_map(|it| it.join().ok()?.ok()).filter(|it| *it).count()
    });
    (whole, arrived.0.lock().map_or(0, |it| *it), began.elapsed().as_secs_f64())
}

/// The scripted model says nothing until every run has reached it, and then echoes its message.
fn answer(stream: TcpStream, (count, all_here): &(Mutex<usize>, Condvar)) -> Result<()> {
    let (mut reader, mut length) = (BufReader::new(stream), 0);
    for line in reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()) {
        length =
            line.to_lowercase().strip_prefix("content-length: ").map_or(Ok(length), str::parse)?;
    }
    let request: Value = serde_json::from_reader(reader.by_ref().take(length))?;
    let mut count = count.lock().map_err(|_| anyhow!("poisoned"))?;
    *count += 1;
    all_here.notify_all();
    let is_late = all_here
        .wait_timeout_while(count, Duration::from_mins(1), |it| *it < STREAMS)
        .is_ok_and(|it| it.1.timed_out());
    ensure!(!is_late, "the runs were not all open at once");
    let mut stream = reader.into_inner();
    write!(
        stream,
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
    )?;
    let chunk =
        json!({ "choices": [{ "delta": { "content": request["messages"][1]["content"] } }] });
    for _ in 0..CHUNKS {
        stream.write_all(format!("data: {chunk}\n\n").as_bytes())?;
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(stream.write_all(b"data: [DONE]\n\n")?)
}

fn ask(address: &str, number: usize) -> Result<bool> {
    let message = format!("Summarise report {number}.");
    let body =
        json!({ "stream": true, "messages": [{ "role": "user", "content": message }] }).to_string();
    let mut stream = TcpStream::connect(address)?;
    let head = format!(
        "Host: {address}\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\nContent-Length: {}",
        body.len()
    );
    stream.write_all(
        format!("POST /v1/chat/completions HTTP/1.0\r\n{head}\r\n\r\n{body}").as_bytes(),
    )?;
    let answer = std::io::read_to_string(stream)?;
    Ok(answer.matches(&message).count() == CHUNKS
        && answer.contains("\"stop\"")
        && answer.ends_with("[DONE]\n\n"))
}
