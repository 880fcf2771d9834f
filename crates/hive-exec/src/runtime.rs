//! Which program runs a script, and what that program needs to read.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use hive_core::{Error, ErrorKind, Result};
use hive_sandbox::{Command, Level, Policy};
use serde::{Deserialize, Serialize};

/// A language that scripts can be written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[non_exhaustive]
pub enum Runtime {
    /// `.py`
    Python,
    /// `.sh`
    Shell,
    /// `.js`, `.mjs` and `.cjs`
    JavaScript,
}

/// The program that serves a [`Runtime`] on this machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Interpreter {
    /// The real executable, not a version manager's shim.
    #[serde(serialize_with = "hive_core::text::serialize_path")]
    pub program: PathBuf,
    /// Its version, as it gives it.
    pub version: String,
    /// What it reads besides the system's folders.
    #[serde(skip)]
    pub(crate) reads: Vec<PathBuf>,
}

struct Profile {
    /// What settings and shebangs call it. The first is its own name.
    names: &'static [&'static str],
    extensions: &'static [&'static str],
    /// The programs to try, in order.
    chain: &'static [&'static str],
    /// Arguments that make one print its version, its executable and its prefixes, a line each.
    probe: &'static [&'static str],
    install: &'static str,
}

impl Runtime {
    /// Every runtime.
    pub const ALL: &[Self] = &[Self::Python, Self::Shell, Self::JavaScript];

    fn profile(self) -> &'static Profile {
        match self {
            Self::Python => {
                &const {
                    Profile {
                        names: &["python", "python3", "py"],
                        extensions: &["py"],
                        chain: if cfg!(windows) { &["py", "python"] } else { &["python3"] },
                        probe: &[
                            "-IXutf8",
                            "-c",
                            "import sys; print(sys.version.split()[0], sys.executable, sys.prefix, sys.base_prefix, sep='\\n')",
                        ],
                        install: "install Python 3 (Debian: `apt install python3`)",
                    }
                }
            }
            Self::Shell => &Profile {
                names: &["shell", "bash", "sh"],
                extensions: &["sh", "bash"],
                chain: &["bash", "sh"],
                probe: &["-c", "echo \"${BASH_VERSION:-POSIX}\""],
                install: "install bash",
            },
            Self::JavaScript => &Profile {
                names: &["javascript", "node", "nodejs", "js"],
                extensions: &["js", "mjs", "cjs"],
                chain: &["node"],
                probe: &[
                    "-p",
                    "[process.versions.node, process.execPath, path.join(process.execPath, '../..')].join('\\n')",
                ],
                install: "install Node.js (Debian: `apt install nodejs`)",
            },
        }
    }

    pub(crate) fn of_extension(script: &Path) -> Option<Self> {
        let extension = script.extension()?.to_str()?.to_ascii_lowercase();
        Self::ALL.iter().copied().find(|it| it.profile().extensions.contains(&extension.as_str()))
    }

    /// The extension decides or, failing that, the shebang.
    pub(crate) fn of_script(script: &Path) -> Option<Self> {
        Self::of_extension(script).or_else(|| {
            let mut start = Vec::new();
            File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
            let start = String::from_utf8_lossy(&start);
            let shebang =
                start.trim_start_matches('\u{feff}').lines().next()?.strip_prefix("#!")?;
            shebang.split_whitespace().find_map(|word| {
                let program = word.rsplit('/').next()?;
                program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').parse().ok()
            })
        })
    }

    /// The first program of the chain that works.
    pub(crate) async fn detect(self) -> Result<Interpreter> {
        let profile = self.profile();
        for program in profile
            .chain
            .iter()
            .filter_map(|name| which::which_all(name).ok())
            .flatten()
            .collect::<Vec<_>>()
        {
            if let Some(interpreter) = probe(program, profile.probe).await {
                return Ok(interpreter);
            }
        }
        let message = format!("no working {} is on the PATH", profile.chain.join(" or "));
        Err(Error::new(ErrorKind::Unavailable, message).with_hint(profile.install))
    }
}

/// Asks from the top of the file system, where no project's `.python-version` has a say.
async fn probe(program: PathBuf, arguments: &[&str]) -> Option<Interpreter> {
    let top = program.ancestors().last().filter(|top| top.is_absolute())?;
    let command = Command::new(&program, top).args(arguments).envs(std::env::vars_os());
    let output = hive_sandbox::run(command, Policy::new(Level::Basic)).await.ok()?;
    let mut lines = output.stdout.lines();
    let version = lines.next().filter(|_| output.succeeded())?.to_owned();
    let program = lines.next().map_or(program, PathBuf::from);
    // A prefix can be the home folder, so only the runtime's own parts of it are named.
    let parts =
        |prefix| ["bin", "lib", "lib64", "ssl", "pyvenv.cfg"].map(|it| Path::new(prefix).join(it));
    let reads =
        lines.flat_map(parts).chain([program.clone()]).filter(|path| path.exists()).collect();
    Some(Interpreter { program, version, reads })
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.profile().names[0])
    }
}

impl FromStr for Runtime {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_named =
            |it: &Self| it.profile().names.iter().any(|own| own.eq_ignore_ascii_case(name));
        let known = Self::ALL.iter().map(|it| it.profile().names[0]);
        Self::ALL
            .iter()
            .copied()
            .find(is_named)
            .ok_or_else(|| Error::unknown("runtime", name, known))
    }
}

impl TryFrom<String> for Runtime {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}
