//! The whole `hive` process on many real SKILL.md files, against `cat` of the same files.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::data::Data;
use crate::table::Target::{self, AtMost};
use crate::table::{Row, median};

const QUERY: &str = "extract the tables from this PDF and write tests for the code";
/// As many paths as safely fit on one command line.
const PATHS_PER_CAT: usize = 10_000;

/// Seconds, and MiB at the peak.
struct Cost {
    time: f64,
    memory: f64,
}

pub(crate) fn measure(hive: &Path, data: &Data) -> Result<Vec<Row>> {
    let corpus = corpus(data)?;
    let (cat, small) = Tree::new(hive, &corpus, 10_000)?.measure(7)?;
    let (_, large) = Tree::new(hive, &corpus, 100_000)?.measure(3)?;
    let [list, first_search, search] = &small;
    let against_cat = |what, cost: &Cost, target| {
        let name = format!(
            "10,000 skills: {what}, {:.0} ms against cat's {:.0} ms",
            cost.time * 1e3,
            cat * 1e3
        );
        Row::new(name, cost.time / cat, "×", target)
    };
    let mut rows = vec![
        against_cat("`hive list` with no index", list, AtMost(1.0)).against(9.0),
        Row::new("10,000 skills: `hive list`, peak memory", list.memory, " MiB", AtMost(64.0))
            .against(257.0),
        against_cat("`hive search` with no index", first_search, Target::None),
        against_cat("`hive search` with a current index", search, AtMost(0.5)),
    ];
    for ((what, small), large) in
        ["`list`", "first `search`", "later `search`"].iter().zip(&small).zip(&large)
    {
        let name = |of| format!("100,000 skills against 10,000: {what}, {of}");
        rows.push(Row::new(name("time"), large.time / small.time, "×", Target::None));
        rows.push(Row::new(name("memory"), large.memory / small.memory, "×", Target::None));
    }
    Ok(rows)
}

/// `hive prompt` and `hive hook` against `hive search`, with 1,000 skills and a current index.
pub(crate) fn against_search(hive: &Path, data: &Data) -> Result<Vec<Row>> {
    let tree = Tree::new(hive, &corpus(data)?, 1000)?;
    let event = tree.root.path().join("event.json");
    let mut times = [const { Vec::new() }; 3];
    for case in data.cases("skill-evals")?.iter().filter(|case| !case.expect.is_empty()).step_by(6)
    {
        fs::write(&event, serde_json::json!({ "prompt": case.query }).to_string())?;
        for (args, times) in [&["search", &case.query][..], &["prompt", &case.query], &["hook"]]
            .iter()
            .zip(&mut times)
        {
            times.push(tree.time(tree.hive(args, false).stdin(fs::File::open(&event)?))?);
        }
    }
    let [search, prompt, hook] = times.map(median);
    Ok(vec![
        Row::new("1,000 skills: `hive search`", search * 1e3, " ms", Target::None),
        Row::new("1,000 skills: `hive prompt`, against that", prompt / search, "×", AtMost(2.0)),
        Row::new("1,000 skills: `hive hook`, against that", hook / search, "×", AtMost(2.0)),
    ])
}

/// The text of each public skill that has a line for its name.
fn corpus(data: &Data) -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let archive = data.0.join("skills/skills.tar.gz");
    let listed = Command::new("tar").arg("xvzf").arg(&archive).current_dir(&folder).output()?;
    ensure!(listed.status.success(), "cannot unpack {}", archive.display());
    let paths = String::from_utf8(listed.stdout)?;
    let texts = paths
        .lines()
        .filter(|it| it.ends_with("/SKILL.md"))
        .map(|it| fs::read_to_string(folder.path().join(it)));
    let texts = texts.collect::<io::Result<Vec<_>>>()?;
    Ok(texts.into_iter().filter(|text| text.starts_with("---\nname: ")).collect())
}

struct Tree<'a> {
    hive: &'a Path,
    root: TempDir,
    files: Vec<PathBuf>,
}

impl<'a> Tree<'a> {
    fn new(hive: &'a Path, corpus: &[String], skills: usize) -> Result<Self> {
        let (root, mut files) = (tempfile::tempdir()?, Vec::new());
        for (number, text) in corpus.iter().cycle().take(skills).enumerate() {
            let rest = text.splitn(3, '\n').nth(2).context("a skill ends after its name")?;
            let folder = Path::new("skills").join(format!("skill-{number}"));
            fs::create_dir_all(root.path().join(&folder))?;
            files.push(folder.join("SKILL.md"));
            fs::write(
                root.path().join(folder).join("SKILL.md"),
                format!("---\nname: skill-{number}\n{rest}"),
            )?;
        }
        // Or the kernel would be writing them out during the measurement.
        Command::new("sync").status()?;
        Ok(Self { hive, root, files })
    }

    /// The time of `cat`, and the cost of `list`, of a first `search` and of a later one.
    fn measure(&self, runs: usize) -> Result<(f64, [Cost; 3])> {
        let steps = [
            (&["list"][..], true),
            (&["search", QUERY][..], true),
            (&["search", QUERY][..], false),
        ];
        let (mut cat, mut times) = (Vec::new(), [const { Vec::new() }; 3]);
        for _ in 0..runs {
            cat.push(
                self.files
                    .chunks(PATHS_PER_CAT)
                    .map(|it| self.time(Command::new("cat").args(it)))
                    .sum::<Result<f64>>()?,
            );
            for ((args, is_cold), times) in steps.iter().zip(&mut times) {
                times.push(self.time(&mut self.hive(args, *is_cold))?);
            }
        }
        let mut costs = times.map(|times| Cost { time: median(times), memory: 0.0 });
        for ((args, is_cold), cost) in steps.iter().zip(&mut costs) {
            let more: &[&str] = if args[0] == "search" { &["--top", "3000"] } else { &[] };
            cost.memory = self.peak_memory(self.hive(args, *is_cold).args(more))?;
        }
        Ok((median(cat), costs))
    }

    fn hive(&self, args: &[&str], is_cold: bool) -> Command {
        let home = self.root.path().join("home");
        if is_cold {
            fs::remove_dir_all(&home).ok();
        }
        let mut command = Command::new(self.hive);
        command.args(args).args(["--skills", "skills"]).env("HIVE_HOME", home);
        command
    }

    fn time(&self, command: &mut Command) -> Result<f64> {
        let start = Instant::now();
        let status =
            command.current_dir(&self.root).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        ensure!(status.success(), "{} failed", command.get_program().display());
        Ok(start.elapsed().as_secs_f64())
    }

    /// Asks Linux while the process, its work done, waits to print more than a pipe holds.
    fn peak_memory(&self, command: &mut Command) -> Result<f64> {
        let mut child =
            command.current_dir(&self.root).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        child.stdout.as_mut().context("no pipe")?.read_exact(&mut [0])?;
        let status = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        child.wait_with_output()?;
        let peak = status.lines().find_map(|it| it.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.context("the process had ended")?.trim().parse::<f64>()? / 1024.0)
    }
}
