//! Which program runs a script on this machine, and what that program needs to read.

mod probe;
pub(crate) mod stand_ins;
pub(crate) mod version;
pub(crate) mod windows;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

use hive_core::{Error, ErrorKind, Result};
use pep440_rs::VersionSpecifiers;
use tokio::sync::OnceCell;

pub(crate) use self::probe::python_at;
use crate::Runtime;

/// What to try when `python3` is not the version that a script asks for.
const OTHER_PYTHONS: &[&str] = &[
    "python3.15",
    "python3.14",
    "python3.13",
    "python3.12",
    "python3.11",
    "python3.10",
    "python3.9",
];

/// The program that serves a [`Runtime`] on this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interpreter {
    /// What it is called in the runtime's chain, such as `deno`.
    pub name: &'static str,
    /// The real executable, not a version manager's shim.
    pub program: PathBuf,
    /// Its version, as it gives it.
    pub version: String,
    /// What goes in front of a script's path.
    pub(crate) args: Vec<OsString>,
    /// What it reads besides the system's folders.
    pub(crate) reads: Vec<PathBuf>,
}

impl Interpreter {
    /// Whether this Python has a package itself, by its name as the index compares names.
    pub(crate) fn has_package(&self, name: &str) -> bool {
        let version = self.version.split('.').take(2).collect::<Vec<_>>().join(".");
        let places =
            [format!("lib/python{version}/site-packages"), "lib/python3/dist-packages".into()];
        let prefix = self.program.ancestors().nth(2).unwrap_or(&self.program);
        let start = format!("{}-", name.replace('-', "_"));
        let mut entries = places
            .iter()
            .filter_map(|place| prefix.join(place).read_dir().ok())
            .flatten()
            .flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().to_lowercase().starts_with(&start))
    }
}

/// Each program is looked for once, when it is first needed.
pub(crate) struct Toolchain(HashMap<&'static str, OnceCell<Option<Interpreter>>>);

impl Toolchain {
    pub(crate) fn new() -> Self {
        let names = Runtime::ALL.iter().flat_map(|runtime| chain(*runtime)).chain(OTHER_PYTHONS);
        Self(names.map(|name| (*name, OnceCell::new())).collect())
    }

    pub(crate) async fn program(&self, name: &'static str) -> Option<&Interpreter> {
        self.0.get(name)?.get_or_init(|| probe::find(name)).await.as_ref()
    }

    /// The first program of the runtime's chain that works.
    pub(crate) async fn interpreter(&self, runtime: Runtime) -> Result<&Interpreter> {
        self.first(chain(runtime), |_| true).await.ok_or_else(|| {
            let message = format!("no working {} is on the PATH", chain(runtime).join(" or "));
            Error::new(ErrorKind::Unavailable, message).with_hint(how_to_install(runtime))
        })
    }

    /// A Python of this version if there is one, and otherwise the usual one.
    pub(crate) async fn python(&self, wanted: &VersionSpecifiers) -> Result<&Interpreter> {
        let usual = self.interpreter(Runtime::Python).await?;
        let fits = |it: &Interpreter| version::satisfies(&it.version, wanted);
        if fits(usual) {
            Ok(usual)
        } else {
            Ok(self.first(OTHER_PYTHONS, fits).await.unwrap_or(usual))
        }
    }

    pub(crate) async fn first(
        &self,
        names: &[&'static str],
        fits: impl Fn(&Interpreter) -> bool,
    ) -> Option<&Interpreter> {
        for name in names {
            if let Some(found) = self.program(name).await.filter(|it| fits(it)) {
                return Some(found);
            }
        }
        None
    }
}

fn chain(runtime: Runtime) -> &'static [&'static str] {
    match runtime {
        Runtime::Python if cfg!(windows) => &["py", "python", "uv"],
        Runtime::Python => &["python3", "uv"],
        Runtime::Shell => &["bash", "sh"],
        Runtime::JavaScript => &["node"],
        Runtime::TypeScript => &["deno", "bun", "tsx"],
        Runtime::Ruby => &["ruby"],
        Runtime::Go => &["go"],
    }
}

fn how_to_install(runtime: Runtime) -> &'static str {
    match runtime {
        Runtime::Python => "install Python 3 (Debian: `apt install python3`)",
        Runtime::Shell => "install bash (Windows: Git for Windows)",
        Runtime::JavaScript => "install Node.js (Debian: `apt install nodejs`)",
        Runtime::TypeScript => "install one (`npm install --global tsx`)",
        Runtime::Ruby => "install Ruby (Debian: `apt install ruby`)",
        Runtime::Go => "install Go (Debian: `apt install golang-go`)",
    }
}
