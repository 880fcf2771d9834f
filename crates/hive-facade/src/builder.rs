mod agents;
mod build;
mod machines;
mod sharing;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hive_admit::Policy;
use hive_agent::{ModelSpec, Resilience, Retirement, RunLimits};
use hive_core::{Embedder, Event, Events, Matcher, Parser, Tool};
use hive_exec::Scripts;
use hive_mcp::McpServer;
use hive_parse::StandardParser;
use hive_registry::Options;
use serde::Deserialize;

use self::machines::Token;
use crate::Hive;
use crate::embedder::EmbedderChoice;
use crate::model_choice::ModelChoice;
use crate::skills::SkillDefinition;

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
    pub(crate) parent: Option<Hive>,
    pub(crate) sources: Vec<Source>,
    pub(crate) defined: Vec<SkillDefinition>,
    pub(crate) only_skills: Vec<Arc<HashSet<String>>>,
    home: Option<PathBuf>,
    pub(crate) workspace: Option<String>,
    pub(crate) models: BTreeMap<String, ModelChoice>,
    pub(crate) fallbacks: BTreeMap<String, String>,
    resilience: Resilience,
    retirement: Retirement,
    pub(crate) system_prompt: Option<String>,
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    mcp: BTreeMap<String, McpServer>,
    pub(crate) run_timeout: Option<Duration>,
    pub(crate) loading: Loading,
    options: Options,
    embedder: Option<EmbedderChoice>,
    pub(crate) limits: RunLimits,
    pub(crate) parser: Arc<dyn Parser>,
    project: PathBuf,
    registries: Vec<String>,
    remotes: BTreeMap<String, Arc<dyn hive_core::Remote>>,
    pub(crate) github: Option<String>,
    trusted_keys: Vec<PathBuf>,
    pub(crate) admission: Policy,
    /// A registry's URL, and where its token comes from.
    followed: Option<(String, Token)>,
    pub(crate) cluster: Option<Arc<dyn hive_flow::Cluster>>,
    scripts: Scripts,
    events: Events,
}

#[derive(Clone)]
pub(crate) enum Source {
    Folder(PathBuf),
    Unverified(PathBuf),
    Remote(String),
    Installed,
    Usual,
    Bundled,
}

impl Builder {
    pub(crate) fn new() -> Self {
        Self {
            parent: None,
            sources: Vec::new(),
            defined: Vec::new(),
            only_skills: Vec::new(),
            home: None,
            workspace: None,
            models: BTreeMap::new(),
            fallbacks: BTreeMap::new(),
            resilience: Resilience::default(),
            retirement: Retirement::default(),
            system_prompt: None,
            tools: Vec::new(),
            mcp: BTreeMap::new(),
            run_timeout: None,
            loading: Loading::default(),
            options: Options::default(),
            embedder: None,
            limits: RunLimits::default(),
            parser: Arc::new(StandardParser),
            project: PathBuf::new(),
            registries: Vec::new(),
            remotes: BTreeMap::new(),
            github: Some(
                std::env::var("GITHUB_API_URL").unwrap_or_else(|_| sharing::GITHUB_API.into()),
            ),
            trusted_keys: Vec::new(),
            admission: Policy::default(),
            followed: None,
            cluster: None,
            scripts: Scripts::default(),
            events: Events::default(),
        }
    }

    /// Adds a skill that is defined in code. It wins over one of its name in a folder.
    pub fn skill(mut self, skill: SkillDefinition) -> Self {
        self.defined.push(skill);
        self
    }

    /// Lets agents see and borrow only these skills. A second list narrows the first.
    pub fn only_skills(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.only_skills.push(Arc::new(names.into_iter().map(Into::into).collect()));
        self
    }

    /// Adds a folder of the host's own skills, or one skill. Of two with one name, the earlier root's wins.
    ///
    /// An archive, a URL, `github:owner/repo` or `mcp:NAME` is a root too. Its skills are unverified,
    /// are fetched when they are needed, and are cached.
    pub fn skills(mut self, root: impl Into<PathBuf>) -> Self {
        self.sources.push(Source::Folder(root.into()));
        self
    }

    /// Adds the roots that the `hive` program uses: the project's, the user's and the bundled skills.
    pub fn default_skills(mut self) -> Self {
        self.sources.push(Source::Usual);
        self.bundled_skills()
    }

    /// Adds the skills that come with Hive.
    pub fn bundled_skills(mut self) -> Self {
        self.sources.push(Source::Bundled);
        self
    }

    /// Keeps caches and runs here, and not in [`default_home`](crate::default_home).
    pub fn home(self, home: impl Into<PathBuf>) -> Self {
        Self { home: Some(home.into()), ..self }
    }

    /// Makes the skills of this workspace available too.
    pub fn workspace(self, name: impl Into<String>) -> Self {
        Self { workspace: Some(name.into()), ..self }
    }

    /// When skills are read.
    pub fn loading(self, loading: Loading) -> Self {
        Self { loading, ..self }
    }

    /// The most skills that are active in one run. The default is 5.
    pub fn max_activated_skills(mut self, skills: usize) -> Self {
        self.limits.max_activated_skills = skills;
        self
    }

    /// The most bodies that stay in memory. The default is 50.
    pub fn cache_size(mut self, bodies: u64) -> Self {
        self.options.cache_size = bodies;
        self
    }

    /// Whether the index and the vectors are kept in the home folder. They are by default.
    pub fn store_index(mut self, store: bool) -> Self {
        self.options.store_index = store;
        self
    }

    /// Has a request look for added, edited and removed skills if none has for this long.
    /// Runs use copies of the skills, so one in flight keeps the versions that it started with.
    pub fn reload_every(mut self, interval: Duration) -> Self {
        self.options.reload_every = Some(interval);
        self
    }

    /// The most tokens in the bodies that routing activates. The default is 12,000.
    /// A match that does not fit is listed for the model instead.
    pub fn activated_tokens(mut self, tokens: usize) -> Self {
        self.limits.activated_tokens = tokens;
        self
    }

    /// The most likely skills that are listed for the model. The default is 10.
    pub fn shortlist_skills(mut self, skills: usize) -> Self {
        self.limits.shortlist_skills = skills;
        self
    }

    /// The most tokens that this list takes. The default is 800.
    pub fn shortlist_tokens(mut self, tokens: usize) -> Self {
        self.limits.shortlist_tokens = tokens;
        self
    }

    /// Reads skills with this in place of [`StandardParser`].
    pub fn parser(self, parser: impl Parser + 'static) -> Self {
        Self { parser: Arc::new(parser), ..self }
    }

    /// Ranks skills with this in place of [`Bm25`](crate::routing::Bm25).
    pub fn matcher(mut self, matcher: impl Matcher + 'static) -> Self {
        self.options.matcher = Arc::new(matcher);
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
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { events: Events::new(listener), ..self }
    }

    /// Lowers each limit that is above the other builder's.
    pub(crate) fn within(mut self, ceiling: &Self) -> Self {
        let (own, most) = (&mut self.limits, ceiling.limits);
        own.max_steps = own.max_steps.min(most.max_steps);
        own.max_activated_skills = own.max_activated_skills.min(most.max_activated_skills);
        own.shortlist_skills = own.shortlist_skills.min(most.shortlist_skills);
        own.shortlist_tokens = own.shortlist_tokens.min(most.shortlist_tokens);
        own.activated_tokens = own.activated_tokens.min(most.activated_tokens);
        self.options.cache_size = self.options.cache_size.min(ceiling.options.cache_size);
        own.max_call_depth = own.max_call_depth.min(most.max_call_depth);
        own.max_skill_calls = own.max_skill_calls.min(most.max_skill_calls);
        own.max_parallel_calls = own.max_parallel_calls.min(most.max_parallel_calls);
        own.context_tokens = own.context_tokens.min(most.context_tokens);
        own.max_run_tokens = own.max_run_tokens.into_iter().chain(most.max_run_tokens).min();
        self.run_timeout = self.run_timeout.into_iter().chain(ceiling.run_timeout).min();
        self.resilience.timeout = self.resilience.timeout.min(ceiling.resilience.timeout);
        self.adjust_scripts(|scripts| scripts.within(&ceiling.scripts))
    }
}
