//! What the requests of one host, or of one of its workspaces, share.

mod calls;

use std::any::Any;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hive_core::{Events, History, Result, Skill, SkillSource, Tool, ToolServer};
use hive_exec::Executor;
use hive_registry::{Registry, View, Workspace};

pub use self::calls::IntentStep;
use crate::run::invalid;
use crate::{Agent, AgentFactory, DefinedTools, Policies, Pool, Request, Retirement, RunLimits};

/// The skills, the pool and the executor that workbenches are opened on.
pub struct Engine {
    home: PathBuf,
    registry: Arc<Registry>,
    /// What a tenant has above the registry that it shares.
    workspace: Option<Workspace>,
    /// Under the host's own settings. A run takes [`Self::executor`].
    executor: Arc<Executor>,
    pool: Pool,
    pub(crate) options: Options,
}

/// What an [`Engine`] has besides its skills and its executor. The default has no model and no tools.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// How long idle work folders are kept, if not for ever.
    pub retention: Option<Duration>,
    /// The name of its workspace.
    pub workspace: Option<String>,
    /// A skill must be in each of these lists.
    pub only_skills: Vec<Arc<HashSet<String>>>,
    /// Those of each run.
    pub limits: RunLimits,
    /// The longest that a run may take.
    pub run_timeout: Option<Duration>,
    /// What every system prompt starts with.
    pub system_prompt: Option<String>,
    /// The host's own tools, which run unconfined.
    pub tools: Vec<Arc<dyn Tool>>,
    /// Those of other processes.
    pub servers: Vec<Arc<dyn ToolServer>>,
    /// Those of the skills that are defined in code.
    pub defined_tools: Arc<DefinedTools>,
    /// When a failing skill is retired.
    pub retirement: Retirement,
    /// What a registry holds it to.
    pub policies: Policies,
    /// What keeps those current. It lives as long as anything can still run a skill.
    pub follower: Option<Arc<dyn Any + Send + Sync>>,
    /// The model loops.
    pub agents: Option<Arc<dyn AgentFactory>>,
    /// Where the events of every run go.
    pub events: Events,
}

impl Engine {
    /// An engine that keeps its work folders under `home`.
    pub fn new(
        home: PathBuf,
        registry: Arc<Registry>,
        workspace: Option<Workspace>,
        executor: Executor,
        options: Options,
    ) -> Arc<Self> {
        Arc::new(Self {
            home,
            registry,
            workspace,
            executor: Arc::new(executor),
            pool: Pool::new(options.retirement),

            options,
        })
    }

    /// The folder of its work folders and conversations.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// What it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Where the events of every run go.
    pub fn events(&self) -> &Events {
        &self.options.events
    }

    /// The catalog that its workspaces share.
    pub fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    /// The loans and the health of its skills.
    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// The skills that it may borrow, as they are now.
    pub async fn view(&self) -> Result<View> {
        let mut view = match &self.workspace {
            Some(workspace) => workspace.view().await?,
            None => View::new(self.registry.snapshot().await),
        };
        for names in &self.options.only_skills {
            view = view.only(Arc::clone(names));
        }
        for rules in &*self.options.policies.rules() {
            view = rules.narrow_view(view);
        }
        Ok(view.unrouted(self.pool.withheld()))
    }

    /// Those of them that a request may see.
    pub async fn view_for(&self, request: &Request) -> Result<Arc<View>> {
        let view = self.view().await?;
        Ok(Arc::new(match &request.only_skills {
            Some(names) => view.only(Arc::clone(names)),
            None => view,
        }))
    }

    /// Looks for added, edited and removed skills now.
    pub async fn reload(&self) -> Result<()> {
        match &self.workspace {
            Some(workspace) => workspace.reload().await,
            None => self.registry.reload().await,
        }
    }

    /// Reads the skills' metadata now, and not at the first request.
    pub async fn load(&self) -> Result<()> {
        match &self.workspace {
            Some(workspace) => workspace.load().await,
            None => self.registry.snapshot().await.catalog().await.map(drop),
        }
    }

    /// What runs scripts, under the policies as they are now.
    pub fn executor(&self) -> Arc<Executor> {
        let mut executor = Arc::clone(&self.executor);
        for rules in &*self.options.policies.rules() {
            executor = Arc::new(executor.capped_by(&rules.scripts));
        }
        executor
    }

    /// Whether a skill is defined in code, and so has no folder.
    pub fn is_defined(&self, skill: &Skill) -> bool {
        self.options.defined_tools.contains_key(skill.folder())
    }

    /// Whether an agent that has only this skill, or none, could change anything beyond its work folder.
    pub async fn can_reach_out(&self, skill: Option<&Arc<Skill>>) -> Result<bool> {
        let Some(skill) = skill else { return Ok(self.has_host_tools()) };
        let own_tools = self.options.defined_tools.get(skill.folder());
        Ok(self.executor().grants_more_than_folder(skill).await?
            || self.has_host_tools()
            || own_tools.is_some_and(|tools| !tools.is_empty()))
    }

    /// Whether any run could, by a grant or a tool.
    pub fn can_have_effects(&self) -> bool {
        self.executor.can_have_effects()
            || self.has_host_tools()
            || self.options.defined_tools.values().any(|tools| !tools.is_empty())
    }

    fn has_host_tools(&self) -> bool {
        !self.options.tools.is_empty() || !self.options.servers.is_empty()
    }

    pub(crate) fn agent_for(&self, request: &Request) -> Result<Option<Arc<dyn Agent>>> {
        self.options.agents.as_ref().map_or(Ok(None), |agents| agents.for_request(request))
    }

    pub(crate) fn limits(&self) -> RunLimits {
        let mut limits = self.options.limits;
        for rules in &*self.options.policies.rules() {
            limits = rules.narrow_limits(limits);
        }
        limits
    }

    /// A stored history may have been tampered with, so it can only name a folder of this workspace.
    pub(crate) fn conversation_folder(&self, history: &mut History) -> Result<PathBuf> {
        let number = match &mut history.folder {
            Some(number) => number,
            // Whoever guesses the number has the folder.
            none => none.insert(hive_io::random_hex::<16>()?),
        };
        if number.len() != 32 || !number.bytes().all(|it| it.is_ascii_hexdigit()) {
            return Err(invalid("the conversation's `folder` is not one that Hive gave it"));
        }
        let name = self.options.workspace.iter().flat_map(|name| name.bytes());
        let escape = |byte: u8| match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'-' => char::from(byte).to_string(),
            _ => format!("%{byte:02x}"),
        };
        let workspace: String = name.map(escape).collect();
        Ok(self.home.join("conversations").join(format!("{workspace}_{number}")))
    }
}
