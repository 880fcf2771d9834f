use std::collections::BTreeSet;

use anyhow::{Result, anyhow, ensure};

use crate::builds::Build;
use crate::{api, command, layers, packages, run, systems, target_folder, workspace};

/// The tests that need another program are listed as ignored, each with that program's name.
pub(crate) fn test(flags: &[&str]) -> Result<()> {
    Build::for_tests().run("test", &flags.join(" "))
}

pub(crate) fn ci() -> Result<()> {
    run("cargo fetch --locked")?;
    shared_dependencies()?;
    examples()?;
    Build::Full.run("build", "--bins --test end-to-end")?;
    // Many of these tests wait for a server, which leaves a core for the other checks.
    std::thread::scope(|scope| {
        let checks = scope.spawn(static_checks);
        Build::Full.run("test", "--test end-to-end -- --ignored")?;
        Build::Full.run("test", "--test end-to-end -- embedders stored_index")?;
        checks.join().map_err(|_| anyhow!("a check panicked"))?
    })?;
    packages::check()?;
    systems::check()
}

fn static_checks() -> Result<()> {
    run("cargo fmt --all --check")?;
    layers::check()?;
    api::check()?;
    scripts()?;
    run("actionlint")?;
    run("cargo deny --offline check licenses bans sources")?;
    let documented = Build::Full.cargo("test", "--doc");
    let documented = documented.env("RUSTDOC", workspace().join("xtask/document.sh"));
    documented.env("HIVE_DOC_FOLDER", target_folder()?.join("doc")).run()?;
    Ok(())
}

/// One feature that differs would add minutes to every run, and nothing else would show it.
fn shared_dependencies() -> Result<()> {
    let dependencies = |build: Build| -> Result<BTreeSet<String>> {
        let line = format!("cargo tree {} --prefix none --format {{p}}{{f}}", build.flags());
        let tree = command(&line).read()?;
        let outside = tree.lines().filter(|line| !line.starts_with("hive-"));
        Ok(outside.map(|line| line.trim_end_matches(" (*)").to_owned()).collect())
    };
    let (shared, full) = (dependencies(Build::Shared)?, dependencies(Build::Full)?);
    let differing: Vec<_> = full.difference(&shared).collect();
    ensure!(differing.is_empty(), "add the features of {differing:?} to `Build::Shared`");
    Ok(())
}

fn scripts() -> Result<()> {
    let tracked = |pattern: &str| {
        command(&format!("git ls-files --cached --others --exclude-standard -- {pattern}")).read()
    };
    run("ruff check .")?;
    run("ruff format --check .")?;
    run(&format!(
        "mypy --strict --ignore-missing-imports {}",
        tracked("skills/*.py crates/*/src/*.py xtask/*.py")?.replace('\n', " ")
    ))?;
    run(&format!("shellcheck .ci/run {}", tracked("*.sh")?.replace('\n', " ")))
}

fn examples() -> Result<()> {
    let home = tempfile::tempdir()?;
    let built = Build::Shared.programs()?.join("examples");
    for (example, expected) in
        [("three_lines", "\"words\": "), ("parse_and_route", "真好 -> translator")]
    {
        println!("$ example {example}");
        let run =
            duct::cmd!(built.join(example)).dir(crate::workspace()).env("HIVE_HOME", home.path());
        let printed = run.read()?;
        ensure!(printed.contains(expected), "{example} printed no {expected:?}:\n{printed}");
    }
    Ok(())
}
