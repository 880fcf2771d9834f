//! Finds the project that the current folder belongs to.

use std::path::{Path, PathBuf};

const MARKERS: &[&str] = &["hive.yaml", "hive.lock", ".agents/skills", ".claude/skills"];

/// The nearest folder with skills or Hive's files, up to a repository's top. With none, the current one.
pub(crate) fn folder() -> PathBuf {
    let current = std::env::current_dir().unwrap_or_default();
    let user = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    if has_marker(&current) || current.join("skills").is_dir() || is_repository(&current) {
        return PathBuf::new();
    }
    for folder in current.ancestors().skip(1) {
        // The user's own skills are in their home, and anyone can put some in a folder such as /tmp.
        if user.as_ref().is_some_and(|user| user.starts_with(folder)) || is_shared(folder) {
            break;
        }
        // Many a folder is called `skills`, so above here it counts only at a repository's top.
        if has_marker(folder) || is_repository(folder) && folder.join("skills").is_dir() {
            return folder.into();
        }
        if is_repository(folder) {
            break;
        }
    }
    PathBuf::new()
}

fn has_marker(folder: &Path) -> bool {
    MARKERS.iter().any(|marker| folder.join(marker).exists())
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

#[cfg(unix)]
fn is_shared(folder: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;

    const STICKY_AND_WRITABLE_BY_ALL: u32 = 0o1002;
    let mode = folder.metadata().map_or(0, |folder| folder.permissions().mode());
    mode & STICKY_AND_WRITABLE_BY_ALL == STICKY_AND_WRITABLE_BY_ALL
}

#[cfg(not(unix))]
fn is_shared(folder: &Path) -> bool {
    folder.parent().is_none()
}
