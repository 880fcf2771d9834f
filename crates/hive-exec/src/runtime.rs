use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use hive_core::{Error, Result};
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
    /// `.ts`, `.mts` and `.cts`
    TypeScript,
    /// `.rb`
    Ruby,
    /// `.go`
    Go,
}

impl Runtime {
    /// Every runtime.
    pub const ALL: &[Self] =
        &[Self::Python, Self::Shell, Self::JavaScript, Self::TypeScript, Self::Ruby, Self::Go];

    /// What settings, shebangs and shell lines call it. The first is its own name.
    pub(crate) fn names(self) -> &'static [&'static str] {
        match self {
            Self::Python => &["python", "python3", "py"],
            Self::Shell => &["shell", "bash", "sh"],
            Self::JavaScript => &["javascript", "node", "nodejs", "js"],
            Self::TypeScript => &["typescript", "deno", "bun", "tsx", "ts"],
            Self::Ruby => &["ruby", "rb"],
            Self::Go => &["go", "golang"],
        }
    }

    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Python => &["py"],
            Self::Shell => &["sh", "bash"],
            Self::JavaScript => &["js", "mjs", "cjs"],
            Self::TypeScript => &["ts", "mts", "cts"],
            Self::Ruby => &["rb"],
            Self::Go => &["go"],
        }
    }

    pub(crate) fn of_extension(script: &Path) -> Option<Self> {
        let extension = script.extension()?.to_str()?.to_ascii_lowercase();
        Self::ALL.iter().copied().find(|it| it.extensions().contains(&extension.as_str()))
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
                let program = if program == "uv" { "python" } else { program };
                program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').parse().ok()
            })
        })
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.names()[0])
    }
}

impl FromStr for Runtime {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_named = |it: &Self| it.names().iter().any(|own| own.eq_ignore_ascii_case(name));
        let known = Self::ALL.iter().map(|it| it.names()[0]);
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
