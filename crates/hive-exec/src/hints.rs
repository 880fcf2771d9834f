//! Which grant or setting would have let a script go on, judged from what it printed.

use std::cell::LazyCell;
use std::path::Path;

use hive_core::Setting;
use hive_sandbox::{Level, Output, Protection};

use crate::{Job, environment};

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
    "Couldn't connect",
    "Failed to connect",
];
const MISSING_PYTHON: &[&str] =
    &["No module named", "No matching distribution", "there is no index here"];
const MISSING_NPM: &[&str] = &["Cannot find module", "Cannot find package", "ENOTCACHED"];
/// Every script gets its own value of these.
const STANDING_VARIABLES: &[&str] =
    &["HOME", "LANG", "LOGNAME", "PATH", "PWD", "PYTHONPATH", "TMPDIR", "USER"];

/// It blocks.
pub(crate) fn for_output(output: &Output, job: &Job) -> Vec<String> {
    let (level, checked) = (job.level(), &*job.checked);
    let clues = Clues { output, job };
    let mut hints = Vec::new();
    if level > Level::Basic && output.paths_denied.is_empty() {
        hints.extend(clues.network());
        hints.extend(clues.files(!hints.is_empty()));
        hints.extend(clues.variable().map(|name| clues.about_variable(name)));
        hints.extend(clues.program());
        if !hints.is_empty() && checked.manifests().all(|it| it.permissions.is_some()) {
            hints.push("the skill declares `permissions`, so those must ask for it too".into());
        }
    }
    if !output.paths_denied.is_empty() {
        hints.push(format!(
            "not changed: {}. Such a file is protected, since it decides what may run in its folder; the \
             user can change it, or grant exactly that path with {}",
            output.paths_denied.join(", "),
            Setting::AllowWrite("")
        ));
        if clues.said(&["unable to unlink", "unable to create file", "cannot create directory"]) {
            hints.push(
                "git may have gone on without that change, so look at `git status` before a commit"
                    .into(),
            );
        }
    }
    if output.protections.contains(&Protection::HostProxy)
        && clues.said(&["invalid peer certificate"])
    {
        hints.push("the host does not trust that server's certificate; SSL_CERT_FILE names the ones that it trusts".into());
    }
    if clues.said(&["cross-device link"]) {
        hints.push("those folders are on different file systems, so copy the file, as `mv` and `shutil.move` do".into());
    }
    if output.disk_full {
        hints.push(format!(
            "the workbench has passed its disk quota, which also ends its background processes; remove large files, or raise it with {}",
            Setting::Disk
        ));
    }
    hints.extend(output.missing.clone().filter(|_| clues.wanted_a_machine()));
    if output.protections.contains(&Protection::NoExecute) && clues.said(DENIED) {
        hints.push("starting a program needs `execute: true` in the skill's permissions".into());
    }
    let is_present =
        |words: &[&str]| !output.succeeded() && words.iter().any(|it| output.stderr.contains(it));
    if (is_present(MISSING_PYTHON) || is_present(MISSING_NPM))
        && job.work.scratch.inferred.has_failed()
    {
        hints.push(format!(
            "a package could not be installed; one with no prebuilt form needs {}",
            Setting::Install("any")
        ));
    } else if is_present(MISSING_PYTHON) {
        hints.push(format!("add an undeclared Python package with {}", Setting::Package("NAME")));
    } else if is_present(MISSING_NPM) {
        hints.push(format!(
            "add an undeclared npm package with {}, or let npm itself fetch it with {}",
            Setting::Package("npm:NAME"),
            Setting::AllowNet
        ));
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

/// Whether a hint is about a missing package, which only the host can add.
pub(crate) fn is_for_host(hint: &str) -> bool {
    hint.starts_with("add an undeclared")
}

struct Clues<'a> {
    output: &'a Output,
    job: &'a Job,
}

impl Clues<'_> {
    /// What it complained with. A script that fails may do that on stdout.
    fn lines(&self) -> impl Iterator<Item = &str> {
        let stdout = self.output.stdout.lines().filter(|_| !self.output.succeeded());
        self.output.stderr.lines().chain(stdout)
    }

    fn hides_files(&self) -> bool {
        self.job.level() == Level::Sandbox
            || self.output.protections.contains(&Protection::Namespaces)
    }

    fn said(&self, words: &[&str]) -> bool {
        self.lines().any(|line| words.iter().any(|word| line.contains(word)))
    }

    /// Libraries open a socket just to see whether they can, so a denial alone is no clue.
    fn network(&self) -> Vec<String> {
        let (output, grants) = (self.output, &self.job.checked.grants);
        let is_silent = !output.succeeded() && output.stderr.trim().is_empty();
        let has_complained =
            is_silent || self.said(OFFLINE) || self.said(DENIED) && self.denied_path().is_none();
        let mut hints: Vec<_> = output
            .hosts_denied
            .iter()
            .map(|host| format!("it asked for {host}, which {} grants", Setting::AllowHost(host)))
            .collect();
        if output.protections.contains(&Protection::HostProxy) && self.said(OFFLINE) {
            hints.extend(hints.is_empty().then(|| {
                "the listed hosts are reached only by programs that honour HTTP_PROXY".into()
            }));
        } else if output.network_denied && has_complained
            || !grants.net && output.protections.contains(&Protection::Gvisor) && self.said(OFFLINE)
        {
            let (one, all) = (Setting::AllowHost("HOST"), Setting::AllowNet);
            hints.push(format!(
                "it asked for the network, which {all} grants, or {one} for one host"
            ));
            if output.protections.contains(&Protection::Namespaces)
                && self.said(&["localhost", "127.0.0.1"])
            {
                hints.push("localhost is the sandbox's own, and has only the servers that scripts have started".into());
            }
        }
        hints
    }

    /// Whether it may have needed what only a lasting sandbox has.
    fn wanted_a_machine(&self) -> bool {
        let line =
            if self.job.checked.script.is_none() { &self.job.checked.call.script } else { "" };
        let has_background =
            line.replace("&&", "").replace(">&", "").replace("&>", "").contains('&');
        has_background
            || ["LibreOffice", "javaldx", "hromium"]
                .iter()
                .any(|name| self.output.stdout.contains(name) || self.output.stderr.contains(name))
            || !self.output.succeeded()
                && (self.output.network_denied
                    || self.said(DENIED)
                    || self.said(&["cannot find name"]))
    }

    fn about_variable(&self, name: &str) -> String {
        let mut owners = self.job.machine.scripts.own_grants.iter();
        if let Some((skill, _)) = owners.find(|(_, grants)| grants.is_named_in(name)) {
            return format!(
                "{name} is granted only to the scripts of `{skill}`, and to a command that uses no other skill"
            );
        }
        let plain = format!("it names {name}, which {} grants", Setting::AllowEnv(name));
        if !environment::sounds_secret(name) {
            return plain;
        }
        format!(
            "{plain}; with {} it can use the key and never see it",
            Setting::Secret(&format!("{name}@HOST"))
        )
    }

    /// A program that the shell did not find, though the user has it.
    fn program(&self) -> Option<String> {
        let name = self
            .lines()
            .find_map(|line| line.strip_suffix(": command not found")?.rsplit(' ').next())?;
        let found = which::which(name).ok().filter(|_| !name.contains('/'))?;
        let folder = found.parent()?.to_string_lossy();
        Some(format!(
            "{name} is outside its grants; add it with {} {}",
            Setting::AllowRead(&folder),
            Setting::AllowEnv("PATH")
        ))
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
                let has_own = self.output.protections.contains(&Protection::Namespaces);
                let temp = if path.starts_with("/tmp/") && !has_own {
                    "; TMPDIR needs no grant"
                } else {
                    ""
                };
                Some(format!(
                    "{path} is outside its grants; use the work folder, or add it with {ways}{temp}"
                ))
            }
            None if self.said(DENIED) && !is_explained => Some(format!(
                "other files need {ways}, and other programs' Unix sockets are closed"
            )),
            None => None,
        }
    }

    /// The last absolute path on a line that reports a denial. In a namespace, that looks like absence.
    fn denied_path(&self) -> Option<&str> {
        let mounts = LazyCell::new(|| self.job.mounts());
        let mut found = None;
        for line in self.lines() {
            let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
            let is_absent = self.hides_files() && has(ABSENT) && !self.output.succeeded();
            let words = line
                .split([' ', '\'', '"', '‘', '’'])
                .map(|word| word.trim_end_matches([':', ',']));
            for word in words.filter(|word| word.starts_with('/') && !word.starts_with("/dev/tcp"))
            {
                let path = Path::new(word);
                let is_skills =
                    self.job.checked.skills.iter().any(|(_, folder)| path.starts_with(folder));
                let is_hidden = || {
                    !mounts.iter().any(|mount| path.starts_with(&mount.path))
                        && !path.starts_with(self.job.work.scratch.path())
                        && !environment::is_system_program(path)
                        && (self.job.level() == Level::Sandbox
                            || path.exists()
                            || !path.starts_with("/tmp") && path.parent().is_some_and(Path::exists))
                };
                if !is_skills && (has(DENIED) || is_absent && is_hidden()) {
                    found = Some(word);
                }
            }
        }
        found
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
        let grants = &self.job.checked.grants;
        let is_withheld = |name: &&str| {
            std::env::var_os(name).is_some() && !grants.variables().any(|granted| granted == name)
        };
        words.filter(is_name).take(100).find(is_withheld).filter(|_| !self.output.succeeded())
    }
}
