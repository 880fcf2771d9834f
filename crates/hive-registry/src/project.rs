//! The skills that are installed in a project, as its lock file and the home record them.

pub mod edits;
pub mod lock;
pub mod placed;

use std::path::{Path, PathBuf};

use hive_admit::{Digest, Origin};
use hive_core::Result;

use self::lock::Lock;
use self::placed::Placed;
use crate::content::Store;
use crate::document;
use crate::gate::Provenance;
use crate::naming::Members;

const LOCK_FILE: &str = "hive.lock";
const SKILLS: &str = ".agents/skills";

/// A place to install skills in: its `.agents/skills`, and its lock file.
#[derive(Debug, Clone)]
pub struct Project {
    skills: PathBuf,
    lock: PathBuf,
    home: PathBuf,
}

impl Project {
    /// The project in this folder, for the Hive that has this home.
    pub fn at(folder: &Path, home: &Path) -> Self {
        Self { skills: folder.join(SKILLS), lock: folder.join(LOCK_FILE), home: home.into() }
    }

    /// The user's own skills, under `user`, whose lock file is in Hive's home.
    pub fn global(user: &Path, home: &Path) -> Self {
        Self { skills: user.join(SKILLS), ..Self::at(home, home) }
    }

    /// The project with this skills folder, to read its lock file and nothing else.
    pub(crate) fn of_skills(skills: &Path) -> Option<Self> {
        let folder = skills.ancestors().nth(2).filter(|_| skills.ends_with(SKILLS))?;
        Some(Self::at(folder, Path::new("")))
    }

    /// The folder with the newest version of each skill.
    pub fn skills_folder(&self) -> &Path {
        &self.skills
    }

    /// Its `hive.lock`.
    pub fn lock_file(&self) -> &Path {
        &self.lock
    }

    /// Whether the skill at this real path was installed here, and the digest that it is pinned to.
    pub(crate) fn provenance(&self, real: &Path) -> Option<Provenance> {
        let inside = real.strip_prefix(self.skills.canonicalize().ok()?).ok()?;
        let folder = inside.iter().next().unwrap_or_default().to_string_lossy();
        let pin = Lock::read(&self.lock).map(|it| it.versions(&folder).first().map(|it| it.digest));
        let is_placed = || Placed::read(self).map(|it| it.folders.contains_key(&*folder));
        // A file that cannot be read may list it.
        (pin != Ok(None) || is_placed() != Ok(false))
            .then(|| Provenance { origin: Origin::Outside, pin: pin.ok().flatten() })
    }

    /// Whether this real path stands for its skills, or for their older versions.
    pub(crate) fn has_root(&self, root: &Path) -> bool {
        self.lock == root || self.skills.canonicalize().is_ok_and(|skills| skills == root)
    }

    pub(crate) fn lists(&self, folder: &Path) -> bool {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        Lock::read(&self.lock).is_ok_and(|lock| !lock.versions(&name).is_empty())
    }

    pub(crate) fn members(&self) -> Members {
        let mut members = Members::default();
        for entry in Lock::read(&self.lock).unwrap_or_default().skills.iter().rev() {
            members.insert(&entry.name, &entry.plugins);
        }
        members
    }

    /// Has git leave the skills' line endings alone, unless the user has a say in that folder.
    pub fn protect_line_endings(&self) {
        let file = self.skills.with_file_name(".gitattributes");
        if !self.is_global() && self.skills.is_dir() && file.symlink_metadata().is_err() {
            // Without it, `sync` still mends a checkout.
            document::write_bytes(&file, b"skills/** -text\n").ok();
        }
    }

    pub fn is_global(&self) -> bool {
        self.lock == self.home.join(LOCK_FILE)
    }

    /// The folders of the older versions.
    pub(crate) fn spares(&self) -> Result<Vec<PathBuf>> {
        let store = self.store();
        Ok(Lock::read(&self.lock)?
            .spares()
            .map(|it| store.folder(it.digest, it.name.as_str()))
            .collect())
    }

    pub fn store(&self) -> Store {
        Store(self.home.join("store"))
    }

    /// The real folder of the lock file.
    pub fn base(&self) -> PathBuf {
        let folder = self.lock.with_file_name(".");
        folder.canonicalize().unwrap_or(folder)
    }

    /// This and the next two are in the home, where a stranger's repository cannot forge them.
    pub fn journal(&self) -> PathBuf {
        self.state_file("journal")
    }

    /// What waits for approval.
    pub fn held_file(&self) -> PathBuf {
        self.state_file("held")
    }

    pub fn placed_file(&self) -> PathBuf {
        self.state_file("placed")
    }

    fn state_file(&self, kind: &str) -> PathBuf {
        let key = Digest::of(self.base().as_os_str().as_encoded_bytes()).hex();
        self.home.join("installs").join(format!("{}-{kind}.json", &key[..32]))
    }
}
