//! The share of the crates' lines that the full suite runs.

use anyhow::Result;

use crate::checks::FULL;
use crate::run;

pub(crate) fn measure() -> Result<()> {
    run("cargo llvm-cov clean --workspace")?;
    run("cargo llvm-cov --no-report --locked --no-fail-fast")?;
    for tests in ["--ignored", "embedders"] {
        run(&format!("cargo llvm-cov --no-report {FULL} --test end-to-end -- {tests}"))?;
    }
    run("cargo llvm-cov report --ignore-filename-regex xtask/ --fail-under-lines 90")
}
