//! What a user would lose with a skill's folder.

use std::path::Path;

use hive_admit::{Bundle, Digest, File, is_system_litter};
use walkdir::WalkDir;

use crate::skill_paths::{self, is_litter};

const MAX_SHOWN: usize = 20;

/// Whether a folder's content has this digest but for what nobody typed: an operating system's
/// litter, and the line endings that git gives a checkout.
pub(crate) fn is_unedited(found: &Bundle, digest: Digest) -> bool {
    let clean = found.without_litter();
    let with_newlines = || {
        let files = clean.files().map(|(path, file)| (path.to_owned(), with_newlines(file)));
        Bundle::new(files).is_ok_and(|bundle| bundle.digest() == digest)
    };
    found.digest() == digest || clean.digest() == digest || with_newlines()
}

/// The same, where the original is at hand. It may have line endings of both kinds.
pub(super) fn is_copy(found: &Bundle, original: &Bundle) -> bool {
    let plain = |bundle: &Bundle| {
        let files = bundle.files().filter(|(path, _)| !is_system_litter(path));
        files.map(|(path, file)| (path.to_owned(), with_newlines(file))).collect::<Vec<_>>()
    };
    plain(found) == plain(original)
}

/// As git, this takes a file with a null byte for binary.
fn with_newlines(file: &File) -> File {
    let Some(bytes) = file.bytes() else { return file.clone() };
    if bytes.contains(&0) {
        return File::plain(bytes);
    }
    let is_kept = |(at, byte): &(usize, &u8)| **byte != b'\r' || bytes.get(at + 1) != Some(&b'\n');
    File::plain(bytes.iter().enumerate().filter(is_kept).map(|(_, byte)| *byte).collect::<Vec<_>>())
}

/// What is at `folder` and in none of the `kept`, for a person to read.
pub(super) fn describe(folder: &Path, kept: &[Bundle]) -> String {
    if folder.is_symlink() {
        return format!("the link {}, and not its target", folder.display());
    }
    let mut walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let mut lost = Vec::new();
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let name = name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let is_kept = || {
            let found = skill_paths::read_file(entry.path(), entry.path_is_symlink());
            let originals = kept.iter().filter_map(|bundle| bundle.get(&name));
            found.is_ok_and(|found| {
                originals.map(with_newlines).any(|it| it == with_newlines(&found))
            })
        };
        if is_litter(entry.file_name()) || is_system_litter(&name) {
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
            lost.extend((entry.file_name() == ".git").then(|| format!("{name} with its history")));
        } else if !entry.file_type().is_dir() && !is_kept() {
            lost.push(name);
        }
    }
    let more = lost.len().saturating_sub(MAX_SHOWN);
    lost.truncate(MAX_SHOWN);
    lost.extend((more > 0).then(|| format!("and {more} more")));
    if lost.is_empty() {
        return folder.display().to_string();
    }
    format!("{} and your work in it: {}", folder.display(), lost.join(", "))
}
