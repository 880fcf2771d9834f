//! Which grant or setting would have let a script go on, judged from what it printed.

use hive_sandbox::{Level, Output, Protection};

use crate::job::Job;

const DENIED: &[&str] =
    &["ermission denied", "not permitted", "EACCES", "Read-only file system", "EROFS"];
const ABSENT: &[&str] = &["No such file or directory", "ENOENT"];
const OFFLINE: &[&str] = &[
    "name resolution",
    "not resolve",
    "getaddrinfo",
    "EAI_AGAIN",
    "nreachable",
    "onnection refused",
    "ECONNREFUSED",
    "fetch failed",
];
/// Every script gets its own value of these.
const STANDING_VARIABLES: &[&str] =
    &["HOME", "LANG", "LOGNAME", "PATH", "PWD", "PYTHONPATH", "TMPDIR", "USER"];

/// Words in the output, and what they mean at any level.
const SYMPTOMS: &[(&[&str], &str)] = &[
    (
        &["No module named"],
        "add an undeclared Python package with --package NAME, or under `scripts.packages`",
    ),
    (
        &["Cannot find module", "Cannot find package"],
        "add an undeclared npm package with --package npm:NAME, or under `scripts.packages`",
    ),
    (
        &["\\r'", "\r: "],
        "if the script has Windows line endings, which a shell cannot read, save it with LF",
    ),
    (&["File too large", "EFBIG"], "`scripts.max_file_size` limits a file's size"),
];

pub(crate) fn for_output(output: &Output, level: Level, job: &Job) -> Vec<String> {
    let clues = Clues { output, level, job };
    let mut hints = Vec::new();
    if level > Level::Basic {
        hints.extend(clues.network());
        hints.extend(clues.files(!hints.is_empty()));
        hints.extend(
            clues
                .variable()
                .map(|name| format!("it names {name}, which --allow-env {name} grants")),
        );
        if !hints.is_empty() && job.manifests().all(|it| it.permissions.is_some()) {
            hints.push("the skill declares `permissions`, so those must ask for it too".into());
        }
    }
    if output.protections.contains(&Protection::NoExecute) && clues.said(DENIED) {
        hints.push("starting a program needs `execute: true` in the skill's permissions".into());
    }
    let is_present =
        |words: &[&str]| !output.succeeded() && words.iter().any(|it| output.stderr.contains(it));
    hints.extend(
        SYMPTOMS.iter().filter(|(words, _)| is_present(words)).map(|(_, hint)| (*hint).to_owned()),
    );
    if output.stdout.contains(char::REPLACEMENT_CHARACTER) {
        hints
            .push("bytes that are not UTF-8 were replaced; binary results belong in a file".into());
    }
    hints
}

struct Clues<'a> {
    output: &'a Output,
    level: Level,
    job: &'a Job,
}

impl Clues<'_> {
    /// What it complained with. A script that fails may do that on stdout.
    fn lines(&self) -> impl Iterator<Item = &str> {
        let stdout = self.output.stdout.lines().filter(|_| !self.output.succeeded());
        self.output.stderr.lines().chain(stdout)
    }

    fn said(&self, words: &[&str]) -> bool {
        self.lines().any(|line| words.iter().any(|word| line.contains(word)))
    }

    /// Libraries open a socket just to see whether they can, so a denial alone is no clue.
    fn network(&self) -> Vec<String> {
        let (output, grants) = (self.output, &self.job.grants);
        let is_silent = !output.succeeded() && output.stderr.trim().is_empty();
        let has_complained =
            is_silent || self.said(OFFLINE) || self.said(DENIED) && self.denied_path().is_none();
        let mut hints: Vec<_> = output
            .hosts_denied
            .iter()
            .map(|it| format!("it asked for {it}, which --allow-host {it} grants"))
            .collect();
        if output.protections.contains(&Protection::HostProxy) && self.said(OFFLINE) {
            hints.push(
                "the listed hosts are reached only by programs that honour HTTP_PROXY".into(),
            );
        } else if output.network_denied && has_complained
            || !grants.net && output.protections.contains(&Protection::Gvisor) && self.said(OFFLINE)
        {
            let list =
                if self.level == Level::Sandbox { ", or --allow-host for one host" } else { "" };
            hints.push(format!("it asked for the network, which --allow-net grants{list}"));
        }
        hints
    }

    fn files(&self, is_explained: bool) -> Option<String> {
        match self.denied_path() {
            Some(path) => {
                let temp = if path.starts_with("/tmp/") { "; TMPDIR needs no grant" } else { "" };
                Some(format!("{path} is outside its grants; add it with --file, --allow-read or --allow-write{temp}"))
            }
            None if self.said(DENIED) && !is_explained => Some(
                "other files need --file, --allow-read or --allow-write, and other programs' Unix sockets are closed".into(),
            ),
            None => None,
        }
    }

    /// The last absolute path on a line that reports a denial. In a namespace, that looks like absence.
    fn denied_path(&self) -> Option<&str> {
        let is_denial = |line: &&str| {
            let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
            has(DENIED) || self.level == Level::Sandbox && has(ABSENT)
        };
        let is_own = |path: &str| {
            self.job.skills.iter().any(|(_, folder)| folder.join(path).starts_with(folder))
        };
        let words =
            self.lines().filter(is_denial).flat_map(|line| line.split([' ', '\'', '"', '‘', '’']));
        words
            .map(|word| word.trim_end_matches([':', ',']))
            .filter(|it| it.starts_with('/') && !is_own(it) && !it.starts_with("/dev/tcp"))
            .last()
    }

    /// A variable that the output names, that the host has, and that the script did not get.
    fn variable(&self) -> Option<&str> {
        let words =
            self.lines().flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        let is_name = |it: &&str| {
            it.len() > 2
                && !it.contains(|c: char| c.is_ascii_lowercase())
                && !STANDING_VARIABLES.contains(it)
        };
        let is_withheld = |name: &&str| {
            std::env::var_os(name).is_some() && !self.job.grants.env.iter().any(|it| it == name)
        };
        words.filter(is_name).take(100).find(is_withheld).filter(|_| !self.output.succeeded())
    }
}
