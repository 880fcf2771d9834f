//! Asks a program, which may be a version manager's shim, for its real executable and prefixes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hive_io::blocking;
use hive_sandbox::{Command, Level, Policy};
use url::Url;

use super::{Interpreter, windows};

// Each of these prints the version, the executable and the prefixes, a line each.
const PYTHON: &[&str] = &[
    "-IXutf8",
    "-c",
    "import sys; print(sys.version.split()[0], sys.executable, sys.prefix, sys.base_prefix, sep='\\n')",
];
const SHELL: &[&str] = &["-c", "echo \"${BASH_VERSION:-POSIX}\""];
const NODE: &[&str] = &[
    "-p",
    "[process.versions.node, process.execPath, path.join(process.execPath, '../..')].join('\\n')",
];
const DENO: &[&str] = &["eval", "console.log(Deno.version.deno + '\\n' + Deno.execPath())"];
const BUN: &[&str] = &[
    "-p",
    "[Bun.version, process.execPath, require('path').join(process.execPath, '../..')].join('\\n')",
];
const RUBY: &[&str] = &["-e", "puts RUBY_VERSION, RbConfig.ruby, RbConfig::CONFIG['prefix']"];

pub(super) async fn find(name: &'static str) -> Option<Interpreter> {
    for program in blocking(move || candidates(name)).await {
        let found = match name {
            "bash" | "sh" => describe(name, program, SHELL).await,
            "node" => describe(name, program, NODE).await,
            "deno" => describe(name, program, DENO).await,
            "bun" => describe(name, program, BUN).await,
            "ruby" => describe(name, program, RUBY).await,
            "tsx" => tsx(&program).await,
            "go" => go(&program).await,
            "uv" => {
                python_at(ask(&program, &["python", "find", "--no-project"]).await?.pop()?.into())
                    .await
            }
            _ => python_at(program).await,
        };
        if found.is_some() {
            return found;
        }
    }
    None
}

/// What goes in front of a script's path.
pub(super) fn script_flags(name: &str) -> &'static [&'static str] {
    match name {
        // The level confines it as it does every other runtime.
        "deno" => &["run", "--allow-all", "--quiet", "--no-lock", "--unstable-sloppy-imports"],
        "bun" => &["run", "--no-install"],
        _ => &[],
    }
}

fn candidates(name: &str) -> Vec<PathBuf> {
    let git_bash = which::which("git").ok().filter(|_| cfg!(windows) && name == "bash");
    let git_bash =
        git_bash.iter().flat_map(|git| windows::bash_beside(git)).filter(|it| it.is_file());
    git_bash.chain(which::which_all(name).into_iter().flatten()).collect()
}

pub(crate) async fn python_at(program: PathBuf) -> Option<Interpreter> {
    describe("python3", program, PYTHON).await
}

async fn describe(name: &'static str, program: PathBuf, question: &[&str]) -> Option<Interpreter> {
    let mut lines = ask(&program, question).await?.into_iter();
    let version = lines.next()?;
    let program = lines.next().map_or(program, PathBuf::from);
    let reads = lines
        .flat_map(|prefix| parts(prefix.as_ref()))
        .chain([program.clone()])
        .filter(|it| it.exists())
        .collect();
    Some(Interpreter {
        name,
        program,
        version,
        args: script_flags(name).iter().map(OsString::from).collect(),
        packages: None,
        reads,
    })
}

/// A prefix can be the home folder, so only the runtime's own parts of it are named. A framework of
/// macOS has its library and its real program beside those, and holds nothing else.
fn parts(prefix: &Path) -> Vec<PathBuf> {
    let is_framework =
        |folder: &&Path| folder.extension().is_some_and(|extension| extension == "framework");
    match prefix.ancestors().take(3).find(is_framework) {
        Some(framework) => vec![framework.into()],
        None => ["bin", "lib", "lib64", "ssl", "pyvenv.cfg"].map(|part| prefix.join(part)).into(),
    }
}

/// The `tsx` command needs a socket. Its loader, in node, does not.
async fn tsx(command: &Path) -> Option<Interpreter> {
    let loader = command.canonicalize().ok()?.with_file_name("loader.mjs");
    let packages =
        loader.ancestors().find(|it| it.ends_with("node_modules")).filter(|_| loader.is_file())?;
    let mut node = Box::pin(find("node")).await?;
    node.args = vec!["--import".into(), Url::from_file_path(&loader).ok()?.as_str().into()];
    node.reads.push(packages.to_owned());
    Some(Interpreter { name: "tsx", ..node })
}

async fn go(command: &Path) -> Option<Interpreter> {
    let [version, root] =
        <[String; 2]>::try_from(ask(command, &["env", "GOVERSION", "GOROOT"]).await?).ok()?;
    let own = Path::new(&root).join("bin/go").with_extension(std::env::consts::EXE_EXTENSION);
    let program = own.canonicalize().or_else(|_| command.canonicalize()).ok()?;
    let (version, reads) =
        (version.trim_start_matches("go").into(), vec![root.into(), program.clone()]);
    Some(Interpreter { name: "go", program, version, args: Vec::new(), reads, packages: None })
}

/// Asks from the top of the file system, where no project's `.python-version` has a say.
async fn ask(program: &Path, question: &[&str]) -> Option<Vec<String>> {
    let top = program.ancestors().last().filter(|top| top.is_absolute())?;
    let command = Command::new(program, top).args(question).envs(std::env::vars_os());
    let output = hive_sandbox::run(command, Policy::new(Level::Basic)).await.ok()?;
    output.succeeded().then(|| output.stdout.lines().map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_framework_is_read_whole_and_a_home_is_not() {
        let framework = Path::new("/Library/Frameworks/Python.framework");
        assert_eq!(parts(&framework.join("Versions/3.13")), [framework]);
        assert!(
            parts("/Users/ann".as_ref())
                .iter()
                .all(|part| part.parent() == Some("/Users/ann".as_ref()))
        );
    }
}
