//! The programs that install packages, and how each is called.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hive_core::{Error, ErrorKind, Result};

use super::Install;
use super::step::Step;
use crate::Interpreter;
use crate::toolchain::python_at;

pub(super) const REQUIREMENTS: &str = "requirements.txt";
pub(super) const TARGET: &str = "packages";

/// The real file of a program. A version manager's shim cannot run confined, so the one beside the
/// interpreter comes first, and that is where such a shim leads.
pub(crate) fn locate(name: &str, beside: Option<&Interpreter>) -> Result<PathBuf> {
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
pub(super) async fn python(python: &Interpreter, install: Install) -> Step {
    let program = python.program.clone();
    let mut step = if let Ok(uv) = locate("uv", Some(python)) {
        let args = [
            "pip",
            "install",
            "--no-cache",
            "--compile-bytecode",
            "--no-python-downloads",
            "--python",
        ];
        Step::new("uv", &uv, [uv.clone()]).args(args).args([program])
    } else if let Some(host) = pipx_python(python).await {
        let run =
            Step::new("pipx", &host.program, host.reads).args(["-m", "pipx", "run", "--python"]);
        run.args([program]).args(["pip", "install"])
    } else {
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
    step.args(only_wheels).args(["--target", TARGET, "--requirement", REQUIREMENTS])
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
async fn pipx_python(beside: &Interpreter) -> Option<Interpreter> {
    let script = std::fs::read_to_string(locate("pipx", Some(beside)).ok()?).ok()?;
    python_at(script.strip_prefix("#!")?.split_whitespace().next()?.into()).await
}

/// npm, set to install what `package.json` in its folder names.
pub(super) fn npm(node: &Interpreter, install: Install) -> Result<Step> {
    let found = locate("npm", Some(node))?;
    // On Windows the command is a batch file beside the package.
    let script =
        if cfg!(windows) { found.with_file_name("node_modules/npm/bin/npm-cli.js") } else { found };
    let package = script.ancestors().nth(2).map(Path::to_owned);
    let step = Step::new("npm", &node.program, node.reads.iter().cloned().chain(package));
    let no_scripts = (install < Install::Any).then_some("--ignore-scripts");
    let flags = ["install", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
    Ok(step.args([OsString::from(script)]).args(flags).args(no_scripts))
}
