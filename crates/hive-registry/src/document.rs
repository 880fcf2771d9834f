//! The JSON files that are the user's own, and so are never dropped as a cache would be.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use hive_core::{Error, ErrorKind, Result, text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const VERSION: u64 = 1;
const MAX_BYTES: u64 = 32 * 1024 * 1024;

/// `None` if there is no such file.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(value) = read_value(path)? else { return Ok(None) };
    if value["version"] != VERSION {
        let message = format!(
            "{} has version {}, and this Hive reads {VERSION}",
            path.display(),
            value["version"]
        );
        return Err(Error::new(ErrorKind::Config, message).with_hint("update Hive"));
    }
    serde_json::from_value(value).map(Some).map_err(|fault| damaged(path, fault))
}

pub fn read_value(path: &Path) -> Result<Option<Value>> {
    let bytes = match hive_io::read_file(path, MAX_BYTES) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes.map_err(|cause| Error::io("read", path, &cause))?,
    };
    let text = text::decode(path, &bytes).map_err(|fault| damaged(path, fault.message))?;
    serde_json::from_str(&text).map(Some).map_err(|fault| {
        if text.contains("\n<<<<<<< ") {
            damaged(path, "it holds a merge conflict")
        } else {
            damaged(path, fault)
        }
    })
}

fn damaged(path: &Path, fault: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Config, format!("cannot read {}: {fault}", path.display()))
        .with_hint("mend it, or restore an earlier copy")
}

/// The fields of `value`, after the format's version.
pub fn render(value: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        version: u64,
        #[serde(flatten)]
        value: &'a T,
    }
    format!("{:#}\n", json!(Versioned { version: VERSION, value }))
}

pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    write_bytes(path, render(value).as_bytes())
}

/// Atomically, durably, and with the permissions that any new file gets.
pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = std::path::absolute(path)?.with_file_name("");
        fs::create_dir_all(&folder)?;
        let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}

/// Keeps other writers in a folder waiting until the result is dropped, or its process dies.
pub fn lock_folder(folder: &Path) -> Result<File> {
    let lock = || -> io::Result<File> {
        fs::create_dir_all(folder)?;
        // Only Unix can lock the folder itself.
        let file =
            if cfg!(unix) { File::open(folder)? } else { File::create(folder.join(".hive-busy"))? };
        file.lock().map(|()| file)
    };
    lock().map_err(|cause| Error::io("lock", folder, &cause))
}
