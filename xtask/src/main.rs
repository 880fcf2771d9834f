//! The project's checks and measurements: `cargo xtask TASK`.
#![expect(clippy::print_stdout, reason = "a task reports to the terminal")]

mod api;
mod builds;
mod checks;
mod corpus;
mod coverage;
mod dist;
mod fuzz;
mod installs;
mod layers;
mod packages;
mod systems;

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

const USAGE: &str = "\
usage: cargo xtask TASK

  test [FLAG...]
                the tests that need only Rust, git, bash and python3; the flags are for cargo
  ci            formatting, lints, layering, cargo-deny, rustdoc, the examples and the other tests
  packages      only the checks of the packages for Python, Node and the browser
  systems       only the check that every crate compiles for macOS and Windows
  wasm [tokenizer]
                the browser's build, in crates/hive-wasm/pkg
  api           write the lists of public items anew, and fail if one has changed
  dist          the release archive for this platform, in target/dist
  installs [PART...]
                install Hive and depend on it from outside. The parts are git, archive, packages,
                projects, features, python and node
  coverage      the share of lines that all tests run, which must be 90%; needs cargo-llvm-cov
  corpus DATA   load the public skills in DATA/skills, compare them with what is expected, and scan them
  fuzz SECONDS [TARGET...]
                fuzz the parsers, for so long each
  experiment    run plans under injected faults, from where the last such run stopped
  bench [PART]  measure against the targets, with the data in $HIVE_DATA. The parts are words,
                triggers, meaning, tokens, conversation, scale, program, commands, engine, confinement,
                container, which needs podman and the image hive-runtime,
                python, soak, serving, which needs wrk, nodes, which needs weed, and scan, which
                needs skill-scanner and whole public skills in $HIVE_FOLDERS";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let data = |folder: &str| std::path::absolute(folder);
    match args.as_slice() {
        ["test", flags @ ..] => checks::test(flags),
        ["ci"] => checks::ci(),
        ["packages"] => packages::check(),
        ["systems"] => systems::check(),
        ["wasm", features @ ..] => packages::build_wasm(&features.join(",")),
        ["api"] => api::check(),
        ["dist"] => dist::pack().map(|it| println!("The archive is {}", it.display())),
        ["installs", parts @ ..] => installs::check(parts),
        ["coverage"] => coverage::measure(),
        ["bench", parts @ ..] => bench(parts),
        ["fuzz", seconds, targets @ ..] => fuzz::run(seconds, targets),
        ["experiment"] => experiment(),
        ["corpus", folder] => corpus::check(&data(folder)?.join("skills")),
        _ => bail!("{USAGE}"),
    }
}

fn bench(parts: &[&str]) -> Result<()> {
    run("cargo build --locked --release --package hive-cli --package hive-bench --all-features")?;
    let target = target_folder()?;
    let [hive, bench] = ["hive", "hive-bench"].map(|name| target.join("release").join(name));
    let data =
        std::env::var_os("HIVE_DATA").map_or(workspace().join("../shared/data"), PathBuf::from);
    let out = target.join("bench");
    std::fs::create_dir_all(&out)?;
    let mut python = None;
    if parts.is_empty() || parts.contains(&"python") {
        run("cargo build --locked --release --package hive-python")?;
        python = Some(packages::Python::stage(&target.join("release"))?);
    }
    let paths = [hive, std::path::absolute(data)?, out];
    let mut bench = duct::cmd(bench, paths.into_iter().chain(parts.iter().map(PathBuf::from)));
    if let Some(python) = python {
        bench = bench.env("PYTHONPATH", python.folder).env("HIVE_PYTHON", python.program);
    }
    Ok(bench.run().map(drop)?)
}

fn experiment() -> Result<()> {
    run("cargo build --locked --package hive-experiment")?;
    let program = target_folder()?.join("debug/hive-experiment");
    // Another engine's traces must not pass for this one's.
    let mut hasher = DefaultHasher::new();
    hasher.write(&std::fs::read(&program)?);
    let folder = target_folder()?.join(format!("experiment/{:016x}", hasher.finish()));
    Ok(duct::cmd(program, [folder]).run().map(drop)?)
}

/// The workspace that cargo was started in, which need not be the one where this was compiled.
fn workspace() -> PathBuf {
    let own = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&own).join("..")
}

/// A command line in the workspace. No argument has a space in it.
fn command(line: &str) -> duct::Expression {
    let mut words = line.split_whitespace();
    duct::cmd(words.next().unwrap_or_default(), words).dir(workspace())
}

fn run(line: &str) -> Result<()> {
    println!("$ {line}");
    command(line)
        .run()
        .map(drop)
        .with_context(|| format!("`{line}` failed; `.ci/run` installs the tools"))
}

fn metadata() -> Result<serde_json::Value> {
    Ok(serde_json::from_str(&command("cargo metadata --format-version 1 --no-deps").read()?)?)
}

fn target_folder() -> Result<PathBuf> {
    metadata()?["target_directory"]
        .as_str()
        .map(PathBuf::from)
        .context("cargo names no target folder")
}
