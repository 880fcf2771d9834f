//! Compiles the workspace for the systems that this machine cannot run.

use anyhow::{Context, Result};

use crate::builds::Build;
use crate::packages::tools;
use crate::{command, target_folder, workspace};

const TARGETS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];

/// Every crate with every feature, and its tests. A warning fails.
pub(crate) fn check() -> Result<()> {
    let targets = TARGETS.map(|target| format!("--target {target}")).join(" ");
    let line = format!("cargo check {} --all-targets --keep-going {targets}", Build::Full.flags());
    println!("$ {line}");
    let mut cargo = command(&line)
        .env("CARGO_TARGET_DIR", target_folder()?.join("systems"))
        .env("RUSTC_WORKSPACE_WRAPPER", workspace().join("xtask/lint.sh"));
    for target in TARGETS {
        for tool in ["CC", "CXX", "AR", "CC_MASM_ASM"] {
            cargo = cargo.env(format!("{tool}_{target}"), workspace().join("xtask/no-compiler.sh"));
        }
    }
    if let Some(programs) = tools("web") {
        let path = std::env::var_os("PATH").unwrap_or_default();
        cargo = cargo.env("RUSTC", programs.join("rustc")).env(
            "PATH",
            std::env::join_paths([programs].into_iter().chain(std::env::split_paths(&path)))?,
        );
    }
    cargo.run().map(drop).with_context(|| {
        format!(
            "the check failed; if a target is missing, run `rustup target add {}`",
            TARGETS.join(" ")
        )
    })
}
