//! Takes up what an earlier process left, and forgets what is old.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hive_facade::plans::PlanStatus;
use hive_facade::{ErrorKind, Event, Events, Result};
use serde_json::json;

use super::{Claim, Job, Work, launch};
use crate::app::App;
use crate::database::{Objects, Status, Task};
use crate::failure::{Answer, Failure};
use crate::folder;

/// A task that keeps ending with its server may be what ends it.
const MAX_STARTS: u32 = 5;
pub(crate) async fn recover(app: &Arc<App>) -> Result<()> {
    for (mut task, work, starts) in app.database.unfinished().await? {
        match take_up(app, &mut task, work.filter(|_| starts <= MAX_STARTS)).await {
            Ok(Some((claim, job))) => {
                // It was accepted, so it runs even if the limit is now lower.
                let slot = app.slot(&claim.tenant).ok();
                launch(app, claim, task, job, Events::default(), slot);
                continue;
            }
            Ok(None) => {
                let message =
                    "the server stopped, and this task could not safely run again unasked";
                task.status = Status::Interrupted;
                task.error = Some(json!({ "message": message }));
            }
            Err(Failure { error, .. }) => {
                task.status = Status::Failed;
                task.error = Some(json!(error));
            }
        }
        app.database.conclude(&task, Arc::default()).await?;
    }
    Ok(())
}

/// A plan has its journal. A run has none, so it starts again only if it can have had no effect,
/// not even on the files of a turn before it.
async fn take_up(app: &App, task: &mut Task, work: Option<Work>) -> Answer<Option<(Claim, Job)>> {
    let (Some(work), tenant) = (work, app.tenant(&task.workspace).await?) else { return Ok(None) };
    let plans = tenant.hive.plans();
    let report = match plans.report(&task.id).await {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let job = if let Some(report) = report {
        // On a cluster, what interrupts a run that has begun is a cancel, and not this server's end.
        let has_begun = report.steps.iter().any(|it| !it.attempts.is_empty());
        match report.run.status {
            PlanStatus::Escalated => Job::Ended(report.into()),
            PlanStatus::Interrupted if plans.are_on_cluster() && has_begun => {
                Job::Ended(report.into())
            }
            _ => Job::Resume(Vec::new()),
        }
    } else if work.plan.is_some() || task.previous.is_none() && !tenant.hive.can_have_effects() {
        remove_folders(app, vec![(tenant.name.clone(), task.id.clone())]).await;
        work.job(app, &tenant, task).await?
    } else {
        return Ok(None);
    };
    Ok(Some((Claim::new(&tenant, &task.id)?, job)))
}

/// Keeps a run from being taken up once it has begun an `effectful` intent. That is on record before
/// the intent starts, so this listener blocks for one short write.
pub(super) fn guard_effects(app: &App, task: &Task, listener: Events) -> Events {
    if task.kind != "run" {
        return listener;
    }
    let (database, id) = (app.database.clone(), task.id.clone());
    Events::new(move |event| {
        let own = if let Event::Delegated { inner, .. } = &event { inner } else { &event };
        if matches!(own, Event::EffectStarted { .. })
            && let Err(error) = database.abandon_now(&id)
        {
            tracing::error!(%error, task = id, "a restart would repeat this task's effect");
        }
        listener.emit(event);
    })
}

/// It never returns.
pub(crate) async fn expire_hourly(app: &App) {
    loop {
        app.settings.hive.apply_retention().await;
        if let Err(error) = expire(app).await {
            tracing::warn!(%error, "old tasks and files are kept");
        }
        tokio::time::sleep(Duration::from_hours(1)).await;
    }
}

async fn expire(app: &App) -> Result<()> {
    let before = SystemTime::UNIX_EPOCH + crate::since_epoch().saturating_sub(app.retention());
    let unused = app.database.expire(humantime::format_rfc3339_millis(before).to_string()).await?;
    remove_folders(app, unused).await;
    let tenants = app.tenant_folder("");
    let tenants: Vec<_> = hive_io::blocking(move || {
        std::fs::read_dir(tenants).into_iter().flatten().flatten().collect()
    })
    .await;
    for tenant in tenants {
        let (folder, objects) =
            (tenant.path(), Objects::new(&app.database, &tenant.file_name().to_string_lossy()));
        crate::file_store::expire(&folder, &objects).await?;
        crate::conversation::expire(&objects).await?;
        crate::containers::expire(&folder, &objects).await?;
        crate::skill_store::remove_unused(&folder, &objects).await?;
        hive_io::blocking(move || folder::remove_older(&folder.join("uploads"), before, |_| false))
            .await;
    }
    Ok(())
}

/// Takes each work folder's workspace and name.
pub(crate) async fn remove_folders(app: &App, folders: Vec<(String, String)>) {
    for (workspace, name) in folders {
        let path = crate::tenant::work_folder(&app.tenant_folder(&workspace), &name);
        hive_io::blocking(move || folder::remove_all(&path)).await;
    }
}
