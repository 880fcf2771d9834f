use std::path::Path;

use walkdir::WalkDir;

use crate::walk::is_ignored;

/// Far above the 1,104 files of the largest of 4,720 public skills. Files past it can still be read.
const MAX_ENTRIES: usize = 20_000;

/// A skill's files, but for the hidden ones and those that only describe it.
pub(crate) fn list(real_folder: &Path, descriptions: &[&str]) -> Vec<String> {
    let is_own_file = |path: &Path| {
        path.canonicalize().is_ok_and(|it| it.starts_with(real_folder) && it.is_file())
    };
    WalkDir::new(real_folder)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !is_ignored(entry.file_name()))
        .take(MAX_ENTRIES)
        .filter_map(Result::ok)
        .filter(|it| it.file_type().is_file() || it.path_is_symlink() && is_own_file(it.path()))
        .filter_map(|entry| {
            let relative = entry.path().strip_prefix(real_folder).ok()?.to_str()?;
            Some(relative.replace(std::path::MAIN_SEPARATOR, "/"))
        })
        .filter(|file| !descriptions.iter().any(|name| file.eq_ignore_ascii_case(name)))
        .collect()
}
