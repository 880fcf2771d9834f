//! A file in the work folder, where a script may be changing links at any moment. All of it blocks.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

/// It is reached through a handle on the folder, which follows no link that leads outside.
pub(crate) struct WorkFile {
    folder: Dir,
    path: PathBuf,
}

impl WorkFile {
    /// `real` is a path in `folder` that has been resolved.
    pub(crate) fn new(folder: &Path, real: &Path) -> io::Result<Self> {
        let path = real.strip_prefix(folder).map_err(io::Error::other)?.to_owned();
        Ok(Self { folder: Dir::open_ambient_dir(folder, cap_std::ambient_authority())?, path })
    }

    pub(crate) fn open(&self) -> io::Result<std::fs::File> {
        self.folder.open(&self.path).map(cap_std::fs::File::into_std)
    }

    /// A reader sees the old file or the new one, and the file keeps its mode.
    pub(crate) fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        let Self { folder, path } = self;
        let parent = path.parent().filter(|_| !folder.is_dir(path));
        folder.create_dir_all(parent.ok_or(io::ErrorKind::IsADirectory)?)?;
        let draft = path.with_file_name(format!(".hive-{:016x}", fastrand::u64(..)));
        let mut options = cap_std::fs::OpenOptions::new();
        let mut file = folder.open_with(&draft, options.write(true).create_new(true))?;
        let mut write = || {
            file.write_all(bytes)?;
            if let Ok(existing) = folder.metadata(path) {
                file.set_permissions(existing.permissions())?;
            }
            folder.rename(&draft, folder, path)
        };
        write().inspect_err(|_| drop(folder.remove_file(&draft)))
    }
}
