//! Packs the program for this machine's platform, with every feature.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::{command, run, target_folder, workspace};

const COMPLETIONS: [(&str, &str); 4] =
    [("bash", "hive.bash"), ("zsh", "_hive"), ("fish", "hive.fish"), ("powershell", "_hive.ps1")];

/// Gives the archive.
pub(crate) fn pack() -> Result<PathBuf> {
    run("cargo build --locked --release --package hive-cli --all-features")?;
    let platform = command("rustc --print host-tuple").read()?;
    let (target, name) =
        (target_folder()?, format!("hive-{}-{platform}", env!("CARGO_PKG_VERSION")));
    let (dist, program) = (target.join("dist"), format!("hive{}", std::env::consts::EXE_SUFFIX));
    let top = dist.join(&name);
    fs::remove_dir_all(&top).ok();
    for folder in ["completions", "man"] {
        fs::create_dir_all(top.join(folder))?;
    }
    let hive = top.join(&program);
    fs::copy(target.join("release").join(program), &hive)?;
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(workspace().join(file), top.join(file))?;
    }
    for (shell, file) in COMPLETIONS {
        duct::cmd!(&hive, "completions", shell)
            .stdout_path(top.join("completions").join(file))
            .run()?;
    }
    duct::cmd!(&hive, "man", top.join("man")).run()?;
    let archive = format!("{name}.tar.gz");
    duct::cmd!("tar", "czf", &archive, name).dir(&dist).run().context("cannot run tar")?;
    Ok(dist.join(archive))
}
