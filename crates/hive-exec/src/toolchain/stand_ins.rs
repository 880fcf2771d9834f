//! Commands that skills take for granted, and that cannot work confined as they are.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

const SCRIPT: &str = include_str!("../shims/stand_in.sh");
const NAMES: &[&str] = &["python", "pip", "pip3", "npm", "uv", "uvx", "pipx", "npx", "bunx", "tsx"];

/// The folder in the cache that holds them, which is written if it is missing. It blocks.
pub(crate) fn folder(cache: &Path) -> io::Result<PathBuf> {
    let version = BuildHasherDefault::<DefaultHasher>::new().hash_one((SCRIPT, NAMES));
    let folder = cache.join(format!("bin-{version:016x}"));
    if !folder.is_dir() {
        fs::create_dir_all(cache)?;
        let draft = tempfile::tempdir_in(cache)?;
        for path in NAMES.iter().map(|name| draft.path().join(name)) {
            fs::write(&path, SCRIPT)?;
            #[cfg(unix)]
            fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
        // Another run may have come first.
        fs::rename(draft.path(), &folder)
            .or_else(|cause| folder.is_dir().then_some(()).ok_or(cause))?;
    }
    Ok(folder)
}
