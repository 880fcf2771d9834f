use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// The content of one run's files, by digest.
#[derive(Clone)]
pub(crate) struct Blobs {
    pub(crate) run: String,
    pub(crate) folder: PathBuf,
    /// Whether a new one must outlast a power cut, as those that only this folder has must.
    pub(crate) is_durable: bool,
}

impl Blobs {
    pub(crate) fn put(&self, path: &Path) -> io::Result<String> {
        fs::create_dir_all(&self.folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        let mut source = BufReader::with_capacity(1 << 16, File::open(path)?);
        let mut hasher = Sha256::new();
        while let part @ [_, ..] = source.fill_buf()? {
            hasher.update(part);
            draft.write_all(part)?;
            let length = part.len();
            source.consume(length);
        }
        if self.is_durable {
            draft.as_file().sync_data()?;
        }
        let digest = hex::encode(hasher.finalize());
        draft.persist(self.folder.join(&digest))?;
        Ok(digest)
    }

    pub(crate) fn draft_unless_held(&self, digest: &str) -> io::Result<Option<tempfile::TempPath>> {
        if self.folder.join(digest).exists() {
            return Ok(None);
        }
        fs::create_dir_all(&self.folder)?;
        Ok(Some(tempfile::NamedTempFile::new_in(&self.folder)?.into_temp_path()))
    }

    pub(super) fn copy_out(&self, digest: &str, to: &Path, mode: u32) -> io::Result<()> {
        fs::copy(self.folder.join(digest), to)?;
        #[cfg(unix)]
        fs::set_permissions(to, std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777))?;
        Ok(())
    }
}
