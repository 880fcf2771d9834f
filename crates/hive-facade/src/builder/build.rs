//! From the settings to the engine.

use std::mem::take;
use std::path::Path;
use std::sync::Arc;

use hive_admit::{Origin, TrustedKey};
use hive_core::{AdmittingSource, Error, ErrorKind, Result, SkillSource, ToolSpec};
use hive_exec::Executor;
use hive_io::blocking;
use hive_registry::{Admission, Finder, Registry, Root, Workspace, read_key};
use hive_workbench::Engine;

use super::{Builder, Loading, Roots, Sources};
use crate::hive::{Hive, Shared};
use crate::roots::{self, Places};

impl Builder {
    /// Checks the settings, and reads as much as the [`Loading`] asks for.
    pub async fn build(mut self) -> Result<Hive> {
        let keys = self.trusted_keys.clone();
        let places = self.open_places().await?;
        let (home, cache) = (places.home.clone(), places.home.join("cache"));
        let mut roots = Vec::from_iter(self.define_skills(&home));
        self.check()?;
        let mut sources = Sources::open(&mut self, &home).await?;
        #[cfg(feature = "mcp")]
        self.add_servers(&mut sources);
        let models = Arc::new(self.models.clone().connect()?);
        self.engine.agents = Some(models.clone());
        self.engine.limits.eager = self.loading == Loading::Eager;
        let parent = self.parent.take().map(|parent| Arc::clone(&parent.0.engine));
        for named in &self.roots {
            roots.extend(named.resolve(&places, &sources, &cache)?);
        }
        let deciding = roots.iter().filter_map(Root::path).chain([&*home]);
        for path in deciding.map(Path::to_owned).chain(keys) {
            self.scripts = self.scripts.protect(path);
        }
        let executor = match &parent {
            // It shares the runtimes that were found, and nothing of the policy.
            Some(parent) => parent.executor().with_policy(self.scripts.clone())?,
            None => Executor::new(self.scripts.clone(), cache.clone())?,
        };

        let admission =
            Admission::new(self.admission.clone().confined(self.scripts.are_confined()), &home);
        let (registry, workspace) =
            if let Some((parent, name)) = parent.zip(self.engine.workspace.clone()) {
                let shared = parent.registry();
                (Arc::clone(shared), Some(Workspace::new(Arc::clone(shared), name, roots)))
            } else {
                (Arc::new(self.open_registry(roots, admission.clone(), &places).await?), None)
            };
        sources.follow(&registry, &mut self.engine);
        let engine = Engine::new(home, registry, workspace, executor, self.engine.clone());
        preload(&engine, self.loading).await?;
        let hive = Hive(Arc::new(Shared {
            #[cfg(feature = "plans")]
            plans: hive_flow::Plans::new(
                Arc::clone(&engine),
                Arc::clone(&models),
                self.cluster.clone(),
            ),
            engine,
            models,
            settings: self,
            places,
            admission,
            sources,
        }));
        hive.apply_retention().await;
        Ok(hive)
    }

    /// Also reads the trusted keys.
    async fn open_places(&mut self) -> Result<Places> {
        let home = self.home.clone().unwrap_or_else(roots::default_home);
        let project = self.project.clone();
        let files = take(&mut self.trusted_keys);
        let mut policy = self.admission.clone();
        let places;
        (places, self.admission) = blocking(move || {
            let places = Places::open(&home, &project)?;
            for file in files {
                let parse = |pem: &str| TrustedKey::from_pem(file.display().to_string(), pem);
                policy = policy.trust(read_key(&file, parse)?);
            }
            Ok::<_, Error>((places, policy))
        })
        .await?;
        Ok(places)
    }

    /// Each gets a folder at which nothing is, and by which its tools are found.
    fn define_skills(&mut self, home: &Path) -> Option<Root> {
        let mut skills = Vec::new();
        for skill in take(&mut self.defined) {
            let all_tools = Arc::make_mut(&mut self.engine.defined_tools);
            let folder = home.join("defined").join(all_tools.len().to_string());
            let (parsed, tools) = skill.into_parts();
            all_tools.insert(folder.clone(), tools);
            skills.push((folder, parsed));
        }
        (!skills.is_empty()).then(|| Root::defined(skills))
    }

    /// A workspace has connections of its own.
    #[cfg(feature = "mcp")]
    fn add_servers(&mut self, sources: &mut Sources) {
        self.engine.servers.clear();
        for (name, server) in &self.mcp {
            let client = Arc::new(hive_mcp::McpClient::new(name, server.clone()));
            if !self.remotes.contains_key(name) {
                sources.add_server(name, client.clone());
            }
            self.engine.servers.push(client);
        }
    }

    fn check(&self) -> Result<()> {
        let wrong = |message: String| Err(Error::new(ErrorKind::Config, message));
        let (limits, concurrency) = (self.engine.limits, self.models.resilience.concurrency);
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
        if let Some(name) =
            self.parent.as_ref().and_then(|it| it.0.settings.engine.workspace.as_ref())
        {
            return wrong(format!("the workspace `{name}` cannot have workspaces of its own"));
        }
        for tool in self.engine.tools.iter().chain(self.engine.defined_tools.values().flatten()) {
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

    async fn open_registry(
        &self,
        roots: Vec<Root>,
        admission: Admission,
        places: &Places,
    ) -> Result<Registry> {
        let mut options = self.registry.clone();
        options.projects = vec![places.project(), places.global()];
        options.events = self.engine.events.clone();
        if let Some(choice) = self.embedder.clone() {
            options.embedder = Some(choice.load(&self.models, &options.events).await?);
        }
        if self.loading == Loading::Eager {
            options.cache_size = u64::MAX;
        }
        let finder = Finder::new(roots, Arc::clone(&self.parser))
            .workspace(self.engine.workspace.clone())
            .in_container(self.scripts.run_in_container());
        Ok(Registry::new(finder, admission, places.home.join("cache"), options))
    }
}

async fn preload(engine: &Engine, loading: Loading) -> Result<()> {
    match loading {
        Loading::Lazy => {}
        Loading::Progressive => engine.load().await?,
        Loading::Eager => {
            let view = engine.view().await?;
            for skill in view.catalog().await?.skills() {
                // One that is not admitted is left out of each run, with a warning then.
                if let Err(error) = view.admit(skill).await
                    && error.kind() == ErrorKind::Io
                {
                    return Err(error);
                }
            }
        }
    }
    Ok(())
}

impl Roots {
    fn resolve(&self, places: &Places, sources: &Sources, cache: &Path) -> Result<Vec<Root>> {
        Ok(match self {
            Self::Folder(path) | Self::Unverified(path) if Root::is_source(path) => {
                vec![sources.root(&path.to_string_lossy(), cache)?]
            }
            Self::Folder(path) => vec![Root::folder(path)],
            Self::Unverified(path) => vec![Root::folder(path).with_origin(Origin::Outside)],
            Self::Remote(name) => vec![sources.custom_root(name, cache)?],
            Self::Installed => places.installed(),
            Self::Usual => places.usual(),
            #[cfg(feature = "bundled")]
            Self::Bundled => vec![places.bundled()],
        })
    }
}
