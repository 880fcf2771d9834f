use std::path::Path;

use hive_admit::is_system_litter;
use walkdir::WalkDir;

use crate::linked::Linked;
use crate::walk::is_ignored;

/// Far above the 1,104 files of the largest of 4,720 public skills. Files past it can still be read.
const MAX_ENTRIES: usize = 20_000;

/// A skill's files, but for the hidden ones and those that only describe it.
pub(crate) fn list(real_folder: &Path, linked: &Linked, descriptions: &[&str]) -> Vec<String> {
    let (mut files, mut tops) = (Vec::new(), vec![real_folder.to_owned()]);
    let mut entries_left = MAX_ENTRIES;
    while let Some(top) = tops.pop() {
        let walk = WalkDir::new(top).min_depth(1).sort_by_file_name().into_iter();
        let walk = walk.filter_entry(|entry| !is_ignored(entry.file_name()));
        for entry in walk.take(entries_left).flatten() {
            entries_left -= 1;
            let (path, is_link) = (entry.path(), entry.path_is_symlink());
            let is_followed = is_link && linked.follows(path);
            let is_own = || path.canonicalize().is_ok_and(|real| real.starts_with(real_folder));
            if is_followed && path.is_dir() {
                tops.push(path.into());
            } else if entry.file_type().is_file()
                || is_link && (is_followed || is_own()) && path.is_file()
            {
                let relative = path.strip_prefix(real_folder).ok().and_then(Path::to_str);
                files.extend(relative.map(|it| it.replace(std::path::MAIN_SEPARATOR, "/")));
            }
        }
    }
    files.retain(|file| {
        !is_system_litter(file) && !descriptions.iter().any(|name| file.eq_ignore_ascii_case(name))
    });
    files
}
