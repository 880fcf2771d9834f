//! The small files of a work folder in one temporary file, which costs far less than a file each.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use parking_lot::Mutex;

/// Each is read whole.
pub(super) const MAX_PACKED_BYTES: u64 = 1 << 16;

pub(crate) struct Pack {
    file: Mutex<File>,
    /// The offset and the length of each content, by its digest.
    places: HashMap<String, (u64, usize)>,
    length: u64,
}

impl Pack {
    pub(super) fn new(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let file = Mutex::new(tempfile::tempfile_in(folder)?);
        Ok(Self { file, places: HashMap::new(), length: 0 })
    }

    pub(super) fn put(&mut self, path: &Path) -> io::Result<String> {
        let content = fs::read(path)?;
        let digest = crate::digest(&content);
        let file = self.file.get_mut();
        file.write_all(&content)?;
        self.places.insert(digest.clone(), (self.length, content.len()));
        self.length += content.len() as u64;
        Ok(digest)
    }

    pub(super) fn get(&self, digest: &str) -> io::Result<Option<Vec<u8>>> {
        let Some(&(offset, length)) = self.places.get(digest) else { return Ok(None) };
        let mut content = vec![0; length];
        let mut file = self.file.lock();
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut content)?;
        Ok(Some(content))
    }
}
