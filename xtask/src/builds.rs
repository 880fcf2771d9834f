//! The ways in which the workspace is built for its tests.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::{command, target_folder, workspace};

/// Set by `.ci/run`, so that `cargo xtask test` compiles nothing that the full suite cannot reuse.
const SHARE_VARIABLE: &str = "HIVE_SHARE_BUILD";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Build {
    /// The usual crates with their default features, which is the least to compile.
    Plain,
    /// Every crate with its default features, over the same dependencies as [`Self::Full`].
    Shared,
    /// Every crate with every feature.
    Full,
}

impl Build {
    /// The build that `cargo xtask test` makes.
    pub(crate) fn for_tests() -> Self {
        if std::env::var_os(SHARE_VARIABLE).is_some() { Self::Shared } else { Self::Plain }
    }

    /// Cargo compiles a dependency again, with all that uses it, for each set of its features.
    pub(crate) fn flags(self) -> &'static str {
        match self {
            Self::Plain => "--locked",
            Self::Shared => {
                "--locked --workspace --features object_store/aws,tantivy/stemmer,hive-fuzz/fuzz"
            }
            Self::Full => "--locked --workspace --all-features",
        }
    }

    /// A cargo command in this build. The two builds of the full suite lint what they compile.
    pub(crate) fn cargo(self, verb: &str, rest: &str) -> duct::Expression {
        let line = format!("cargo {verb} {} {rest}", self.flags());
        println!("$ {line}");
        if self == Self::Plain {
            return command(&line);
        }
        command(&line).env("RUSTC_WORKSPACE_WRAPPER", workspace().join("xtask/lint.sh"))
    }

    pub(crate) fn run(self, verb: &str, rest: &str) -> Result<()> {
        self.cargo(verb, rest).run().map(drop).with_context(|| format!("`cargo {verb}` failed"))
    }

    /// Builds as `cargo test` does, whose work it then reuses, and gives the folder of the programs.
    pub(crate) fn programs(self) -> Result<PathBuf> {
        self.run("build", "--bins --examples --tests")?;
        Ok(target_folder()?.join("debug"))
    }
}
