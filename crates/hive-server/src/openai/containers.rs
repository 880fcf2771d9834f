//! The routes for containers.

mod setup;

use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

pub(super) use self::setup::Setup;
use super::container_files;
use super::page::Page;
use super::wire::Body;
use crate::access::Caller;
use crate::attachment::{Attachment, Inputs};
use crate::containers::Container;
use crate::database::Listing;
use crate::failure::{Answer, Failure};

#[derive(Deserialize, ToSchema)]
#[schema(example = json!({ "name": "reports" }))]
pub(super) struct NewContainer {
    name: String,
    /// Without it, a container lasts as long after its last use as tasks do.
    #[schema(inline)]
    expires_after: Option<Expiry>,
    /// `file_ids`, `skills`, `memory_limit` and `network_policy`.
    #[serde(flatten)]
    #[schema(ignore)]
    setup: serde_json::Map<String, Value>,
}

#[derive(Deserialize, ToSchema)]
struct Expiry {
    minutes: u32,
}

fn describe(container: &Container) -> Value {
    let Container { id, name, created, last_active, minutes, equipment, .. } = container;
    let policy = equipment.hosts.as_ref().map(|hosts| match &hosts[..] {
        [] => json!({ "type": "disabled" }),
        hosts => json!({ "type": "allowlist", "allowed_domains": hosts }),
    });
    json!({
        "id": id, "object": "container", "name": name, "status": "running", "created_at": created, "last_active_at": last_active,
        "expires_after": minutes.map(|minutes| json!({ "anchor": "last_active_at", "minutes": minutes })),
        "memory_limit": equipment.memory_gb.map(|gb| format!("{gb}g")), "network_policy": policy,
    })
}

/// Make a container
///
/// It also takes `file_ids`, `skills`, `memory_limit` and `network_policy`, which can only narrow what the workspace's scripts may do.
#[utoipa::path(post, path = "/v1/containers", operation_id = "create_container", tag = "OpenAI", request_body = NewContainer, responses((status = OK, description = "The container", body = Object)))]
pub(super) async fn create(
    Extension(caller): Extension<Caller>,
    Body(new): Body<NewContainer>,
) -> Answer<Json<Value>> {
    let minutes = new.expires_after.map(|expiry| expiry.minutes);
    if minutes == Some(0) || new.name.len() > 256 {
        return Err(Failure::invalid(
            "`name` may have 256 bytes, and `expires_after.minutes` must be at least 1",
        ));
    }
    let (tenant, setup) =
        (&caller.tenant, super::wire::read::<Setup>(Value::Object(new.setup), "")?);
    let mut container = Container {
        minutes,
        is_automatic: false,
        ..Container::new(&new.name, &hive_io::random_hex::<8>()?)?
    };
    let inputs =
        Inputs::stage(tenant, setup.file_ids().iter().cloned().map(Attachment::Stored).collect())
            .await?;
    tenant.quota.take(0).await?;
    setup.equip(&caller, &mut container).await?;
    caller.audit("create_container", &container.id).await?;
    tenant.objects.put(container.touch(caller.app.retention())).await?;
    for path in &inputs.paths {
        if let Err(failure) = container_files::copy_in(tenant, &container, path).await {
            container.remove(&tenant.folder, &tenant.objects).await?;
            return Err(failure);
        }
    }
    Ok(Json(describe(&container)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Name {
    name: Option<String>,
}

/// List the containers
#[utoipa::path(get, path = "/v1/containers", operation_id = "list_containers", tag = "OpenAI", params(Page, Name), responses((status = OK, description = "One page", body = Object)))]
pub(super) async fn list(
    Extension(caller): Extension<Caller>,
    Query(page): Query<Page>,
    Query(Name { name }): Query<Name>,
) -> Answer<Json<Value>> {
    let filter = Listing { having: name.map(|name| ("name", name)), ..Listing::default() };
    page.of_stored(&caller.tenant.objects, filter, describe).await
}

/// Show a container
#[utoipa::path(get, path = "/v1/containers/{id}", operation_id = "show_container", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "The container", body = Object)))]
pub(super) async fn show(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Json<Value>> {
    Ok(Json(describe(&Container::find(&caller.tenant, &id).await?)))
}

/// Delete a container, with its files and its processes
#[utoipa::path(delete, path = "/v1/containers/{id}", operation_id = "delete_container", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "It is gone", body = Object)))]
pub(super) async fn delete(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Json<Value>> {
    let (tenant, container) = (&caller.tenant, Container::find(&caller.tenant, &id).await?);
    caller.audit("delete_container", &id).await?;
    if !container.remove(&tenant.folder, &tenant.objects).await? {
        return Err(Failure::new(StatusCode::CONFLICT, "a response is running in the container")
            .hint("cancel it first"));
    }
    tenant.containers.stop(&id).await;
    tenant.containers.forget_secrets(&id).await;
    // Its last processes may have written there meanwhile.
    container.remove(&tenant.folder, &tenant.objects).await?;
    tenant.quota.freed().await;
    Ok(Json(json!({ "id": id, "object": "container.deleted", "deleted": true })))
}
