//! The files by which a script could give itself more in a later run, of Hive, git or another agent.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use hive_sandbox::{Change, Guard};

use crate::paths;

/// Protected at any depth, since a folder may hold several projects.
const NAMES: &str = "\
    hive.yaml hive.lock skills-lock.json .hive-mind .agents .claude .claude.json .codex .cursor .gemini \
    .mcp.json .opencode opencode.json .windsurf .vscode .gitconfig .githooks .husky .bashrc .bash_profile \
    .zshrc .profile";
/// Within a repository's `.git`, and those of its submodules and worktrees.
const GIT_NAMES: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];
/// A branch may have one of those names.
const GIT_DATA: [&str; 3] = ["refs", "logs", "objects"];

/// The guard of a real folder. `named` are the host's own paths to protect, wherever they are. It blocks.
pub(crate) fn guard(folder: &Path, named: &[PathBuf]) -> Guard {
    let git = folder.join(".git");
    let mut all: Vec<PathBuf> =
        NAMES.split(' ').chain(["skills"]).map(|name| folder.join(name)).collect();
    all.extend(GIT_NAMES.map(|name| git.join(name)));
    all.extend(entries(&git.join("hooks")).filter(|hook| hook.is_symlink()));
    all.extend(named_by_git(folder));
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

/// The folder of hooks and the included files that a repository's configuration names.
fn named_by_git(folder: &Path) -> Vec<PathBuf> {
    let file = Some(folder.join(".git/config")).filter(|file| file.is_file());
    let config = file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
    let settings = config.lines().filter_map(|line| line.split_once('='));
    let named = settings.filter_map(|(key, value)| {
        let value = value.trim().trim_matches('"');
        match key.trim().to_lowercase().as_str() {
            "hookspath" => Some(folder.join(value)),
            "path" => Some(folder.join(".git").join(value)),
            _ => None,
        }
    });
    named.collect()
}

/// Some file systems ignore case.
fn is_protected(inside: &Path, change: Change) -> bool {
    let names: Vec<String> =
        inside.iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    if let Some(position) = names.iter().position(|name| *name == ".git") {
        let mut within = names[position + 1..].iter().take_while(|name| !GIT_DATA.contains(name));
        // In a worktree, `.git` is a file that says where the configuration is.
        if position + 1 == names.len()
            || change == Change::Tree
            || within.any(|name| GIT_NAMES.contains(name))
        {
            return true;
        }
    } else if inside.ends_with("HEAD") {
        // With this file, git takes any folder for a bare repository, and reads the `config` in it.
        return true;
    }
    names.iter().any(|name| NAMES.split(' ').any(|protected| protected == *name))
}

pub(crate) fn is_protected_name(name: &OsStr) -> bool {
    is_protected(Path::new(name), Change::Name)
}
