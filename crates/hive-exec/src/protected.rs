//! The files by which a script could give itself more in a later run, of Hive, git or another agent.

mod git;
mod sweep;
mod sweeps;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use hive_sandbox::{Change, Guard};

pub(crate) use self::sweep::Sweep;
pub(crate) use self::sweeps::Sweeps;
use crate::paths;

/// Protected at any depth, since a folder may hold several projects.
const NAMES: &str = "\
    hive.yaml hive.lock skills-lock.json .hive-mind .agents .claude .claude.json .codex .cursor .gemini \
    .mcp.json .opencode opencode.json .windsurf .vscode .gitconfig .githooks .husky .bashrc .bash_profile \
    .zshrc .profile";

/// The guard of a real folder. `named` are the host's own paths to protect, wherever they are. It blocks.
pub(crate) fn guard(folder: &Path, named: &[PathBuf]) -> Guard {
    if folder.is_file() {
        // It may be replaced, but not by a link, which a later run would grant in its place.
        return Guard::new(folder.into(), Vec::new(), |_, change| change == Change::Tree);
    }
    let mut all: Vec<PathBuf> =
        NAMES.split(' ').chain(["skills"]).map(|name| folder.join(name)).collect();
    // In a wider folder, the project is the one that has the named paths.
    let parents = named.iter().filter_map(|path| path.parent()?.canonicalize().ok());
    let mut projects: Vec<PathBuf> = parents.filter(|parent| parent.starts_with(folder)).collect();
    projects.retain(|project| project.join(".git").exists());
    for project in projects.iter().map(AsRef::as_ref).chain([folder]) {
        let git = project.join(".git");
        all.extend(git::SETTINGS.map(|name| git.join(name)));
        all.extend(entries(&git.join("hooks")).filter(|hook| hook.is_symlink()));
        all.extend(git::named_paths(project));
    }
    // With `/` granted, the host would otherwise open its own memory for the script.
    all.extend(["/proc", "/sys"].map(PathBuf::from));
    for path in named.iter().filter_map(|path| std::path::absolute(path).ok()) {
        if path.canonicalize().is_ok_and(|real| real == folder) {
            // The work folder is itself a root of skills.
            all.extend(entries(folder).filter(|entry| entry.join("SKILL.md").exists()));
        }
        all.push(path);
    }
    // A link is kept in its place, and so is what it leads to.
    let forms = |path: &PathBuf| {
        let link = path.ancestors().find(|above| above.is_symlink() && above.starts_with(folder));
        [link.map(Path::to_owned), paths::real_or_new(path)]
    };
    let mut paths: Vec<PathBuf> = all.iter().flat_map(forms).flatten().collect();
    paths.retain(|path| path.starts_with(folder) && path != folder);
    paths.sort();
    paths.dedup();
    Guard::new(folder.into(), paths, is_protected)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Some file systems ignore case.
fn is_protected(inside: &Path, change: Change) -> bool {
    let names: Vec<String> =
        inside.iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    if let Some(position) = names.iter().position(|name| *name == ".git") {
        let mut within = names[position + 1..].iter().take_while(|name| !git::DATA.contains(name));
        // In a worktree, `.git` is a file that says where the configuration is.
        if position + 1 == names.len()
            || change == Change::Tree
            || within.any(|name| git::SETTINGS.contains(name))
        {
            return true;
        }
    } else if inside.ends_with("HEAD") {
        // With this file, git takes any folder for a bare repository, and reads the `config` in it.
        return true;
    }
    names.iter().any(|name| NAMES.split(' ').any(|protected| protected == *name))
}

/// A name that no program acts on, such as `_.git`.
pub(crate) fn disarmed(name: &OsStr) -> OsString {
    [OsStr::new("_"), name].into_iter().collect()
}

pub(crate) fn is_protected_name(name: &OsStr) -> bool {
    is_protected(Path::new(name), Change::Name)
}
