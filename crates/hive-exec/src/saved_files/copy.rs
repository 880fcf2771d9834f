//! One copy in the work folder. All goes through handles, since a running script may put a link or a pipe anywhere.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_fs_ext::{DirExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};

/// A file's size and time.
pub(super) type Stamp = (u64, Option<SystemTime>);

pub(super) struct Copied {
    /// From the work folder.
    path: PathBuf,
    stamp: Stamp,
}

impl Copied {
    /// Copies at most `size` bytes. If `to` is taken, the copy gets a number.
    pub(super) fn make(
        top: &Path,
        from: &Path,
        size: u64,
        work: &Path,
        to: &Path,
    ) -> io::Result<Self> {
        let top = Dir::open_ambient_dir(top, ambient_authority())?;
        let source = top.open_with(from, OpenOptions::new().read(true).nonblock(true))?.into_std();
        let folder = open_parent(work, to, true)?;
        let mut name = PathBuf::from(to.file_name().unwrap_or_default());
        for number in 2.. {
            if stamp(&folder, &name).is_err() {
                break;
            }
            let stem = to.file_stem().unwrap_or_default().display();
            name = PathBuf::from(format!("{stem}-{number}"))
                .with_added_extension(to.extension().unwrap_or_default());
        }
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(
            &mut options,
            std::os::unix::fs::MetadataExt::mode(&source.metadata()?) & 0o777 | 0o600,
        );
        let mut target = folder.open_with(&name, options.write(true).create_new(true))?.into_std();
        io::copy(&mut source.take(size), &mut target)?;
        Ok(Self { stamp: stamp(&folder, &name)?, path: to.with_file_name(name) })
    }

    /// Unless somebody has changed it.
    pub(super) fn remove(self, work: &Path) {
        let name = Path::new(self.path.file_name().unwrap_or_default());
        if let Ok(folder) = open_parent(work, &self.path, false)
            && stamp(&folder, name).is_ok_and(|stamp| stamp == self.stamp)
        {
            folder.remove_file(name).ok();
        }
    }
}

/// It follows no link, which could lead to a protected folder within the work folder.
fn open_parent(work: &Path, path: &Path, creates: bool) -> io::Result<Dir> {
    let mut folder = Dir::open_ambient_dir(work, ambient_authority())?;
    for name in path.parent().into_iter().flatten() {
        if creates {
            folder.create_dir(name).ok();
        }
        folder = folder.open_dir_nofollow(name)?;
    }
    Ok(folder)
}

fn stamp(folder: &Dir, name: &Path) -> io::Result<Stamp> {
    let metadata = folder.symlink_metadata(name)?;
    Ok((metadata.len(), metadata.modified().ok().map(cap_std::time::SystemTime::into_std)))
}
