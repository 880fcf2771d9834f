//! The life of a task: accepted, recorded, run apart from its request, and concluded.

mod upkeep;
mod work;

use std::sync::Arc;
use std::time::Instant;

use axum::http::StatusCode;
use hive_facade::models::Usage;
use hive_facade::{Cancel, Event, Events, Outcome, Warnings};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinHandle;

use self::upkeep::guard_effects;
pub(crate) use self::upkeep::{expire_hourly, recover};
pub(crate) use self::work::{Job, Work, cancel_on_cluster};
use crate::access::Caller;
use crate::app::App;
use crate::approvals::TASK;
use crate::database::{Status, Task};
use crate::failure::{Answer, Failure};
use crate::tenant::Tenant;

/// A place among the workspace's tasks, and among the server's.
pub(crate) struct Slot(
    #[expect(dead_code, reason = "held until dropped")] [OwnedSemaphorePermit; 2],
);

pub(crate) struct Launched {
    /// As it was accepted.
    pub(crate) task: Task,
    pub(crate) cancel: Cancel,
    ending: JoinHandle<Answer<(Task, Option<Outcome>)>>,
}

impl Launched {
    /// The task as it ended and, for a run, its outcome.
    pub(crate) async fn ended(self) -> Answer<(Task, Option<Outcome>)> {
        self.ending
            .await
            .map_err(|_| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, "the task crashed"))?
    }
}

impl Caller {
    pub(crate) fn slot(&self) -> Answer<Slot> {
        self.app.slot(&self.tenant)
    }

    pub(crate) fn new_task(&self, kind: &str, title: &str) -> Answer<Task> {
        Ok(Task {
            id: hive_io::random_hex::<8>()?,
            workspace: self.tenant.name.clone(),
            created: crate::now(),
            kind: kind.into(),
            title: hive_facade::text::one_line(&hive_facade::text::shorten(title, 120)),
            status: Status::Running,
            result: None,
            error: None,
            warnings: Vec::new(),
        })
    }

    /// With `work`, the task outlives a restart. `listener` hears its events too.
    pub(crate) async fn start(
        &self,
        task: Task,
        job: Job,
        work: Option<Work>,
        listener: Events,
    ) -> Answer<Launched> {
        let (caller, slot) = (self.clone(), self.slot()?);
        // Apart from the request, so that a client that leaves cannot strand a recorded task.
        let start = self.app.tasks.spawn(async move {
            let Caller { app, tenant, .. } = &caller;
            let claim = Claim::new(tenant, &task.id)?;
            caller.audit(&format!("start_{}", task.kind), &task.id).await?;
            app.database.accept(&task, work.as_ref()).await?;
            Ok(launch(app, claim, task, job, listener, Some(slot)))
        });
        start
            .await
            .map_err(|_| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, "the task crashed"))?
    }
}

/// A task's entry among those that are running, which only one may have.
struct Claim {
    tenant: Arc<Tenant>,
    id: String,
    cancel: Cancel,
}

impl Claim {
    fn new(tenant: &Arc<Tenant>, id: &str) -> Answer<Self> {
        let (mut running, cancel) = (tenant.running.lock(), Cancel::default());
        if running.contains_key(id) {
            return Err(Failure::new(StatusCode::CONFLICT, "the task is running"));
        }
        running.insert(id.into(), cancel.clone());
        Ok(Self { tenant: Arc::clone(tenant), id: id.into(), cancel })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.tenant.running.lock().remove(&self.id);
    }
}

fn launch(
    app: &Arc<App>,
    claim: Claim,
    mut task: Task,
    job: Job,
    listener: Events,
    slot: Option<Slot>,
) -> Launched {
    let (accepted, cancel, tracker, app) =
        (task.clone(), claim.cancel.clone(), app.tasks.clone(), Arc::clone(app));
    let ending = tracker.spawn(async move {
        let (tenant, began, spent) = (Arc::clone(&claim.tenant), Instant::now(), Arc::new(Mutex::new(Usage::default())));
        let announce = |task: &Task| {
            let event = json!({ "event": "task", "kind": task.kind, "title": task.title, "status": task.status });
            tenant.events.publish(Some(&task.id), event);
        };
        announce(&task);
        app.metrics.running.inc();
        let warnings = Warnings::default();
        let listener = guard_effects(&app, &task, listener);
        let events = relay(&tenant, &task.id, Arc::clone(&spent), warnings.clone(), listener);
        let work = TASK.scope(task.id.clone(), job.perform(&tenant, &mut task, &claim.cancel, events));
        let ended = app.stopped.run_until_cancelled(Box::pin(work)).await;
        app.metrics.running.dec();
        let Some(ended) = ended else {
            let message = if task.kind == "chat" {
                "the server is stopping; send the request again".to_owned()
            } else {
                format!("the server is stopping; see the task {} after its next start", task.id)
            };
            return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, message));
        };
        let ended = ended.map_err(Failure::from).inspect_err(|failure| {
            task.status = Status::Failed;
            task.error = Some(json!(failure.error));
        });
        task.warnings = warnings.take();
        let usage = *spent.lock();
        let recorded = tokio::join!(app.database.conclude(&task), app.meter(&tenant, usage, began));
        drop((claim, slot));
        announce(&task);
        let status = json!(task.status).as_str().unwrap_or_default().to_owned();
        app.metrics.tasks.get_or_create(&[("kind", task.kind.clone()), ("status", status)]).inc();
        recorded.0.and(recorded.1)?;
        Ok((task, ended?))
    });
    Launched { task: accepted, cancel, ending }
}

/// The outcome itself is left to the task's record.
fn relay(
    tenant: &Tenant,
    id: &str,
    spent: Arc<Mutex<Usage>>,
    warnings: Warnings,
    listener: Events,
) -> Events {
    let (log, id) = (Arc::clone(&tenant.events), id.to_owned());
    Events::new(move |event| {
        warnings.note(&event);
        match &event {
            Event::Finished(outcome) => *spent.lock() += outcome.usage(),
            Event::Spent(usage) => *spent.lock() += *usage,
            _ => log.publish(Some(&id), json!(event)),
        }
        listener.emit(event);
    })
}

impl App {
    fn slot(&self, tenant: &Tenant) -> Answer<Slot> {
        let busy = |why| Failure::new(StatusCode::SERVICE_UNAVAILABLE, why);
        if self.draining.is_cancelled() {
            return Err(busy("the server is stopping"));
        }
        let own = Arc::clone(&tenant.slots).try_acquire_owned().map_err(|_| {
            let message =
                format!("the workspace may have {} tasks at once", self.settings.max_tasks);
            Failure::new(StatusCode::TOO_MANY_REQUESTS, message)
        })?;
        let shared = Arc::clone(&self.slots).try_acquire_owned();
        Ok(Slot([own, shared.map_err(|_| busy("the server has too many tasks"))?]))
    }

    pub(crate) async fn meter(
        &self,
        tenant: &Tenant,
        usage: Usage,
        began: Instant,
    ) -> hive_facade::Result<()> {
        for (kind, count) in
            [("prompt", usage.prompt_tokens), ("completion", usage.completion_tokens)]
        {
            self.metrics.tokens.get_or_create(&[("kind", kind.into())]).inc_by(count);
        }
        self.metrics.task_seconds.observe(began.elapsed().as_secs_f64());
        self.database.meter(tenant.name.clone(), usage, began.elapsed()).await
    }
}
