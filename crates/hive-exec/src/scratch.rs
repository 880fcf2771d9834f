//! What a workbench's scripts have besides their work folder: a sandbox, homes, and the packages so far.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, fs};

use hive_core::{Error, Result};
use hive_sandbox::Sandbox;
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::Executor;
use crate::dependencies::InferredBySkill;
use crate::executor::Machine;
use crate::protected::Sweep;
use crate::saved_files::{self, SavedFiles};
use crate::work_folder::private_folder;

const PREFIX: &str = "hive-";
/// The file that names the cache of the executor that made the folder.
const OWNER: &str = "owner";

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
    ///
    /// It gives a warning for each file that could not be brought in, or that was renamed.
    pub async fn close(&self) -> Vec<String> {
        let scratch = self.0.0.lock().take();
        hive_io::blocking(move || scratch.map(|scratch| scratch.close()).unwrap_or_default()).await
    }

    /// It blocks.
    pub(crate) fn scratch(
        &self,
        work: &Path,
        is_own: bool,
        machine: &Machine,
    ) -> Result<Arc<Scratch>> {
        let mut kept = self.0.0.lock();
        let scratch = match kept.take().filter(|scratch| scratch.work == work) {
            Some(scratch) => scratch,
            None => Arc::new(Scratch::new(work, is_own, machine)?),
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
    pub(crate) saved_files: Mutex<SavedFiles>,
    /// The protected file that git could not update in an earlier command.
    pub(crate) stale_file: Mutex<Option<String>>,
    work: PathBuf,
    /// For a work folder that Hive made, which has no guard.
    sweep: Option<Sweep>,
    /// Those of guarded folders in which a process of a container may still be at work.
    pub(crate) open_sweeps: Mutex<Vec<Sweep>>,
    is_closed: AtomicBool,
    folder: TempDir,
    /// They tell a clean-up that this folder and the work folder are in use.
    locks: Vec<File>,
}

impl Scratch {
    /// It blocks.
    pub(crate) fn new(work: &Path, is_own: bool, machine: &Machine) -> Result<Self> {
        let temp = std::env::temp_dir();
        let folder = (temp.canonicalize().and_then(|temp| private_folder(PREFIX, &temp)))
            .map_err(|cause| Error::io("make a folder in", &temp, &cause))?;
        let lock = |path| File::open(path).ok().filter(|folder| folder.try_lock_shared().is_ok());
        let locks = [work, folder.path()].into_iter().filter_map(lock).collect();
        fs::write(folder.path().join(OWNER), machine.cache.as_os_str().as_encoded_bytes())
            .map_err(|cause| Error::io("write in", folder.path(), &cause))?;
        Ok(Self {
            locks,
            sandbox: Sandbox::new(folder.path().join("sandbox")),
            inferred: InferredBySkill::default(),
            saved_files: Mutex::new(SavedFiles::new(
                machine.scripts.limits.disk_mb.saturating_mul(1 << 20),
            )),
            stale_file: Mutex::default(),
            work: work.into(),
            sweep: is_own.then(|| Sweep::of_results(work)),
            open_sweeps: Mutex::default(),
            is_closed: false.into(),
            folder,
        })
    }

    /// No script may write in this folder itself.
    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The home of these skills or grants. Others do not share it, since programs run what they find in their
    /// home, and would do so with their own skill's grants.
    pub(crate) fn home(&self, owner: &str) -> Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        owner.hash(&mut hasher);
        let home = self.homes().join(format!("{:x}", hasher.finish()));
        fs::create_dir_all(&home).map_err(|cause| Error::io("create", &home, &cause))?;
        // It follows no link that a script has put there.
        fs::create_dir(home.join(saved_files::TEMPORARY)).ok();
        Ok(home)
    }

    pub(crate) fn homes(&self) -> PathBuf {
        self.path().join("homes")
    }

    /// Ends the processes, and makes the work folder fit to hand over. It gives warnings, and blocks.
    pub(crate) fn close(&self) -> Vec<String> {
        if self.is_closed.swap(true, Ordering::Relaxed) {
            return Vec::new();
        }
        self.sandbox.close();
        let (lost, open) = (self.collect(), self.open_sweeps.lock());
        lost.into_iter().chain(open.iter().chain(&self.sweep).filter_map(Sweep::run)).collect()
    }

    /// Copies into the work folder what is new in the homes and in `/tmp`. It gives a warning, and blocks.
    pub(crate) fn collect(&self) -> Option<String> {
        let mut saved_files = self.saved_files.lock();
        let mut outcome = saved_files.collect(&self.sandbox.tmp(), "", &self.work, "from-tmp");
        for home in fs::read_dir(self.homes()).into_iter().flatten().flatten() {
            for (inside, name) in [("", "from-home"), (saved_files::TEMPORARY, "from-tmp")] {
                outcome = outcome.and(saved_files.collect(&home.path(), inside, &self.work, name));
            }
        }
        // If somebody has cleared the temporary folder, the copies are all that is left.
        if self.path().join(OWNER).exists() {
            saved_files.forget_removed(&self.work);
        }
        let cause = outcome.err()?;
        Some(format!("a file that a script saved in its home or in /tmp is lost: {cause}"))
    }
}

impl Executor {
    /// The temporary folders of the sandboxes that hosts with this cache have opened and not removed,
    /// as one that was killed cannot. Each that is in use has a lock on it. It blocks.
    pub fn sandbox_folders(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
        let own = self.machine.cache.as_os_str().as_encoded_bytes();
        let is_ours = |entry: &fs::DirEntry| {
            let owner = entry.path().join(OWNER);
            entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
                && owner
                    .metadata()
                    .is_ok_and(|file| file.is_file() && file.len() == own.len() as u64)
                && fs::read(owner).is_ok_and(|cache| cache == own)
        };
        entries.filter(is_ours).map(|entry| entry.path()).collect()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for warning in self.close() {
            tracing::warn!("{warning}");
        }
        hive_io::unlock_folders(self.path());
        // Closing is not enough while a child that another thread has just forked has the files too.
        for lock in &self.locks {
            lock.unlock().ok();
        }
    }
}
