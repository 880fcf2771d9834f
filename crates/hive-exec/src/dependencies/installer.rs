//! The programs that install packages, and how each is called.

use std::path::{Path, PathBuf};

use hive_core::{Error, ErrorKind, Result};

use super::Install;
use super::step::Step;
use crate::Interpreter;
use crate::toolchain::{Toolchain, python_at};

pub(super) const REQUIREMENTS: &str = "requirements.txt";
pub(super) const TARGET: &str = "packages";

/// The real file of a program. A version manager's shim cannot run confined, so the one beside the
/// interpreter comes first, and that is where such a shim leads.
pub(crate) fn locate(
    toolchain: &Toolchain,
    name: &str,
    beside: Option<&Interpreter>,
) -> Result<PathBuf> {
    if let Some(image) = toolchain.image_name() {
        let missing = || {
            Error::new(ErrorKind::Unavailable, format!("the image `{image}` has no {name}"))
                .with_hint("install it there")
        };
        return toolchain.system_program(name).ok_or_else(missing);
    }
    let own = beside.and_then(|it| which::which_in(name, it.program.parent(), "").ok());
    let is_shim = |path: &PathBuf| path.parent().is_some_and(|folder| folder.ends_with("shims"));
    let on_path: Vec<PathBuf> = which::which_all(name).into_iter().flatten().collect();
    // What the host has left off the PATH is not used.
    let own = own.filter(|_| !on_path.is_empty());
    let found = own
        .into_iter()
        .chain(on_path)
        .find(|it| !is_shim(it))
        .and_then(|it| it.canonicalize().ok());
    found.ok_or_else(|| {
        let hint = if name == "npm" {
            "install it with Node.js".into()
        } else {
            format!("install it with `pip install {name}`")
        };
        Error::new(ErrorKind::Unavailable, format!("{name} is not on the PATH")).with_hint(hint)
    })
}

/// The first of uv, pipx and Python's own pip, set to install `REQUIREMENTS` into `TARGET`.
pub(super) async fn python(
    toolchain: &Toolchain,
    python: &Interpreter,
    install: Install,
) -> Result<Step> {
    let (program, is_in_image) = (python.program.clone(), toolchain.is_image());
    let mut step = if let Ok(uv) = locate(toolchain, "uv", Some(python)) {
        let args = [
            "pip",
            "install",
            "--no-cache",
            "--compile-bytecode",
            "--no-python-downloads",
            "--python",
        ];
        Step::new("uv", &uv, (!is_in_image).then(|| uv.clone())).args(args).args([program])
    } else if !is_in_image && let Some(host) = pipx_python(toolchain, python).await {
        let run =
            Step::new("pipx", &host.program, host.reads).args(["-m", "pipx", "run", "--python"]);
        run.args([program]).args(["pip", "install"])
    } else {
        if is_in_image {
            locate(toolchain, "pip3", None)?;
        }
        Step::new("pip", &program, []).args([
            "-m",
            "pip",
            "install",
            "--no-cache-dir",
            "--disable-pip-version-check",
        ])
    };
    step.reads.extend(python.reads.clone());
    let only_wheels = (install < Install::Any).then_some("--only-binary=:all:");
    Ok(step.args(only_wheels).args(["--target", TARGET, "--requirement", REQUIREMENTS]))
}

/// Succeeds if this Python has all of `REQUIREMENTS` itself, since pip has nowhere to get any.
pub(super) fn check_python(python: &Interpreter) -> Step {
    // With a report, pip does not refuse a Python that the system manages.
    let args = ["-m", "pip", "--isolated", "install", "--no-index", "--dry-run", "--report", "-"];
    let mut step = Step::new("pip", &python.program, python.reads.clone());
    let no_file = if cfg!(windows) { "nul" } else { "/dev/null" };
    step.variables.push(("PIP_CONFIG_FILE".into(), no_file.into()));
    step.is_online = false;
    step.args(args).args(["--requirement", REQUIREMENTS])
}

/// The Python that pipx is installed in, which its first line names.
async fn pipx_python(toolchain: &Toolchain, beside: &Interpreter) -> Option<Interpreter> {
    let script = std::fs::read_to_string(locate(toolchain, "pipx", Some(beside)).ok()?).ok()?;
    python_at(script.strip_prefix("#!")?.split_whitespace().next()?.into()).await
}

/// npm, set to install what `package.json` in its folder names.
pub(super) fn npm(toolchain: &Toolchain, node: &Interpreter, install: Install) -> Result<Step> {
    let found = locate(toolchain, "npm", Some(node))?;
    let step = if toolchain.is_image() {
        Step::new("npm", &found, [])
    } else {
        // On Windows the command is a batch file beside the package.
        let script = if cfg!(windows) {
            found.with_file_name("node_modules/npm/bin/npm-cli.js")
        } else {
            found
        };
        let package = script.ancestors().nth(2).map(Path::to_owned);
        Step::new("npm", &node.program, node.reads.iter().cloned().chain(package)).args([script])
    };
    let no_scripts = (install < Install::Any).then_some("--ignore-scripts");
    let flags = ["install", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
    Ok(step.args(flags).args(no_scripts))
}
