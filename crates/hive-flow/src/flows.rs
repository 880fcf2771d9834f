mod claim;
mod elsewhere;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use hive_core::{Error, ErrorKind, Events, PlanEvent, Result};
use hive_plan::{Casting, Input, Plan, Status, StepId};

use self::claim::Claim;
use self::elsewhere::{Ending, Follower};
use crate::attempt::{Workshop, for_steps};
use crate::cast::{Schemas, cast};
use crate::driver::Progress;
use crate::files::{Blobs, Layers, WorkFolder};
use crate::journal::Journal;
use crate::values::Values;
use crate::{Cluster, Crew, PlanHealth, PlanReport, PlanRun, blocking};

/// The runs of one workspace in one home.
#[derive(Clone)]
pub struct Flows {
    home: PathBuf,
    journal: Journal,
}

/// A plan to run.
pub struct NewRun {
    /// Its id, or else it gets a new one.
    pub id: Option<String>,
    /// The plan.
    pub plan: Arc<Plan>,
    /// Its work folder, or else it gets a new one.
    pub folder: Option<PathBuf>,
    /// The files to copy there.
    pub inputs: Vec<PathBuf>,
}

/// Who carries out a run's steps.
#[derive(Clone, Copy)]
pub enum Site<'a> {
    /// This process.
    Here(&'a dyn Crew),
    /// Workers.
    Cluster(&'a dyn Cluster),
}

impl Flows {
    /// Opens the journal, or makes it.
    pub async fn open(home: &Path, workspace: Option<&str>) -> Result<Self> {
        let (home, workspace) = (home.to_owned(), workspace.unwrap_or_default().to_owned());
        blocking(move || {
            Ok(Self { journal: Journal::open(&home.join("flows"), &workspace)?, home })
        })
        .await
    }

    /// Runs a plan.
    pub async fn start(&self, new: NewRun, site: Site<'_>, events: &Events) -> Result<PlanReport> {
        match site {
            Site::Here(crew) => {
                let schemas = Schemas::default();
                let (casting, warnings) = cast(&new.plan, crew, &schemas).await?;
                warn(&new.plan, &warnings, events);
                let claim = self.blocking(move |it| it.create(new)).await?;
                self.run_here(claim, (casting, schemas), Vec::new(), crew, events).await
            }
            Site::Cluster(cluster) => {
                elsewhere::check_size(&new.plan)?;
                let claim = self.blocking(move |it| it.create(new)).await?;
                self.run_on(claim, Vec::new(), cluster, events).await
            }
        }
    }

    /// Goes on with a run. The `approved` effectful nodes may run again.
    pub async fn resume(
        &self,
        id: &str,
        approved: &[&str],
        site: Site<'_>,
        events: &Events,
    ) -> Result<PlanReport> {
        let owned = id.to_owned();
        let claim = self.blocking(move |it| it.claim(&owned)).await?;
        let approved = approved.iter().map(|it| claim.plan.step(it)).collect::<Result<_>>()?;
        match site {
            _ if claim.run.status == Status::Succeeded => self.report(id).await,
            Site::Cluster(cluster) => self.run_on(claim, approved, cluster, events).await,
            Site::Here(_) if claim.run.submitted_at.is_some() => Err(on_a_cluster(id)),
            Site::Here(crew) => {
                let schemas = Schemas::default();
                let (casting, _) = cast(&claim.plan, crew, &schemas).await?;
                self.run_here(claim, (casting, schemas), approved, crew, events).await
            }
        }
    }

    /// Asks a cluster to stop a run, and says whether the run is on one.
    pub async fn cancel(&self, id: &str, cluster: Option<&dyn Cluster>) -> Result<bool> {
        let owned = id.to_owned();
        let run = self.blocking(move |it| it.journal.run(&owned)).await?;
        let Some(since) = run.submitted_at else { return Ok(false) };
        let cluster = cluster.ok_or_else(|| on_a_cluster(id))?;
        cluster.cancel(&elsewhere::workflow(&run, since)).await.map(|()| true)
    }

    /// Takes in what a cluster has done for the runs that nobody is following: this one, or all.
    pub async fn catch_up(
        &self,
        id: Option<&str>,
        cluster: &dyn Cluster,
        events: &Events,
    ) -> Result<()> {
        const AT_ONCE: usize = 16;
        const PATIENCE: Duration = Duration::from_secs(30);
        let mut ids = self.blocking(|it| it.journal.submitted()).await?;
        ids.retain(|it| id.is_none_or(|id| id == it));
        let catch_up = |id: String| async move {
            let claim = self.blocking(move |it| (!it.is_claimed(&id)).then(|| it.claim(&id).ok()));
            let Some(claim) = claim.await.flatten() else { return Ok(()) };
            let Some(since) = claim.run.submitted_at else { return Ok(()) };
            let quiet = Events::default();
            let ending =
                Follower::new(self, &claim, cluster, &quiet).await?.follow(since, false).await;
            match ending.transpose() {
                None => Ok(()),
                Some(Err(error)) if error.kind() == ErrorKind::Unavailable => Err(error),
                Some(ending) => {
                    self.conclude(claim, ending.and_then(Ending::status)).await.map(drop)
                }
            }
        };
        let all = stream::iter(ids).map(catch_up).buffer_unordered(AT_ONCE);
        let failures = all.take_until(tokio::time::sleep(PATIENCE)).filter_map(async |it| it.err());
        if let Some(error) = Box::pin(failures).collect::<Vec<_>>().await.first() {
            events.warn(format!("runs on workers are shown as last seen: {}", error.message()));
        }
        Ok(())
    }

    /// The latest runs, the newest first.
    pub async fn list(&self, limit: usize) -> Result<Vec<PlanRun>> {
        self.blocking(move |it| {
            Ok(it.journal.runs(limit)?.into_iter().map(|run| it.as_of_now(run)).collect())
        })
        .await
    }

    /// All that is known of a run so far.
    pub async fn report(&self, id: &str) -> Result<PlanReport> {
        let id = id.to_owned();
        self.blocking(move |it| it.read_report(it.as_of_now(it.journal.run(&id)?))).await
    }

    /// The whole output of a step that is done.
    pub async fn output(&self, id: &str, node: &str) -> Result<Option<serde_json::Value>> {
        let (id, node) = (id.to_owned(), node.to_owned());
        self.blocking(move |it| {
            let run = it.journal.run(&id)?;
            let events = it.journal.log(&run).events(0)?;
            let last = events.into_iter().rev().find_map(|it| match it.event {
                hive_plan::Event::Accepted { node: own, product, .. } if own == node => {
                    Some(Some(product))
                }
                hive_plan::Event::Discarded { node: own } if own == node => Some(None),
                _ => None,
            });
            last.flatten().map(|product| it.values(&run).get(&product.value)).transpose()
        })
        .await
    }

    /// A run's events after the one with this sequence number, as they were published.
    pub async fn events(&self, id: &str, after: u64) -> Result<Vec<PlanEvent>> {
        let id = id.to_owned();
        self.blocking(move |it| {
            let events = it.journal.log(&it.journal.run(&id)?).events(after)?;
            Ok(events.iter().map(|event| event.publish(&id)).collect())
        })
        .await
    }

    /// How the latest runs went.
    pub async fn health(&self, runs: usize) -> Result<PlanHealth> {
        let runs = self.list(runs).await?;
        self.blocking(move |it| {
            let mut health = PlanHealth::default();
            for run in runs {
                health.add(
                    run.status,
                    it.journal.log(&run).events(0)?.into_iter().map(|it| it.event),
                );
            }
            Ok(health)
        })
        .await
    }

    async fn run_here(
        &self,
        claim: Claim,
        (casting, schemas): (Casting, Schemas),
        approved: Vec<StepId>,
        crew: &dyn Crew,
        events: &Events,
    ) -> Result<PlanReport> {
        let (Claim { run, plan, .. }, casting) = (&claim, Arc::new(casting));
        let work = async {
            let keys = casting.ladder_keys(plan).collect();
            let streaks = self.blocking(move |it| it.journal.streaks(keys)).await?;
            let progress = self.read_base(self.restore(&claim, events).await?, events).await?;
            let (scratch, for_steps) =
                (self.stages(&run.id), for_steps(events.clone(), Arc::clone(plan)));
            let workshop = Workshop {
                plan: Arc::clone(plan),
                casting: Arc::clone(&casting),
                crew,
                schemas,
                values: self.values(run),
                layers: Arc::clone(&progress.layers),
                stages: Arc::new(progress.work.stages(scratch.clone())),
                scratch,
                watched: crew.watch(for_steps.clone()),
                events: for_steps,
                only_effects_of: run.is_in_doubt.then(|| approved.clone()),
            };
            progress.drive(Input::Begin { casting, streaks, approved }, &workshop, events).await
        };
        let ending = work.await;
        self.conclude(claim, ending).await
    }

    async fn run_on(
        &self,
        claim: Claim,
        approved: Vec<StepId>,
        cluster: &dyn Cluster,
        events: &Events,
    ) -> Result<PlanReport> {
        let work =
            async { Follower::new(self, &claim, cluster, events).await?.run(approved).await };
        match Box::pin(work).await {
            Ok(Ending::Refused(refusal)) => {
                let was_escalated = claim.run.status == Status::Escalated;
                let status =
                    if was_escalated { Ok(Status::Escalated) } else { Err(refusal.clone()) };
                self.conclude(claim, status).await.and(Err(refusal))
            }
            ending => self.conclude(claim, ending.and_then(Ending::status)).await,
        }
    }

    async fn conclude(&self, claim: Claim, ending: Result<Status>) -> Result<PlanReport> {
        let (status, error) = ending.map_or_else(|it| (Status::Failed, Some(it)), |it| (it, None));
        self.blocking(move |it| {
            let (id, log) = (claim.run.id.clone(), it.journal.log(&claim.run));
            let recorded = log.set_status(status, error.as_ref().map(Error::to_string).as_deref());
            recorded
                .map_err(|fault| error.unwrap_or(fault).context(format_args!("the run `{id}`")))?;
            let is_over = status == Status::Succeeded;
            std::fs::remove_dir_all(if is_over {
                it.folder(&id).join("scratch")
            } else {
                it.stages(&id)
            })
            .ok();
            drop(claim);
            it.read_report(it.journal.run(&id)?)
        })
        .await
    }

    async fn restore(&self, claim: &Claim, events: &Events) -> Result<Progress> {
        let (run, plan, events) = (claim.run.clone(), Arc::clone(&claim.plan), events.clone());
        self.blocking(move |it| {
            let (log, stages) = (it.journal.log(&run), it.stages(&run.id));
            let mut progress =
                Progress::restore(&run.id, plan, log.clone(), it.work_folder(&run)?)?;
            if run.status == Status::Escalated {
                progress.work.forget_pending();
            }
            log.set_status(Status::Running, None)?;
            progress.work.join(&events)?;
            std::fs::remove_dir_all(&stages).ok();
            std::fs::create_dir_all(&stages)
                .map_err(|cause| Error::io("create", &stages, &cause))?;
            Ok(progress)
        })
        .await
    }

    async fn read_base(&self, mut progress: Progress, events: &Events) -> Result<Progress> {
        let events = events.clone();
        self.blocking(move |it| {
            progress.work.read_base(&progress.log, &it.home, &events).map(|()| progress)
        })
        .await
    }

    fn read_report(&self, run: PlanRun) -> Result<PlanReport> {
        let (log, values, mut work) =
            (self.journal.log(&run), self.values(&run), self.work_folder(&run)?);
        let (plan, layers) = (log.plan()?, Layers::new(log.clone()));
        let events: Vec<_> = log.events(0)?.into_iter().map(|it| it.event).collect();
        events.iter().try_for_each(|it| work.follow(it, &plan, &layers))?;
        PlanReport::new(run, &plan, events, work.produced(), |digest| values.shown(digest))
    }

    fn work_folder(&self, run: &PlanRun) -> Result<WorkFolder> {
        WorkFolder::new(run.folder.clone(), &self.journal.log(run), self.blobs(run))
    }

    fn blobs(&self, run: &PlanRun) -> Blobs {
        let folder = self.folder(&run.id).join("scratch/blobs");
        Blobs { run: run.id.clone(), folder, is_durable: true }
    }

    fn stages(&self, id: &str) -> PathBuf {
        self.folder(id).join("scratch/stages")
    }

    fn values(&self, run: &PlanRun) -> Values {
        Values { log: self.journal.log(run), folder: self.folder(&run.id).join("outputs") }
    }

    fn folder(&self, id: &str) -> PathBuf {
        self.home.join("flows").join(id)
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let flows = self.clone();
        blocking(move || work(&flows)).await
    }
}

fn warn(plan: &Plan, warnings: &[String], events: &Events) {
    for warning in warnings {
        events.warn(plan.redaction().mask_text(warning));
    }
}

fn on_a_cluster(id: &str) -> Error {
    Error::new(ErrorKind::Config, format!("the run `{id}` is on Temporal"))
        .with_hint("add the --temporal and --store that it was started with")
}
