//! What a workbench's scripts have besides their work folder: a sandbox, homes, and the packages so far.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs, io};

use hive_core::{Error, Result, SkillName};
use hive_sandbox::Sandbox;
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::dependencies::InferredBySkill;
use crate::strays::{self, Strays};
use crate::work_folder::private_folder;

/// A sandbox that lasts from one request to the next, with its `/tmp`, its disk quota and its
/// background processes. It ends when it is closed, or when its last clone is dropped.
///
/// The requests should have one work folder and one user.
#[derive(Clone, Default)]
pub struct KeptSandbox(Arc<Kept>);

#[derive(Default)]
struct Kept(Mutex<Option<Arc<Scratch>>>);

impl KeptSandbox {
    /// Ends its processes, and brings their last files into the work folder. A later request starts it anew.
    pub async fn close(&self) {
        let scratch = self.0.0.lock().take();
        hive_io::blocking(move || scratch.inspect(|scratch| scratch.sandbox.close()).map(drop))
            .await;
    }

    /// It blocks.
    pub(crate) fn scratch(&self, work: &Path) -> Result<Arc<Scratch>> {
        let mut kept = self.0.0.lock();
        let scratch = match kept.take().filter(|scratch| scratch.work == work) {
            Some(scratch) => scratch,
            None => Arc::new(Scratch::new(work)?),
        };
        Ok(Arc::clone(kept.insert(scratch)))
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if let Some(scratch) = self.0.get_mut().take() {
            hive_io::drop_elsewhere(scratch);
        }
    }
}

impl fmt::Debug for KeptSandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("KeptSandbox")
    }
}

pub(crate) struct Scratch {
    pub(crate) sandbox: Sandbox,
    pub(crate) inferred: InferredBySkill,
    pub(crate) strays: Mutex<Strays>,
    work: PathBuf,
    folder: TempDir,
}

impl Scratch {
    /// It blocks.
    pub(crate) fn new(work: &Path) -> Result<Self> {
        let temp = std::env::temp_dir();
        let folder = (temp.canonicalize().and_then(|temp| private_folder("hive-", &temp)))
            .map_err(|cause| Error::io("make a folder in", &temp, &cause))?;
        Ok(Self {
            sandbox: Sandbox::new(folder.path().join("sandbox")),
            inferred: InferredBySkill::default(),
            strays: Mutex::default(),
            work: work.into(),
            folder,
        })
    }

    /// No script may write in this folder itself.
    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The home of these skills. Others do not share it, since programs run what they find in their
    /// home, and would do so with their own skill's grants.
    pub(crate) fn home<'a>(&self, skills: impl Iterator<Item = &'a SkillName>) -> Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        skills.for_each(|name| name.hash(&mut hasher));
        let home = self.homes().join(format!("{:x}", hasher.finish()));
        fs::create_dir_all(&home).map_err(|cause| Error::io("create", &home, &cause))?;
        // It follows no link that a script has put there.
        fs::create_dir(home.join(strays::TEMPORARY)).ok();
        Ok(home)
    }

    pub(crate) fn homes(&self) -> PathBuf {
        self.path().join("homes")
    }

    /// Copies into the work folder what is new in the homes and in `/tmp`. It blocks.
    pub(crate) fn collect(&self) -> io::Result<()> {
        let mut strays = self.strays.lock();
        let mut outcome = strays.collect(&self.sandbox.tmp(), "", &self.work, "from-tmp");
        for home in fs::read_dir(self.homes()).into_iter().flatten().flatten() {
            for (inside, name) in [("", "from-home"), (strays::TEMPORARY, "from-tmp")] {
                outcome = outcome.and(strays.collect(&home.path(), inside, &self.work, name));
            }
        }
        outcome
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.sandbox.close();
        hive_io::unlock_folders(self.path());
        self.collect().ok();
    }
}
