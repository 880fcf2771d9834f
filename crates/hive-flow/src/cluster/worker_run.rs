use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Event, Events, Result, Usage};
use hive_plan::{Attempt, AttemptRequest, Bindings, Checker, Input, Plan};
use hive_store::Store;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::{RunRef, RunSpec, RunStore, StoredResult, WorkerResult};
use crate::StepRunner;
use crate::attempt::{AttemptContext, for_steps};
use crate::bind::Schemas;
use crate::files::{Blobs, Layers, Stages};
use crate::journal::Journal;
use crate::values::Values;

/// An effect cannot be had again, so its result waits for a store that is down.
const SENDING: (usize, Duration) = (300, Duration::from_secs(2));

/// What a worker holds of one run.
pub(super) struct WorkerRun {
    pub(super) plan: Arc<Plan>,
    outline: Plan,
    pub(super) run_spec: RunSpec,
    bindings: OnceCell<Arc<Bindings>>,
    pub(super) schemas: Schemas,
    pub(super) run_store: Arc<RunStore>,
    values: Values,
    layers: Arc<Layers>,
    stages: Arc<Stages>,
    watched: Events,
    folder: TempDir,
}

impl WorkerRun {
    /// It blocks.
    pub(super) fn new(
        parent: &Path,
        store: Store,
        plan: Arc<Plan>,
        run_spec: RunSpec,
        watched: Events,
    ) -> Result<Self> {
        let folder = tempfile::tempdir_in(parent)
            .and_then(|it| fs::create_dir(it.path().join("stages")).map(|()| it));
        let folder = folder.map_err(|cause| Error::io("write in", parent, &cause))?;
        let place = |name: &str| folder.path().join(name);
        let log = Journal::scratch(&place("objects.sqlite"))?;
        let values = Values { log: log.clone(), folder: place("outputs") };
        let blobs =
            Blobs { run: "worker".into(), folder: place("blobs"), is_durable: false, pack: None };
        Ok(Self {
            outline: plan.outline()?,
            plan,
            bindings: OnceCell::new(),
            schemas: Schemas::default(),
            run_store: RunStore::new(store, values.clone(), blobs.clone()),
            values,
            layers: Arc::new(Layers::new(log)),
            stages: Arc::new(Stages::new(place("stages"), Arc::new(run_spec.base.clone()), blobs)),
            run_spec,
            watched,
            folder,
        })
    }

    pub(super) async fn bindings(&self, run_ref: &RunRef) -> Result<Arc<Bindings>> {
        let read = async || {
            let digest = run_ref.beginning.as_deref().ok_or_else(violation)?;
            match RunStore::read::<StoredResult>(&self.run_store.store, digest).await?.input? {
                Input::Begin { bindings, .. } if bindings.fits(&self.plan) => Ok(bindings),
                _ => Err(violation()),
            }
        };
        self.bindings.get_or_try_init(read).await.cloned()
    }

    pub(super) async fn attempt(
        &self,
        order: &AttemptRequest,
        bindings: Arc<Bindings>,
        runner: &StepRunner,
        events: &Events,
    ) -> Result<(Attempt, Usage)> {
        let spent = Arc::new(Mutex::new(Usage::default()));
        let (meter, host) = (Arc::clone(&spent), events.clone());
        let events = Events::new(move |event| match event {
            Event::Spent(usage) => *meter.lock() += usage,
            other => host.emit(other),
        });
        let attempt_context = AttemptContext {
            plan: Arc::clone(&self.plan),
            bindings,
            runner,
            schemas: self.schemas.clone(),
            values: self.values.clone(),
            layers: Arc::clone(&self.layers),
            stages: Arc::clone(&self.stages),
            scratch: self.folder.path().join("stages"),
            events: for_steps(events, Arc::clone(&self.plan)),
            watched: self.watched.clone(),
            only_effects_of: self.run_spec.is_in_doubt.then(|| self.run_spec.approved.clone()),
            tracks_use: false,
        };
        let attempt = attempt_context.attempt(order).await?;
        Ok((attempt, *spent.lock()))
    }

    /// Answers an order that a worker has begun before, from the mark that it left.
    pub(super) async fn recall(
        &self,
        order: &AttemptRequest,
        mark: Option<Vec<u8>>,
    ) -> Result<WorkerResult> {
        let stored_result = String::from_utf8(mark.unwrap_or_default()).unwrap_or_default();
        let earlier = async {
            let input = RunStore::read::<StoredResult>(&self.run_store.store, &stored_result)
                .await?
                .input?;
            if let Some(step_output) = input.step_output() {
                self.run_store.fetch(step_output).await?;
            }
            Ok::<_, Error>(input.outlined(&self.plan, &self.outline))
        };
        match earlier.await {
            Ok(input) => Ok(WorkerResult { stored_result, input: Some(input) }),
            Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
            Err(_) => {
                let attempt = Checker::interrupted(&self.plan, order);
                self.send(&StoredResult::new(Ok(Input::Attempted { step: order.step, attempt })))
                    .await
            }
        }
    }

    pub(super) async fn send(&self, stored_result: &StoredResult) -> Result<WorkerResult> {
        let input = stored_result.input.as_ref().ok();
        if let Some(step_output) = input.and_then(Input::step_output) {
            self.run_store.send(step_output).await?;
        }
        let input = input.map(|it| it.clone().outlined(&self.plan, &self.outline));
        Ok(WorkerResult { stored_result: self.run_store.post(stored_result).await?, input })
    }

    pub(super) async fn send_patiently(
        &self,
        stored_result: &StoredResult,
    ) -> Result<WorkerResult> {
        for _ in 0..SENDING.0 {
            match self.send(stored_result).await {
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    tokio::time::sleep(SENDING.1).await;
                }
                sent => return sent,
            }
        }
        self.send(stored_result).await
    }
}

pub(super) fn violation() -> Error {
    Error::new(ErrorKind::Refused, "the order does not fit the run's plan")
}
