//! Files that last until they are deleted.

use std::path::PathBuf;

use axum::extract::{Path, Query};
use axum::response::Response;
use axum::{Extension, Json};
use hive_facade::Error;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::page::Page;
use super::wire::Form;
use crate::access::Caller;
use crate::database::{Listing, Object, Objects, Stored};
use crate::download::{self, Binary};
use crate::failure::{Answer, Failure};
use crate::folder;
use crate::tenant::Tenant;

const PURPOSES: [&str; 6] = ["user_data", "vision", "assistants", "batch", "fine-tune", "evals"];

#[derive(Serialize, Deserialize)]
struct File {
    id: String,
    name: String,
    bytes: usize,
    purpose: String,
    created: u64,
    expires: Option<u64>,
}

impl Stored for File {
    const KIND: &str = "file";
}

impl File {
    async fn find(tenant: &Tenant, id: &str) -> Answer<Self> {
        tenant.objects.get(id).await?.ok_or_else(|| Failure::missing("file"))
    }

    fn place(&self, tenant: &std::path::Path) -> PathBuf {
        tenant.join("files").join(&self.id)
    }

    async fn remove(&self, tenant: &std::path::Path, objects: &Objects) -> hive_facade::Result<()> {
        let place = self.place(tenant);
        hive_io::blocking(move || folder::remove_all(&place)).await;
        objects.remove::<Self>(&self.id).await
    }

    fn show(&self) -> Value {
        json!({
            "id": self.id, "object": "file", "filename": self.name, "bytes": self.bytes, "purpose": self.purpose,
            "status": "processed", "created_at": self.created, "expires_at": self.expires,
        })
    }
}

impl Tenant {
    /// Where the file is that `/v1/files` or `/uploads` gave this id.
    pub(crate) async fn stored_file(&self, id: &str) -> Answer<PathBuf> {
        if let Some(file) = self.objects.get::<File>(id).await? {
            return Ok(file.place(&self.folder).join(file.name));
        }
        let is_upload = id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let place = is_upload.then(|| self.folder.join("uploads").join(id));
        let file = hive_io::blocking(move || std::fs::read_dir(place?).ok()?.next()?.ok()).await;
        let unknown = || {
            Error::unknown("upload", id, [])
                .with_hint("send the file to /uploads or /v1/files first")
        };
        Ok(file.ok_or_else(unknown)?.path())
    }
}

pub(crate) async fn expire(tenant: &std::path::Path, objects: &Objects) -> hive_facade::Result<()> {
    for file in objects.expired::<File>().await? {
        file.remove(tenant, objects).await?;
    }
    Ok(())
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
    let ((name, content), tenant, created) =
        (form.only_file()?, &caller.tenant, crate::unix_time());
    let expires = seconds.map(|seconds| created + u64::from(seconds));
    let file = File {
        id: crate::new_id("file-")?,
        name: name.clone(),
        bytes: content.len(),
        purpose,
        created,
        expires,
    };
    tenant.quota.take(content.len() as u64).await?;
    caller.audit("upload", &file.id).await?;
    let place = file.place(&tenant.folder);
    let write = move || {
        folder::write(&place, &name, &content)
            .map_err(|cause| Error::io("write in", &place, &cause))
    };
    let store = async {
        hive_io::blocking(write).await?;
        tenant.objects.put(Object::new(&file.id, "", &file).expiring(expires)).await
    };
    if let Err(error) = store.await {
        file.remove(&tenant.folder, &tenant.objects).await.ok();
        return Err(error.into());
    }
    Ok(Json(file.show()))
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
    page.of_stored(&caller.tenant.objects, filter, File::show).await
}

/// Show a file
#[utoipa::path(get, path = "/v1/files/{id}", operation_id = "show_file", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "The file", body = Object)))]
pub(super) async fn show(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Json<Value>> {
    Ok(Json(File::find(&caller.tenant, &id).await?.show()))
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
