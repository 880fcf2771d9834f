//! The life of a task: accepted, recorded, run apart from its request, and concluded.

mod job;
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

pub(crate) use self::job::{Job, Run, cancel_on_cluster};
use self::upkeep::guard_effects;
pub(crate) use self::upkeep::{expire_hourly, recover, remove_folders};
pub(crate) use self::work::Work;
use crate::access::Caller;
use crate::app::App;
use crate::approvals::TASK;
use crate::database::{Object, Status, Task};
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

    pub(crate) fn new_task(&self, kind: &str, about: &str) -> Answer<Task> {
        let id = hive_io::random_hex::<8>()?;
        Ok(Task {
            folder: id.clone(),
            id,
            previous: None,
            workspace: self.tenant.name.clone(),
            created: crate::now(),
            kind: kind.into(),
            title: title(about),
            status: Status::Running,
            result: None,
            error: None,
            warnings: Vec::new(),
        })
    }

    pub(crate) async fn task(&self, id: &str) -> Answer<Task> {
        self.app.database.task(&self.tenant.name, id).await?.ok_or_else(|| Failure::missing("task"))
    }

    /// Has it end soon, if it is running.
    pub(crate) async fn cancel_task(&self, task: &Task) -> Answer<()> {
        self.audit("cancel", &task.id).await?;
        self.app.database.abandon(task.id.clone()).await?;
        let is_running =
            self.tenant.running.lock().get(&task.id).inspect(|it| it.cancel()).is_some();
        if !is_running {
            // An earlier cancel may not have reached the cluster.
            cancel_on_cluster(&self.tenant, &task.id).await?;
        }
        Ok(())
    }

    /// Its work folder goes too, unless another task or a container has it.
    pub(crate) async fn remove_task(&self, task: &Task) -> Answer<()> {
        if task.status == Status::Running {
            return Err(
                Failure::new(StatusCode::CONFLICT, "the task is running").hint("cancel it first")
            );
        }
        self.audit("delete_task", &task.id).await?;
        remove_folders(&self.app, self.app.database.remove_task(task.id.clone()).await?).await;
        self.tenant.quota.freed().await;
        Ok(())
    }

    /// With `work`, the task outlives a restart. `listener` hears its events too.
    pub(crate) async fn start(
        &self,
        task: Task,
        mut job: Job,
        work: Option<Work>,
        listener: Events,
    ) -> Answer<Launched> {
        let (caller, slot) = (self.clone(), self.slot()?);
        self.tenant.quota.take(0).await?;
        // Apart from the request, so that a client that leaves cannot strand a recorded task.
        let start = self.app.tasks.spawn(async move {
            let Caller { app, tenant, .. } = &caller;
            let claim = Claim::new(tenant, &task.id)?;
            caller.audit(&format!("start_{}", task.kind), &task.id).await?;
            app.database.accept(&task, work.as_ref(), job.take_first_objects()).await?;
            Ok(launch(app, claim, task, job, listener, Some(slot)))
        });
        start
            .await
            .map_err(|_| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, "the task crashed"))?
    }
}

fn title(text: &str) -> String {
    hive_facade::text::one_line(&hive_facade::text::shorten(text, 120))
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
    task: Task,
    job: Job,
    listener: Events,
    slot: Option<Slot>,
) -> Launched {
    let (accepted, cancel) = (task.clone(), claim.cancel.clone());
    let ending = app.tasks.spawn(see_through(Arc::clone(app), claim, task, job, listener, slot));
    Launched { task: accepted, cancel, ending }
}

async fn see_through(
    app: Arc<App>,
    claim: Claim,
    mut task: Task,
    mut job: Job,
    listener: Events,
    slot: Option<Slot>,
) -> Answer<(Task, Option<Outcome>)> {
    let (tenant, began) = (Arc::clone(&claim.tenant), Instant::now());
    announce(&tenant, &task);
    let (spent, warnings) = (Arc::new(Mutex::new(Usage::default())), Warnings::default());
    let listener = guard_effects(&app, &task, listener);
    let events = relay(&tenant, &task.id, Arc::clone(&spent), warnings.clone(), listener);
    let (folder, record) = (tenant.work_folder(&task.folder), job.take_record());
    let work = TASK.scope(task.id.clone(), job.perform(&tenant, &mut task, &claim.cancel, events));
    app.metrics.running.inc();
    let ended = app.stopped.run_until_cancelled(tenant.quota.watch(&folder, Box::pin(work))).await;
    app.metrics.running.dec();
    let mut ended = ended.ok_or_else(|| stopping(&task))?.and_then(|ended| Ok(ended?));

    // A script that cannot write fails like any other.
    if (ended.is_err() || task.status == Status::Failed) && app.disk.is_full().await {
        ended = ended.map_err(|_| crate::disk::full());
    }
    if let Err(failure) = &ended {
        task.status = Status::Failed;
        task.error = Some(json!(failure.error));
    }
    task.warnings = warnings.take();
    let mut objects = Vec::new();
    if let Some(record) = record {
        (objects, task, ended) = hive_io::blocking(move || {
            let outcome = ended.as_ref().ok().and_then(Option::as_ref);
            (record(&task, outcome), task, ended)
        })
        .await;
    }
    tenant.quota.add(objects.iter().map(Object::bytes).sum());
    let usage = *spent.lock();
    let recorded = app.database.conclude(&task, objects.into()).await;
    if let Err(error) = recorded.and(app.meter(&tenant, usage, began).await)
        && !app.disk.is_to_blame().await
    {
        tracing::error!(%error, task = task.id, "the end of a task is not on record yet");
    }
    drop((claim, slot));
    announce(&tenant, &task);
    let status = json!(task.status).as_str().unwrap_or_default().to_owned();
    app.metrics.tasks.get_or_create(&[("kind", task.kind.clone()), ("status", status)]).inc();
    Ok((task, ended?))
}

fn announce(tenant: &Tenant, task: &Task) {
    let event =
        json!({ "event": "task", "kind": task.kind, "title": task.title, "status": task.status });
    tenant.events.publish(Some(&task.id), event);
}

fn stopping(task: &Task) -> Failure {
    let message = match &*task.kind {
        "run" | "plan" => {
            format!("the server is stopping; see the task {} after its next start", task.id)
        }
        _ => "the server is stopping; send the request again".into(),
    };
    Failure::new(StatusCode::SERVICE_UNAVAILABLE, message)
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
