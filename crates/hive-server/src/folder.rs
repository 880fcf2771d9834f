//! Reads and writes in a folder where scripts have worked, and so may have left links or pipes.
//! Everything here blocks.

use std::io::{self, Write};
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::Dir;

pub(crate) fn open(folder: &Path, path: &str) -> io::Result<std::fs::File> {
    let folder = Dir::open_ambient_dir(folder, ambient_authority())?;
    if !folder.metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    folder.open(path).map(cap_std::fs::File::into_std)
}

pub(crate) fn write(folder: &Path, path: &str, bytes: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let (folder, path) = (Dir::open_ambient_dir(folder, ambient_authority())?, Path::new(path));
    path.parent().into_iter().try_for_each(|parent| folder.create_dir_all(parent))?;
    let draft = format!(".hive-{}", crate::random_hex::<8>().map_err(io::Error::other)?);
    let written = folder.create(&draft)?.write_all(bytes);
    written
        .and_then(|()| folder.rename(&draft, &folder, path))
        .inspect_err(|_| drop(folder.remove_file(&draft)))
}
