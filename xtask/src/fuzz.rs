//! Runs libFuzzer on the targets in xtask/fuzz.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};

use crate::{command, target_folder, workspace};

const TARGETS: [&str; 5] = ["frontmatter", "allowed-tools", "sources", "references", "pep723"];
/// What cargo-fuzz passes, less the sanitizer, which needs nightly and would only watch safe code.
const FLAGS: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";
const OPTIONS: &str = "-max_len=2048 -timeout=5 -verbosity=0 -print_funcs=0 -print_final_stats=1";

pub(crate) fn run(seconds: &str, names: &[&str]) -> Result<()> {
    let seconds: u32 = seconds.parse().context("give the seconds for each target first")?;
    ensure!(names.iter().all(|it| TARGETS.contains(it)), "the targets are {}", TARGETS.join(", "));
    // With `--target`, the flags do not reach build scripts, which have no libFuzzer.
    let platform = command("rustc --print host-tuple").read()?;
    let build = "cargo build --locked --profile fuzz --package hive-fuzz --features fuzz --target";
    command(&format!("{build} {platform}")).env("RUSTFLAGS", FLAGS).run()?;
    let folder = target_folder()?.join(platform).join("fuzz");
    for name in if names.is_empty() { &TARGETS } else { names } {
        let corpus = folder.join("corpus").join(name);
        std::fs::create_dir_all(&corpus)?;
        let length = format!("-max_total_time={seconds}");
        let options = OPTIONS.split(' ').chain([&*length]).map(OsString::from);
        let inputs = [corpus, workspace().join("xtask/fuzz/seeds").join(name)].map(OsString::from);
        let fuzzer = duct::cmd(folder.join("hive-fuzz"), options.chain(inputs));
        (fuzzer.env("HIVE_FUZZ", name).dir(&folder).run())
            .with_context(|| format!("{name} failed; its input is in {}", folder.display()))?;
    }
    Ok(())
}
