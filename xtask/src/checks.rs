use anyhow::{Result, ensure};

use crate::{api, command, layers, run};

/// The tests that need another program are listed as ignored, each with that program's name.
pub(crate) fn test() -> Result<()> {
    run("cargo test --locked")
}

/// Each choice of packages and features compiles most dependencies anew, so there are only two.
pub(crate) const FULL: &str = "--locked --package hive-tests --package hive-embed \
    --package hive-temporal --features hive-tests/embed,hive-tests/cluster";

pub(crate) fn ci() -> Result<()> {
    run("cargo fmt --all --check")?;
    layers::check()?;
    api::check()?;
    scripts()?;
    run("cargo fetch --locked")?;
    run("cargo deny --offline check licenses bans sources")?;
    run("cargo clippy --all-targets --locked -- --deny warnings")?;
    run("cargo clippy --workspace --all-targets --all-features --locked -- --deny warnings")?;
    println!("$ cargo doc");
    command("cargo doc --workspace --all-features --no-deps --locked")
        .env("RUSTDOCFLAGS", "--deny warnings")
        .run()?;
    examples()?;
    run(&format!("cargo test {FULL} --test end-to-end -- --ignored"))?;
    run(&format!("cargo test {FULL} --test end-to-end -- embedders"))?;
    run(&format!("cargo test {FULL} --doc"))
}

fn scripts() -> Result<()> {
    let tracked = |pattern: &str| {
        command(&format!("git ls-files --cached --others --exclude-standard -- {pattern}")).read()
    };
    run("ruff check .")?;
    run("ruff format --check .")?;
    run(&format!(
        "mypy --strict --ignore-missing-imports {}",
        tracked("skills/*.py crates/*.py xtask/*.py")?.replace('\n', " ")
    ))?;
    run(&format!("shellcheck .ci/run {}", tracked("*.sh")?.replace('\n', " ")))
}

fn examples() -> Result<()> {
    let home = tempfile::tempdir()?;
    let built = crate::build_as_tested()?.join("examples");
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
