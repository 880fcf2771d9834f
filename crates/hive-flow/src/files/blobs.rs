use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::pack::Pack;

/// The content of one run's files, by digest.
#[derive(Clone)]
pub(crate) struct Blobs {
    pub(crate) run: String,
    pub(crate) folder: PathBuf,
    /// Whether a new one must outlast a power cut, as those that only this folder has must.
    pub(crate) is_durable: bool,
    /// What only this process has, since the next reads the work folder anew.
    pub(crate) pack: Option<Arc<Pack>>,
}

impl Blobs {
    pub(crate) fn put(&self, path: &Path) -> io::Result<String> {
        self.write(BufReader::with_capacity(1 << 16, File::open(path)?))
    }

    /// Makes a content outlast this process.
    pub(super) fn unpack(&self, digest: &str) -> io::Result<()> {
        if !self.folder.join(digest).exists()
            && let Some(content) = self.packed(digest)?
        {
            self.write(&content[..])?;
        }
        Ok(())
    }

    fn packed(&self, digest: &str) -> io::Result<Option<Vec<u8>>> {
        self.pack.as_ref().map_or(Ok(None), |pack| pack.get(digest))
    }

    fn write(&self, mut source: impl BufRead) -> io::Result<String> {
        fs::create_dir_all(&self.folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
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

    #[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has modes"))]
    pub(super) fn copy_out(&self, digest: &str, to: &Path, mode: u32) -> io::Result<()> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(to)?;
        match self.packed(digest)? {
            Some(content) => file.write_all(&content)?,
            None => drop(io::copy(&mut File::open(self.folder.join(digest))?, &mut file)?),
        }
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777))?;
        Ok(())
    }
}
