//! The files in a container's work folder.

use std::time::SystemTime;

use axum::body::Bytes;
use axum::extract::{FromRequest, Path, Query, Request};
use axum::http::header;
use axum::response::Response;
use axum::{Extension, Json};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hive_facade::Error;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::page::Page;
use super::wire::{Body, Form};
use crate::access::Caller;
use crate::containers::Container;
use crate::database::{Listing, Object, Stored};
use crate::download::{self, Binary};
use crate::failure::{Answer, Failure};
use crate::folder;
use crate::tenant::Tenant;

/// What OpenAI calls the work folder.
pub(super) const MOUNT: &str = "/mnt/data";
const MAX_LISTED: usize = 100_000;

/// The name of a file that the user has put in a container.
#[derive(Serialize, Deserialize)]
struct Given(String);

impl Stored for Given {
    const KIND: &str = "container_file";
}

/// A file's id is its path, so that scripts' files need no record.
pub(super) fn id_of(path: &str) -> String {
    format!("cfile_{}", BASE64_URL_SAFE_NO_PAD.encode(path))
}

fn path_of(id: &str) -> Answer<String> {
    let bytes = id.strip_prefix("cfile_").and_then(|path| BASE64_URL_SAFE_NO_PAD.decode(path).ok());
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| Failure::missing("file"))
}

/// The record that this file is the user's.
pub(super) fn given(container: &str, name: &str) -> Object {
    Object::new(&format!("{container}/{}", id_of(name)), container, &Given(name.into()))
}

pub(super) async fn given_names(tenant: &Tenant, container: &str) -> Answer<Vec<String>> {
    let given = tenant
        .objects
        .list(Listing { prefix: format!("{container}/"), ..Listing::default() })
        .await?;
    Ok(given.into_iter().map(|Given(name)| name).collect())
}

/// Gives the name that it has there.
pub(super) async fn copy_in(
    tenant: &Tenant,
    container: &Container,
    file: &std::path::Path,
) -> Answer<String> {
    let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let content = tokio::fs::read(file).await.map_err(|_| Failure::missing("file"))?;
    write(tenant, container, &name, content.into()).await.map(|()| name)
}

async fn write(tenant: &Tenant, container: &Container, name: &str, content: Bytes) -> Answer<()> {
    tenant.quota.take(content.len() as u64).await?;
    let (work, path) = (tenant.work_folder(&container.folder), name.to_owned());
    match hive_io::blocking(move || folder::write(&work, &path, &content)).await {
        Err(cause) if cause.kind() == std::io::ErrorKind::IsADirectory => {
            Err(Failure::invalid("the container has a folder of that name"))
        }
        Err(cause) => Err(Error::io("write", name.as_ref(), &cause).into()),
        Ok(()) => Ok(tenant.objects.put(given(&container.id, name)).await?),
    }
}

/// The oldest first. What is no regular file is left out.
async fn describe(
    tenant: &Tenant,
    container: &Container,
    paths: Vec<String>,
) -> Answer<Vec<Value>> {
    let (given, work, id) = (
        given_names(tenant, &container.id).await?,
        tenant.work_folder(&container.folder),
        container.id.clone(),
    );
    let describe = move || {
        let with_metadata =
            |path: String| Some((folder::open(&work, &path).ok()?.metadata().ok()?, path));
        let mut files: Vec<_> = paths.into_iter().filter_map(with_metadata).collect();
        files.sort_by_key(|(metadata, _)| metadata.modified().ok());
        let entry = |(metadata, path): (std::fs::Metadata, String)| {
            let age = metadata
                .modified()
                .ok()
                .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
            json!({
                "id": id_of(&path), "object": "container.file", "container_id": id, "path": format!("{MOUNT}/{path}"),
                "bytes": metadata.len(), "created_at": age.unwrap_or_default().as_secs(),
                "source": if given.contains(&path) { "user" } else { "assistant" },
            })
        };
        files.into_iter().map(entry).collect()
    };
    Ok(hive_io::blocking(describe).await)
}

async fn describe_one(tenant: &Tenant, container: &Container, path: String) -> Answer<Json<Value>> {
    describe(tenant, container, vec![path])
        .await?
        .pop()
        .map(Json)
        .ok_or_else(|| Failure::missing("file"))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FileReference {
    file_id: String,
}

/// Put a file in a container
///
/// The body is a form with a `file`, or names an uploaded one as `file_id`. It replaces a file of the same name.
#[utoipa::path(post, path = "/v1/containers/{id}/files", operation_id = "create_container_file", tag = "OpenAI", params(("id" = String, Path)), request_body = FileReference, responses((status = OK, description = "The file", body = Object)))]
pub(super) async fn create(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    request: Request,
) -> Answer<Json<Value>> {
    let (tenant, mut container) = (&caller.tenant, Container::find(&caller.tenant, &id).await?);
    let is_form = request
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"));
    let (mut form, stored);
    if is_form {
        form = Form::from_request(request, &()).await?;
        stored = form.take("file_id");
        form.finish()?;
    } else {
        let Body(FileReference { file_id }) = Body::from_request(request, &()).await?;
        (form, stored) = (Form::default(), Some(file_id));
    }
    caller.audit("upload", &id).await?;
    tenant.objects.put(container.touch(caller.app.retention())).await?;
    let name = if let Some(stored) = stored.filter(|_| form.files.is_empty()) {
        copy_in(tenant, &container, &tenant.stored_file(&stored).await?).await?
    } else {
        let (name, content) = form.only_file()?;
        write(tenant, &container, &name, content).await.map(|()| name)?
    };
    describe_one(tenant, &container, name).await
}

/// List a container's files
#[utoipa::path(get, path = "/v1/containers/{id}/files", operation_id = "list_container_files", tag = "OpenAI", params(("id" = String, Path), Page), responses((status = OK, description = "One page, with no hidden file", body = Object)))]
pub(super) async fn list(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(page): Query<Page>,
) -> Answer<Json<Value>> {
    let (tenant, container) = (&caller.tenant, Container::find(&caller.tenant, &id).await?);
    let work = tenant.work_folder(&container.folder);
    let files = hive_io::blocking(move || folder::list(&work, MAX_LISTED)).await;
    page.of_all(
        describe(tenant, &container, files.into_iter().map(|(path, _)| path).collect()).await?,
    )
}

/// Show a container's file
#[utoipa::path(get, path = "/v1/containers/{id}/files/{file}", operation_id = "show_container_file", tag = "OpenAI", params(("id" = String, Path), ("file" = String, Path)), responses((status = OK, description = "The file", body = Object)))]
pub(super) async fn show(
    Extension(caller): Extension<Caller>,
    Path((id, file)): Path<(String, String)>,
) -> Answer<Json<Value>> {
    describe_one(&caller.tenant, &Container::find(&caller.tenant, &id).await?, path_of(&file)?)
        .await
}

/// Download a container's file
#[utoipa::path(get, path = "/v1/containers/{id}/files/{file}/content", operation_id = "download_container_file", tag = "OpenAI", params(("id" = String, Path), ("file" = String, Path)), responses((status = OK, description = "Its bytes", body = Binary, content_type = "*/*")))]
pub(super) async fn content(
    Extension(caller): Extension<Caller>,
    Path((id, file)): Path<(String, String)>,
) -> Answer<Response> {
    let container = Container::find(&caller.tenant, &id).await?;
    download::send(caller.tenant.work_folder(&container.folder), path_of(&file)?).await
}

/// Delete a container's file
#[utoipa::path(delete, path = "/v1/containers/{id}/files/{file}", operation_id = "delete_container_file", tag = "OpenAI", params(("id" = String, Path), ("file" = String, Path)), responses((status = OK, description = "It is gone", body = Object)))]
pub(super) async fn delete(
    Extension(caller): Extension<Caller>,
    Path((id, file)): Path<(String, String)>,
) -> Answer<Json<Value>> {
    let (tenant, container) = (&caller.tenant, Container::find(&caller.tenant, &id).await?);
    let (work, path) = (tenant.work_folder(&container.folder), path_of(&file)?);
    caller.audit("delete_file", &format!("{id} {path}")).await?;
    hive_io::blocking(move || folder::remove(&work, &path))
        .await
        .map_err(|_| Failure::missing("file"))?;
    tenant.objects.remove::<Given>(&format!("{id}/{file}")).await?;
    tenant.quota.freed().await;
    Ok(Json(json!({ "id": file, "object": "container.file.deleted", "deleted": true })))
}
