mod claim;
mod cleaning;
mod elsewhere;
mod follower;
mod reading;

use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Events, Result};
use hive_exec::Executor;
use hive_io::blocking;
use hive_plan::{Bindings, Input, Plan, PlanStatus, StepId};
use hive_workbench::Engine;

use self::claim::Claim;
use crate::attempt::{AttemptContext, for_steps};
use crate::bind::{Schemas, bind};
use crate::driver::Progress;
use crate::files::{Blobs, WorkFolder};
use crate::journal::Journal;
use crate::values::Values;
use crate::{Cluster, PlanReport, PlanRun, StepRunner};

/// The runs of one workspace in one home.
#[derive(Clone)]
pub(crate) struct Flows {
    home: PathBuf,
    journal: Journal,
    executor: Arc<Executor>,
}

/// A plan to run.
pub(crate) struct NewRun {
    /// Its id, or else it gets a new one.
    pub(crate) id: Option<String>,
    /// The plan.
    pub(crate) plan: Arc<Plan>,
    /// Its work folder, or else it gets a new one.
    pub(crate) folder: Option<PathBuf>,
    /// The files to copy there.
    pub(crate) inputs: Vec<PathBuf>,
}

/// Who carries out a run's steps.
#[derive(Clone, Copy)]
pub(crate) enum Site<'a> {
    /// This process.
    Here(&'a StepRunner),
    /// Workers.
    Cluster(&'a dyn Cluster),
}

impl Flows {
    /// Opens the journal, or makes it.
    pub(crate) async fn open(engine: &Engine) -> Result<Self> {
        let (home, executor) = (engine.home().to_owned(), engine.executor());
        let workspace = engine.options().workspace.clone().unwrap_or_default();
        blocking(move || {
            Ok(Self { journal: Journal::open(&home.join("flows"), &workspace)?, home, executor })
        })
        .await
    }

    /// Runs a plan.
    pub(crate) async fn start(
        &self,
        new: NewRun,
        site: Site<'_>,
        events: &Events,
    ) -> Result<PlanReport> {
        match site {
            Site::Here(runner) => {
                let schemas = Schemas::default();
                let (bindings, warnings) = bind(&new.plan, runner, &schemas).await?;
                warn(&new.plan, &warnings, events);
                let claim = self.blocking(move |it| it.create(new)).await?;
                self.run_here(claim, (bindings, schemas), Vec::new(), runner, events).await
            }
            Site::Cluster(cluster) => {
                follower::check_size(&new.plan)?;
                let claim = self.blocking(move |it| it.create(new)).await?;
                self.run_on(claim, Vec::new(), cluster, events).await
            }
        }
    }

    /// Goes on with a run. The `approved` effectful nodes may run again.
    pub(crate) async fn resume(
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
            _ if claim.run.status == PlanStatus::Succeeded => self.report(id).await,
            Site::Cluster(cluster) => self.run_on(claim, approved, cluster, events).await,
            Site::Here(_) if claim.run.submitted_at.is_some() => Err(elsewhere::on_a_cluster(id)),
            Site::Here(runner) => {
                let schemas = Schemas::default();
                let (bindings, _) = bind(&claim.plan, runner, &schemas).await?;
                self.run_here(claim, (bindings, schemas), approved, runner, events).await
            }
        }
    }

    async fn run_here(
        &self,
        claim: Claim,
        (bindings, schemas): (Bindings, Schemas),
        approved: Vec<StepId>,
        runner: &StepRunner,
        events: &Events,
    ) -> Result<PlanReport> {
        let (Claim { run, plan, .. }, bindings) = (&claim, Arc::new(bindings));
        let work = async {
            let keys = bindings.ladder_keys(plan).collect();
            let streaks = self.blocking(move |it| it.journal.streaks(keys)).await?;
            let progress = self.restore(&claim, events).await?;
            let progress = self.read_files(progress, &approved, true, events).await?;
            let (scratch, for_steps) =
                (self.stages(&run.id), for_steps(events.clone(), Arc::clone(plan)));
            let attempt_context = AttemptContext {
                plan: Arc::clone(plan),
                bindings: Arc::clone(&bindings),
                runner,
                schemas,
                values: self.values(run),
                layers: Arc::clone(&progress.layers),
                stages: Arc::new(progress.work.stages(scratch.clone())),
                scratch,
                watched: runner.watch(for_steps.clone()),
                events: for_steps,
                only_effects_of: run.is_in_doubt.then(|| approved.clone()),
                tracks_use: bindings.distinct.iter().any(|binding| !binding.own.repeatable),
            };
            progress
                .drive(Input::Begin { bindings, streaks, approved }, &attempt_context, events)
                .await
        };
        match work.await {
            Err(refusal) if refusal.kind() == ErrorKind::Refused => {
                self.refuse(claim, refusal).await
            }
            ending => self.conclude(claim, ending).await,
        }
    }

    /// Leaves a run that may not go on as it was.
    async fn refuse(&self, claim: Claim, refusal: Error) -> Result<PlanReport> {
        let status = match claim.run.status {
            PlanStatus::Running => Ok(PlanStatus::Interrupted),
            PlanStatus::Failed => Err(refusal.clone()),
            status => Ok(status),
        };
        self.conclude(claim, status).await.and(Err(refusal))
    }

    async fn conclude(&self, claim: Claim, ending: Result<PlanStatus>) -> Result<PlanReport> {
        let (status, error) =
            ending.map_or_else(|it| (PlanStatus::Failed, Some(it)), |it| (it, None));
        self.blocking(move |it| {
            let (id, log) = (claim.run.id.clone(), it.journal.log(&claim.run));
            let recorded = log.set_status(status, error.as_ref().map(Error::to_string).as_deref());
            recorded
                .map_err(|fault| error.unwrap_or(fault).context(format_args!("the run `{id}`")))?;
            let is_over = status == PlanStatus::Succeeded;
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
            if run.status == PlanStatus::Escalated {
                progress.work.forget_pending();
            }
            log.set_status(PlanStatus::Running, None)?;
            progress.work.join(&events)?;
            std::fs::remove_dir_all(&stages).ok();
            std::fs::create_dir_all(&stages)
                .map_err(|cause| Error::io("create", &stages, &cause))?;
            Ok(progress)
        })
        .await
    }

    async fn read_files(
        &self,
        mut progress: Progress,
        approved: &[StepId],
        packs: bool,
        events: &Events,
    ) -> Result<Progress> {
        let (approved, events) = (approved.to_vec(), events.clone());
        self.blocking(move |it| {
            progress.read_files(&it.home, &approved, packs, &events).map(|()| progress)
        })
        .await
    }

    fn work_folder(&self, run: &PlanRun) -> Result<WorkFolder> {
        let guard =
            self.executor.guard(&run.folder.canonicalize().unwrap_or_else(|_| run.folder.clone()));
        WorkFolder::new(run.folder.clone(), guard, &self.journal.log(run), self.blobs(run))
    }

    fn blobs(&self, run: &PlanRun) -> Blobs {
        let folder = self.folder(&run.id).join("scratch/blobs");
        Blobs { run: run.id.clone(), folder, is_durable: true, pack: None }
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
