use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hive_agent::{Bounds, ModelService, ModelSpec, Provider};
use hive_core::{
    Embedder, Error, ErrorKind, Event, Events, Matcher, Model, Parser, Result, SkillSource,
};
use hive_exec::{Executor, Scripts};
use hive_parse::StandardParser;
use hive_registry::{Options, Registry, Root, Scanner};
use serde::Deserialize;

use crate::embedder::EmbedderChoice;
use crate::hive::{Hive, NamedModel, Shared};
use crate::roots;

/// What OpenAI's and Anthropic's own clients allow.
pub(crate) const DEFAULT_MODEL_TIMEOUT: Duration = Duration::from_mins(10);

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
    sources: Vec<Source>,
    home: Option<PathBuf>,
    workspace: Option<String>,
    models: BTreeMap<String, ModelChoice>,
    model_timeout: Duration,
    loading: Loading,
    registry: Options,
    embedder: Option<EmbedderChoice>,
    bounds: Bounds,
    parser: Arc<dyn Parser>,
    scripts: Scripts,
    events: Events,
}

#[derive(Clone)]
enum Source {
    Folder(PathBuf),
    Usual,
    Bundled,
}

#[derive(Clone)]
enum ModelChoice {
    Provided(ModelSpec),
    Custom(Arc<dyn Model>),
}

impl Builder {
    pub(crate) fn new() -> Self {
        Self {
            sources: Vec::new(),
            home: None,
            workspace: None,
            models: BTreeMap::new(),
            model_timeout: DEFAULT_MODEL_TIMEOUT,
            loading: Loading::default(),
            registry: Options::default(),
            embedder: None,
            bounds: Bounds::default(),
            parser: Arc::new(StandardParser),
            scripts: Scripts::default(),
            events: Events::default(),
        }
    }

    /// Adds a folder of skills, or one skill. Of two with one name, the earlier root's wins.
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

    /// Names a provider's model. Requests go to the alias `default` unless they name another.
    pub fn model(mut self, alias: impl Into<String>, model: impl Into<ModelSpec>) -> Self {
        self.models.insert(alias.into(), ModelChoice::Provided(model.into()));
        self
    }

    /// Names a model of the host's own type.
    pub fn custom_model(mut self, alias: impl Into<String>, model: impl Model + 'static) -> Self {
        self.models.insert(alias.into(), ModelChoice::Custom(Arc::new(model)));
        self
    }

    /// How long one model call may take. The default is ten minutes.
    pub fn model_timeout(self, model_timeout: Duration) -> Self {
        Self { model_timeout, ..self }
    }

    /// The most model calls in one run. The default is 25.
    pub fn max_steps(mut self, steps: usize) -> Self {
        self.bounds.max_steps = steps;
        self
    }

    /// When skills are read.
    pub fn loading(self, loading: Loading) -> Self {
        Self { loading, ..self }
    }

    /// The most skills that are active in one run. The default is 5.
    pub fn max_activated_skills(mut self, skills: usize) -> Self {
        self.bounds.max_activated_skills = skills;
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
    /// A run in flight keeps its catalog, and the files of the skills that it has activated.
    pub fn reload_every(mut self, interval: Duration) -> Self {
        self.registry.reload_every = Some(interval);
        self
    }

    /// The most tokens in the bodies that routing activates. The default is 12,000.
    /// A match that does not fit is listed for the model instead.
    pub fn activated_tokens(mut self, tokens: usize) -> Self {
        self.bounds.activated_tokens = tokens;
        self
    }

    /// The most likely skills that are listed for the model. The default is 10.
    pub fn shortlist_skills(mut self, skills: usize) -> Self {
        self.bounds.shortlist_skills = skills;
        self
    }

    /// The most tokens that this list takes. The default is 800.
    pub fn shortlist_tokens(mut self, tokens: usize) -> Self {
        self.bounds.shortlist_tokens = tokens;
        self
    }

    /// Reads skills with this in place of [`StandardParser`].
    pub fn parser(self, parser: impl Parser + 'static) -> Self {
        Self { parser: Arc::new(parser), ..self }
    }

    /// Ranks skills with this in place of [`Bm25`](crate::Bm25).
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
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { events: Events::new(listener), ..self }
    }

    /// Lowers each limit that is above the other builder's.
    pub(crate) fn within(mut self, ceiling: &Self) -> Self {
        let (own, most) = (&mut self.bounds, ceiling.bounds);
        own.max_steps = own.max_steps.min(most.max_steps);
        own.max_activated_skills = own.max_activated_skills.min(most.max_activated_skills);
        own.shortlist_skills = own.shortlist_skills.min(most.shortlist_skills);
        own.shortlist_tokens = own.shortlist_tokens.min(most.shortlist_tokens);
        own.activated_tokens = own.activated_tokens.min(most.activated_tokens);
        self.registry.cache_size = self.registry.cache_size.min(ceiling.registry.cache_size);
        self.model_timeout = self.model_timeout.min(ceiling.model_timeout);
        self.adjust_scripts(|scripts| scripts.within(&ceiling.scripts))
    }

    /// Checks the settings, and reads as much as the [`Loading`] asks for.
    pub async fn build(mut self) -> Result<Hive> {
        if self.bounds.max_steps == 0 || self.bounds.max_activated_skills == 0 {
            let message = "`max_steps` and `max_activated_skills` must be at least 1";
            return Err(Error::new(ErrorKind::Config, message));
        }
        let home = self.home.unwrap_or_else(roots::default_home);
        let home = std::path::absolute(&home).map_err(|cause| Error::io("use", &home, &cause))?;
        let models =
            self.models.into_iter().map(|(alias, it)| Ok((alias, it.connect(self.model_timeout)?)));
        let models = models.collect::<Result<_>>()?;
        let executor = Arc::new(Executor::new(self.scripts, home.join("cache"))?);

        self.bounds.eager = self.loading == Loading::Eager;
        let roots = self.sources.into_iter().flat_map(|source| source.roots(&home)).collect();
        let scanner = Scanner::new(roots, self.parser).workspace(self.workspace);
        if let Some(choice) = self.embedder {
            self.registry.embedder = Some(choice.load(self.model_timeout, &self.events).await?);
        }
        if self.bounds.eager {
            self.registry.cache_size = u64::MAX;
        }
        self.registry.events = self.events.clone();
        let registry = Registry::new(scanner, home.join("cache"), self.registry)?;
        if self.loading != Loading::Lazy {
            let skills = registry.snapshot().await;
            for skill in skills.catalog().await?.skills().filter(|_| self.bounds.eager) {
                skills.open(skill).await?;
            }
        }
        let Self { bounds, loading, events, .. } = self;
        Ok(Hive(Arc::new(Shared { registry, bounds, loading, executor, models, home, events })))
    }
}

impl Source {
    fn roots(self, home: &Path) -> Vec<Root> {
        match self {
            Self::Folder(path) => vec![Root::folder(path)],
            Self::Usual => roots::usual(home),
            Self::Bundled => vec![roots::bundled(home)],
        }
    }
}

impl ModelChoice {
    fn connect(self, timeout: Duration) -> Result<NamedModel> {
        let (model, provider): (Arc<dyn Model>, _) = match self {
            Self::Custom(model) => (model, None),
            Self::Provided(spec) => {
                let provider = Arc::new(Provider::new(spec)?);
                (provider.clone(), Some(provider))
            }
        };
        Ok(NamedModel { service: ModelService::new(model, timeout), provider })
    }
}
