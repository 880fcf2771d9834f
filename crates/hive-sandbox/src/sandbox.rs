use std::path::PathBuf;
use std::sync::Arc;

/// What a series of commands at `strict` share, where Linux allows namespaces: `/tmp`, `/dev/shm`,
/// a loopback network, and the processes that they leave running. Each command still has only the
/// grants of its own policy. Dropping this ends every process in it.
///
/// Elsewhere they share only its disk quota, and an output says [what is missing](crate::Output::missing).
pub struct Sandbox(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) folder: PathBuf,
    #[cfg(target_os = "linux")]
    pub(crate) holder: crate::linux::holder::Slot,
    #[cfg(target_os = "linux")]
    pub(crate) disk: crate::linux::disk::Meter,
}

impl Sandbox {
    /// One that keeps its files in this real folder, which no command may be granted. It starts with its first command.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Shared {
            folder: folder.into(),
            #[cfg(target_os = "linux")]
            holder: crate::linux::holder::Slot::default(),
            #[cfg(target_os = "linux")]
            disk: crate::linux::disk::Meter::default(),
        }))
    }

    /// The host's folder that is `/tmp` inside. It exists once a command has had it.
    pub fn tmp(&self) -> PathBuf {
        self.0.tmp()
    }

    /// Ends every process in it, and waits until they are gone. It blocks.
    pub fn close(&self) {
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
        #[cfg(target_os = "linux")]
        self.0.holder.close();
    }
}

impl std::fmt::Debug for Shared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Sandbox").field(&self.folder).finish()
    }
}
