//! Tasks of several steps, which check themselves and repair the root cause.

mod plan;

use std::sync::Arc;

use hive_agent::Models;
use hive_core::{Error, ErrorKind, Event, Events, PlanEvent, Result, Skill, SkillSource};
use hive_store::Store;
use hive_workbench::{Cleaning, Engine, Removed, Request};
use tokio::sync::OnceCell;

pub use self::plan::{Plan, PlanRequest};
use crate::flows::{Flows, Site};
use crate::{
    Cluster, DroppedCheck, PlanHealth, PlanReport, PlanRun, StepRunner, StepWorker, bind, planner,
};

/// How many of the best skills for a request the planner is shown, and how many more with intents.
const MENU: (usize, usize) = (8, 12);
const RUNS_IN_HEALTH: usize = 100;

/// Writes, runs and resumes plans, and reads their journal in Hive's home.
#[derive(Clone)]
#[must_use]
pub struct Plans {
    engine: Arc<Engine>,
    models: Arc<Models>,
    cluster: Option<Arc<dyn Cluster>>,
    /// The journal, which is opened when it is first needed.
    flows: Arc<OnceCell<Flows>>,
    events: Events,
}

/// What a model wrote for a request.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Draft {
    /// The plan. It has passed [`Plans::check`], and has not run.
    pub plan: Plan,
    /// The checks that were left out of it.
    pub dropped: Vec<DroppedCheck>,
}

impl Plans {
    /// The plans of an engine's workspace. With a cluster, they run on its workers.
    pub fn new(
        engine: Arc<Engine>,
        models: Arc<Models>,
        cluster: Option<Arc<dyn Cluster>>,
    ) -> Self {
        Self { events: engine.events().clone(), engine, models, cluster, flows: Arc::default() }
    }

    /// A worker for a cluster's steps, with these skills, models and policy.
    pub async fn worker(&self, store: Store) -> Result<StepWorker> {
        StepWorker::open(Arc::clone(&self.engine), Arc::clone(&self.models), store).await
    }

    /// Removes the idle runs of every workspace from the journal, with the folders that Hive made for them.
    pub async fn clean(&self, cleaning: Cleaning) -> Result<Vec<Removed>> {
        if !Flows::exist(self.engine.home()) {
            return Ok(Vec::new());
        }
        self.flows().await?.clean(cleaning).await
    }

    /// Has `listener` hear these calls' events too, such as [`Event::Plan`]. It must not block.
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        let earlier = self.events;
        let events = Events::new(move |event| {
            earlier.emit_copy(&event);
            listener(event);
        });
        Self { events, ..self }
    }

    /// Has the model write a plan for a request's message, files and skills, in up to three tries.
    pub async fn write(&self, request: impl Into<Request>) -> Result<Draft> {
        let request = request.into();
        if request.message().trim().is_empty() {
            return Err(Error::new(ErrorKind::InvalidInput, "the message is empty")
                .with_hint("say what you want done"));
        }
        let runner = StepRunner::new(&self.engine, &self.models, &request).await?;
        let files = request.file_names();
        let menu = menu(&*runner.skills, &request).await?;
        let written = planner::write_plan(request.message(), &files, &menu, &runner, &self.events);
        written.await.map(|(plan, dropped)| Draft { plan: Plan(Arc::new(plan)), dropped })
    }

    /// Refuses a plan that could not run here, as [`Self::run`] would. The result is its warnings.
    pub async fn check(&self, plan: &Plan) -> Result<Vec<String>> {
        bind::check(&plan.0, &self.runner().await?).await
    }

    /// The same for a request, which is also refused if one of its inputs is missing.
    pub async fn check_request(&self, request: impl Into<PlanRequest>) -> Result<Vec<String>> {
        bind::check_run(request.into().into_run(), &self.runner().await?).await
    }

    /// Runs a plan. A step that fails is in the report, and is no error.
    ///
    /// Dropping the future interrupts the run, which can then be resumed. On a
    /// [`Cluster`] the run goes on, until it is [cancelled](Self::cancel).
    pub async fn run(&self, request: impl Into<PlanRequest>) -> Result<PlanReport> {
        let (new, runner) = (request.into().into_run(), self.runner().await?);
        Box::pin(self.flows().await?.start(new, self.site(&runner), &self.events)).await
    }

    /// Goes on with a run that was interrupted or escalated. It repeats no step that is done, unless
    /// a file in the work folder has changed, and refuses if an effect rests on the old content.
    /// If a cluster is still at work on it, this follows it to its end.
    ///
    /// An effectful step that has run, or may have, runs again only if its node is `approved`.
    pub async fn resume(&self, id: &str, approved: &[&str]) -> Result<PlanReport> {
        let runner = self.runner().await?;
        Box::pin(self.flows().await?.resume(id, approved, self.site(&runner), &self.events)).await
    }

    /// Has the cluster end a run's steps, which interrupts it. It says whether the run is on one.
    pub async fn cancel(&self, id: &str) -> Result<bool> {
        self.caught_up(Some(id)).await?.cancel(id, self.cluster()).await
    }

    /// Whether plans run on a [`Cluster`], with its workers' skills.
    pub fn are_on_cluster(&self) -> bool {
        self.cluster().is_some()
    }

    /// At most `limit` runs, the newest first.
    pub async fn list(&self, limit: usize) -> Result<Vec<PlanRun>> {
        self.caught_up(None).await?.list(limit).await
    }

    /// All that is known of a run so far.
    pub async fn report(&self, id: &str) -> Result<PlanReport> {
        self.caught_up(Some(id)).await?.report(id).await
    }

    /// The whole output of a step that is done, however large.
    pub async fn output(&self, id: &str, node: &str) -> Result<Option<serde_json::Value>> {
        self.caught_up(Some(id)).await?.output(id, node).await
    }

    /// Replays a run's events after the one with this sequence number, or with 0 all of them.
    pub async fn events(&self, id: &str, after: u64) -> Result<Vec<PlanEvent>> {
        self.caught_up(Some(id)).await?.events(id, after).await
    }

    /// How the last 100 runs went.
    pub async fn health(&self) -> Result<PlanHealth> {
        self.flows().await?.health(RUNS_IN_HEALTH).await
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        self.cluster.as_deref()
    }

    fn site<'a>(&'a self, runner: &'a StepRunner) -> Site<'a> {
        self.cluster().map_or(Site::Here(runner), Site::Cluster)
    }

    async fn caught_up(&self, id: Option<&str>) -> Result<&Flows> {
        let flows = self.flows().await?;
        if let Some(cluster) = self.cluster() {
            Box::pin(flows.catch_up(id, cluster, &self.events)).await?;
        }
        Ok(flows)
    }

    async fn runner(&self) -> Result<StepRunner> {
        StepRunner::new(&self.engine, &self.models, &Request::default()).await
    }

    async fn flows(&self) -> Result<&Flows> {
        let open = || Flows::open(&self.engine);
        self.flows.get_or_try_init(open).await
    }
}

/// A request often leaves a step unsaid, such as saving a file, so other intents are offered too.
async fn menu(skills: &dyn SkillSource, request: &Request) -> Result<Vec<Arc<Skill>>> {
    let mut menu = Vec::new();
    for name in request.named_skills() {
        menu.push(skills.require(name).await?);
    }
    if !menu.is_empty() {
        return Ok(menu);
    }
    menu.extend(skills.search(request.message(), MENU.0).await?.into_iter().map(|it| it.skill));
    let is_spare = |it: &&Arc<Skill>| {
        let manifest = it.manifest();
        manifest.model_invocable
            && !manifest.intents.is_empty()
            && menu.iter().all(|shown| shown.name() != it.name())
    };
    let spares: Vec<_> =
        skills.catalog().await?.skills().filter(is_spare).take(MENU.1).cloned().collect();
    Ok([menu, spares].concat())
}
