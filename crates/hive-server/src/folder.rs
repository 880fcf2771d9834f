//! Reads and writes in a folder where scripts have worked, and so may have left links or pipes.
//! Everything here blocks.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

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
    if let Some(parent) = path.parent() {
        folder.create_dir_all(parent)?;
    }
    let draft = format!(".hive-{}", hive_io::random_hex::<8>().map_err(io::Error::other)?);
    let written = folder.create(&draft)?.write_all(bytes);
    written
        .and_then(|()| folder.rename(&draft, &folder, path))
        .inspect_err(|_| drop(folder.remove_file(&draft)))
}

/// The paths and sizes of up to `most` regular files, apart from hidden ones.
pub(crate) fn list(folder: &Path, most: usize) -> Vec<(String, u64)> {
    let mut files = Vec::new();
    let Ok(top) = Dir::open_ambient_dir(folder, ambient_authority()) else { return files };
    let mut folders = VecDeque::from(["./".to_owned()]);
    while let Some(prefix) = folders.pop_front().filter(|_| files.len() < most) {
        for entry in top.read_dir(&prefix).into_iter().flatten().flatten() {
            let name = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.'));
            let (Some(name), Ok(metadata)) = (name, entry.metadata()) else { continue };
            if metadata.is_dir() {
                folders.push_back(format!("{prefix}{name}/"));
            } else if metadata.is_file() && files.len() < most {
                files.push((format!("{}{name}", &prefix[2..]), metadata.len()));
            }
        }
    }
    files.sort();
    files
}

pub(crate) fn remove(folder: &Path, path: &str) -> io::Result<()> {
    Dir::open_ambient_dir(folder, ambient_authority())?.remove_file(path)
}

/// Removes a whole folder, also where a script has taken away its permissions.
pub(crate) fn remove_all(folder: &Path) {
    if std::fs::remove_dir_all(folder).is_err() {
        hive_io::unlock_folders(folder);
        std::fs::remove_dir_all(folder).ok();
    }
}

/// Removes the folders in `parent` that were last changed before this time, unless their names are wanted.
pub(crate) fn remove_older(parent: &Path, time: SystemTime, is_wanted: impl Fn(&str) -> bool) {
    for entry in std::fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_old =
            entry.metadata().and_then(|it| it.modified()).is_ok_and(|changed| changed < time);
        if is_old && !is_wanted(&entry.file_name().to_string_lossy()) {
            remove_all(&entry.path());
        }
    }
}

/// Whether a client's name for a file is fit to be one in a work folder.
pub(crate) fn is_file_name(name: &str) -> bool {
    let is_odd = |c: char| c.is_control() || matches!(c, '/' | '\\');
    !matches!(name, "" | "." | "..") && name.len() <= 255 && !name.contains(is_odd)
}
