//! Where skills are when nobody says.

use std::env;
use std::path::{Path, PathBuf};

use hive_admit::Origin;
use hive_core::{Error, Result};
use hive_registry::{Project, Root, TrustStore};

/// `HIVE_HOME`, or else `~/.hive-mind`: the user's configuration, skills, caches and runs.
pub fn default_home() -> PathBuf {
    let named = env::var_os("HIVE_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    named.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".hive-mind"))
}

/// Accepts a project's skills and `hive.yaml` as the user's own, or takes that back, for each Hive
/// that is built with this home afterwards. Gives the project's real path. It blocks.
pub fn trust_project(home: &Path, project: &Path, is_trusted: bool) -> Result<String> {
    TrustStore::new(home).set_trust(project, is_trusted)
}

/// The folders of one engine.
pub(crate) struct Places {
    pub(crate) home: PathBuf,
    project: PathBuf,
    user: PathBuf,
    /// That of the project's skills.
    origin: Origin,
}

impl Places {
    /// It blocks, and finishes an install that was killed.
    pub(crate) fn open(home: &Path, project: &Path) -> Result<Self> {
        let absolute = |path: &Path| {
            std::path::absolute(path.join(".")).map_err(|cause| Error::io("use", path, &cause))
        };
        let (home, project) = (absolute(home)?, absolute(project).unwrap_or_default());
        let origin =
            if TrustStore::new(&home).trusts(&project)? { Origin::Own } else { Origin::Outside };
        let places =
            Self { user: env::home_dir().unwrap_or_else(|| home.clone()), home, project, origin };
        #[cfg(feature = "install")]
        for project in [places.project(), places.global()] {
            hive_install::recover(&project)?;
        }
        Ok(places)
    }

    pub(crate) fn project(&self) -> Project {
        // Two lock files must not claim one folder.
        let is_users = self
            .project
            .canonicalize()
            .is_ok_and(|it| self.user.canonicalize().is_ok_and(|user| it == user));
        if is_users { self.global() } else { Project::at(&self.project, &self.home) }
    }

    pub(crate) fn global(&self) -> Project {
        Project::global(&self.user, &self.home)
    }

    /// The project's roots and then the user's, the strongest first.
    pub(crate) fn usual(&self) -> Vec<Root> {
        const SHARED: [&str; 2] = [".agents/skills", ".claude/skills"];
        let project = ["skills"].into_iter().chain(SHARED).map(|root| self.project.join(root));
        let project = project
            .filter(|root| !encloses(root, &self.project))
            .map(|it| Root::optional(it).with_origin(self.origin));
        let user =
            [self.home.join("skills")].into_iter().chain(SHARED.map(|root| self.user.join(root)));
        project
            .chain(user.map(Root::optional))
            .chain([self.project(), self.global()].map(Root::spares))
            .collect()
    }

    pub(crate) fn installed(&self) -> Vec<Root> {
        vec![
            Root::optional(self.project().skills_folder()).with_origin(self.origin),
            Root::spares(self.project()),
        ]
    }

    #[cfg(feature = "bundled")]
    pub(crate) fn bundled(&self) -> Root {
        static BUNDLED: include_dir::Dir<'_> =
            include_dir::include_dir!("$CARGO_MANIFEST_DIR/$HIVE_BUNDLED_SKILLS");
        let mut files = Vec::new();
        let mut folders = vec![&BUNDLED];
        while let Some(folder) = folders.pop() {
            files.extend(folder.files().map(|file| (file.path(), file.contents())));
            folders.extend(folder.dirs());
        }
        Root::embedded(files, &self.bundled_folder())
    }

    #[cfg(any(feature = "bundled", feature = "install"))]
    pub(crate) fn bundled_folder(&self) -> PathBuf {
        self.home.join("cache/bundled")
    }
}

/// Whether a root is above a project. A skill can read what it names in its root, so a stranger's
/// project must not make the user's own folders one.
pub(crate) fn encloses(root: &Path, project: &Path) -> bool {
    let (root, project) = (root.canonicalize(), project.join(".").canonicalize());
    root.is_ok_and(|root| project.is_ok_and(|project| project != root && project.starts_with(root)))
}
