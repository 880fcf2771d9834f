#[cfg(feature = "install")]
mod sharing;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::Stream;
use hive_admit::Judgement;
use hive_agent::Models;
use hive_core::{
    ActiveSkill, Catalog, Error, Event, Explanation, Match, Outcome, Result, SkillSource,
};
use hive_exec::{ScriptReport, SkillNeeds};
use hive_workbench::{
    Case, Cleaning, Engine, Evaluation, Examples, Preview, Removed, Request, ScriptCall, Standing,
    Workbench,
};

use crate::builder::Sources;
use crate::roots::Places;
use crate::{Builder, Loading};

/// The engine. Clones are cheap and share their skills; each run owns its own state.
#[derive(Clone)]
pub struct Hive(pub(crate) Arc<Shared>);

#[cfg_attr(not(feature = "install"), expect(dead_code, reason = "some parts are the installer's"))]
pub(crate) struct Shared {
    pub(crate) engine: Arc<Engine>,
    pub(crate) models: Arc<Models>,
    /// What it was built from, for its workspaces to start with.
    pub(crate) settings: Builder,
    pub(crate) places: Places,
    pub(crate) admission: hive_registry::Admission,
    pub(crate) sources: Sources,
    #[cfg(feature = "plans")]
    pub(crate) plans: hive_flow::Plans,
}

impl Hive {
    /// Starts the settings of a new engine.
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// Answers a request: through the model if one is named, and otherwise with the best intent.
    /// Dropping the future ends the run's scripts.
    pub async fn run(&self, request: impl Into<Request>) -> Result<Outcome> {
        self.0.engine.run(request.into()).await
    }

    /// The same run, event by event. It ends with [`Event::Finished`] or with an error.
    pub fn stream<R: Into<Request>>(
        &self,
        request: R,
    ) -> impl Stream<Item = Result<Event>> + Send + Unpin + use<R> {
        Arc::clone(&self.0.engine).stream(request.into())
    }

    /// Routes a request and borrows its skills, for a loop of your own. It asks no model.
    pub async fn workbench(&self, request: impl Into<Request>) -> Result<Workbench> {
        self.0.engine.workbench(request.into()).await
    }

    /// What a model would first be sent for a request, and its size. No model or script runs,
    /// but MCP servers are asked for their tools.
    pub async fn prompt(&self, request: impl Into<Request>) -> Result<Preview> {
        self.0.engine.prompt(request.into()).await
    }

    /// Runs one script, confined. One that fails or times out is a report, not an error.
    pub async fn exec(&self, call: ScriptCall) -> Result<ScriptReport> {
        self.0.engine.exec(call).await
    }

    /// The plans of this workspace.
    ///
    /// ```no_run
    /// # async fn example(hive: hive_facade::Hive) -> hive_facade::Result<()> {
    /// use hive_facade::plans::{Plan, PlanRequest, PlanStatus};
    ///
    /// let report = hive.plans().run(PlanRequest::new(Plan::read("plan.yaml")?).file("in.csv")).await?;
    /// if report.run.status != PlanStatus::Succeeded {
    ///     println!("{}", report.to_markdown());
    /// }
    /// # Ok(())
    /// # }
    /// ```
    #[cfg(feature = "plans")]
    pub fn plans(&self) -> hive_flow::Plans {
        self.0.plans.clone()
    }

    /// At most `limit` skills for a query, best first. Routing would activate the sure ones
    /// whose bodies fit [`Builder::activated_tokens`].
    pub async fn search(&self, query: &str, limit: usize) -> Result<Vec<Match>> {
        self.0.engine.search(query, limit).await
    }

    /// Where a skill's score for a query comes from, and what it lacks.
    pub async fn explain(&self, query: &str, skill: &str) -> Result<Explanation> {
        self.0.engine.view().await?.explain(query, skill).await
    }

    /// Routes each case as a run would. No model is asked, and nothing is run.
    /// An expected skill that is not in the catalog gives a warning, and counts as a miss.
    pub async fn evaluate(&self, cases: impl IntoIterator<Item = Case>) -> Result<Evaluation> {
        self.0.engine.evaluate(cases).await
    }

    /// The same, and then the default model gets each case, with only the tools that activate skills.
    pub async fn evaluate_with_model(&self, cases: Vec<Case>) -> Result<Evaluation> {
        self.0.engine.evaluate_with_model(cases).await
    }

    /// Has the default model write example requests for these skills, or for all that have none.
    pub async fn write_examples(
        &self,
        names: &[String],
        languages: &[String],
    ) -> Result<Vec<Examples>> {
        self.0.engine.write_examples(names, languages).await
    }

    /// Looks for added, edited and removed skills now. See also [`Builder::reload_every`].
    pub async fn reload(&self) -> Result<()> {
        self.0.engine.reload().await
    }

    /// The metadata of every skill, and the diagnostics from reading them.
    pub async fn catalog(&self) -> Result<Arc<Catalog>> {
        self.0.engine.view().await?.catalog().await
    }

    /// One skill, as `name` or `name@range`, with its body and the names of its files. It is not judged.
    pub async fn skill(&self, name: &str) -> Result<ActiveSkill> {
        let skills = self.0.engine.view().await?;
        skills.open(&skills.require(name).await?).await
    }

    /// The packages that a skill needs, and the programs that it names and this machine lacks.
    pub async fn needs(&self, name: &str) -> Result<SkillNeeds> {
        self.0.engine.executor().needs(self.skill(name).await?).await
    }

    /// Installs a skill's packages now, so that its first script need not wait for them.
    pub async fn prepare(&self, name: &str) -> Result<()> {
        self.0.engine.prepare(name).await
    }

    /// Removes the runs, conversations, MCP folders and plans in its home that have long been idle.
    pub async fn clean(&self, cleaning: Cleaning) -> Result<Vec<Removed>> {
        let removed = self.0.engine.clean(cleaning).await?;
        #[cfg(feature = "plans")]
        let removed = [removed, self.0.plans.clean(cleaning).await?].concat();
        Ok(removed)
    }

    /// How long it keeps those, if that was set.
    pub fn retention(&self) -> Option<Duration> {
        self.0.engine.options().retention
    }

    /// Cleans as [`Builder::retention`] asks, unless that was done within the hour. An event names each removal.
    pub async fn apply_retention(&self) {
        if let Some(cleaning) = self.0.engine.due_cleaning().await {
            self.0.engine.report_cleaning(self.clean(cleaning).await);
        }
    }

    /// What admission makes of a skill of the catalog as it is now.
    pub async fn judgement(&self, name: &str) -> Result<Judgement> {
        let own = self.judgements(name).await?.into_iter().next();
        own.ok_or_else(|| Error::unknown("skill", name, []))
    }

    /// The same, and then what it makes of each path that the skill links to.
    pub async fn judgements(&self, name: &str) -> Result<Vec<Judgement>> {
        let view = self.0.engine.view().await?;
        view.judgements(&view.require(name).await?).await
    }

    /// Starts the settings of a workspace, as a copy of this engine's.
    ///
    /// It sees this engine's skills, those of them that name it in `x-hive.workspace`, and above
    /// them the ones that are added here. It has its own pool, conversations and MCP connections.
    /// The catalog and its index are shared, and so are the parser, the matcher, the embedder
    /// and the admission of skills at their activation.
    pub fn workspace(&self, name: impl Into<String>) -> Builder {
        self.0.settings.for_workspace(self, name.into())
    }

    /// The loans and the health of each skill that has been borrowed in this workspace.
    pub fn standings(&self) -> Vec<Standing> {
        self.0.engine.pool().standings()
    }

    /// Waits for a skill's loans, runs its `cleanup`, and lets go of its body and its retirement.
    /// It is lent to no run meanwhile. It stays installed, and the next run that needs it loads it.
    pub async fn unload(&self, name: &str) -> Result<()> {
        self.0.engine.unload(name).await
    }

    /// Ends the connections to MCP servers, and waits for their programs. A later run reconnects.
    pub async fn close(&self) {
        let servers = &self.0.engine.options().servers;
        futures::future::join_all(servers.iter().map(|server| server.close())).await;
    }

    /// The folder of its configuration, caches and runs.
    pub fn home(&self) -> &Path {
        self.0.engine.home()
    }

    /// The aliases of its models.
    pub fn models(&self) -> impl Iterator<Item = &str> {
        self.0.models.aliases()
    }

    /// Whether a run could change anything beyond its work folder, by a grant or a tool.
    pub fn can_have_effects(&self) -> bool {
        self.0.engine.can_have_effects()
    }

    /// Whether a skill of this name has been granted anything that others have not.
    pub fn has_own_grants(&self, skill: &str) -> bool {
        self.0.engine.executor().has_own_grants(skill)
    }

    /// When skills are read.
    pub fn loading(&self) -> Loading {
        self.0.settings.loading
    }
}

impl std::fmt::Debug for Hive {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hive")
            .field("models", &self.models().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
