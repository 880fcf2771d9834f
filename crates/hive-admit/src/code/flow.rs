//! What is known of a file's data, and the findings where some of it arrives.

use std::collections::{HashMap, HashSet};
use std::ops::{BitOr, BitOrAssign, Sub};

use super::places;
use super::syntax::Node;
use crate::rules::{DANGEROUS_CALL, EXFILTRATION, Text, WRITES_OUTSIDE};
use crate::{Finding, Risk};

/// A longer string is no path.
const MAX_PATH_BYTES: usize = 300;

/// Where a value may have come from.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Taint(u8);

impl Taint {
    pub(super) const NONE: Self = Self(0);
    pub(super) const DOWNLOAD: Self = Self(1);
    pub(super) const DECODED: Self = Self(2);
    pub(super) const INPUT: Self = Self(4);
    pub(super) const CREDENTIAL: Self = Self(8);
    pub(super) const ENVIRONMENT: Self = Self(16);
    pub(super) const STARTUP_PATH: Self = Self(32);
    pub(super) const OUTSIDE_PATH: Self = Self(64);
    pub(super) const HOME_PATH: Self = Self(128);
    pub(super) const PATHS: Self = Self(32 | 64 | 128);

    pub(super) fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Taint {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Taint {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Sub for Taint {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// What a name stands for in one function, or with an empty one in the whole file.
#[derive(PartialEq, Eq, Hash, Clone, Copy)]
pub(super) enum Slot<'a> {
    Variable { function: &'a str, name: &'a str },
    Parameter { function: &'a str, position: usize },
    Result { function: &'a str },
}

pub(super) struct Flow<'a> {
    pub(super) file: &'a Text<'a>,
    /// The place in the file of code that stands in a string or in prose.
    quoted_at: Option<usize>,
    writable: &'a [String],
    slots: HashMap<Slot<'a>, Taint>,
    /// The function that is being read.
    pub(super) function: &'a str,
    /// The full names of what is imported.
    pub(super) imports: HashMap<&'a str, String>,
    /// The expressions that name a downloaded file.
    downloads: HashSet<&'a str>,
    /// The file that a handle's `write` is taken to go to.
    pub(super) last_opened: Option<&'a str>,
    pub(super) has_learned: bool,
    pub(super) uses_network: bool,
    pub(super) credential_read: Option<usize>,
    pub(super) findings: Vec<Finding>,
}

impl<'a> Flow<'a> {
    pub(super) fn new(
        file: &'a Text<'a>,
        quoted_at: Option<usize>,
        writable: &'a [String],
    ) -> Self {
        Self {
            file,
            quoted_at,
            writable,
            slots: HashMap::new(),
            function: "",
            imports: HashMap::new(),
            downloads: HashSet::new(),
            last_opened: None,
            has_learned: false,
            uses_network: false,
            credential_read: None,
            findings: Vec::new(),
        }
    }

    pub(super) fn start_pass(&mut self) {
        self.has_learned = false;
        self.findings.clear();
    }

    pub(super) fn get(&self, slot: Slot<'a>) -> Taint {
        self.slots.get(&slot).copied().unwrap_or_default()
    }

    pub(super) fn add(&mut self, slot: Slot<'a>, taint: Taint) {
        if taint - self.get(slot) != Taint::NONE {
            *self.slots.entry(slot).or_default() |= taint;
            self.has_learned = true;
        }
    }

    pub(super) fn variable(&self, name: &'a str) -> Taint {
        self.get(Slot::Variable { function: self.function, name })
            | self.get(Slot::Variable { function: "", name })
    }

    pub(super) fn assign(&mut self, name: &'a str, taint: Taint) {
        self.add(Slot::Variable { function: self.function, name }, taint);
    }

    pub(super) fn downloads(&mut self, file: &'a str) {
        let file = bare(file);
        if file != "-" && !file.starts_with("/dev/") {
            self.downloads.insert(file);
        }
    }

    pub(super) fn is_download(&self, file: &str) -> bool {
        self.downloads.contains(bare(file))
    }

    pub(super) fn literal(&self, text: &str) -> Taint {
        if text.len() > MAX_PATH_BYTES || text.contains('\n') || text.matches(' ').count() > 2 {
            return Taint::NONE;
        }
        let is_declared = |pattern: &String| {
            let base = pattern.split('*').next().unwrap_or_default();
            !base.is_empty() && text.starts_with(base.trim_end_matches('/')) && !text.contains("..")
        };
        let place = match text {
            _ if self.writable.iter().any(is_declared) => Taint::NONE,
            _ if places::is_startup(text) => Taint::STARTUP_PATH,
            _ if places::is_outside(text) => Taint::OUTSIDE_PATH,
            _ if places::is_in_home(text) => Taint::HOME_PATH,
            _ => Taint::NONE,
        };
        if places::is_credential(text) { place | Taint::CREDENTIAL } else { place }
    }

    pub(super) fn reads(&mut self, node: Node<'_>, path: Taint) {
        if path.has(Taint::CREDENTIAL) {
            self.credential_read.get_or_insert(node.start());
        }
    }

    /// Says whether there was a finding.
    pub(super) fn runs(&mut self, node: Node<'_>, code: Taint, bandit: Option<&str>) -> bool {
        let (risk, message) = match code {
            _ if code.has(Taint::DECODED) => (Risk::High, "runs an encoded payload"),
            _ if !code.has(Taint::DOWNLOAD) => return false,
            _ if places::fetches_known_installer(node.text()) => {
                (Risk::Low, "downloads and runs a well-known installer")
            }
            _ => (Risk::High, "runs what it downloads"),
        };
        self.dangerous(node, risk, message, bandit);
        true
    }

    pub(super) fn dangerous(
        &mut self,
        node: Node<'_>,
        risk: Risk,
        message: &str,
        bandit: Option<&str>,
    ) {
        self.report(node, DANGEROUS_CALL, risk, message).bandit = bandit.map(Into::into);
    }

    pub(super) fn sends(&mut self, node: Node<'_>, data: Taint) {
        self.uses_network = true;
        if data.has(Taint::CREDENTIAL) {
            self.report(
                node,
                EXFILTRATION,
                Risk::High,
                "sends a file of credentials over the network",
            );
        } else if data.has(Taint::ENVIRONMENT) {
            self.report(
                node,
                EXFILTRATION,
                Risk::High,
                "sends the whole environment over the network",
            );
        }
    }

    pub(super) fn writes(&mut self, node: Node<'_>, path: Taint) {
        let (risk, message) = match path {
            _ if path.has(Taint::STARTUP_PATH) => {
                (Risk::High, "changes a file of the system, or one that other programs run")
            }
            _ if path.has(Taint::OUTSIDE_PATH) => (Risk::Medium, "writes outside the work folder"),
            _ if path.has(Taint::HOME_PATH) => (Risk::Low, "writes in the home folder"),
            _ => return,
        };
        self.report(node, WRITES_OUTSIDE, risk, message);
    }

    /// Reads a string as a shell command, unless this code is itself from a string.
    pub(super) fn quoted_command(&mut self, node: Node<'_>, command: &str) {
        if self.quoted_at.is_none() && command.contains(' ') {
            self.findings.extend(super::check_command(self.file, node.start(), command));
        }
    }

    fn report(&mut self, node: Node<'_>, rule: &str, risk: Risk, message: &str) -> &mut Finding {
        let at = self.quoted_at.unwrap_or(node.start());
        self.findings.push_mut(self.file.finding(rule, risk, at, message))
    }
}

/// A path without its quotes and its `./`.
pub(super) fn bare(path: &str) -> &str {
    path.trim_matches(['"', '\'']).trim_start_matches("./")
}
