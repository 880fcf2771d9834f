use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::container::Containers;
use crate::disk::Meter;

/// What a series of commands at `strict` share, where Linux allows namespaces: `/tmp`, `/dev/shm`,
/// a loopback network, and the processes that they leave running. Each command still has only the
/// grants of its own policy. Dropping this ends every process in it.
///
/// With a container back end, commands that may write the same paths share a container, and with it all
/// that any of them may read. Elsewhere they share only its disk quota, and an output says [what is missing](crate::Output::missing).
pub struct Sandbox(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) folder: PathBuf,
    #[cfg(target_os = "linux")]
    pub(crate) holder: crate::linux::holder::Slot,
    #[cfg_attr(not(unix), expect(dead_code, reason = "nothing is measured"))]
    pub(crate) disk: Arc<Meter>,
    pub(crate) containers: Arc<Containers>,
}

impl Sandbox {
    /// One that keeps its files in this real folder, which no command may be granted. It starts with its first command.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Shared {
            folder: folder.into(),
            #[cfg(target_os = "linux")]
            holder: crate::linux::holder::Slot::default(),
            disk: Arc::default(),
            containers: Arc::default(),
        }))
    }

    /// The host's folder that is `/tmp` inside. It exists once a command has had it.
    pub fn tmp(&self) -> PathBuf {
        self.0.tmp()
    }

    /// Whether a command in one of its containers is running, or has left a process behind.
    pub fn has_container_processes(&self) -> bool {
        self.0.containers.have_processes()
    }

    /// Ends every process in it, and waits until they are gone. It blocks.
    pub fn close(&self) {
        self.0.containers.close();
        #[cfg(target_os = "linux")]
        if let Some(holder) = self.0.holder.close() {
            holder.wait();
        }
    }
}

impl Shared {
    #[cfg(target_os = "linux")]
    pub(crate) fn shared_memory(&self) -> PathBuf {
        self.folder.join("shm")
    }

    pub(crate) fn tmp(&self) -> PathBuf {
        self.folder.join("tmp")
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.0.containers.stop();
        #[cfg(target_os = "linux")]
        self.0.holder.close();
    }
}

impl std::fmt::Debug for Shared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Sandbox").field(&self.folder).finish()
    }
}

/// A temporary folder that only this user can enter.
pub(crate) fn private_folder(parent: &Path) -> std::io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("hive-").tempdir_in(parent)
}
