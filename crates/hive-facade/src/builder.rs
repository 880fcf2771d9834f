mod agents;
mod build;
mod sharing;
#[cfg_attr(not(feature = "install"), path = "builder/local_sources.rs")]
mod sources;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hive_admit::Policy;
use hive_agent::{ModelChoices, ModelSpec};
use hive_core::{Embedder, Event, Events, Matcher, Parser};
use hive_exec::Scripts;
use hive_parse::StandardParser;
use hive_workbench::SkillDefinition;
use serde::Deserialize;

pub(crate) use self::sources::Sources;
use crate::Hive;
use crate::embedder::EmbedderChoice;

/// When skills are read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Loading {
    /// Metadata at the start, and a body when its skill is activated.
    #[default]
    Progressive,
    /// Every body at the start, and all are sent with every request.
    Eager,
    /// Nothing until first use; a skill that is named loads with no full scan.
    Lazy,
}

/// The settings of a [`Hive`]. It starts with no skills and no model, and with scripts off.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    parent: Option<Hive>,
    engine: hive_workbench::Options,
    registry: hive_registry::Options,
    models: ModelChoices,
    scripts: Scripts,
    admission: Policy,
    roots: Vec<Roots>,
    defined: Vec<SkillDefinition>,
    home: Option<PathBuf>,
    project: PathBuf,
    pub(crate) loading: Loading,
    pub(crate) parser: Arc<dyn Parser>,
    embedder: Option<EmbedderChoice>,
    trusted_keys: Vec<PathBuf>,
    registries: Vec<String>,
    remotes: BTreeMap<String, Arc<dyn hive_core::Remote>>,
    #[cfg_attr(not(feature = "install"), expect(dead_code, reason = "only searches use it"))]
    pub(crate) github: Option<String>,
    /// A registry's URL and, unless it is in the environment, its token.
    followed: Option<(String, Option<String>)>,
    #[cfg(feature = "mcp")]
    mcp: BTreeMap<String, hive_mcp::McpServer>,
    #[cfg(feature = "plans")]
    cluster: Option<Arc<dyn hive_flow::Cluster>>,
}

#[derive(Clone)]
enum Roots {
    Folder(PathBuf),
    Unverified(PathBuf),
    Remote(String),
    Installed,
    Usual,
    #[cfg(feature = "bundled")]
    Bundled,
}

impl Builder {
    pub(crate) fn new() -> Self {
        Self {
            parent: None,
            engine: hive_workbench::Options::default(),
            registry: hive_registry::Options::default(),
            models: ModelChoices::default(),
            scripts: Scripts::default(),
            admission: Policy::default(),
            roots: Vec::new(),
            defined: Vec::new(),
            home: None,
            project: PathBuf::new(),
            loading: Loading::default(),
            parser: Arc::new(StandardParser),
            embedder: None,
            trusted_keys: Vec::new(),
            registries: Vec::new(),
            remotes: BTreeMap::new(),
            github: Some(
                std::env::var("GITHUB_API_URL").unwrap_or_else(|_| sharing::GITHUB_API.into()),
            ),
            followed: None,
            #[cfg(feature = "mcp")]
            mcp: BTreeMap::new(),
            #[cfg(feature = "plans")]
            cluster: None,
        }
    }

    pub(crate) fn for_workspace(&self, parent: &Hive, name: String) -> Self {
        let own = self.clone().workspace(name);
        Self {
            parent: Some(parent.clone()),
            models: parent.0.models.inherit(),
            roots: Vec::new(),
            defined: Vec::new(),
            ..own
        }
    }

    /// Has old runs, conversations and plans removed, as [`Hive::clean`] does, at most hourly when an
    /// engine is built or a server runs. By default nothing is removed unasked.
    pub fn retention(mut self, age: std::time::Duration) -> Self {
        self.engine.retention = Some(age);
        self
    }

    /// Adds a skill that is defined in code. It wins over one of its name in a folder.
    pub fn skill(mut self, skill: SkillDefinition) -> Self {
        self.defined.push(skill);
        self
    }

    /// Lets agents see and borrow only these skills. A second list narrows the first.
    pub fn only_skills(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.engine.only_skills.push(Arc::new(names.into_iter().map(Into::into).collect()));
        self
    }

    /// Adds a folder of the host's own skills, or one skill. Of two with one name, the earlier root's wins.
    ///
    /// An archive, a URL, `github:owner/repo` or `mcp:NAME` is a root too. Its skills are unverified,
    /// are fetched when they are needed, and are cached.
    pub fn skills(mut self, root: impl Into<PathBuf>) -> Self {
        self.roots.push(Roots::Folder(root.into()));
        self
    }

    /// Adds the roots that the `hive` program uses: the project's, the user's and the bundled skills.
    pub fn default_skills(mut self) -> Self {
        self = self.usual_skills();
        #[cfg(feature = "bundled")]
        self.roots.push(Roots::Bundled);
        self
    }

    /// The same without the bundled skills.
    pub fn usual_skills(mut self) -> Self {
        self.roots.push(Roots::Usual);
        self
    }

    /// Adds the skills that come with Hive.
    #[cfg(feature = "bundled")]
    pub fn bundled_skills(mut self) -> Self {
        self.roots.push(Roots::Bundled);
        self
    }

    /// Keeps caches and runs here, and not in [`default_home`](crate::default_home).
    pub fn home(self, home: impl Into<PathBuf>) -> Self {
        Self { home: Some(home.into()), ..self }
    }

    /// Makes the skills of this workspace available too.
    pub fn workspace(mut self, name: impl Into<String>) -> Self {
        self.engine.workspace = Some(name.into());
        self
    }

    /// When skills are read.
    pub fn loading(self, loading: Loading) -> Self {
        Self { loading, ..self }
    }

    /// The most skills that are active in one run. The default is 5.
    pub fn max_activated_skills(mut self, skills: usize) -> Self {
        self.engine.limits.max_activated_skills = skills;
        self
    }

    /// The most bodies that stay in memory. The default is 50.
    pub fn cache_size(mut self, bodies: u64) -> Self {
        self.registry.cache_size = bodies;
        self
    }

    /// Whether the index and the vectors are kept in the home folder. They are by default.
    pub fn store_index(mut self, store: bool) -> Self {
        self.registry.store_index = store;
        self
    }

    /// Has a request look for added, edited and removed skills if none has for this long.
    /// Runs use copies of the skills, so one in flight keeps the versions that it started with.
    pub fn reload_every(mut self, interval: Duration) -> Self {
        self.registry.reload_every = Some(interval);
        self
    }

    /// The most tokens in the bodies that routing activates. The default is 12,000.
    /// A match that does not fit is listed for the model instead.
    pub fn activated_tokens(mut self, tokens: usize) -> Self {
        self.engine.limits.activated_tokens = tokens;
        self
    }

    /// The most likely skills that are listed for the model. The default is 10.
    pub fn shortlist_skills(mut self, skills: usize) -> Self {
        self.engine.limits.shortlist_skills = skills;
        self
    }

    /// The most tokens that this list takes. The default is 800.
    pub fn shortlist_tokens(mut self, tokens: usize) -> Self {
        self.engine.limits.shortlist_tokens = tokens;
        self
    }

    /// Reads skills with this in place of [`StandardParser`].
    pub fn parser(self, parser: impl Parser + 'static) -> Self {
        Self { parser: Arc::new(parser), ..self }
    }

    /// Ranks skills with this in place of [`Bm25`](crate::routing::Bm25).
    pub fn matcher(mut self, matcher: impl Matcher + 'static) -> Self {
        self.registry.matcher = Arc::new(matcher);
        self
    }

    /// Ranks skills by meaning too, with a provider's model such as `openai:text-embedding-3-small`.
    /// With the feature `embed`, it may also be a folder or a name on the Hugging Face hub.
    pub fn embedder(self, model: impl Into<ModelSpec>) -> Self {
        Self { embedder: Some(EmbedderChoice::Named(model.into())), ..self }
    }

    /// The same, with an embedder of the host's own type.
    pub fn custom_embedder(self, embedder: impl Embedder + 'static) -> Self {
        Self { embedder: Some(EmbedderChoice::Custom(Arc::new(embedder))), ..self }
    }

    /// Whether and how scripts run.
    pub fn scripts(self, scripts: Scripts) -> Self {
        Self { scripts, ..self }
    }

    /// Changes the policy for scripts that is already set, by a configuration for one.
    pub fn adjust_scripts(self, adjust: impl FnOnce(Scripts) -> Scripts) -> Self {
        Self { scripts: adjust(self.scripts), ..self }
    }

    /// Hands the events of every run to `listener`, which must not block.
    pub fn on_event(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.engine.events = Events::new(listener);
        self
    }

    /// Lowers each limit that is above the other builder's.
    pub(crate) fn within(mut self, ceiling: &Self) -> Self {
        self.engine.limits.lower_to(ceiling.engine.limits);
        self.engine.run_timeout =
            self.engine.run_timeout.into_iter().chain(ceiling.engine.run_timeout).min();
        self.registry.cache_size = self.registry.cache_size.min(ceiling.registry.cache_size);
        let timeout = &mut self.models.resilience.timeout;
        *timeout = ceiling.models.resilience.timeout.min(*timeout);
        self.adjust_scripts(|scripts| scripts.within(&ceiling.scripts))
    }
}
