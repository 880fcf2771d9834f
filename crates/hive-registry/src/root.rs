use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_admit::Origin;
use hive_core::{Error, ErrorKind, Parsed, Result};

use crate::Project;
use crate::embedded::Embedded;
use crate::mirror::Mirror;

pub const INDEX_PATHS: [&str; 2] =
    [".well-known/agent-skills/index.json", ".well-known/skills/index.json"];

/// A place that holds skills.
#[derive(Debug, Clone)]
pub struct Root(pub(crate) Kind, pub(crate) Origin);

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Folder {
        path: PathBuf,
        required: bool,
    },
    Embedded(Arc<Embedded>),
    /// By the folder that each would have.
    Defined(Arc<BTreeMap<PathBuf, Parsed>>),
    /// The older versions that a lock file lists.
    Spares(Project),
    Mirror(Arc<dyn Mirror>),
}

impl Root {
    /// Its folder, if it is one that somebody could edit.
    pub fn path(&self) -> Option<&Path> {
        if let Kind::Folder { path, .. } = &self.0 { Some(path) } else { None }
    }

    /// A folder of skills, one skill's folder, or its SKILL.md. It must exist.
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self(Kind::Folder { path: path.into(), required: true }, Origin::Own)
    }

    /// The same, but it may be missing.
    pub fn optional(path: impl Into<PathBuf>) -> Self {
        Self(Kind::Folder { path: path.into(), required: false }, Origin::Own)
    }

    /// Skills with no files, each under a path at which nothing is.
    pub fn defined(skills: impl IntoIterator<Item = (PathBuf, Parsed)>) -> Self {
        Self(Kind::Defined(Arc::new(skills.into_iter().collect())), Origin::Own)
    }

    /// The skills at another source.
    pub fn mirror(mirror: impl Mirror + 'static) -> Self {
        Self(Kind::Mirror(Arc::new(mirror)), Origin::Outside)
    }

    /// The older versions that are installed in a project.
    pub fn spares(project: Project) -> Self {
        Self(Kind::Spares(project), Origin::Outside)
    }

    /// Whether its skills are the user's own. Those in a folder are, unless this says otherwise.
    #[must_use]
    pub fn with_origin(self, origin: Origin) -> Self {
        Self(self.0, origin)
    }

    /// Whether a skill root is a source to fetch from, and no folder to read as it is.
    pub fn is_source(root: &Path) -> bool {
        let text = root.to_string_lossy();
        Self::is_remote(&text)
            || names_archive(&text) && !root.is_dir()
            || root.join(INDEX_PATHS[0]).exists()
    }

    /// Whether this text cannot be meant as a path.
    pub fn is_remote(text: &str) -> bool {
        text.contains("://")
            || ["github:", "gitlab:", "mcp:", "git@"].iter().any(|it| text.starts_with(it))
    }

    /// Skills compiled into the program, as paths such as `help/SKILL.md` with their bytes.
    ///
    /// They are unpacked under `cache`, by digest, when one is first activated.
    pub fn embedded(
        files: impl IntoIterator<Item = (&'static Path, &'static [u8])>,
        cache: &Path,
    ) -> Self {
        Self(Kind::Embedded(Arc::new(Embedded::new(files, cache))), Origin::Own)
    }
}

pub fn names_archive(text: &str) -> bool {
    [".zip", ".skill", ".tar.gz", ".tgz"].iter().any(|it| text.to_ascii_lowercase().ends_with(it))
}

/// The real folder that a root's path stands for. `None` if it is missing and may be.
pub(crate) fn resolve(path: &Path, required: bool) -> Result<Option<PathBuf>> {
    if !required && !path.is_dir() {
        return Ok(None);
    }
    let is_skill_file =
        path.is_file() && path.file_stem().is_some_and(|it| it.eq_ignore_ascii_case("skill"));
    let fault = |cause: String| {
        Error::new(
            ErrorKind::Config,
            format!("cannot read skills from {}: {cause}", path.display()),
        )
        .with_hint("name a folder of skills, or one skill's folder")
    };
    let mut folder = std::path::absolute(path).map_err(|cause| fault(cause.to_string()))?;
    if is_skill_file {
        folder.pop();
    }
    match folder.canonicalize() {
        Ok(real) if real.is_dir() => Ok(Some(real)),
        Ok(_) => Err(fault("it is not a folder".into())),
        Err(cause) => Err(fault(cause.to_string())),
    }
}
