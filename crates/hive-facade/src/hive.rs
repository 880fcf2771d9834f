use std::sync::Arc;

use futures::{FutureExt, Stream, StreamExt, stream};
use hive_admit::AdmittingSource;
use hive_agent::{Pool, Preview};
use hive_core::{
    ActiveSkill, Catalog, Confidence, Event, Events, Explanation, Match, Outcome, Result,
    SkillSource, Toolbox,
};
use hive_exec::{Executor, ScriptReport, Session};
use hive_flow::Flows;
use hive_mcp::McpClient;
use hive_registry::{Admission, Fetcher, Registry, Workspace};
use tokio::sync::{OnceCell, mpsc};

use crate::model_choice::HostModels;
use crate::node::Followed;
use crate::roots::Places;
use crate::run::Run;
use crate::scripts::ScriptCall;
use crate::toolbox::DefinedTools;
use crate::{Builder, Loading, Request};

/// The engine. Clones are cheap and share their skills; each run owns its own state.
#[derive(Clone)]
pub struct Hive(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) settings: Builder,
    pub(crate) registry: Arc<Registry>,
    /// What a tenant has above the registry that it shares.
    pub(crate) workspace: Option<Workspace>,
    pub(crate) pool: Pool,
    /// Under the host's own settings. A run takes [`Self::executor`].
    pub(crate) executor: Arc<Executor>,
    pub(crate) node: Option<Arc<Followed>>,
    pub(crate) models: HostModels,
    pub(crate) mcp: Vec<McpClient>,
    pub(crate) defined_tools: Arc<DefinedTools>,
    pub(crate) places: Places,
    pub(crate) fetcher: Fetcher,
    pub(crate) admission: Admission,
    /// The journal of plans, which is opened when it is first needed.
    pub(crate) flows: OnceCell<Flows>,
    pub(crate) events: Events,
}

impl Hive {
    /// Starts the settings of a new engine.
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// Answers a request: through the model if one is named, and otherwise with the best intent.
    ///
    /// Dropping the future ends the run's scripts.
    pub async fn run(&self, request: impl Into<Request>) -> Result<Outcome> {
        Run::new(&self.0, request.into(), self.0.events.clone()).await?.finish(false).await
    }

    /// The same run, event by event. It ends with [`Event::Finished`] or with an error.
    pub fn stream<R: Into<Request>>(
        &self,
        request: R,
    ) -> impl Stream<Item = Result<Event>> + Send + Unpin + use<R> {
        let (shared, request) = (Arc::clone(&self.0), request.into());
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let (host, reader) = (shared.events.clone(), sender.clone());
        let events = Events::new(move |event| {
            host.emit(event.clone());
            reader.send(Ok(event)).ok();
        });
        // The run is polled with the stream, so it ends when the stream is dropped.
        let run = async move {
            let outcome = async { Run::new(&shared, request, events).await?.finish(true).await };
            if let Err(error) = outcome.await {
                sender.send(Err(error)).ok();
            }
            None
        };
        let published = stream::poll_fn(move |context| receiver.poll_recv(context));
        stream::select(published, run.into_stream().filter_map(std::future::ready)).boxed()
    }

    /// What a model would first be sent for a request, and its size. No model or script runs,
    /// but MCP servers are asked for their tools.
    pub async fn prompt(&self, request: impl Into<Request>) -> Result<Preview> {
        Run::new(&self.0, request.into(), self.0.events.clone()).await?.preview().await
    }

    /// Runs one script, confined. One that fails or times out is a report, not an error.
    pub async fn exec(&self, call: ScriptCall) -> Result<ScriptReport> {
        let skills = self.0.view().await?;
        let skill = skills.admit(&skills.require(&call.skill).await?).await?;
        let work = call.place.work_folder(&self.0.places.home);
        let session =
            Session::new(self.0.executor(), work, self.0.pool.watch(self.0.events.clone()));
        session.admit(&skill).await?;
        let _loan = self.0.pool.borrow([&skill].into_iter())?;
        let report = session.run_script(&skill, &call.script, call.args, call.stdin).await;
        let files = session.close().await;
        report.map(|report| report.with_files(files))
    }

    /// At most `limit` skills for a query, best first. Routing would activate the sure ones
    /// whose bodies fit [`Builder::activated_tokens`].
    pub async fn search(&self, query: &str, limit: usize) -> Result<Vec<Match>> {
        let mut matches = self.0.view().await?.search(query, limit).await?;
        let sure = matches.iter_mut().filter(|found| found.confidence == Confidence::Sure);
        for past_the_cap in sure.skip(self.0.settings.limits.max_activated_skills) {
            past_the_cap.confidence = Confidence::Likely;
        }
        Ok(matches)
    }

    /// Where a skill's score for a query comes from, and what it lacks.
    pub async fn explain(&self, query: &str, skill: &str) -> Result<Explanation> {
        self.0.view().await?.explain(query, skill).await
    }

    /// Looks for added, edited and removed skills now. See also [`Builder::reload_every`].
    pub async fn reload(&self) -> Result<()> {
        match &self.0.workspace {
            Some(workspace) => workspace.reload().await,
            None => self.0.registry.reload().await,
        }
    }

    /// The metadata of every skill, and the diagnostics from reading them.
    pub async fn catalog(&self) -> Result<Arc<Catalog>> {
        self.0.view().await?.catalog().await
    }

    /// The folder of its configuration, caches and runs.
    pub fn home(&self) -> &std::path::Path {
        &self.0.places.home
    }

    /// The aliases of its models.
    pub fn models(&self) -> impl Iterator<Item = &str> {
        self.0.models.named.keys().map(String::as_str)
    }

    /// Whether a run could change anything beyond its work folder, by a grant or a tool.
    pub fn can_have_effects(&self) -> bool {
        let Shared { executor, settings, mcp, defined_tools, .. } = &*self.0;
        executor.can_have_effects()
            || !settings.tools.is_empty()
            || !mcp.is_empty()
            || defined_tools.values().any(|it| !it.is_empty())
    }

    /// When skills are read.
    pub fn loading(&self) -> Loading {
        self.0.settings.loading
    }

    /// One skill, as `name` or `name@range`, with its body and the names of its files. It is not judged.
    pub async fn skill(&self, name: &str) -> Result<ActiveSkill> {
        let skills = self.0.view().await?;
        skills.open(&skills.require(name).await?).await
    }
}

impl std::fmt::Debug for Hive {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hive").field("models", &self.0.models.named.keys()).finish_non_exhaustive()
    }
}
