//! What in a git repository can make git run a program.

use std::path::{Path, PathBuf};

use super::entries;

/// Within a repository's `.git`, and those of its submodules and worktrees.
pub(super) const SETTINGS: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];
/// A branch may have one of those names.
pub(super) const DATA: [&str; 3] = ["refs", "logs", "objects"];
/// What `git init`, `clone`, `remote add` and `push -u` write, and who commits.
const HARMLESS_KEYS: &str = "\
    repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks \
    objectformat refstorage url fetch tagopt promisor partialclonefilter remote merge name email \
    defaultbranch autocrlf eol quotepath rebase ff default autosetupremote gpgsign";
const HARMLESS_SECTIONS: [&str; 9] =
    ["core", "extensions", "remote", "branch", "user", "init", "pull", "push", "commit"];

/// The folder of hooks and the included files that a repository's configuration names.
pub(super) fn named_paths(folder: &Path) -> Vec<PathBuf> {
    let config = read(&folder.join(".git/config")).unwrap_or_default();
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

/// Whether git would take this for a repository's configuration or hooks. It blocks.
pub(super) fn is_setting(path: &Path) -> bool {
    let has = |name| path.with_file_name(name).symlink_metadata().is_ok();
    path.file_name().is_some_and(|name| SETTINGS.iter().any(|own| name.eq_ignore_ascii_case(own)))
        && (has("HEAD") && (has("objects") || has("commondir"))
            || path.parent().is_some_and(|folder| folder.ends_with(".git")))
}

/// Whether such a path holds only sample hooks, or only settings that run nothing. It blocks.
pub(super) fn is_harmless(path: &Path) -> bool {
    if path.is_symlink() {
        false
    } else if path.is_dir() {
        entries(path).all(|hook| hook.extension().is_some_and(|extension| extension == "sample"))
    } else {
        !path.ends_with("commondir")
            && read(path).is_some_and(|text| text.lines().all(is_harmless_line))
    }
}

/// The lines that run nothing, if this is a repository's configuration. It blocks.
pub(super) fn harmless_part(path: &Path) -> Option<String> {
    let config = read(path)
        .filter(|_| path.ends_with("config") && is_setting(path) && !path.is_symlink())?;
    let (mut kept, mut is_in_harmless_section) = (String::new(), false);
    for line in config.lines() {
        if line.trim_start().starts_with('[') {
            is_in_harmless_section = is_harmless_line(line);
        }
        if is_in_harmless_section && is_harmless_line(line) {
            kept.extend([line, "\n"]);
        }
    }
    Some(kept)
}

/// Only the plain form that git itself writes.
fn is_harmless_line(line: &str) -> bool {
    let line = line.trim();
    if let Some(header) = line.strip_prefix('[') {
        let section = header.split([' ', ']']).next().unwrap_or_default();
        return header.find(']') == Some(header.len().saturating_sub(1))
            && HARMLESS_SECTIONS.contains(&section);
    }
    line.is_empty()
        || line.split_once(" = ").is_some_and(|(key, value)| {
            // `helper::address` names a program.
            HARMLESS_KEYS.split(' ').any(|harmless| key.eq_ignore_ascii_case(harmless))
                && !value.contains("::")
                && !value.contains(['\\', '"'])
        })
}

fn read(file: &Path) -> Option<String> {
    String::from_utf8(hive_io::read_file(file, 1 << 20).ok()?).ok()
}
