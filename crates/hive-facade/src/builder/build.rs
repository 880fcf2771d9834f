//! From the settings to the engine.

use std::mem::take;
use std::path::Path;
use std::sync::Arc;

use hive_admit::{AdmittingSource, Origin, Policy};
use hive_agent::Pool;
use hive_core::{Error, ErrorKind, Result, SkillSource, ToolSpec, blocking};
use hive_exec::Executor;
use hive_mcp::McpClient;
use hive_registry::{Address, Admission, Fetcher, Finder, Registry, Root, Workspace};

use super::{Builder, Loading, Source};
use crate::hive::{Hive, Shared};
use crate::model_choice::HostModels;
use crate::node::Node;
use crate::publishing::read_trusted_key;
use crate::roots::{self, Places};

impl Builder {
    /// Checks the settings, and reads as much as the [`Loading`] asks for.
    pub async fn build(mut self) -> Result<Hive> {
        self.check()?;
        let parent = self.parent.take().map(|it| it.0);
        let (home, project, keys) = (
            self.home.clone().unwrap_or_else(roots::default_home),
            self.project.clone(),
            take(&mut self.trusted_keys),
        );
        let read = move || {
            Ok::<_, Error>((
                Places::open(&home, &project)?,
                keys.iter().map(|it| read_trusted_key(it)).collect::<Result<Vec<_>>>()?,
            ))
        };
        let (places, keys) = blocking(read).await?;
        self.admission = keys.into_iter().fold(self.admission, Policy::trust);
        let (home, admission) =
            (&places.home, Admission::new(self.admission.clone(), &places.home));
        let mcp: Vec<_> =
            self.mcp.iter().map(|(name, server)| McpClient::new(name, server.clone())).collect();
        let mut joined = None;
        if let Some((url, token)) = self.followed.take() {
            if parent.is_some() {
                return Err(Error::new(
                    ErrorKind::Config,
                    "a workspace follows what its engine does",
                ));
            }
            let (node, updates) =
                Node::join(&url, &token.read()?, home, self.events.clone()).await?;
            self = self.remote(crate::node::SOURCE, Arc::clone(&node.feed) as _);
            joined = Some((node, updates));
        }
        let fetcher = self.fetcher(&mcp)?;
        let connections =
            parent.as_ref().map(|it| it.models.connections.clone()).unwrap_or_default();
        let models = HostModels::new(&self.models, &self.fallbacks, self.resilience, connections)?;
        let executor = match &parent {
            Some(parent) => parent.executor.beside(self.scripts.clone())?,
            None => Executor::new(self.scripts.clone(), home.join("cache"))?,
        };
        self.limits.eager = self.loading == Loading::Eager;

        let mut defined_tools =
            parent.as_ref().map(|it| Arc::clone(&it.defined_tools)).unwrap_or_default();
        let mut defined = Vec::new();
        for skill in &self.defined {
            let folder = home.join("defined").join(defined_tools.len().to_string());
            Arc::make_mut(&mut defined_tools).insert(folder.clone(), skill.tools.clone());
            defined.push((folder, skill.parsed.clone()));
        }
        let mut roots: Vec<Root> =
            (!defined.is_empty()).then(|| Root::defined(defined)).into_iter().collect();
        for source in &self.sources {
            roots.extend(source.roots(&places, &fetcher)?);
        }
        let inherited = parent.as_ref().and_then(|it| it.node.clone());
        let (registry, workspace) = match parent.zip(self.workspace.clone()) {
            Some((parent, name)) => (
                Arc::clone(&parent.registry),
                Some(Workspace::new(Arc::clone(&parent.registry), name, roots)),
            ),
            None => (Arc::new(self.open_registry(roots, admission.clone(), &places).await?), None),
        };

        let shared = Shared {
            flows: tokio::sync::OnceCell::new(),
            node: inherited
                .or(joined.map(|(node, updates)| Arc::new(node.follow(updates, &registry)))),
            mcp,
            fetcher,
            admission,
            pool: Pool::new(self.retirement),
            executor: Arc::new(executor),
            events: self.events.clone(),
            settings: self,
            registry,
            workspace,
            models,
            defined_tools,
            places,
        };
        shared.preload().await?;
        Ok(Hive(Arc::new(shared)))
    }

    fn check(&self) -> Result<()> {
        let wrong = |message: String| Err(Error::new(ErrorKind::Config, message));
        let (limits, concurrency) = (self.limits, self.resilience.concurrency);
        for (key, value) in [
            ("max_steps", limits.max_steps),
            ("max_activated_skills", limits.max_activated_skills),
            ("max_parallel_calls", limits.max_parallel_calls),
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

    fn fetcher(&self, servers: &[McpClient]) -> Result<Fetcher> {
        let fetcher = Fetcher::new(Arc::clone(&self.parser), self.events.clone());
        let fetcher =
            servers.iter().fold(fetcher, |all, it| all.server(it.name(), Arc::new(it.clone())));
        let fetcher =
            self.remotes.iter().fold(fetcher, |all, (name, it)| all.server(name, Arc::clone(it)));
        self.registries
            .iter()
            .try_fold(fetcher, |all, it| Ok(all.registry(Address::parse(it, Path::new(""))?)))
    }

    async fn open_registry(
        &self,
        roots: Vec<Root>,
        admission: Admission,
        places: &Places,
    ) -> Result<Registry> {
        let mut options = self.options.clone();
        options.projects = vec![places.project(), places.global()];
        if let Some(choice) = self.embedder.clone() {
            options.embedder = Some(choice.load(self.resilience, &self.events).await?);
        }
        if self.limits.eager {
            options.cache_size = u64::MAX;
        }
        options.events = self.events.clone();
        let finder = Finder::new(roots, Arc::clone(&self.parser)).workspace(self.workspace.clone());
        Ok(Registry::new(finder, admission, places.home.join("cache"), options))
    }
}

impl Shared {
    async fn preload(&self) -> Result<()> {
        match (self.settings.loading, &self.workspace) {
            (Loading::Lazy, _) => {}
            (Loading::Eager, _) => {
                let view = self.view().await?;
                for skill in view.catalog().await?.skills() {
                    // One that is not admitted is left out of each run, with a warning then.
                    view.admit(skill)
                        .await
                        .map(drop)
                        .or_else(|it| if it.kind() == ErrorKind::Io { Err(it) } else { Ok(()) })?;
                }
            }
            (_, Some(workspace)) => workspace.load().await?,
            (_, None) => drop(self.registry.snapshot().await.catalog().await?),
        }
        Ok(())
    }
}

impl Source {
    fn roots(&self, places: &Places, fetcher: &Fetcher) -> Result<Vec<Root>> {
        Ok(match self {
            Self::Folder(path) | Self::Unverified(path) if Address::is_source(path) => {
                let address = Address::parse(
                    &path.to_string_lossy(),
                    &std::env::current_dir().unwrap_or_default(),
                )?;
                vec![Root::remote(address, fetcher.clone(), &places.home.join("cache"))]
            }
            Self::Folder(path) => vec![Root::folder(path)],
            Self::Unverified(path) => vec![Root::folder(path).with_origin(Origin::Outside)],
            Self::Remote(name) => vec![Root::remote(
                Address::of_host(name),
                fetcher.clone(),
                &places.home.join("cache"),
            )],
            Self::Installed => places.installed(),
            Self::Usual => places.usual(),
            Self::Bundled => vec![places.bundled()],
        })
    }
}
