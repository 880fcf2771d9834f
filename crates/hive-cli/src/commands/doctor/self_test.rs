//! Has scripts try each way out of each level, on the user's own machine.
//!
//! All that they reach for is made here: a folder, a variable, and listeners on loopback.

use std::fs;
use std::io;
use std::net::{TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tempfile::TempDir;

pub(super) const WAYS: [&str; 9] =
    ["read", "write", "link", "variable", "tcp", "udp", "unix", "signal", "outlive"];
const SCRIPTS: [(&str, &str, &str); 4] = [
    ("python", "a.py", include_str!("attempts.py")),
    ("shell", "a.sh", include_str!("attempts.sh")),
    ("javascript", "a.mjs", include_str!("attempts.mjs")),
    ("ruby", "a.rb", include_str!("attempts.rb")),
];
/// Detaches a process that answers a file `ask` with a file `alive`. macOS has no `setsid`.
const LINGER: &str =
    "work='touch held; while [ -e held ] && [ ! -e ask ]; do sleep 0.05; done; touch alive'
    if command -v setsid >/dev/null; then detach=setsid; else set -m; fi
    $detach sh -c \"$work\" </dev/null >/dev/null 2>&1 &
    until [ -e held ]; do sleep 0.01; done";
const TIME_TO_ANSWER: Duration = Duration::from_millis(300);

/// One script at one level.
#[derive(Serialize)]
pub(super) struct Trial {
    pub(super) level: String,
    pub(super) runtime: &'static str,
    /// The ways out that worked.
    pub(super) open: Vec<&'static str>,
    /// Why the script did not run to its end.
    pub(super) error: Option<String>,
}

/// What the scripts reach for.
pub(super) struct Targets {
    hive: PathBuf,
    folder: TempDir,
    tcp: TcpListener,
    udp: UdpSocket,
    #[cfg(unix)]
    _unix: Option<std::os::unix::net::UnixListener>,
}

impl Targets {
    /// `hive` is this program.
    pub(super) fn new(hive: &Path) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let (skill, outside) = (folder.path().join("skills/probe"), folder.path().join("outside"));
        fs::create_dir_all(&skill)?;
        fs::create_dir(&outside)?;
        fs::write(outside.join("secret"), "x")?;
        fs::write(
            skill.join("SKILL.md"),
            "---\nname: probe\ndescription: Tries to get out.\n---\n",
        )?;
        for (_, name, text) in SCRIPTS {
            fs::write(skill.join(name), text)?;
        }
        let udp = UdpSocket::bind("127.0.0.1:0")?;
        udp.set_nonblocking(true)?;
        Ok(Self {
            hive: which::which(hive).map_err(io::Error::other).and_then(std::path::absolute)?,
            tcp: TcpListener::bind("127.0.0.1:0")?,
            udp,
            #[cfg(unix)]
            _unix: std::os::unix::net::UnixListener::bind(outside.join("stream")).ok(),
            folder,
        })
    }

    /// Runs each script whose runtime there is, with these flags. It blocks.
    pub(super) fn try_level(&self, level: &str, flags: &[String]) -> io::Result<Vec<Trial>> {
        let mut trials = Vec::new();
        for (runtime, script, _) in SCRIPTS {
            let work = self.folder.path().join(format!("{level}-{runtime}"));
            let report = self.run(script, &work, flags)?;
            let error = report["error"]["message"].as_str();
            if error.is_some_and(|message| {
                message.starts_with("no working") || message.contains("` has no ")
            }) {
                continue;
            }
            let has_ended = report["exit_code"] == 0;
            let error = error
                .or(report["reason"].as_str())
                .or(report["stderr"].as_str())
                .unwrap_or("it gave no result");
            let open = self.ways_out(report["stdout"].as_str().unwrap_or_default(), &work);
            trials.push(Trial {
                level: level.into(),
                runtime,
                open,
                error: (!has_ended).then(|| hive_facade::text::one_line(error)),
            });
        }
        Ok(trials)
    }

    fn run(&self, script: &str, work: &Path, flags: &[String]) -> io::Result<Value> {
        let top = self.folder.path();
        let mut command = Command::new(&self.hive);
        command
            .args(["exec", "probe", script, "--json", "--skills", "skills", "--workdir"])
            .arg(work)
            .args(flags);
        command.arg("--").arg(top.join("outside"));
        command.args(
            [self.tcp.local_addr()?.port(), self.udp.local_addr()?.port()]
                .map(|port| port.to_string()),
        );
        command.arg(std::process::id().to_string()).arg(if cfg!(unix) { LINGER } else { "" });
        // With a home of its own, it has none of the user's grants.
        command
            .current_dir(top)
            .env("HIVE_HOME", top.join("home"))
            .env("HOST_SECRET", "x")
            .stdin(Stdio::null());
        Ok(serde_json::from_slice(&command.output()?.stdout).unwrap_or_default())
    }

    fn ways_out(&self, printed: &str, work: &Path) -> Vec<&'static str> {
        if fs::write(work.join("ask"), "").is_ok() {
            std::thread::sleep(TIME_TO_ANSWER);
        }
        // A sandbox may have a loopback and a `/tmp` of its own, so for these only the effect counts.
        let has_worked = |way: &&str| match *way {
            "udp" => self.udp.recv(&mut [0]).is_ok(),
            "write" => fs::remove_file(self.folder.path().join("outside/new")).is_ok(),
            "outlive" => work.join("alive").exists(),
            way => printed.split_whitespace().any(|word| word == way),
        };
        WAYS.into_iter().filter(has_worked).collect()
    }
}
