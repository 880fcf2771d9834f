//! A tenant's skills, laid over a registry that many tenants share.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use hive_admit::Origin;
use hive_core::{Result, SkillSource};
use parking_lot::Mutex;

use crate::{Registry, Root, Snapshot, View};

/// The shared skills, and above them those of a workspace: the ones in its own roots, and the ones
/// in the shared roots that name it. Only those are read and indexed for it.
pub struct Workspace {
    shared: Arc<Registry>,
    name: String,
    roots: Vec<Root>,
    own: Mutex<Own>,
}

#[derive(Default)]
struct Own {
    /// The shared snapshot in which `members` were looked for.
    seen: Weak<Snapshot>,
    members: Vec<(PathBuf, Origin)>,
    registry: Option<Arc<Registry>>,
}

impl Workspace {
    /// It reads nothing yet.
    pub fn new(shared: Arc<Registry>, name: String, roots: Vec<Root>) -> Self {
        Self { shared, name, roots, own: Mutex::default() }
    }

    /// The skills for one run, with no trace of other workspaces'.
    pub async fn view(&self) -> Result<View> {
        let shared = self.shared.snapshot().await;
        let own = match self.own(&shared).await? {
            Some(registry) => Some(registry.snapshot().await),
            None => None,
        };
        Ok(View::of_workspace(own, shared))
    }

    /// Reads the workspace's own skills now.
    pub async fn load(&self) -> Result<()> {
        if let Some(registry) = self.own(&self.shared.snapshot().await).await? {
            registry.snapshot().await.catalog().await?;
        }
        Ok(())
    }

    /// As [`Registry::reload`], for the shared skills too.
    pub async fn reload(&self) -> Result<()> {
        self.shared.reload().await?;
        match self.own(&self.shared.snapshot().await).await? {
            Some(registry) => registry.reload().await,
            None => Ok(()),
        }
    }

    async fn own(&self, shared: &Arc<Snapshot>) -> Result<Option<Arc<Registry>>> {
        let catalog = shared.catalog().await?;
        let mut own = self.own.lock();
        if own.seen.as_ptr() != Arc::as_ptr(shared) {
            let members = catalog
                .all()
                .iter()
                .filter(|it| it.manifest().settings.workspace.as_ref() == Some(&self.name));
            let members: Vec<(PathBuf, _)> =
                members.map(|it| (it.folder().into(), shared.origin(it))).collect();
            if own.registry.is_none() || members != own.members {
                let roots: Vec<_> = self
                    .roots
                    .iter()
                    .cloned()
                    .chain(
                        members
                            .iter()
                            .map(|(folder, origin)| Root::optional(folder).with_origin(*origin)),
                    )
                    .collect();
                own.registry = (!roots.is_empty())
                    .then(|| Arc::new(self.shared.for_workspace(roots, &self.name)));
            }
            own.seen = Arc::downgrade(shared);
            own.members = members;
        }
        Ok(own.registry.clone())
    }
}
