//! Checks the packages for Python, Node and the browser.
//!
//! The first two use the libraries of the full build, since building them alone would compile
//! every dependency again. `cargo xtask installs` builds them as a user does.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::builds::Build;
use crate::{command, target_folder, workspace};

const MAX_GZIPPED_BYTES: usize = 500_000;

pub(crate) fn check() -> Result<()> {
    Build::Full.run("build", "--lib")?;
    let built = target_folder()?.join("debug");
    let python = Python::stage(&built)?;
    python.check()?;
    node(&built)?;
    // The last build is the one that stays in `pkg`.
    for features in ["tokenizer", ""] {
        build_wasm(features)?;
        python
            .run("-m pytest -q -p no:cacheprovider crates/hive-wasm/tests")
            .env("HIVE_WASM_TOKENIZER", features)
            .run()?;
    }
    Ok(())
}

/// The Python package, in a folder for `PYTHONPATH`.
pub(crate) struct Python {
    pub(crate) folder: PathBuf,
    pub(crate) program: PathBuf,
}

impl Python {
    pub(crate) fn stage(built: &Path) -> Result<Self> {
        let folder = built.join("python");
        fs::remove_dir_all(&folder).ok();
        duct::cmd!("cp", "-r", workspace().join("crates/hive-python/python"), &folder).run()?;
        let module = folder.join("hive_skills/_native.abi3.so");
        // `maturin develop` leaves one beside the sources.
        fs::remove_file(&module).ok();
        fs::hard_link(library(built, "python"), module)?;
        Ok(Self {
            folder,
            program: tools("venv").map_or("python3".into(), |programs| programs.join("python")),
        })
    }

    fn check(&self) -> Result<()> {
        self.run("-m mypy --strict crates/hive-python/python/hive_skills")
            .env_remove("PYTHONPATH")
            .run()?;
        let pytest = "-m pytest -q -p no:cacheprovider crates/hive-python/tests";
        self.run(pytest).run()?;
        // Seven of LangChain's tests pass only with this version.
        let earlier = self.folder.join("earlier");
        duct::cmd!(
            "uv",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "deepagents==0.6.12",
            "--target",
            &earlier
        )
        .run()?;
        let both = std::env::join_paths([&self.folder, &earlier])?;
        let suite = command(&format!("{} {pytest} -k TestSandbox", self.program.display()));
        Ok(suite.env("PYTHONPATH", both).run().map(drop)?)
    }

    fn run(&self, arguments: &str) -> duct::Expression {
        println!("$ python {arguments}");
        duct::cmd(&self.program, arguments.split(' '))
            .dir(workspace())
            .env("PYTHONPATH", &self.folder)
    }
}

fn node(built: &Path) -> Result<()> {
    let run = |line: &str| {
        println!("$ {line}");
        let mut words = line.split(' ');
        duct::cmd(words.next().unwrap_or_default(), words).dir(workspace().join("crates/hive-node"))
    };
    run("npm install --silent --ignore-scripts --no-package-lock").run()?;
    run(
        "npx biome ci . ../hive-wasm/example/page.js ../../tests/end_to_end/clients/javascript.mjs",
    )
    .run()?;
    let dashboard = "../hive-server/web";
    run(&format!("npx biome ci --error-on-warnings --config-path={dashboard} {dashboard}"))
        .run()?;
    run(&format!("npx tsc -p {dashboard}")).run()?;
    run("node build.mjs").env("HIVE_NODE_LIBRARY", library(built, "node")).run()?;
    // The machine's own Node is the oldest that the package is for, and the AI SDK needs a newer one.
    run("node --test tests/hive.test.mjs").run()?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(tools("web").into_iter().chain(std::env::split_paths(&path)))?;
    Ok(run("env node --test tests/hive.test.mjs tests/ai-sdk.test.mjs")
        .env("PATH", path)
        .run()
        .map(drop)?)
}

/// Writes `crates/hive-wasm/pkg`.
pub(crate) fn build_wasm(features: &str) -> Result<()> {
    let target = target_folder()?.join("browser");
    let line = format!(
        "cargo build --locked --package hive-wasm --profile wasm --target wasm32-unknown-unknown --features={features}"
    );
    println!("$ {line}");
    let mut cargo = command(&line).env("CARGO_TARGET_DIR", &target);
    if let Some(programs) = tools("web") {
        cargo = cargo.env("RUSTC", programs.join("rustc"));
    }
    cargo.run().context("it needs `rustup target add wasm32-unknown-unknown`")?;
    let (module, folder) = (
        target.join("wasm32-unknown-unknown/wasm/hive_wasm.wasm"),
        workspace().join("crates/hive-wasm/pkg"),
    );
    duct::cmd!(
        "wasm-bindgen",
        "--target=web",
        "--remove-name-section",
        "--out-dir",
        &folder,
        module
    )
    .run()
    .context("it needs `cargo install wasm-bindgen-cli`, at the version in Cargo.toml")?;
    let gzip = duct::cmd!("gzip", "-9c", "hive_wasm_bg.wasm", "hive_wasm.js").dir(folder);
    let size = gzip.stdout_capture().run()?.stdout.len();
    println!("crates/hive-wasm/pkg is {} KB gzipped", size / 1000);
    ensure!(size <= MAX_GZIPPED_BYTES || !features.is_empty(), "that is too large");
    Ok(())
}

/// The code of the README's first example in a language.
pub(crate) fn readme_example(language: &str) -> Result<String> {
    let readme = fs::read_to_string(workspace().join("README.md"))?;
    let block =
        readme.split(&format!("```{language}\n")).nth(1).and_then(|rest| rest.split("```").next());
    Ok(block.with_context(|| format!("the README has no {language}"))?.into())
}

fn library(built: &Path, name: &str) -> PathBuf {
    built.join(format!("{DLL_PREFIX}hive_{name}{DLL_SUFFIX}"))
}

/// The programs of one of the environments that `.ci/run` has installed.
pub(crate) fn tools(environment: &str) -> Option<PathBuf> {
    Some(Path::new(&std::env::var_os("HIVE_TOOLS")?).join(environment).join("bin"))
}
