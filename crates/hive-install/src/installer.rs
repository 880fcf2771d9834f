use std::sync::Arc;

use hive_admit::{Digest, Judgement};
use hive_core::{Error, ErrorKind, Result, SkillName, SkillSource};
use hive_registry::{Admission, Project};
use hive_workbench::Engine;
use serde::Serialize;

use crate::{Action, Change, Fetcher};

/// Installs skills in a project's `.agents/skills`, and keeps its `hive.lock`.
///
/// Each call changes both wholly or not at all. A skill that is not allowed is held back, and the
/// others go ahead, so look at each [`Change`].
#[derive(Clone)]
#[must_use]
pub struct Installer {
    pub(crate) engine: Arc<Engine>,
    pub(crate) fetcher: Fetcher,
    pub(crate) admission: Admission,
    pub(crate) project: Project,
    global: Project,
    pub(crate) force: bool,
    pub(crate) accepts: Arc<dyn Fn(&Change) -> bool + Send + Sync>,
}

/// What [`Installer::approve`] did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Approved {
    /// The judgements that were lifted. There is none if the skill was allowed already.
    pub lifted: Vec<Judgement>,
    /// The install that had waited for it.
    pub changes: Vec<Change>,
}

impl Installer {
    /// An installer for `project`, which forces and accepts nothing. What it installs is usable in `engine` at once.
    pub fn new(
        engine: Arc<Engine>,
        fetcher: Fetcher,
        admission: Admission,
        project: Project,
        global: Project,
    ) -> Self {
        Self {
            engine,
            fetcher,
            admission,
            project,
            global,
            force: false,
            accepts: Arc::new(|_| false),
        }
    }

    /// Works in `~/.agents/skills`, with the lock file in Hive's home.
    pub fn global(mut self) -> Self {
        self.project = self.global.clone();
        self
    }

    /// Replaces or removes even a folder that was edited, made by the user, or is from another source.
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Decides on an update's new permissions, and may block. Without it, such an update is held back.
    pub fn accept_permissions(
        mut self,
        accepts: impl Fn(&Change) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.accepts = Arc::new(accepts);
        self
    }

    /// Installs these skills of a source, each as `name` or `name@range`, or with none all of them.
    pub async fn add(&self, source: &str, names: &[&str]) -> Result<Vec<Change>> {
        Ok(self.reloaded(self.install(source, names).await?).await)
    }

    pub(crate) async fn add_one(&self, source: &str, name: &SkillName) -> Result<Vec<Change>> {
        Ok(self.reloaded(self.install_one(source, name).await?).await)
    }

    /// Removes these skills, each as `name` or `name@range`.
    pub async fn remove(&self, names: &[&str]) -> Result<Vec<Change>> {
        Ok(self
            .reloaded(self.uninstall(names.iter().map(ToString::to_string).collect()).await?)
            .await)
    }

    /// Takes the newest content of these skills, or with none of all, within each one's ref and range.
    pub async fn update(&self, names: &[&str]) -> Result<Vec<Change>> {
        Ok(self.reloaded(self.install_newest(names).await?).await)
    }

    /// Leaves exactly what `hive.lock` lists, and imports what only `skills-lock.json` does.
    pub async fn sync(&self) -> Result<Vec<Change>> {
        Ok(self.reloaded(self.install_locked().await?).await)
    }

    /// Lifts the verdict on the content that a skill has now, and finishes an install that held it back.
    ///
    /// With a `digest`, any other content is refused. The audit log records it.
    pub async fn approve(&self, name: &str, digest: Option<Digest>) -> Result<Approved> {
        let (view, held) = (self.engine.view().await?, self.held(name).await?);
        let present = match view.require(name).await {
            Ok(skill) => view.judgements(&skill).await?,
            Err(_) if held.is_some() => Vec::new(),
            Err(error) => return Err(error),
        };
        let is_meant = |it: &Judgement| digest.is_none_or(|digest| digest == it.digest());
        let held =
            held.filter(|_| present.iter().all(Judgement::allows) || !present.iter().any(is_meant));
        let meant = held.clone().map_or(present, |it| vec![it]);
        if let Some(found) = meant.first().filter(|_| !meant.iter().any(is_meant)) {
            return Err(Error::new(
                ErrorKind::Refused,
                format!("`{name}` now has the digest {}", found.digest()),
            )
            .with_hint("scan it again"));
        }
        let lifted: Vec<_> = meant.into_iter().filter(|it| !it.allows() && is_meant(it)).collect();
        for judgement in &lifted {
            self.engine.registry().approve(name, judgement).await?;
        }
        let changes = match held {
            Some(held) => self.reloaded(self.install_held(name, held.digest()).await?).await,
            None => Vec::new(),
        };
        Ok(Approved { lifted, changes })
    }

    /// The changes are made by now, so what goes wrong with the other skills is only a warning.
    async fn reloaded(&self, changes: Vec<Change>) -> Vec<Change> {
        if let Err(error) = self.reload(&changes).await {
            let message = format!("the change is made, but no skill can be used yet: {error}");
            self.engine.events().warn(message);
        }
        changes
    }

    async fn reload(&self, changes: &[Change]) -> Result<()> {
        self.engine.reload().await?;
        let view = self.engine.view().await?;
        if let Some(change) = changes.iter().find(|it| it.action == Action::Installed)
            && view.find(change.name.as_str()).await?.is_none()
        {
            let folder = self.project.skills_folder().display();
            self.engine.events().warn(format!("{folder} is not among this engine's skill folders"));
        }
        Ok(())
    }
}
