//! Which grant or setting would have let a script go on, judged from what it printed.

use hive_core::Setting;
use hive_sandbox::{Level, Output, Protection};

use crate::call::CheckedCall;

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

pub(crate) fn for_output(output: &Output, level: Level, checked: &CheckedCall) -> Vec<String> {
    let clues = Clues { output, level, checked };
    let mut hints = Vec::new();
    if level > Level::Basic {
        hints.extend(clues.network());
        hints.extend(clues.files(!hints.is_empty()));
        hints.extend(
            clues
                .variable()
                .map(|name| format!("it names {name}, which {} grants", Setting::AllowEnv(name))),
        );
        if !hints.is_empty() && checked.manifests().all(|it| it.permissions.is_some()) {
            hints.push("the skill declares `permissions`, so those must ask for it too".into());
        }
    }
    if output.protections.contains(&Protection::NoExecute) && clues.said(DENIED) {
        hints.push("starting a program needs `execute: true` in the skill's permissions".into());
    }
    let is_present =
        |words: &[&str]| !output.succeeded() && words.iter().any(|it| output.stderr.contains(it));
    if is_present(&["No module named"]) {
        hints.push(format!("add an undeclared Python package with {}", Setting::Package("NAME")));
    }
    if is_present(&["Cannot find module", "Cannot find package"]) {
        hints.push(format!("add an undeclared npm package with {}", Setting::Package("npm:NAME")));
    }
    if is_present(&["\\r'", "\r: "]) {
        hints.push(
            "if the script has Windows line endings, which a shell cannot read, save it with LF"
                .into(),
        );
    }
    if is_present(&["File too large", "EFBIG"]) {
        hints.push("`scripts.max_file_size` limits a file's size".into());
    }
    if output.stdout.contains(char::REPLACEMENT_CHARACTER) {
        hints
            .push("bytes that are not UTF-8 were replaced; binary results belong in a file".into());
    }
    hints
}

struct Clues<'a> {
    output: &'a Output,
    level: Level,
    checked: &'a CheckedCall,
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
        let (output, grants) = (self.output, &self.checked.grants);
        let is_silent = !output.succeeded() && output.stderr.trim().is_empty();
        let has_complained =
            is_silent || self.said(OFFLINE) || self.said(DENIED) && self.denied_path().is_none();
        let mut hints: Vec<_> = output
            .hosts_denied
            .iter()
            .map(|host| format!("it asked for {host}, which {} grants", Setting::AllowHost(host)))
            .collect();
        if output.protections.contains(&Protection::HostProxy) && self.said(OFFLINE) {
            hints.push(
                "the listed hosts are reached only by programs that honour HTTP_PROXY".into(),
            );
        } else if output.network_denied && has_complained
            || !grants.net && output.protections.contains(&Protection::Gvisor) && self.said(OFFLINE)
        {
            let list = if self.level == Level::Sandbox {
                format!(", or {} for one host", Setting::AllowHost(""))
            } else {
                String::new()
            };
            hints.push(format!(
                "it asked for the network, which {} grants{list}",
                Setting::AllowNet
            ));
        }
        hints
    }

    fn files(&self, is_explained: bool) -> Option<String> {
        let ways = format!(
            "{}, {} or {}",
            Setting::File(""),
            Setting::AllowRead(""),
            Setting::AllowWrite("")
        );
        match self.denied_path() {
            Some(path) => {
                let temp = if path.starts_with("/tmp/") { "; TMPDIR needs no grant" } else { "" };
                Some(format!("{path} is outside its grants; add it with {ways}{temp}"))
            }
            None if self.said(DENIED) && !is_explained => Some(format!(
                "other files need {ways}, and other programs' Unix sockets are closed"
            )),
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
            self.checked.skills.iter().any(|(_, folder)| folder.join(path).starts_with(folder))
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
            std::env::var_os(name).is_some() && !self.checked.grants.env.iter().any(|it| it == name)
        };
        words.filter(is_name).take(100).find(is_withheld).filter(|_| !self.output.succeeded())
    }
}
