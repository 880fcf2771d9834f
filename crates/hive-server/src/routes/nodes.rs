//! What nodes follow, and the policies that they are held to.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::{StreamExt, stream};
use hive_facade::cluster::NodePolicy;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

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
    let take = |places: &Arc<Semaphore>| {
        let full = |_| Failure::new(StatusCode::TOO_MANY_REQUESTS, "there are too many nodes");
        Arc::clone(places).try_acquire_owned().map_err(full)
    };
    let places = [take(&caller.tenant.nodes)?, take(&caller.app.nodes)?];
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
                let Ok(changed) = tokio::time::timeout(KEEP_ALIVE, latest.changed()).await else {
                    return Some((vec![":\n\n".into()], (latest, told)));
                };
                let now = changed.ok().and(latest.borrow_and_update().clone())?;
                Some((update(&told, &now, &node), (latest, now)))
            }
        });
    let ended = async move {
        let (_places, draining) = (places, caller.app.draining.clone());
        draining.run_until_cancelled(caller.ended()).await;
    };
    let chunks = messages.take_until(ended).flat_map(stream::iter).map(Ok::<_, Infallible>);
    Ok(([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(chunks)).into_response())
}

/// It is in pieces, so that nodes can share the large one.
fn update(told: &Listing, now: &Listing, node: &str) -> Vec<Bytes> {
    let (before, after) = (told.offered(), now.offered());
    let removed: Value = before.into_keys().filter(|it| !after.contains_key(it)).collect();
    let policies = now.policies.iter().filter(|it| it.0 == EVERY_NODE || it.0 == node);
    let policies: Value = policies.map(|it| it.1.clone()).collect();
    let head =
        format!(r#"data: {{"format":{FORMAT},"removed":{removed},"policies":{policies},"added":"#);
    vec![head.into(), now.offers_since(told), "}\n\n".into()]
}

/// List the nodes' policies
#[utoipa::path(get, path = "/registry/policies", tag = "Registry", responses((status = OK, description = "`policies`, by the nodes' name", body = Object)))]
pub(super) async fn policies(Extension(caller): Extension<Caller>) -> Answer<Json<Value>> {
    Ok(Json(json!({ "policies": caller.tenant.registry.list().await?.policies })))
}

/// Set a policy
///
/// It holds for the nodes whose tokens have this name or, for `all`, for every node.
#[utoipa::path(put, path = "/registry/policies/{node}", tag = "Registry", params(("node" = String, Path, example = "all")), request_body = Object, responses((status = OK, description = "It is set, and holds for so many `tokens`", body = Object)))]
pub(super) async fn set_policy(
    Extension(caller): Extension<Caller>,
    Path(node): Path<String>,
    Json(policy): Json<Value>,
) -> Answer<Json<Value>> {
    change(&caller, &node, Some(&NodePolicy::from_value(policy)?)).await?;
    let Caller { app, tenant, .. } = &caller;
    let mut tokens = app.stored_tokens().list().await?;
    tokens.retain(|it| it.workspace == tenant.name && (node == EVERY_NODE || it.name == node));
    Ok(Json(json!({ "tokens": tokens.len() })))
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
    change(&caller, &node, None).await.map(|()| StatusCode::NO_CONTENT)
}

async fn change(caller: &Caller, node: &str, policy: Option<&NodePolicy>) -> Answer<()> {
    crate::check_name("node", node)?;
    caller
        .audit("set_policy", &format!("{node} {}", json!(policy.map(NodePolicy::as_value))))
        .await?;
    caller.tenant.registry.set_policy(node, policy).await?;
    caller.tenant.registry.list().await?;
    Ok(())
}
