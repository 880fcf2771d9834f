//! From the settings to the engine.

use std::path::Path;
use std::sync::Arc;

use hive_agent::Pool;
use hive_core::{Error, ErrorKind, Result, SkillSource, ToolSpec};
use hive_exec::Executor;
use hive_mcp::McpClient;
use hive_registry::{Registry, Root, Scanner, Workspace};

use super::{Builder, Loading, Source};
use crate::hive::{Hive, Shared};
use crate::models::HostModels;
use crate::roots;

impl Builder {
    /// Checks the settings, and reads as much as the [`Loading`] asks for.
    pub async fn build(mut self) -> Result<Hive> {
        self.check()?;
        let parent = self.parent.take().map(|it| it.0);
        let home = self.home.clone().unwrap_or_else(roots::default_home);
        let home = std::path::absolute(&home).map_err(|cause| Error::io("use", &home, &cause))?;
        let connections =
            parent.as_ref().map(|it| it.models.connections.clone()).unwrap_or_default();
        let models = HostModels::new(&self.models, &self.fallbacks, self.resilience, connections)?;
        let executor = match &parent {
            Some(parent) => parent.executor.beside(self.scripts.clone())?,
            None => Executor::new(self.scripts.clone(), home.join("cache"))?,
        };
        self.bounds.eager = self.loading == Loading::Eager;

        let mut defined_tools =
            parent.as_ref().map(|it| Arc::clone(&it.defined_tools)).unwrap_or_default();
        let mut defined = Vec::new();
        for skill in &self.defined {
            let folder = home.join("defined").join(defined_tools.len().to_string());
            Arc::make_mut(&mut defined_tools).insert(folder.clone(), skill.tools.clone());
            defined.push((folder, skill.parsed.clone()));
        }
        let defined = (!defined.is_empty()).then(|| Root::defined(defined));
        let roots =
            defined.into_iter().chain(self.sources.iter().flat_map(|it| it.roots(&home))).collect();
        let (registry, workspace) = match parent.zip(self.workspace.clone()) {
            Some((parent, name)) => (
                Arc::clone(&parent.registry),
                Some(Workspace::new(Arc::clone(&parent.registry), name, roots)),
            ),
            None => (Arc::new(self.registry(roots, &home).await?), None),
        };

        let shared = Shared {
            mcp: self
                .mcp
                .iter()
                .map(|(name, server)| McpClient::new(name, server.clone()))
                .collect(),
            pool: Pool::new(self.retirement),
            executor: Arc::new(executor),
            events: self.events.clone(),
            settings: self,
            registry,
            workspace,
            models,
            defined_tools,
            home,
        };
        shared.preload().await?;
        Ok(Hive(Arc::new(shared)))
    }

    fn check(&self) -> Result<()> {
        let wrong = |message: String| Err(Error::new(ErrorKind::Config, message));
        let (bounds, concurrency) = (self.bounds, self.resilience.concurrency);
        for (key, value) in [
            ("max_steps", bounds.max_steps),
            ("max_activated_skills", bounds.max_activated_skills),
            ("max_parallel_calls", bounds.max_parallel_calls),
            ("model_concurrency", concurrency),
        ] {
            if value == 0 {
                return wrong(format!("`{key}` must be at least 1"));
            }
        }
        if let Some(name) = self.parent.as_ref().and_then(|it| it.0.settings.workspace.as_ref()) {
            return wrong(format!("the workspace `{name}` cannot have workspaces of its own"));
        }
        for tool in self.tools.iter().chain(self.defined.iter().flat_map(|it| &it.tools)) {
            let ToolSpec { name, parameters, .. } = tool.spec();
            if name != ToolSpec::safe_name(&name) || ToolSpec::RESERVED.contains(&name.as_str()) {
                return wrong(format!(
                    "the tool `{name}` needs a name of its own, of at most 58 letters, digits, `-` and `_`"
                ));
            }
            hive_core::Schema::new(&parameters)
                .map_err(|it| it.context(format_args!("the tool `{name}`")))?;
        }
        Ok(())
    }

    async fn registry(&self, roots: Vec<Root>, home: &Path) -> Result<Registry> {
        let mut options = self.registry.clone();
        if let Some(choice) = self.embedder.clone() {
            options.embedder = Some(choice.load(self.resilience.timeout, &self.events).await?);
        }
        if self.bounds.eager {
            options.cache_size = u64::MAX;
        }
        options.events = self.events.clone();
        let scanner =
            Scanner::new(roots, Arc::clone(&self.parser)).workspace(self.workspace.clone());
        Ok(Registry::new(scanner, home.join("cache"), options))
    }
}

impl Shared {
    async fn preload(&self) -> Result<()> {
        match (self.settings.loading, &self.workspace) {
            (Loading::Lazy, _) => {}
            (Loading::Eager, _) => {
                let view = self.view().await?;
                for skill in view.catalog().await?.skills() {
                    view.open(skill).await?;
                }
            }
            (_, Some(workspace)) => workspace.load().await?,
            (_, None) => drop(self.registry.snapshot().await.catalog().await?),
        }
        Ok(())
    }
}

impl Source {
    fn roots(&self, home: &Path) -> Vec<Root> {
        match self {
            Self::Folder(path) => vec![Root::folder(path)],
            Self::Usual => roots::usual(home),
            Self::Bundled => vec![roots::bundled(home)],
        }
    }
}
