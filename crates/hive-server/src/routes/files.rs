use std::path::PathBuf;

use axum::body::{Body, Bytes};
use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use hive_facade::Error;
use serde::{Deserialize, Serialize};
use tokio_util::io::ReaderStream;
use utoipa::{IntoParams, ToSchema};

use crate::access::Caller;
use crate::failure::{Answer, Failure};
use crate::folder;

#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(super) struct Binary(#[expect(dead_code, reason = "it only describes a body")] Vec<u8>);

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
    let is_odd = |it: char| it.is_control() || matches!(it, '/' | '\\');
    if matches!(name.as_str(), "" | "." | "..") || name.len() > 255 || name.contains(is_odd) {
        return Err(Failure::invalid("`name` must be a file's name, with no folder"));
    }
    let upload =
        Upload { id: hive_io::random_hex::<8>()?, name: name.clone(), bytes: content.len() };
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
    /// One of the result's `files`.
    path: String,
}

/// Download a file from a task's work folder
#[utoipa::path(get, path = "/tasks/{id}/file", tag = "Tasks", params(("id" = String, Path), Wanted),
    responses((status = OK, description = "Its bytes", body = Binary, content_type = "application/octet-stream")))]
pub(super) async fn download(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(wanted): Query<Wanted>,
) -> Answer<Response> {
    send(caller.tenant.work_folder(&caller.task(&id).await?.id), wanted.path).await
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

/// As an attachment, so that no browser runs a page that a script wrote.
async fn send(work: PathBuf, path: String) -> Answer<Response> {
    let file = hive_io::blocking(move || folder::open(&work, &path))
        .await
        .map_err(|_| Failure::missing("file"))?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
    ];
    Ok((headers, Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(file))))
        .into_response())
}
