//! Keeps steps' outputs by digest: small ones in the journal, and large ones as files.

use std::io::{self, Write};
use std::path::PathBuf;

use hive_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::journal::Log;

/// A larger output travels as a file.
pub(crate) const MAX_INLINE_BYTES: usize = 1_000_000;

/// Every method blocks.
#[derive(Clone)]
pub(crate) struct Values {
    pub(crate) log: Log,
    pub(crate) folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored {
    /// As text, so that the deepest value that could be read can be read again.
    Inline(String),
    File {
        bytes: usize,
    },
}

impl Values {
    pub(crate) fn put(&self, value: &Value) -> Result<String> {
        // The order of keys is no part of a value, and some programs vary it.
        let mut sorted = value.clone();
        sorted.sort_all_objects();
        let (digest, text) = (crate::digest(sorted.to_string()), value.to_string());
        if text.len() <= MAX_INLINE_BYTES {
            return self.log.put(&digest, &Stored::Inline(text)).map(|()| digest);
        }
        let write = || -> io::Result<()> {
            std::fs::create_dir_all(&self.folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            draft.write_all(text.as_bytes())?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(self.file(&digest)).map(drop)?)
        };
        write().map_err(|cause| Error::io("write in", &self.folder, &cause))?;
        self.log.put(&digest, &Stored::File { bytes: text.len() }).map(|()| digest)
    }

    pub(crate) fn get(&self, digest: &str) -> Result<Value> {
        self.read(digest, self.log.get(digest)?)
    }

    /// The value, or the name and the size of its file.
    pub(crate) fn shown(&self, digest: &str) -> Result<Value> {
        match self.log.get(digest)? {
            Stored::File { bytes } => {
                Ok(json!({ "$file": self.file(digest).to_string_lossy(), "bytes": bytes }))
            }
            inline @ Stored::Inline(_) => self.read(digest, inline),
        }
    }

    fn read(&self, digest: &str, stored: Stored) -> Result<Value> {
        let file = self.file(digest);
        let text = match stored {
            Stored::Inline(text) => Ok(text),
            Stored::File { .. } => std::fs::read_to_string(&file),
        };
        text.and_then(|text| Ok(serde_json::from_str(&text)?))
            .map_err(|cause| Error::io("read", &file, &cause))
    }

    fn file(&self, digest: &str) -> PathBuf {
        self.folder.join(format!("{digest}.json"))
    }
}
