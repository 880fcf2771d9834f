//! What a script's complaints say of the grants that it lacked.

use std::cell::LazyCell;
use std::path::Path;

use hive_core::Setting;
use hive_sandbox::{Level, Output, Protection};

use crate::{Job, environment};

pub(super) const DENIED: &[&str] =
    &["ermission denied", "not permitted", "EACCES", "EPERM", "Read-only file system", "EROFS"];
const ABSENT: &[&str] = &["No such file", "ENOENT"];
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
/// Every script gets its own value of these.
const STANDING_VARIABLES: &[&str] =
    &["HOME", "LANG", "LOGNAME", "PATH", "PWD", "PYTHONPATH", "TMPDIR", "USER"];

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\'', '"', '‘', '’']).map(|word| word.trim_end_matches([':', ',']))
}

pub(super) struct Clues<'a> {
    pub(super) output: &'a Output,
    pub(super) job: &'a Job,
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

    pub(super) fn said(&self, words: &[&str]) -> bool {
        self.lines().any(|line| words.iter().any(|word| line.contains(word)))
    }

    /// Libraries open a socket just to see whether they can, so a denial alone is no clue.
    pub(super) fn network(&self) -> Vec<String> {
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
            || !grants.net
                && self.said(OFFLINE)
                && [Protection::Gvisor, Protection::Container]
                    .iter()
                    .any(|it| output.protections.contains(it))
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
    pub(super) fn wanted_a_machine(&self) -> bool {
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

    pub(super) fn wanted_a_browser(&self) -> bool {
        let words =
            ["playwright install", "Failed to install browsers", "Failed to download Chrom"];
        !self.output.succeeded()
            && (self.said(&words) || self.job.checked.call.script.contains(words[0]))
    }

    /// A file that is named from the work folder, and is a link that leads outside, or was never attached.
    pub(super) fn work_file(&self) -> Option<String> {
        let (call, work) = (&self.job.checked.call, &self.job.work);
        let complaints = self.lines().filter(|line| {
            let missing = ["not found", "not exist"];
            ABSENT.iter().chain(DENIED).chain(&missing).any(|word| line.contains(word))
        });
        let names = complaints.flat_map(words).filter(|word| !word.is_empty()).take(1000);
        let mut never_attached = None;
        for name in names.filter(|_| !self.output.succeeded()) {
            let path = work.path.join(name);
            let inside = path.strip_prefix(&work.path).unwrap_or(&path);
            let places = self.job.checked.skills.iter().map(|(_, folder)| folder.join(inside));
            let places: Vec<_> =
                places.filter(|place| inside.is_relative() && place.is_file()).collect();
            if places.len() > 1 && !path.exists() {
                let places: Vec<_> = places.iter().map(|place| place.to_string_lossy()).collect();
                return Some(format!(
                    "several skills have {}, so give its whole path: {}",
                    inside.display(),
                    places.join(" or ")
                ));
            }
            let mut within = path.ancestors().take_while(|above| above.starts_with(&work.path));
            if within.any(Path::is_symlink)
                && let Ok(real) = path.canonicalize()
                && !environment::is_system_program(&real)
                && !self.job.mounts().iter().any(|mount| real.starts_with(&mount.path))
                && real
                    .file_name()
                    .is_none_or(|file| !file.as_encoded_bytes().starts_with(b"python"))
            {
                let real = real.to_string_lossy();
                return Some(format!(
                    "{name} leads through a link to {real}, which is outside its grants; add it with {}",
                    Setting::AllowRead(&real)
                ));
            }
            let is_argument = call.args.iter().any(|arg| arg == name)
                || self.job.checked.script.is_none()
                    && words(&call.script).skip(1).any(|word| word == name);
            let file = Path::new(name).file_name().unwrap_or_default();
            if is_argument && name.contains('/') && work.path.join(file).is_file() {
                return Some(format!("in the work folder, that file is just {}", file.display()));
            }
            let is_file_name =
                Path::new(name).is_relative() && Path::new(name).extension().is_some();
            if is_argument && is_file_name && !work.is_guarded && !path.exists() {
                never_attached.get_or_insert(name);
            }
        }
        never_attached.map(|name| {
            format!(
                "{name} is not in the work folder; a file of the user's gets there with {}, or its folder can be the {}",
                Setting::File(name),
                Setting::Workdir("")
            )
        })
    }

    pub(super) fn about_variable(&self, name: &str) -> String {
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
    pub(super) fn program(&self) -> Option<String> {
        let name = self
            .lines()
            .find_map(|line| line.strip_suffix(": command not found")?.rsplit(' ').next())?;
        if let Some(image) = self.job.machine.toolchain.image_name() {
            return Some(format!(
                "{name} is not in the image `{image}`; the user can add it there"
            ));
        }
        let found = which::which(name).ok().filter(|_| !name.contains('/'))?;
        let folder = found.parent()?.to_string_lossy();
        Some(format!(
            "{name} is outside its grants; add it with {} {}",
            Setting::AllowRead(&folder),
            Setting::AllowEnv("PATH")
        ))
    }

    pub(super) fn files(&self, is_explained: bool) -> Option<String> {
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
            for word in
                words(line).filter(|word| word.starts_with('/') && !word.starts_with("/dev/tcp"))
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
    pub(super) fn variable(&self) -> Option<&str> {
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
