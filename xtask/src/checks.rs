use anyhow::{Result, ensure};

use crate::{command, layers, run};

/// The tests that need another program are listed as ignored, each with that program's name.
pub(crate) fn test() -> Result<()> {
    run("cargo test --locked")
}

pub(crate) fn ci() -> Result<()> {
    run("cargo fmt --all --check")?;
    layers::check()?;
    scripts()?;
    run("cargo fetch --locked")?;
    run("cargo deny --offline check licenses bans sources")?;
    run("cargo clippy --workspace --all-targets --locked -- --deny warnings")?;
    run("cargo clippy --workspace --all-targets --all-features --locked -- --deny warnings")?;
    println!("$ cargo doc");
    command("cargo doc --workspace --no-deps --locked")
        .env("RUSTDOCFLAGS", "--deny warnings")
        .run()?;
    run("cargo test --locked -- --include-ignored")?;
    examples()?;
    run(
        "cargo test --locked --features hive-tests/embed --test end-to-end -- --include-ignored embedders",
    )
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

/// `cargo test` has built them.
fn examples() -> Result<()> {
    let home = tempfile::tempdir()?;
    let built = crate::target_folder()?.join("debug/examples");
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
