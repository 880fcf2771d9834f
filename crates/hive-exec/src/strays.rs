//! Brings the files that scripts saved in their home or in `/tmp` into the work folder. It blocks.

use std::fs::File;
use std::io;
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};
use walkdir::{DirEntry, WalkDir};

/// Within a script's home, its `TMPDIR`.
pub(crate) const TEMPORARY: &str = ".tmp";
/// What programs keep for themselves, by the start of its name. Anything hidden is so too.
const LITTER: &[&str] = &[
    "__pycache__",
    "node_modules",
    "node-compile-cache",
    "tsx-",
    "go-build",
    "hsperfdata_",
    "playwright-",
    "playwright_",
    "lo_socket_shim",
];

/// Copies what is in `source` to the folder `name` in `work`, and replaces nothing there.
/// No script may be running, so that no file turns into a link on the way.
pub(crate) fn collect(source: &Path, work: &Path, name: &str) -> io::Result<()> {
    let entries = WalkDir::new(source).follow_root_links(false).min_depth(1).into_iter();
    for entry in entries.filter_entry(|entry| !is_litter(entry)).flatten() {
        // A file that was mounted in `/tmp` has left an empty one.
        if entry.file_type().is_file() && entry.metadata()?.len() > 0 {
            let inside = entry.path().strip_prefix(source).map_err(io::Error::other)?;
            copy(entry.path(), work, &Path::new(name).join(inside))?;
        }
    }
    Ok(())
}

fn is_litter(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_temporary = Path::new(&*name).extension().is_some_and(|kind| kind == "tmp");
    entry.depth() == 1 && (name.starts_with('.') || is_temporary)
        || LITTER.iter().any(|start| name.starts_with(start))
}

/// Through a handle on the work folder, in which a script may have left a link that leads outside.
fn copy(source: &Path, work: &Path, target: &Path) -> io::Result<()> {
    let work = Dir::open_ambient_dir(work, cap_std::ambient_authority())?;
    work.create_dir_all(target.with_file_name(""))?;
    let mut free = target.to_owned();
    for number in 2.. {
        if work.symlink_metadata(&free).is_err() {
            break;
        }
        let stem = target.file_stem().unwrap_or_default().display();
        free = target
            .with_file_name(format!("{stem}-{number}"))
            .with_added_extension(target.extension().unwrap_or_default());
    }
    let mut copy =
        work.open_with(free, OpenOptions::new().write(true).create_new(true))?.into_std();
    io::copy(&mut File::open(source)?, &mut copy).map(drop)
}
