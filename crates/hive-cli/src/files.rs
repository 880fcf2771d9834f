//! The files that flags name.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use hive_facade::{Error, ErrorKind, Result, text};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_BYTES: u64 = 64 * 1024 * 1024;

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let invalid = |cause: String| {
        Error::new(ErrorKind::InvalidInput, format!("cannot read {}: {cause}", path.display()))
    };
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|it| invalid(it.to_string()))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(invalid(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let text = text::decode(path, &bytes).map_err(|fault| invalid(fault.message))?;
    serde_json::from_str(&text).map_err(|fault| invalid(fault.to_string()))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec(value).map_err(|it| Error::io("write", path, &it.into()))?;
    write(path, &bytes)
}

/// Atomically, and for the user's eyes alone.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut draft =
            tempfile::NamedTempFile::new_in(std::path::absolute(path)?.with_file_name(""))?;
        draft.write_all(bytes)?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}
