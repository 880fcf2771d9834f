//! The files that flags name.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hive_facade::{Error, ErrorKind, Result, text};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) const MAX_BYTES: usize = 64 * 1024 * 1024;

pub(crate) fn read_text(path: &Path, limit: usize) -> Result<String> {
    // Reading up to a large limit would take that much memory only to refuse the file.
    if path.metadata().is_ok_and(|file| file.len() > limit as u64) {
        return Err(unreadable(path, format_args!("it is larger than {} MiB", limit >> 20)));
    }
    let bytes = File::open(path).and_then(|it| text::read_at_most(it, limit));
    let bytes = bytes.map_err(|cause| unreadable(path, cause))?;
    text::decode(path, &bytes).map_err(|fault| unreadable(path, fault.message))
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    read_json_within(path, MAX_BYTES)
}

pub(crate) fn read_json_within<T: DeserializeOwned>(path: &Path, limit: usize) -> Result<T> {
    serde_json::from_str(&read_text(path, limit)?).map_err(|fault| unreadable(path, fault))
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("cannot read {}: {cause}", path.display()))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec(value).map_err(|it| Error::io("write", path, &it.into()))?;
    write(path, &bytes)
}

/// Atomically, and for the user's eyes alone.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let target = regular_target(path)?;
        let mut draft = tempfile::NamedTempFile::new_in(target.with_file_name(""))?;
        draft.write_all(bytes)?;
        draft.persist(target)?;
        Ok(())
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}

/// The real path to write to. A rename would put a file in the place of a link, a pipe or a device.
pub(crate) fn regular_target(path: &Path) -> io::Result<PathBuf> {
    if path.metadata().is_ok_and(|it| !it.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    path.canonicalize().or_else(|_| std::path::absolute(path))
}
