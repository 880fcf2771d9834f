//! Watching a server: health, events, approvals, usage and the audit log.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::{Path, Query};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::{StreamExt, future, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use crate::DEFAULT_WORKSPACE;
use crate::access::Caller;
use crate::app::App;
use crate::approvals::Question;
use crate::database::{AuditEntry, DayOfUsage};
use crate::failure::{Answer, Failure};

#[derive(Serialize, ToSchema)]
pub(super) struct Health {
    /// `ok` or `disk_full`.
    status: &'static str,
    version: &'static str,
}

/// Say whether the server can work
#[utoipa::path(get, path = "/health", tag = "Operations", responses(
    (status = OK, description = "It can", body = Health),
    (status = SERVICE_UNAVAILABLE, description = "Its disk is full", body = Health),
))]
pub(super) async fn health(Extension(app): Extension<Arc<App>>) -> (StatusCode, Json<Health>) {
    let (code, status) = if app.disk.is_full().await {
        (StatusCode::SERVICE_UNAVAILABLE, "disk_full")
    } else {
        (StatusCode::OK, "ok")
    };
    (code, Json(Health { status, version: env!("CARGO_PKG_VERSION") }))
}

/// Show the caller's workspace and how it is doing
///
/// `workspace`, `role`, `models`, `skills` (a count), `running`, `standings`, `plans`, `disk` (`ok` or `full`), `store` (`ok` or `down`), the `corrupt` versions there and, on a node, `following`.
#[utoipa::path(get, path = "/status", tag = "Operations", responses((status = OK, description = "A snapshot", body = Object)))]
pub(super) async fn status(
    Extension(Caller { app, tenant, role, .. }): Extension<Caller>,
) -> Answer<Json<Value>> {
    let (hive, running) = (&tenant.hive, tenant.running.lock().len());
    let (skills, plans) = (hive.catalog().await?.skills().len(), hive.plans().health().await?);
    let listing = tenant.registry.latest.borrow().clone();
    let disk = if app.disk.is_full().await { "full" } else { "ok" };
    Ok(Json(json!({
        "workspace": tenant.name, "role": role, "models": hive.models().collect::<Value>(), "skills": skills,
        "running": running, "standings": hive.standings(), "plans": plans, "disk": disk,
        "store": if listing.is_some() { "ok" } else { "down" },
        "corrupt": listing.as_ref().map(|it| &it.corrupt), "following": hive.following(),
    })))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Following {
    /// Start after the event with this id, as the header `Last-Event-ID` does. 0 is all that is kept.
    after: Option<u64>,
    /// Only this task's events.
    task: Option<String>,
}

/// Follow the workspace's events
///
/// Each is a JSON object with its kind in `event`, and its `task`. `gap` stands for events that are no longer kept, and `stopping` says that the server takes no more requests.
#[utoipa::path(get, path = "/events", tag = "Operations", params(Following), responses((status = OK, description = "Server-sent events", body = Object, content_type = "text/event-stream")))]
pub(super) async fn events(
    Extension(caller): Extension<Caller>,
    Query(Following { after, task }): Query<Following>,
    headers: HeaderMap,
) -> Answer<Response> {
    let place = Arc::clone(&caller.tenant.followers).try_acquire_owned();
    let place = place.map_err(|_| {
        Failure::new(
            StatusCode::TOO_MANY_REQUESTS,
            "the workspace has too many readers of its events",
        )
    })?;
    let last = headers.get("last-event-id").and_then(|it| it.to_str().ok()?.parse().ok());
    let entries = Arc::clone(&caller.tenant.events).follow(last.or(after));
    let entries = entries.filter(move |(_, it)| {
        future::ready(task.is_none() || it.task.is_none() || it.task == task)
    });
    let events =
        entries.map(|(id, entry)| sse::Event::default().id(id.to_string()).data(&entry.json));
    // The comment sends the head at once, so that a client knows that it is listening.
    let events = stream::iter([sse::Event::default().comment("")]).chain(events);
    let stopping = caller.app.draining.clone().cancelled_owned();
    let stopping =
        stream::once(stopping).map(|()| sse::Event::default().data(r#"{"event":"stopping"}"#));
    let events = stream::select(events, stopping);
    let ended = async move {
        let _place = place;
        caller.ended().await;
    };
    let events = events.take_until(ended).map(Ok::<_, Infallible>);
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

#[derive(Serialize, ToSchema)]
pub(super) struct Approvals {
    approvals: Vec<Question>,
}

/// List the scripts that wait for approval
#[utoipa::path(get, path = "/approvals", tag = "Operations", responses((status = OK, description = "The oldest first", body = Approvals)))]
pub(super) async fn approvals(Extension(caller): Extension<Caller>) -> Json<Approvals> {
    Json(Approvals { approvals: caller.tenant.approvals.pending() })
}

#[derive(Deserialize, ToSchema)]
pub(super) struct Decision {
    approve: bool,
}

/// Approve or refuse a script
#[utoipa::path(post, path = "/approvals/{id}", tag = "Operations", params(("id" = String, Path)), request_body = Decision, responses((status = NO_CONTENT, description = "It is answered")))]
pub(super) async fn answer(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Json(Decision { approve }): Json<Decision>,
) -> Answer<StatusCode> {
    let (question, answer) =
        caller.tenant.approvals.take(&id).ok_or_else(|| Failure::missing("approval"))?;
    caller
        .audit(
            if approve { "approve" } else { "refuse" },
            &format!("{} {}", question.skill, json!(question.command)),
        )
        .await?;
    answer.send(approve).ok();
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
pub(super) struct UsageByDay {
    days: Vec<DayOfUsage>,
}

/// Show the workspace's usage
#[utoipa::path(get, path = "/usage", tag = "Operations", responses((status = OK, description = "The newest day first", body = UsageByDay)))]
pub(super) async fn usage(Extension(caller): Extension<Caller>) -> Answer<Json<UsageByDay>> {
    Ok(Json(UsageByDay { days: caller.app.database.usage(caller.tenant.name.clone()).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Earlier {
    /// Only entries with a lower id.
    before: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct AuditLog {
    entries: Vec<AuditEntry>,
}

/// Read the workspace's audit log
#[utoipa::path(get, path = "/audit", tag = "Operations", params(Earlier), responses((status = OK, description = "Up to 500 entries, the newest first", body = AuditLog)))]
pub(super) async fn audit(
    Extension(caller): Extension<Caller>,
    Query(Earlier { before }): Query<Earlier>,
) -> Answer<Json<AuditLog>> {
    let entries =
        caller.app.database.audit_log(caller.tenant.name.clone(), before.unwrap_or(i64::MAX), 500);
    Ok(Json(AuditLog { entries: entries.await? }))
}

/// Give the whole server's metrics to Prometheus
///
/// Only the default workspace's tokens may read them.
#[utoipa::path(get, path = "/metrics", tag = "Operations", responses((status = OK, description = "The text format", body = String, content_type = "application/openmetrics-text")))]
pub(super) async fn metrics(Extension(caller): Extension<Caller>) -> Answer<Response> {
    if caller.tenant.name != DEFAULT_WORKSPACE {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            "the metrics are for the default workspace's tokens",
        ));
    }
    caller.app.metrics.disk_full.set(caller.app.disk.is_full().await.into());
    let kind =
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((kind, caller.app.metrics.render()).into_response())
}
