//! The share of the crates' lines that the full suite runs.

use anyhow::{Context, Result};

use crate::{command, workspace};

/// The tests that need a feature, without the benchmarks' dependencies.
const FULL: &str = "--locked --package hive-tests --package hive-embed \
    --package hive-temporal --features hive-tests/embed,hive-tests/cluster";

pub(crate) fn measure() -> Result<()> {
    llvm_cov("clean --workspace")?;
    llvm_cov("--no-report --locked --no-fail-fast")?;
    for tests in ["--ignored", "embedders"] {
        llvm_cov(&format!("--no-report {FULL} --test end-to-end -- {tests}"))?;
    }
    llvm_cov("report --ignore-filename-regex xtask/ --fail-under-lines 90")
}

/// The tests kill their servers, so counts are written as they are made (`%c`), and not at exit.
fn llvm_cov(args: &str) -> Result<()> {
    let line = format!("cargo llvm-cov {args}");
    println!("$ {line}");
    let wrapper = workspace().join("xtask/count_live.sh");
    let counted = command(&line).env("RUSTC_WORKSPACE_WRAPPER", wrapper);
    let counted = counted.env("LLVM_PROFILE_FILE_NAME", "hive-%c%m.profraw");
    counted.run().map(drop).with_context(|| format!("`{line}` failed"))
}
