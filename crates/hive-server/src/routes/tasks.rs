use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::{Extension, Json};
use hive_facade::Events;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Page;
use crate::access::Caller;
use crate::database::{Status, Task};
use crate::failure::{Answer, Failure};
use crate::tasks::{Job, Launched, Work};

/// Start a run or a plan
///
/// A task goes on if its client leaves.
#[utoipa::path(post, path = "/tasks", operation_id = "create_task", tag = "Tasks", request_body = Work, responses(
    (status = OK, description = "It has ended", body = Task),
    (status = ACCEPTED, description = "It runs in the background", body = Task),
))]
pub(super) async fn create(
    Extension(caller): Extension<Caller>,
    Json(work): Json<Work>,
) -> Answer<Response> {
    let kind = if work.plan.is_some() { "plan" } else { "run" };
    let mut task = caller.new_task(kind, work.intent.as_ref().unwrap_or(&work.message))?;
    let (job, in_background) =
        (work.job(&caller.app, &caller.tenant, &mut task).await?, work.background);
    answer(caller.start(task, job, Some(work), Events::default()).await?, in_background).await
}

async fn answer(launched: Launched, in_background: bool) -> Answer<Response> {
    if in_background {
        let location = [(header::LOCATION, format!("/tasks/{}", launched.task.id))];
        return Ok((StatusCode::ACCEPTED, location, Json(launched.task)).into_response());
    }
    Ok(Json(launched.ended().await?.0).into_response())
}

#[derive(Serialize, ToSchema)]
pub(super) struct TaskList {
    tasks: Vec<Task>,
    total: u32,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Filter {
    /// Only those with this in their title or id.
    q: Option<String>,
}

/// List the tasks, the newest first
#[utoipa::path(get, path = "/tasks", operation_id = "list_tasks", tag = "Tasks", params(Page, Filter), responses((status = OK, description = "One page", body = TaskList)))]
pub(super) async fn list(
    Extension(caller): Extension<Caller>,
    Query(page): Query<Page>,
    Query(filter): Query<Filter>,
) -> Answer<Json<TaskList>> {
    let (workspace, part) = (caller.tenant.name.clone(), filter.q.unwrap_or_default());
    let (tasks, total) =
        caller.app.database.tasks(workspace, part, page.limit(), page.offset.unwrap_or(0)).await?;
    Ok(Json(TaskList { tasks, total }))
}

/// Delete a task that has ended
///
/// Its work folder goes with the last task of its conversation.
#[utoipa::path(delete, path = "/tasks/{id}", operation_id = "delete_task", tag = "Tasks", params(("id" = String, Path)), responses((status = NO_CONTENT, description = "It is gone")))]
pub(super) async fn delete(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<StatusCode> {
    caller.remove_task(&caller.task(&id).await?).await.map(|()| StatusCode::NO_CONTENT)
}

/// Show one task
#[utoipa::path(get, path = "/tasks/{id}", operation_id = "show_task", tag = "Tasks", params(("id" = String, Path)), responses((status = OK, description = "The task", body = Task)))]
pub(super) async fn show(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Json<Task>> {
    caller.task(&id).await.map(Json)
}

/// Cancel a task
#[utoipa::path(post, path = "/tasks/{id}/cancel", tag = "Tasks", params(("id" = String, Path)), responses((status = ACCEPTED, description = "It is ending, or had ended", body = Task)))]
pub(super) async fn cancel(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<(StatusCode, Json<Task>)> {
    let task = caller.task(&id).await?;
    caller.cancel_task(&task).await?;
    Ok((StatusCode::ACCEPTED, Json(task)))
}

#[derive(Deserialize, Default, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Resumption {
    /// The effectful nodes that may run again. Naming any needs the role `admin`.
    approve: Vec<String>,
    background: bool,
}

/// Go on with a plan that has not succeeded
#[utoipa::path(post, path = "/tasks/{id}/resume", tag = "Tasks", params(("id" = String, Path)), request_body = Resumption, responses(
    (status = OK, description = "It has ended", body = Task),
    (status = ACCEPTED, description = "It runs in the background", body = Task),
))]
pub(super) async fn resume(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Json(asked): Json<Resumption>,
) -> Answer<Response> {
    let task =
        Task { status: Status::Running, result: None, error: None, ..caller.task(&id).await? };
    let steps =
        caller.tenant.hive.plans().report(&id).await.map_err(|_| Failure::missing("plan"))?.steps;
    if !asked.approve.iter().all(|node| steps.iter().any(|it| it.node == *node)) {
        return Err(Failure::missing("node"));
    }
    if !asked.approve.is_empty() {
        caller.require(crate::Role::Admin, &id).await?;
        caller.audit("approve_nodes", &format!("{id} {}", asked.approve.join(" "))).await?;
    }
    // After a restart, the journal says all that there is to do.
    answer(
        caller
            .start(task, Job::Resume(asked.approve), Some(Work::default()), Events::default())
            .await?,
        asked.background,
    )
    .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Form {
    #[param(inline)]
    format: Option<Format>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    Json,
    Markdown,
    Html,
}

/// Show a plan's graph, checks, causes and repairs, so far
#[utoipa::path(get, path = "/tasks/{id}/report", tag = "Tasks", params(("id" = String, Path), Form), responses(
    (status = OK, description = "The report", content((Object = "application/json"), (String = "text/markdown"), (String = "text/html"))),
))]
pub(super) async fn report(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(form): Query<Form>,
) -> Answer<Response> {
    if caller.task(&id).await?.kind != "plan" {
        return Err(Failure::missing("plan"));
    }
    let report = caller.tenant.hive.plans().report(&id).await?;
    Ok(match form.format.unwrap_or(Format::Json) {
        Format::Json => Json(report).into_response(),
        Format::Markdown => {
            ([(header::CONTENT_TYPE, "text/markdown; charset=utf-8")], report.to_markdown())
                .into_response()
        }
        Format::Html => Html(report.to_html()).into_response(),
    })
}
