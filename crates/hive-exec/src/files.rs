//! The host's own reads and writes in the work folder.

use hive_core::{Error, ErrorKind, Result};
use hive_io::blocking;

use crate::tools::{WorkFile, read_bytes};
use crate::{Session, paths};

const PLACE: &str = "the work folder";

impl Session {
    /// The bytes of a file in the work folder, up to 64 MiB.
    pub async fn read_file(&self, path: &str) -> Result<Vec<u8>> {
        let (folder, path) = (self.folder().await?, path.to_owned());
        blocking(move || {
            let (base, inside) = folder.place_of(&path);
            let real = paths::resolve(&base, &[], inside, PLACE)?;
            read_bytes(WorkFile::new(&base, &real).and_then(|file| file.open())).map_err(|cause| {
                Error::new(ErrorKind::InvalidInput, format!("cannot read `{path}`: {cause}"))
            })
        })
        .await
    }

    /// Writes a file in the work folder, whole or not at all.
    pub async fn write_file(&self, path: &str, bytes: Vec<u8>) -> Result<()> {
        let (folder, path, session) = (self.folder().await?, path.to_owned(), self.clone());
        blocking(move || {
            let (base, inside) = folder.place_of(&path);
            let real = paths::locate(&base, &[], inside, PLACE)?;
            folder.check_change(&real, &path, session.scripts())?;
            WorkFile::new(&base, &real).and_then(|file| file.replace(&bytes)).map_err(|cause| {
                Error::new(ErrorKind::InvalidInput, format!("cannot change `{path}`: {cause}"))
            })
        })
        .await
    }
}
