//! Files that last until they are deleted.

use axum::extract::{Path, Query};
use axum::response::Response;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::page::Page;
use super::wire::Form;
use crate::access::Caller;
use crate::database::Listing;
use crate::download::{self, Binary};
use crate::failure::{Answer, Failure};
use crate::file_store::File;

const PURPOSES: [&str; 6] = ["user_data", "vision", "assistants", "batch", "fine-tune", "evals"];

fn describe(file: &File) -> Value {
    json!({
        "id": file.id, "object": "file", "filename": file.name, "bytes": file.bytes, "purpose": file.purpose,
        "status": "processed", "created_at": file.created, "expires_at": file.expires,
    })
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
pub(super) struct NewFile {
    #[schema(inline)]
    file: Binary,
    #[schema(example = "user_data")]
    purpose: String,
}

/// Upload a file
#[utoipa::path(post, path = "/v1/files", operation_id = "create_file", tag = "OpenAI", request_body(content = NewFile, content_type = "multipart/form-data"), responses((status = OK, description = "The file", body = Object)))]
pub(super) async fn create(
    Extension(caller): Extension<Caller>,
    mut form: Form,
) -> Answer<Json<Value>> {
    let purpose = form.take("purpose").filter(|purpose| PURPOSES.contains(&&**purpose));
    let purpose = purpose.ok_or_else(|| {
        Failure::invalid(format!("`purpose` must be one of {}", PURPOSES.join(", ")))
            .param("purpose")
    })?;
    // It has only one value.
    form.take("expires_after[anchor]");
    let seconds =
        form.take("expires_after[seconds]").map(|seconds| seconds.parse::<u32>()).transpose();
    let seconds = seconds.map_err(|_| {
        Failure::invalid("`expires_after.seconds` must be a whole number").param("expires_after")
    })?;
    form.finish()?;
    let (name, content) = form.only_file()?;
    let created = crate::unix_time();
    let expires = seconds.map(|seconds| created + u64::from(seconds));
    let file =
        File { id: crate::new_id("file-")?, name, bytes: content.len(), purpose, created, expires };
    caller.tenant.quota.take(content.len() as u64).await?;
    caller.audit("upload", &file.id).await?;
    file.store(&caller.tenant, content).await?;
    Ok(Json(describe(&file)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Purpose {
    purpose: Option<String>,
}

/// List the files
#[utoipa::path(get, path = "/v1/files", operation_id = "list_files", tag = "OpenAI", params(Page, Purpose), responses((status = OK, description = "One page, by default of 10,000", body = Object)))]
pub(super) async fn list(
    Extension(caller): Extension<Caller>,
    Query(mut page): Query<Page>,
    Query(Purpose { purpose }): Query<Purpose>,
) -> Answer<Json<Value>> {
    page.limit.get_or_insert(Page::MAX);
    let filter =
        Listing { having: purpose.map(|purpose| ("purpose", purpose)), ..Listing::default() };
    page.of_stored(&caller.tenant.objects, filter, describe).await
}

/// Show a file
#[utoipa::path(get, path = "/v1/files/{id}", operation_id = "show_file", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "The file", body = Object)))]
pub(super) async fn show(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Json<Value>> {
    Ok(Json(describe(&File::find(&caller.tenant, &id).await?)))
}

/// Download a file
#[utoipa::path(get, path = "/v1/files/{id}/content", operation_id = "download_file", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "Its bytes", body = Binary, content_type = "*/*")))]
pub(super) async fn content(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Response> {
    let file = File::find(&caller.tenant, &id).await?;
    download::send(file.place(&caller.tenant.folder), file.name).await
}

/// Delete a file
#[utoipa::path(delete, path = "/v1/files/{id}", operation_id = "delete_file", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "It is gone, but not its copies in work folders", body = Object)))]
pub(super) async fn delete(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Json<Value>> {
    let (tenant, file) = (&caller.tenant, File::find(&caller.tenant, &id).await?);
    caller.audit("delete_file", &id).await?;
    file.remove(&tenant.folder, &tenant.objects).await?;
    tenant.quota.freed().await;
    Ok(Json(json!({ "id": id, "object": "file", "deleted": true })))
}
