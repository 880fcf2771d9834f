use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::Response;
use axum::{Extension, Json};
use hive_facade::Error;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::access::Caller;
use crate::download::{self, Binary};
use crate::failure::{Answer, Failure};
use crate::folder;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Naming {
    /// Its name in a task's work folder.
    #[param(example = "notes.txt")]
    name: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Upload {
    /// For a task's `files`.
    id: String,
    name: String,
    bytes: usize,
}

/// Upload an input
#[utoipa::path(post, path = "/uploads", tag = "Tasks", params(Naming), request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = CREATED, description = "It is kept for 30 days", body = Upload)))]
pub(super) async fn upload(
    Extension(caller): Extension<Caller>,
    Query(Naming { name }): Query<Naming>,
    content: Bytes,
) -> Answer<(StatusCode, Json<Upload>)> {
    if !folder::is_file_name(&name) {
        return Err(Failure::invalid("`name` must be a file's name, with no folder"));
    }
    let upload =
        Upload { id: hive_io::random_hex::<8>()?, name: name.clone(), bytes: content.len() };
    caller.tenant.quota.take(content.len() as u64).await?;
    caller.audit("upload", &upload.id).await?;
    let place = caller.tenant.folder.join("uploads").join(&upload.id);
    hive_io::blocking(move || {
        folder::write(&place, &name, &content)
            .map_err(|cause| Error::io("write in", &place, &cause))
    })
    .await?;
    Ok((StatusCode::CREATED, Json(upload)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Wanted {
    /// Its path in the folder, such as one of a result's `files`.
    pub(super) path: String,
}

/// Download a file from a task's work folder
#[utoipa::path(get, path = "/tasks/{id}/file", tag = "Tasks", params(("id" = String, Path), Wanted),
    responses((status = OK, description = "Its bytes, with its name and type", body = Binary, content_type = "*/*")))]
pub(super) async fn download(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(wanted): Query<Wanted>,
) -> Answer<Response> {
    download::send(caller.tenant.work_folder(&caller.task(&id).await?.folder), wanted.path).await
}

/// Download the whole output of a plan's step, however large
#[utoipa::path(get, path = "/tasks/{id}/outputs/{node}", tag = "Tasks", params(("id" = String, Path), ("node" = String, Path)),
    responses((status = OK, description = "The output", body = serde_json::Value)))]
pub(super) async fn output(
    Extension(caller): Extension<Caller>,
    Path((id, node)): Path<(String, String)>,
) -> Answer<Json<serde_json::Value>> {
    let output = caller.tenant.hive.plans().output(&caller.task(&id).await?.id, &node).await?;
    output.map(Json).ok_or_else(|| Failure::missing("output"))
}
