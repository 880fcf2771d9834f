//! Puts an eval's input files in its work folder. It blocks.

use std::path::{Path, PathBuf};

use hive_facade::{Error, ErrorKind, Result};
use walkdir::WalkDir;

use crate::suite::Eval;

/// Copies each input under its own name or, if the prompt has its path, at that path. Gives those places.
pub(crate) fn copy_in(eval: &Eval, skill: &Path, suite: &Path, work: &Path) -> Result<Vec<String>> {
    let mut places = Vec::new();
    for name in &eval.files {
        let name = name.trim_start_matches("./").trim_end_matches('/');
        let source = find(name, skill, suite).ok_or_else(|| {
            let message = format!(
                "the input `{name}` is not in the skill's folder, or in `files` beside the evals"
            );
            Error::new(ErrorKind::InvalidInput, message)
        })?;
        let own_name = name.rsplit('/').next().unwrap_or(name);
        let keeps_path = eval.prompt.contains(name) || work.join(own_name).exists();
        let place = if keeps_path { name } else { own_name };
        for entry in
            WalkDir::new(&source).into_iter().flatten().filter(|entry| entry.file_type().is_file())
        {
            let mut target = work.join(place);
            target.extend(entry.path().strip_prefix(&source).unwrap_or(Path::new("")));
            if !target.exists() {
                hive_io::copy_file(entry.path(), &target)
                    .map_err(|cause| Error::io("copy", entry.path(), &cause))?;
            }
        }
        places.push(place.to_owned());
    }
    Ok(places)
}

/// A stranger's evals must not send the user's other files to a model.
fn find(name: &str, skill: &Path, suite: &Path) -> Option<PathBuf> {
    if Path::new(name).is_absolute()
        || name.split('/').any(|part| part.is_empty() || part.starts_with('.'))
    {
        return None;
    }
    let beside = suite.with_file_name(".").canonicalize().ok()?;
    let allowed = [skill.canonicalize().ok()?, beside.join("files")];
    let mut found =
        [skill, &beside].into_iter().filter_map(|folder| folder.join(name).canonicalize().ok());
    found.find(|path| allowed.iter().any(|folder| path.starts_with(folder)))
}
