use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use hive_admit::AdmittingSource;
use hive_core::{Events, History, Manifest, Message, ModelSettings, ToolSpec, Toolbox};
use serde_json::Value;

use crate::{ModelService, Pool, Stop};

/// What agents are assembled from. It keeps nothing of one task for the next.
#[derive(Clone)]
pub struct Agent {
    pub(crate) source: Arc<dyn AdmittingSource>,
    pub(crate) pool: Pool,
    pub(crate) models: Models,
    pub(crate) limits: RunLimits,
}

impl Agent {
    /// Agents over these skills, which they borrow through the pool.
    pub fn new(
        source: Arc<dyn AdmittingSource>,
        pool: Pool,
        models: Models,
        limits: RunLimits,
    ) -> Self {
        Self { source, pool, models, limits }
    }

    /// The same, but with no model an agent skill gives its instructions, as any other does.
    #[must_use]
    pub fn delegating_if_able(&self) -> Self {
        let mut agent = self.clone();
        if agent.models.main.is_none() {
            agent.limits.max_call_depth = 0;
        }
        agent
    }

    /// The same, for a look at a prompt: its loans count for nothing.
    #[must_use]
    pub fn dry_run(&self) -> Self {
        Self { pool: self.pool.dry_run(), ..self.clone() }
    }
}

/// The models of one task.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Models {
    /// The one that answers, unless a skill prefers another.
    pub main: Option<ModelService>,
    /// Those that skills may name. `default` stands for the main one.
    pub aliases: Arc<BTreeMap<String, ModelService>>,
}

impl Models {
    /// A main model, and the aliases.
    pub fn new(main: Option<ModelService>, aliases: Arc<BTreeMap<String, ModelService>>) -> Self {
        Self { main, aliases }
    }

    /// An agent skill's preferred model and then its fallback, as far as the host has them.
    pub(crate) fn for_skill(&self, manifest: &Manifest) -> Option<ModelService> {
        let named = |alias: &Option<String>| match alias.as_deref()? {
            "default" => self.main.clone(),
            alias => self.aliases.get(alias).cloned(),
        };
        let (preferred, fallback) =
            (&manifest.settings.preferred_model, &manifest.settings.fallback_model);
        let first = named(preferred.as_ref().map_or(&Some("default".into()), |_| preferred));
        let second = named(fallback)
            .filter(|_| fallback.as_deref() != Some(preferred.as_deref().unwrap_or("default")));
        first.into_iter().chain(second).reduce(ModelService::or).or_else(|| self.main.clone())
    }
}

/// How much an [`Agent`] puts before the model, and how long it goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunLimits {
    /// Whether every skill is active in every task. That lifts the cap below.
    pub eager: bool,
    /// The most skills that are active at once. The default is 5.
    pub max_activated_skills: usize,
    /// The most tokens in the bodies that routing activates. The default is 12,000.
    pub activated_tokens: usize,
    /// The most skills in the shortlist. The default is 10.
    pub shortlist_skills: usize,
    /// The most tokens in the shortlist. The default is 800.
    pub shortlist_tokens: usize,
    /// The most model calls of one agent. The default is 25.
    pub max_steps: usize,
    /// How deep `call_skill` may nest. The default is 5, and 0 turns it off.
    pub max_call_depth: usize,
    /// The most calls of `call_skill` in a run. The default is 100.
    pub max_skill_calls: usize,
    /// The most calls of one turn that run at once. The default is 4.
    pub max_parallel_calls: usize,
    /// The size of a prompt past which its oldest parts are left out, unless the model or the task
    /// has a `context_tokens` of its own. The default is 100,000.
    pub context_tokens: usize,
    /// The most tokens that a run and its delegates may spend. By default there is no limit.
    pub max_run_tokens: Option<u64>,
}

impl Default for RunLimits {
    fn default() -> Self {
        Self {
            eager: false,
            max_activated_skills: 5,
            activated_tokens: 12_000,
            shortlist_skills: 10,
            shortlist_tokens: 800,
            max_steps: 25,
            max_call_depth: 5,
            max_skill_calls: 100,
            max_parallel_calls: 4,
            context_tokens: 100_000,
            max_run_tokens: None,
        }
    }
}

/// A function that keeps a conversation in the middle of a turn.
#[derive(Clone)]
pub struct Checkpoint(pub(crate) Arc<dyn Fn(History) + Send + Sync>);

impl Checkpoint {
    /// The run waits for `store`.
    pub fn new(store: impl Fn(History) + Send + Sync + 'static) -> Self {
        Self(Arc::new(store))
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Checkpoint")
    }
}

/// One request to an [`Agent`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Task {
    /// What the user wrote.
    pub message: String,
    /// Skills to activate in place of routing.
    pub skills: Vec<String>,
    /// The names of the user's files in the work folder.
    pub attachments: Vec<String>,
    /// The files that come with this message. The model is shown the images and PDFs among them.
    pub new_files: Vec<PathBuf>,
    /// Settings that go over the model's own.
    pub settings: ModelSettings,
    /// The host's own system prompt.
    pub system: Option<String>,
    /// The conversation that the message continues.
    pub history: Option<History>,
    /// What gets the conversation as it stands, before and after each tool call.
    pub checkpoint: Option<Checkpoint>,
    /// What has followed the message in this turn, if the turn has begun.
    pub continued: Vec<Message>,
    /// Tools that the host's client runs. A call of one ends the task.
    pub client_tools: Vec<ToolSpec>,
    /// The JSON Schema that the answer must fit.
    pub output: Option<Value>,
    /// The tools for the active skills.
    pub toolbox: Arc<dyn Toolbox>,
    /// Where the run's events go.
    pub events: Events,
    /// Whether the model's text goes there too, while it is written.
    pub streamed: bool,
    /// What ends the run early.
    pub stop: Stop,
}

impl Task {
    /// A message to route, with nobody listening.
    pub fn new(message: impl Into<String>, toolbox: Arc<dyn Toolbox>) -> Self {
        Self {
            message: message.into(),
            skills: Vec::new(),
            attachments: Vec::new(),
            new_files: Vec::new(),
            settings: ModelSettings::default(),
            system: None,
            history: None,
            checkpoint: None,
            continued: Vec::new(),
            client_tools: Vec::new(),
            output: None,
            toolbox,
            events: Events::default(),
            streamed: false,
            stop: Stop::default(),
        }
    }
}
