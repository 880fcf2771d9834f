//! What nodes follow, and the policies that they are held to.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::{StreamExt, stream};
use hive_facade::NodePolicy;
use serde_json::{Map, Value, json};

use crate::access::Caller;
use crate::failure::{Answer, Failure};
use crate::registry::Listing;

const FORMAT: u32 = 1;
/// The name whose policy holds for every node, beside its own.
const EVERY_NODE: &str = "all";
/// A node gives up after 20 seconds of silence.
const KEEP_ALIVE: Duration = Duration::from_secs(5);

/// Follow the registry as a node
///
/// Each message has `format` (1), the versions `added` and `removed` since the last, and the `policies` for the token's name. The first adds all.
#[utoipa::path(get, path = "/registry/feed", tag = "Registry", responses((status = OK, description = "Server-sent events", body = Object, content_type = "text/event-stream")))]
pub(super) async fn feed(Extension(caller): Extension<Caller>) -> Answer<Response> {
    let place = Arc::clone(&caller.app.nodes).try_acquire_owned();
    let place = place.map_err(|_| {
        Failure::new(StatusCode::TOO_MANY_REQUESTS, "the server has too many nodes")
    })?;
    // The node may come from a server that knew more, so it must not be told what this one had cached.
    caller.tenant.registry.list().await?;
    let (mut latest, node) =
        (caller.tenant.registry.latest.subscribe(), Arc::<str>::from(caller.name.as_str()));
    latest.mark_changed();
    // It ends when the store fails, so that the node tries another server, or says that it is behind.
    let messages =
        stream::unfold((latest, Arc::<Listing>::default()), move |(mut latest, told)| {
            let node = Arc::clone(&node);
            async move {
                latest.changed().await.ok()?;
                let now = latest.borrow_and_update().clone()?;
                let message = Event::default().data(update(&told, &now, &node).to_string());
                Some((Ok::<_, Infallible>(message), (latest, now)))
            }
        });
    let ended = async move {
        let (_place, draining) = (place, caller.app.draining.clone());
        draining.run_until_cancelled(caller.ended()).await;
    };
    Ok(Sse::new(messages.take_until(ended))
        .keep_alive(KeepAlive::new().interval(KEEP_ALIVE))
        .into_response())
}

fn update(told: &Listing, now: &Listing, node: &str) -> Value {
    let (before, after) = (told.offered(), now.offered());
    let added = after.iter().filter(|(key, _)| !before.contains_key(*key));
    let added: Map<_, _> = added.map(|(key, it)| ((*key).to_owned(), json!(it.offer()))).collect();
    let removed: Vec<_> = before.keys().filter(|it| !after.contains_key(*it)).collect();
    let policies = now.policies.iter().filter(|it| it.0 == EVERY_NODE || it.0 == node);
    let policies: Vec<_> = policies.map(|it| it.1).collect();
    json!({ "format": FORMAT, "added": added, "removed": removed, "policies": policies })
}

/// List the nodes' policies
#[utoipa::path(get, path = "/registry/policies", tag = "Registry", responses((status = OK, description = "`policies`, by the nodes' name", body = Object)))]
pub(super) async fn policies(Extension(caller): Extension<Caller>) -> Answer<Json<Value>> {
    Ok(Json(json!({ "policies": caller.tenant.registry.list().await?.policies })))
}

/// Set a policy
///
/// It holds for the nodes whose tokens have this name or, for `all`, for every node.
#[utoipa::path(put, path = "/registry/policies/{node}", tag = "Registry", params(("node" = String, Path, example = "all")), request_body = Object, responses((status = NO_CONTENT, description = "It is set")))]
pub(super) async fn set_policy(
    Extension(caller): Extension<Caller>,
    Path(node): Path<String>,
    Json(policy): Json<Value>,
) -> Answer<StatusCode> {
    change(&caller, &node, Some(&NodePolicy::from_value(policy)?)).await
}

/// Remove a policy
#[utoipa::path(delete, path = "/registry/policies/{node}", tag = "Registry", params(("node" = String, Path)), responses((status = NO_CONTENT, description = "There is none now")))]
pub(super) async fn remove_policy(
    Extension(caller): Extension<Caller>,
    Path(node): Path<String>,
) -> Answer<StatusCode> {
    if !caller.tenant.registry.list().await?.policies.contains_key(&node) {
        return Err(Failure::missing("policy"));
    }
    change(&caller, &node, None).await
}

async fn change(caller: &Caller, node: &str, policy: Option<&NodePolicy>) -> Answer<StatusCode> {
    crate::check_name("node", node)?;
    caller
        .audit("set_policy", &format!("{node} {}", json!(policy.map(NodePolicy::as_value))))
        .await?;
    caller.tenant.registry.set_policy(node, policy).await?;
    caller.tenant.registry.list().await?;
    Ok(StatusCode::NO_CONTENT)
}
