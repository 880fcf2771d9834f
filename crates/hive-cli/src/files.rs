//! The files that flags name.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use hive_facade::{Error, ErrorKind, Result, text};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) const MAX_BYTES: usize = 64 * 1024 * 1024;

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = File::open(path).and_then(|it| text::read_at_most(it, MAX_BYTES));
    let bytes = bytes.map_err(|cause| unreadable(path, cause))?;
    text::decode(path, &bytes).map_err(|fault| unreadable(path, fault.message))
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).map_err(|fault| unreadable(path, fault))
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
        // A rename would put a file in the place of a link, a pipe or a device.
        if path.metadata().is_ok_and(|it| !it.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let mut draft = tempfile::NamedTempFile::new_in(target.with_file_name(""))?;
        draft.write_all(bytes)?;
        draft.persist(target)?;
        Ok(())
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}
