//! Installs and depends on Hive as a stranger would: outside the checkout, with an empty home.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tempfile::TempDir;

use crate::packages::readme_example;
use crate::{dist, metadata, run, target_folder, workspace};

const PARTS: [&str; 7] = ["git", "archive", "packages", "projects", "features", "python", "node"];
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The others have an example that runs by itself.
const ABOVE_THE_FACADE: [&str; 5] =
    ["hive-binding", "hive-cli", "hive-evals", "hive-server", "hive-temporal"];
/// What an example may need beside its crate, by the word that shows it.
const COMPANIONS: [(&str, &str); 3] = [
    ("tokio::", r#"tokio = { version = "1", features = ["macros", "rt-multi-thread"] }"#),
    ("tempfile::", r#"tempfile = "3""#),
    ("serde_json::", r#"serde_json = "1""#),
];

#[derive(Deserialize)]
struct Package {
    name: String,
    /// Empty for one that is not published.
    publish: Option<Vec<String>>,
    features: serde_json::Map<String, serde_json::Value>,
}

struct Outside {
    folder: TempDir,
    packages: Vec<Package>,
}

pub(crate) fn check(parts: &[&str]) -> Result<()> {
    ensure!(parts.iter().all(|it| PARTS.contains(it)), "the parts are {}", PARTS.join(", "));
    let mut packages: Vec<Package> = serde_json::from_value(metadata()?["packages"].take())?;
    packages.retain(|it| it.publish.is_none());
    let outside = Outside { folder: tempfile::tempdir()?, packages };
    for part in if parts.is_empty() { &PARTS } else { parts } {
        match *part {
            "git" => outside.install_from_git(),
            "archive" => outside.install_from_archive(),
            "packages" => outside.install_from_packages(),
            "projects" => outside.start_projects(),
            "python" => outside.install_for_python(),
            "node" => outside.install_for_node(),
            _ => outside.build_features(),
        }?;
        println!("{part}: works");
    }
    Ok(())
}

impl Outside {
    /// What is committed, and not the work tree.
    fn install_from_git(&self) -> Result<()> {
        let url = git_url()?;
        self.cargo(&format!("install --debug --locked --root git --git {url} hive-cli"))?;
        do_main_job(&self.path("git/bin/hive"))
    }

    fn install_from_archive(&self) -> Result<()> {
        let top = self.unpack(&dist::pack()?)?;
        for file in ["completions/hive.bash", "man/hive.1"] {
            ensure!(fs::read_to_string(top.join(file))?.contains("search"), "{file} is empty");
        }
        do_main_job(&top.join("hive"))
    }

    fn install_from_packages(&self) -> Result<()> {
        self.unpack_packages()?;
        self.cargo(&format!("install --debug --root packages --path hive-cli-{VERSION}"))?;
        do_main_job(&self.path("packages/bin/hive"))
    }

    /// From a wheel, and from the git URL.
    fn install_for_python(&self) -> Result<()> {
        let source = workspace().join("crates/hive-python");
        self.build(&duct::cmd!(
            "python3",
            "-m",
            "pip",
            "wheel",
            "-q",
            source,
            "--wheel-dir",
            "wheel"
        ))?;
        let wheel = fs::read_dir(self.path("wheel"))?.next().context("there is no wheel")??.path();
        let url = format!("git+{}#subdirectory=crates/hive-python", git_url()?);
        for (name, package) in [("from-wheel", wheel), ("from-git", url.into())] {
            let programs = self.path(name).join("bin");
            self.build(&duct::cmd!("python3", "-m", "venv", name))?;
            self.build(&duct::cmd!(programs.join("pip"), "install", "-q", package))?;
            counts_words(
                &duct::cmd!(programs.join("python"), "-c", readme_example("python")?),
                &programs,
            )?;
            do_main_job(&programs.join("hive"))?;
        }
        Ok(())
    }

    /// From a packed package, and from a clone, since npm loses the `#path:` of a git URL.
    fn install_for_node(&self) -> Result<()> {
        self.build(&duct::cmd!("npm", "pack", "--silent", workspace().join("crates/hive-node")))?;
        let packed = self.path(&format!("hive-skills-{VERSION}.tgz"));
        self.build(&duct::cmd!("git", "clone", "--quiet", git_url()?, "hive"))?;
        let cloned = self.path("hive/crates/hive-node");
        for (name, package) in [("from-pack", packed), ("from-clone", cloned)] {
            let example = self.path(name).join("example.mjs");
            self.build(&duct::cmd!("npm", "install", "--prefix", name, package))?;
            fs::write(&example, readme_example("ts")?)?;
            counts_words(&duct::cmd!("node", example), &self.path(name))?;
        }
        Ok(())
    }

    fn build(&self, command: &duct::Expression) -> Result<()> {
        Ok(command
            .dir(self.folder.path())
            .env("CARGO_TARGET_DIR", target_folder()?)
            .run()
            .map(drop)?)
    }

    /// One for each package, whose program is the example at the top of its documentation.
    fn start_projects(&self) -> Result<()> {
        if !self.path("packages/bin/hive").exists() {
            self.install_from_packages()?;
        }
        for Package { name, .. } in
            self.packages.iter().filter(|it| !ABOVE_THE_FACADE.contains(&&*it.name))
        {
            let package = self.path(&format!("{name}-{VERSION}"));
            let program = match name.as_str() {
                "hive-facade" => fs::read_to_string(package.join("examples/three_lines.rs"))?,
                _ => example(&fs::read_to_string(package.join("src/lib.rs"))?),
            };
            let needed = COMPANIONS.iter().filter(|(word, _)| program.contains(word));
            let needed: Vec<&str> = needed.map(|(_, line)| *line).collect();
            let manifest = format!(
                "[package]\nname = \"project\"\nedition = \"2024\"\n\n\
                 [dependencies]\n{name} = \"{VERSION}\"\n{}\n",
                needed.join("\n")
            );
            fs::create_dir_all(self.path("project/src"))?;
            fs::write(self.path("project/Cargo.toml"), manifest)?;
            fs::write(self.path("project/src/main.rs"), program)?;
            println!("A project on {name}");
            self.cargo("build --quiet --manifest-path project/Cargo.toml")?;
            let built = target_folder()?.join("debug/project");
            let printed = at_home(&duct::cmd!(built), &self.path("packages/bin"));
            println!("{}", printed.with_context(|| format!("the project on {name} failed"))?);
        }
        Ok(())
    }

    fn build_features(&self) -> Result<()> {
        self.unpack_packages()?;
        for Package { name, features, .. } in &self.packages {
            for feature in features.keys() {
                let only = if feature == "default" { "" } else { feature };
                self.cargo(&format!(
                    "check --quiet --manifest-path {name}-{VERSION}/Cargo.toml \
                     --no-default-features --features={only}"
                ))?;
            }
        }
        Ok(())
    }

    /// They then stand in for the registry's, where other crates have some of their names.
    fn unpack_packages(&self) -> Result<()> {
        // The other parts build each one alone, as verifying would.
        run("cargo package --workspace --locked --allow-dirty --no-verify")?;
        let mut patches = vec!["[patch.crates-io]".to_owned()];
        for Package { name, .. } in &self.packages {
            self.unpack(&target_folder()?.join(format!("package/{name}-{VERSION}.crate")))?;
            patches.push(format!(r#"{name}.path = "{name}-{VERSION}""#));
        }
        fs::create_dir_all(self.path(".cargo"))?;
        Ok(fs::write(self.path(".cargo/config.toml"), patches.join("\n"))?)
    }

    /// Gives the archive's top folder.
    fn unpack(&self, archive: &Path) -> Result<PathBuf> {
        // With today's date, or cargo would take an earlier build of other text for current.
        let listed = duct::cmd!("tar", "xzvmf", archive).dir(self.folder.path()).read()?;
        Ok(self.path(listed.split('/').next().unwrap_or_default()))
    }

    /// It shares the workspace's builds, since most of the work is in other people's crates.
    fn cargo(&self, args: &str) -> Result<()> {
        println!("$ cargo {args}");
        let cargo = duct::cmd("cargo", args.split_whitespace()).dir(self.folder.path());
        let cargo = cargo.env("CARGO_TARGET_DIR", target_folder()?);
        Ok(cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").run().map(drop)?)
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }
}

/// The first block of code in a crate's documentation, as rustdoc would complete it.
fn example(source: &str) -> String {
    let lines = source.lines().filter_map(|it| it.strip_prefix("//!")).map(str::trim_start);
    let is_fence = |line: &&str| line.starts_with("```");
    let code = lines.skip_while(|it| !is_fence(it)).skip(1).take_while(|it| !is_fence(it));
    let code: Vec<&str> = code.map(|it| it.strip_prefix("# ").unwrap_or(it)).collect();
    match code.join("\n") {
        code if code.contains("fn main(") => code,
        code if code.ends_with("(())") => format!("fn main() {{ (|| {{\n{code}\n}})().unwrap() }}"),
        code => format!("fn main() {{\n{code}\n}}"),
    }
}

fn do_main_job(hive: &Path) -> Result<()> {
    let request = duct::cmd!(hive, "run", "count the words", "--file", "README.md");
    counts_words(&request, hive.parent().unwrap_or(hive))
}

fn counts_words(program: &duct::Expression, programs: &Path) -> Result<()> {
    let printed = at_home(program, programs)?;
    ensure!(printed.contains(r#""words": 3"#), "{program:?} printed {printed}");
    Ok(())
}

fn git_url() -> Result<String> {
    Ok(format!("file://{}", workspace().canonicalize()?.display()).replace(' ', "%20"))
}

/// Runs in a home that holds one file, with `programs` first on the PATH, and gives the output.
fn at_home(program: &duct::Expression, programs: &Path) -> Result<String> {
    let home = tempfile::tempdir()?;
    fs::write(home.path().join("README.md"), "One two three.\n")?;
    let path = format!("{}:{}", programs.display(), std::env::var("PATH")?);
    let program = program.dir(home.path()).env("HOME", home.path()).env_remove("HIVE_HOME");
    Ok(program.env("PATH", path).read()?)
}
