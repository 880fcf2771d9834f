use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Event, Events, PlanEvent, Result};
use hive_plan::{Casting, Input, Plan, Status};

use crate::attempt::Workshop;
use crate::cast::{Schemas, cast};
use crate::driver::Progress;
use crate::files::{Blobs, Layers, WorkFolder, copy_in};
use crate::journal::Journal;
use crate::values::Values;
use crate::{Crew, PlanHealth, PlanReport, PlanRun, blocking};

/// The runs of one workspace in one home.
#[derive(Clone)]
pub struct Flows {
    home: PathBuf,
    journal: Journal,
}

/// A run that this process alone may work on.
struct Claim {
    run: PlanRun,
    plan: Arc<Plan>,
    _lock: File,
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

    /// Runs a plan under its id or a new one, in `folder` or else a new one, after copying `inputs` there.
    pub async fn start(
        &self,
        (id, plan): (Option<String>, Arc<Plan>),
        folder: Option<PathBuf>,
        inputs: Vec<PathBuf>,
        crew: &dyn Crew,
        events: &Events,
    ) -> Result<PlanReport> {
        let schemas = Schemas::default();
        let (casting, warnings) = cast(&plan, crew, &schemas).await?;
        for warning in warnings {
            events.warn(plan.redaction().mask_text(&warning));
        }
        let claim = self.blocking(move |it| it.create(id, plan, folder, &inputs)).await?;
        self.carry_on(claim, (casting, schemas), Vec::new(), crew, events).await
    }

    /// Goes on with a run. The `approved` effectful nodes may run again.
    pub async fn resume(
        &self,
        id: &str,
        approved: &[&str],
        crew: &dyn Crew,
        events: &Events,
    ) -> Result<PlanReport> {
        let owned = id.to_owned();
        let claim = self.blocking(move |it| it.claim(&owned)).await?;
        let approved = approved.iter().map(|it| claim.plan.step(it)).collect::<Result<_>>()?;
        if claim.run.status == Status::Succeeded {
            return self.report(id).await;
        }
        let schemas = Schemas::default();
        let (casting, _) = cast(&claim.plan, crew, &schemas).await?;
        self.carry_on(claim, (casting, schemas), approved, crew, events).await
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

    async fn carry_on(
        &self,
        claim: Claim,
        (casting, schemas): (Casting, Schemas),
        approved: Vec<usize>,
        crew: &dyn Crew,
        events: &Events,
    ) -> Result<PlanReport> {
        let (run, plan, casting) = (claim.run.clone(), Arc::clone(&claim.plan), Arc::new(casting));
        let (log, scratch) = (self.journal.log(&run), self.folder(&run.id).join("scratch"));
        let work = async {
            let keys = casting.ladder_keys(&plan).collect();
            let streaks = self.blocking(move |it| it.journal.streaks(keys)).await?;
            let (restored, listener) = ((run.clone(), Arc::clone(&plan)), events.clone());
            let (progress, stages) =
                self.blocking(move |it| it.restore(&restored.0, restored.1, &listener)).await?;
            let workshop = Workshop {
                casting: Arc::clone(&casting),
                crew,
                schemas,
                values: self.values(&run),
                layers: Arc::clone(&progress.layers),
                stages: Arc::new(stages),
                scratch: scratch.join("stages"),
                events: for_steps(events.clone(), Arc::clone(&plan)),
                plan,
            };
            progress.drive(Input::Begin { casting, streaks, approved }, &workshop, events).await
        };
        let (status, error) =
            work.await.map_or_else(|it| (Status::Failed, Some(it)), |it| (it, None));
        self.blocking(move |it| {
            let recorded = log.set_status(status, error.as_ref().map(Error::to_string).as_deref());
            recorded.map_err(|fault| {
                error.unwrap_or(fault).context(format_args!("the run `{}`", run.id))
            })?;
            let litter = if status == Status::Succeeded { scratch } else { scratch.join("stages") };
            fs::remove_dir_all(litter).ok();
            drop(claim);
            it.read_report(it.journal.run(&run.id)?)
        })
        .await
    }

    fn create(
        &self,
        id: Option<String>,
        plan: Arc<Plan>,
        folder: Option<PathBuf>,
        inputs: &[PathBuf],
    ) -> Result<Claim> {
        let id = id.unwrap_or_else(|| format!("{:012x}", fastrand::u64(..1 << 48)));
        let own = self.folder(&id);
        let is_plain = id.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        if !is_plain || !(1..=64).contains(&id.len()) || self.journal.has(&id)? {
            let message = "a run's id must be new, and of up to 64 letters, digits and hyphens";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let lock = self.lock(&id)?;
        let folder = folder.unwrap_or_else(|| own.join("work"));
        let create = || {
            let folder = fs::create_dir_all(&folder)
                .and_then(|()| folder.canonicalize())
                .map_err(|cause| Error::io("make a work folder at", &folder, &cause))?;
            if own.canonicalize().is_ok_and(|own| own.starts_with(&folder))
                && self.home.canonicalize().is_ok_and(|home| folder.starts_with(home))
            {
                return Err(Error::new(
                    ErrorKind::InvalidInput,
                    "Hive's home cannot be a work folder",
                ));
            }
            inputs.iter().try_for_each(|input| copy_in(input, &folder))?;
            Ok(Claim { run: self.journal.create(&id, &plan, &folder)?, plan, _lock: lock })
        };
        create().inspect_err(|_| drop(fs::remove_dir_all(&own)))
    }

    fn claim(&self, id: &str) -> Result<Claim> {
        let lock = self.lock(&self.journal.run(id)?.id)?;
        let run = self.journal.run(id)?;
        Ok(Claim { plan: Arc::new(self.journal.log(&run).plan()?), run, _lock: lock })
    }

    fn lock(&self, id: &str) -> Result<File> {
        let path = self.folder(id).join("lock");
        let failed = |cause| Error::io("lock", &path, &cause);
        let file = fs::create_dir_all(self.folder(id))
            .and_then(|()| File::create(&path))
            .map_err(failed)?;
        // Whoever lists the runs holds it for a moment.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(25)),
                Err(TryLockError::Error(cause)) => return Err(failed(cause)),
            }
        }
        Err(Error::new(ErrorKind::Unavailable, format!("the run `{id}` is still running")))
    }

    /// A run whose lock is free has lost its process.
    fn as_of_now(&self, mut run: PlanRun) -> PlanRun {
        let is_held = || {
            File::open(self.folder(&run.id).join("lock"))
                .is_ok_and(|it| it.try_lock_shared().is_err())
        };
        if run.status == Status::Running && !is_held() {
            // It may have ended just now.
            run = self.journal.run(&run.id).unwrap_or(run);
            if run.status == Status::Running {
                run.status = Status::Interrupted;
            }
        }
        run
    }

    fn restore(
        &self,
        run: &PlanRun,
        plan: Arc<Plan>,
        events: &Events,
    ) -> Result<(Progress, crate::files::Stages)> {
        let (log, stages) = (self.journal.log(run), self.folder(&run.id).join("scratch/stages"));
        let mut progress = Progress::restore(&run.id, plan, log.clone(), self.work_folder(run)?)?;
        if run.status == Status::Escalated {
            progress.work.forget_pending();
        }
        log.set_status(Status::Running, None)?;
        progress.work.join(events)?;
        fs::remove_dir_all(&stages).ok();
        fs::create_dir_all(&stages).map_err(|cause| Error::io("create", &stages, &cause))?;
        let stages = progress.work.open_stages(&log, &self.home, stages, events)?;
        Ok((progress, stages))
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
        let blobs = Blobs {
            run: run.id.clone(),
            folder: self.folder(&run.id).join("scratch/blobs"),
            is_durable: true,
        };
        WorkFolder::new(run.folder.clone(), &self.journal.log(run), blobs)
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

/// Of what happens inside a step, only that is published which holds none of its data.
fn for_steps(events: Events, plan: Arc<Plan>) -> Events {
    Events::new(move |event| {
        let mask = |text: String| plan.redaction().mask_text(&text);
        events.emit(match event {
            Event::Warning { message } => Event::Warning { message: mask(message) },
            Event::Retrying { reason } => Event::Retrying { reason: mask(reason) },
            Event::Finished(outcome) => Event::Spent(outcome.usage()),
            Event::Spent(_)
            | Event::Preparing { .. }
            | Event::Progress { .. }
            | Event::SkillUsed { .. }
            | Event::SkillRetired { .. }
            | Event::ScriptStopped { .. } => event,
            _ => return,
        });
    })
}
