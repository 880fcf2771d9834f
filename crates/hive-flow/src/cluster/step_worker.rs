//! A worker's side of a run.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hive_agent::Models;
use hive_core::{Error, ErrorKind, Result, Usage};
use hive_io::blocking;
use hive_plan::{Adapter, AttemptRequest, Checker, FailureKind, Input, Node, Plan, StepConfig};
use hive_store::Store;
use hive_workbench::{Engine, Request};
use moka::future::Cache;
use tempfile::TempDir;

use super::worker_run::{WorkerRun, violation};
use super::{RunRef, RunSpec, RunStore, StoredResult, WorkerResult};
use crate::StepRunner;
use crate::attempt::for_steps;
use crate::bind::bind;

const MAX_RUNS: u64 = 128;
const KEPT_IDLE: Duration = Duration::from_mins(10);

/// Carries out orders for any run, with what it has fetched of the latest ones.
pub struct StepWorker {
    engine: Arc<Engine>,
    models: Arc<Models>,
    store: Store,
    runs: Cache<(String, String), Arc<WorkerRun>>,
    folder: Arc<TempDir>,
    /// Tells a later worker that the folder is not litter.
    _lock: File,
}

impl StepWorker {
    /// Makes a folder of its own in Hive's home, and removes those of workers that have died.
    pub(crate) async fn open(
        engine: Arc<Engine>,
        models: Arc<Models>,
        store: Store,
    ) -> Result<Self> {
        let workers = engine.home().join("workers");
        let (folder, lock) = blocking(move || {
            claim_folder(&workers).map_err(|cause| Error::io("write in", &workers, &cause))
        })
        .await?;
        let runs = Cache::builder().max_capacity(MAX_RUNS).time_to_idle(KEPT_IDLE).build();
        Ok(Self { engine, models, store, runs, folder: Arc::new(folder), _lock: lock })
    }

    /// The workspace whose runs it is for. It is empty for none.
    pub fn workspace(&self) -> &str {
        self.engine.options().workspace.as_deref().unwrap_or_default()
    }

    /// Finds who serves each step of a run, or why it cannot run.
    pub async fn begin(&self, run_ref: &RunRef) -> Result<WorkerResult> {
        let runner = &self.runner().await?;
        let worker_run = self.worker_run(run_ref, runner).await?;
        let WorkerRun { plan, run_spec, schemas, .. } = &*worker_run;
        let stored_result = match bind(plan, runner, schemas).await {
            Ok((bindings, warnings)) => {
                let streak = |key| run_spec.ladder.get(&crate::digest(&key)).map(|it| (key, *it));
                let streaks = bindings.ladder_keys(plan).filter_map(streak).collect();
                let (bindings, approved) = (Arc::new(bindings), run_spec.approved.clone());
                StoredResult {
                    warnings,
                    ..StoredResult::new(Ok(Input::Begin { bindings, streaks, approved }))
                }
            }
            Err(refusal) => StoredResult::new(Err(refusal)),
        };
        worker_run.send(&stored_result).await
    }

    /// Carries out an order. However often one with an effect is given, it is carried out once at most.
    pub async fn attempt(
        &self,
        run_ref: &RunRef,
        mut order: AttemptRequest,
    ) -> Result<WorkerResult> {
        let runner = &self.runner().await?;
        let worker_run = self.worker_run(run_ref, runner).await?;
        let (plan, bindings) = (&worker_run.plan, worker_run.bindings(run_ref).await?);
        let node = plan.nodes().get(order.step).ok_or_else(violation)?;
        for step_output in order.step_outputs() {
            worker_run.run_store.fetch(step_output).await?;
        }
        let (store, mark) = (
            &worker_run.run_store.store,
            format!("effects/{}/{}-{}", run_ref.run_spec, order.step, order.number),
        );
        let confirmed = match confirm(runner, node, &mut order.step_config).await {
            Err(error) if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Io) => {
                return Err(error);
            }
            confirmed => confirmed,
        };
        if order.has_effect && !store.create(&mark, "").await? {
            return worker_run.recall(&order, store.get(&mark).await?).await;
        }
        let (attempt, spent) = match confirmed {
            Ok(()) => {
                Box::pin(worker_run.attempt(&order, bindings, runner, self.engine.events())).await?
            }
            Err(refusal) => {
                let mut checker = Checker::new(plan, &order);
                checker.fail(FailureKind::Refusal, &refusal.to_string());
                (checker.attempt, Usage::default())
            }
        };
        let stored_result = StoredResult {
            spent,
            ..StoredResult::new(Ok(Input::Attempted { step: order.step, attempt }))
        };
        if !order.has_effect {
            return worker_run.send(&stored_result).await;
        }
        let worker_result = worker_run.send_patiently(&stored_result).await?;
        // For the next worker, if the engine never hears this one's answer.
        store.put(&mark, worker_result.stored_result.clone()).await.ok();
        Ok(worker_result)
    }

    /// With the skills and the policy as they are now.
    async fn runner(&self) -> Result<StepRunner> {
        StepRunner::new(&self.engine, &self.models, &Request::default()).await
    }

    async fn worker_run(&self, run_ref: &RunRef, runner: &StepRunner) -> Result<Arc<WorkerRun>> {
        let open = async {
            let store = RunStore::part(&self.store, self.workspace(), &run_ref.run);
            let run_spec: RunSpec = RunStore::read(&store, &run_ref.run_spec).await?;
            let plan = Arc::new(Plan::from_value(run_spec.plan.clone())?);
            let (parent, watched) = (
                Arc::clone(&self.folder),
                runner.watch(for_steps(self.engine.events().clone(), Arc::clone(&plan))),
            );
            let worker_run =
                blocking(move || WorkerRun::new(parent.path(), store, plan, run_spec, watched))
                    .await?;
            worker_run.run_store.fetch_base(&worker_run.run_spec.base).await?;
            Ok(Arc::new(worker_run))
        };
        let key = (run_ref.run.clone(), run_ref.run_spec.clone());
        self.runs.try_get_with(key, Box::pin(open)).await.map_err(Arc::unwrap_or_clone)
    }
}

/// Names each skill as this machine knows it.
async fn confirm(
    runner: &StepRunner,
    node: &Node,
    StepConfig { candidate, input, output, .. }: &mut StepConfig,
) -> Result<()> {
    *candidate = Arc::new(runner.confirm(candidate, node.intent.is_none().then_some(node)).await?);
    for adapter in [input, output] {
        if let Some(Adapter::Skill(candidate)) = adapter {
            *candidate = Arc::new(runner.confirm(candidate, None).await?);
        }
    }
    Ok(())
}

fn claim_folder(workers: &Path) -> std::io::Result<(TempDir, File)> {
    fs::create_dir_all(workers)?;
    // One worker at a time, lest another's new folder be found before its lock is taken.
    let turn = File::create(workers.with_extension("lock"))?;
    turn.lock()?;
    for other in fs::read_dir(workers)?.flatten().map(|it| it.path()) {
        if File::open(other.join("lock")).is_ok_and(|it| it.try_lock().is_ok()) {
            fs::remove_dir_all(other).ok();
        }
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix("").tempdir_in(workers)?;
    let lock = File::create(folder.path().join("lock"))?;
    lock.lock().map(|()| (folder, lock))
}
