//! The packages that are installed together, and the folder that is named by their digest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Install, Installed, Needs, installer};
use crate::Interpreter;
use crate::executor::Machine;

/// Python requirements, or npm ranges, by their packages' names.
pub(super) type Packages = BTreeMap<String, String>;

pub(super) struct Set<'a> {
    pub(super) interpreter: &'a Interpreter,
    /// The packages, for a person to read.
    pub(super) names: String,
    /// What the installer reads, by its path in the folder that it runs in.
    pub(super) files: Vec<(String, String)>,
}

impl<'a> Set<'a> {
    /// The declared requirements, and `more`.
    pub(super) fn python(interpreter: &'a Interpreter, needs: &Needs, more: &Packages) -> Self {
        const CONSTRAINTS: &str = "constraints.txt";
        let lines: BTreeSet<&str> =
            needs.python.iter().chain(more.values()).map(String::as_str).collect();
        let lines = Vec::from_iter(lines);
        let mut files = vec![(installer::REQUIREMENTS.into(), lines.join("\n"))];
        if !needs.python_pins.is_empty() {
            files[0].1.extend(["\n-c ", CONSTRAINTS]);
            let pins: Vec<_> = needs
                .python_pins
                .iter()
                .map(|(name, version)| format!("{name}=={version}"))
                .collect();
            files.push((CONSTRAINTS.into(), pins.join("\n")));
        }
        Self { interpreter, names: lines.join(", "), files }
    }

    /// The declared packages, and `more`.
    pub(super) fn npm(interpreter: &'a Interpreter, needs: &Needs, more: &Packages) -> Self {
        let mut packages = more.clone();
        packages.extend(needs.npm.clone());
        let mut manifest = json!({ "private": true, "dependencies": packages });
        let mut overrides = needs.npm_pins.clone();
        overrides.retain(|name, _| !packages.contains_key(name));
        if !overrides.is_empty() {
            manifest["overrides"] = json!(overrides);
        }
        let in_target = |name: &str, text: String| (format!("{}/{name}", installer::TARGET), text);
        let files = vec![
            in_target("package.json", manifest.to_string()),
            in_target(Installed::NODE_HOOK, include_str!("../shims/find_packages.mjs").into()),
        ];
        Self { interpreter, names: packages.into_keys().collect::<Vec<_>>().join(", "), files }
    }

    pub(super) fn folder(&self, machine: &Machine) -> PathBuf {
        // What was built from source may have been changed by its own code, so it is kept apart.
        let identity = json!([
            self.interpreter.program.to_string_lossy(),
            self.interpreter.version,
            machine.scripts.install == Install::Any,
            self.files
        ]);
        let digest = Sha256::digest(identity.to_string());
        let digest = digest[..16].iter().fold(0, |sum, byte| sum << 8 | u128::from(*byte));
        machine.packages_folder().join(format!("{digest:032x}"))
    }
}
