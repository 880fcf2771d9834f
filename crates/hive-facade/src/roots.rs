//! Where skills are when nobody says.

use std::env;
use std::path::{Path, PathBuf};

use hive_registry::Root;
use include_dir::{Dir, include_dir};

static BUNDLED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../skills");

/// `HIVE_HOME`, or else `~/.hive-mind`: the user's configuration, skills, caches and runs.
pub fn default_home() -> PathBuf {
    let named = env::var_os("HIVE_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    named.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".hive-mind"))
}

/// The project's roots and then the user's, the strongest first.
pub(crate) fn usual(home: &Path) -> Vec<Root> {
    const SHARED: [&str; 2] = [".agents/skills", ".claude/skills"];
    let project = ["skills"].into_iter().chain(SHARED).map(PathBuf::from);
    let project = project.filter(|root| !encloses(root, Path::new("")));
    let user = env::home_dir().into_iter().flat_map(|user| SHARED.map(|root| user.join(root)));
    project.chain([home.join("skills")]).chain(user).map(Root::optional).collect()
}

/// Whether a root is above a project. A skill can read what it names in its root, so a stranger's
/// project must not make the user's own folders one.
pub(crate) fn encloses(root: &Path, project: &Path) -> bool {
    let (root, project) = (root.canonicalize(), project.join(".").canonicalize());
    root.is_ok_and(|root| project.is_ok_and(|project| project != root && project.starts_with(root)))
}

pub(crate) fn bundled(home: &Path) -> Root {
    let (mut files, mut folders) = (Vec::new(), vec![&BUNDLED]);
    while let Some(folder) = folders.pop() {
        files.extend(folder.files().map(|file| (file.path(), file.contents())));
        folders.extend(folder.dirs());
    }
    Root::embedded(files, &home.join("cache/bundled"))
}
