//! Whole skills on disk: writing one out, and a store of them by digest.

use std::collections::HashMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hive_admit::{Bundle, Digest, File};
use hive_core::{Error, ErrorKind, Result};
use unicode_normalization::UnicodeNormalization;

use crate::skill_paths::{self, WalkScope};
use crate::store;

/// Beside a stored skill's folder, with the digest that it must still have.
const PIN_FILE: &str = ".digest";

/// Skills that do not change once they are written.
#[derive(Debug, Clone)]
pub struct Store(pub PathBuf);

impl Store {
    pub fn folder(&self, key: Digest, name: &str) -> PathBuf {
        self.0.join(key.hex()).join(folder_name(name))
    }

    /// The skill, if it is there and undamaged.
    pub fn get(&self, key: Digest, name: &str) -> Option<Bundle> {
        let folder = self.folder(key, name);
        skill_paths::read_whole(&folder, WalkScope::Shared)
            .ok()
            .filter(|it| pin(&folder) == Some(it.digest()))
    }

    pub fn put(&self, key: Digest, name: &str, bundle: &Bundle) -> Result<()> {
        if self.get(key, name).as_ref() == Some(bundle) {
            return Ok(());
        }
        let folder = self.folder(key, name);
        let failed = |cause| Error::io("write in", &self.0, &cause);
        let draft = fs::create_dir_all(self.0.join(key.hex()))
            .and_then(|()| tempfile::tempdir_in(&self.0))
            .map_err(failed)?;
        let staged = draft.path().join("skill");
        write(bundle, &staged)?;
        hive_io::replace_file(
            &folder.with_file_name(PIN_FILE),
            bundle.digest().to_string().as_bytes(),
        )
        .map_err(failed)?;
        // Another process may have put the same there meanwhile.
        swap(&staged, &folder)
            .or_else(|cause| self.get(key, name).map(drop).ok_or(cause))
            .map_err(failed)
    }
}

/// The digest that a stored skill had when it was written.
pub fn pin(folder: &Path) -> Option<Digest> {
    fs::read_to_string(folder.with_file_name(PIN_FILE)).ok()?.parse().ok()
}

/// A skill's name is its author's text, and must not steer a path.
pub fn folder_name(name: &str) -> String {
    let name = name.to_lowercase();
    let words: Vec<_> = name
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|it| !it.is_empty())
        .collect();
    if words.is_empty() { "skill".into() } else { words.join("-").chars().take(64).collect() }
}

pub fn check_links(bundle: &Bundle) -> Result<()> {
    bundle.escaping_links().next().map_or(Ok(()), |(path, target)| {
        Err(Error::new(
            ErrorKind::InvalidSkill,
            format!("`{path}` links to `{target}`, outside the skill"),
        )
        .with_hint("put a copy of its target there"))
    })
}

/// Writes a skill into a new folder.
pub fn write(bundle: &Bundle, folder: &Path) -> Result<()> {
    check_links(bundle)?;
    // Links come last, so that nothing is written through one, even where letter case is ignored.
    let (links, files): (Vec<_>, Vec<_>) = bundle.files().partition(|it| it.1.bytes().is_none());
    for (path, file) in files.into_iter().chain(links) {
        let path = folder.join(path);
        write_file(file, &path).map_err(|cause| match alike_names(bundle) {
            Some(names) if cause.kind() == io::ErrorKind::AlreadyExists => one_name(names),
            _ => Error::io("write", &path, &cause),
        })?;
    }
    // Two folders merge where two files clash.
    let is_whole = || {
        skill_paths::read_whole(folder, WalkScope::Shared).map(|it| it.digest())
            == Ok(bundle.digest())
    };
    alike_names(bundle).filter(|_| !is_whole()).map_or(Ok(()), |names| Err(one_name(names)))
}

/// Two paths that are one on macOS and Windows.
pub fn alike_names(bundle: &Bundle) -> Option<(&str, &str)> {
    let mut spellings = HashMap::new();
    let mut paths = bundle
        .files()
        .flat_map(|(path, _)| path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]));
    paths.find_map(|path| {
        let first = *spellings.entry(path.to_lowercase().nfc().collect::<String>()).or_insert(path);
        (first != path).then_some((first, path))
    })
}

/// The permissions of a file on Unix.
pub fn mode(file: &File) -> u32 {
    if matches!(file, File::Regular { is_executable: true, .. }) { 0o755 } else { 0o644 }
}

fn one_name((one, other): (&str, &str)) -> Error {
    let message =
        format!("a skill has `{one}` and `{other}`, which this file system takes for one name");
    Error::new(ErrorKind::InvalidSkill, message)
}

fn write_file(file: &File, path: &Path) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode(file));
    match file {
        File::Regular { bytes, .. } => {
            options.write(true).create_new(true).open(path)?.write_all(bytes)
        }
        File::Link(target) => store::link(Path::new(target), path),
    }
}

/// Has two paths change places. Either may be missing, and doing it again undoes it.
pub fn swap(a: &Path, b: &Path) -> io::Result<()> {
    match (a.symlink_metadata().is_ok(), b.symlink_metadata().is_ok()) {
        (false, false) => Ok(()),
        (true, false) => fs::rename(a, b),
        (false, true) => fs::rename(b, a),
        (true, true) => {
            #[cfg(any(target_os = "linux", target_os = "macos"))]
            {
                use rustix::fs::{CWD, RenameFlags, renameat_with};
                if renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE).is_ok() {
                    return Ok(());
                }
            }
            // Where the file system has no exchange, `b` is missing for a moment.
            let aside = a.with_added_extension("aside");
            fs::rename(b, &aside)?;
            fs::rename(a, b).inspect_err(|_| drop(fs::rename(&aside, b)))?;
            fs::rename(aside, a)
        }
    }
}
