//! Skills for containers. They are not in the workspace's catalog: a request names those that it wants.

pub(super) mod versions;

use std::io::{Cursor, Write};

use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::response::Response;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::page::Page;
use super::wire::{Body, Form};
use crate::access::Caller;
use crate::database::{Listing, Object, Stored};
use crate::download::Binary;
use crate::failure::{Answer, Failure};
use crate::skill_store::{SkillVersion, Upload};
use crate::tenant::Tenant;

#[derive(Serialize, Deserialize)]
pub(super) struct Skill {
    id: String,
    created: u64,
    /// The version that a reference gets if it names none.
    default: SkillVersion,
    latest: u32,
    /// How many versions it has ever had, since a number is never given twice.
    count: u32,
}

impl Stored for Skill {
    const KIND: &str = "skill";
}

impl Skill {
    pub(super) async fn find(tenant: &Tenant, id: &str) -> Answer<Self> {
        tenant.objects.get(id).await?.ok_or_else(|| Failure::missing("skill"))
    }

    /// Takes a number, or `latest`.
    pub(super) async fn version(
        &self,
        tenant: &Tenant,
        version: Option<&str>,
    ) -> Answer<SkillVersion> {
        let found = tenant.objects.get(&self.version_id(version)).await?;
        found.ok_or_else(|| Failure::missing("version of the skill").param("version"))
    }

    fn version_id(&self, version: Option<&str>) -> String {
        let number = match version {
            None => self.default.number,
            Some("latest") => self.latest,
            Some(number) => number.parse().unwrap_or(0),
        };
        versions::id(&self.id, number)
    }

    fn record(&self) -> Object {
        Object::new(&self.id, "", self)
    }

    fn show(&self) -> Value {
        let SkillVersion { number, description, upload, .. } = &self.default;
        json!({
            "id": self.id, "object": "skill", "name": upload.name, "description": description, "created_at": self.created,
            "default_version": number.to_string(), "latest_version": self.latest.to_string(),
        })
    }
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
pub(super) struct SkillFiles {
    /// One zip, or each of the skill's files under its path.
    #[schema(inline)]
    files: Vec<Binary>,
}

/// The next version of this skill, with no number yet.
async fn receive(caller: &Caller, skill: &str, form: Form) -> Answer<SkillVersion> {
    form.finish()?;
    let archive = hive_io::blocking(|| archive_of(form.files)).await?;
    let (upload, description) = Upload::store(caller, archive).await?;
    Ok(SkillVersion {
        skill: skill.into(),
        number: 0,
        created: crate::unix_time(),
        description,
        upload,
    })
}

/// Loose files are packed, so that they meet the checks of an archive.
fn archive_of(files: Vec<(String, Bytes)>) -> Answer<Bytes> {
    let is_archive =
        |bytes: &[u8]| bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\x1f\x8b");
    match &files[..] {
        [] => {
            return Err(
                Failure::invalid("send a zip, or the skill's files, as `files`").param("files")
            );
        }
        [(_, bytes)] if is_archive(bytes) => return Ok(bytes.clone()),
        _ => {}
    }
    let pack = || {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (path, bytes) in files {
            // A form has no modes.
            let mode = if bytes.starts_with(b"#!") { 0o755 } else { 0o644 };
            let options =
                SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
            zip.start_file(path, options.unix_permissions(mode))?;
            zip.write_all(&bytes)?;
        }
        zip.finish().map(|packed| Bytes::from(packed.into_inner()))
    };
    pack().map_err(|fault| {
        Failure::invalid(format!("the files do not make one folder: {fault}")).param("files")
    })
}

/// Upload a skill
///
/// It must pass admission, as a skill from outside.
#[utoipa::path(post, path = "/v1/skills", operation_id = "create_hosted_skill", tag = "OpenAI", request_body(content = SkillFiles, content_type = "multipart/form-data"), responses((status = OK, description = "The skill", body = Object)))]
pub(super) async fn create(
    Extension(caller): Extension<Caller>,
    form: Form,
) -> Answer<Json<Value>> {
    let id = crate::new_id("skill_")?;
    let default = SkillVersion { number: 1, ..receive(&caller, &id, form).await? };
    let skill = Skill { id, created: default.created, default, latest: 1, count: 1 };
    let records = [skill.record(), versions::record(&skill.default)];
    caller
        .tenant
        .objects
        .change(move |table| records.iter().try_for_each(|record| table.put(record)))
        .await?;
    Ok(Json(skill.show()))
}

/// List the uploaded skills
#[utoipa::path(get, path = "/v1/skills", operation_id = "list_hosted_skills", tag = "OpenAI", params(Page), responses((status = OK, description = "One page", body = Object)))]
pub(super) async fn list(
    Extension(caller): Extension<Caller>,
    Query(page): Query<Page>,
) -> Answer<Json<Value>> {
    page.of_stored(&caller.tenant.objects, Listing::default(), Skill::show).await
}

/// Show an uploaded skill
#[utoipa::path(get, path = "/v1/skills/{id}", operation_id = "show_hosted_skill", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "The skill", body = Object)))]
pub(super) async fn show(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Json<Value>> {
    Ok(Json(Skill::find(&caller.tenant, &id).await?.show()))
}

/// Download a skill's default version
#[utoipa::path(get, path = "/v1/skills/{id}/content", operation_id = "download_hosted_skill", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "A zip", body = Binary, content_type = "application/zip")))]
pub(super) async fn content(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Response> {
    versions::download(&caller.tenant, &Skill::find(&caller.tenant, &id).await?.default).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SkillUpdate {
    /// A number, as text or as it is.
    default_version: Value,
}

/// Choose a skill's default version
#[utoipa::path(post, path = "/v1/skills/{id}", operation_id = "update_hosted_skill", tag = "OpenAI", params(("id" = String, Path)), request_body = SkillUpdate, responses((status = OK, description = "The skill", body = Object)))]
pub(super) async fn update(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Body(update): Body<SkillUpdate>,
) -> Answer<Json<Value>> {
    let version = versions::text_of(&update.default_version);
    caller.audit("default_skill_version", &format!("{id} {version}")).await?;
    let changed = caller.tenant.objects.change(move |table| {
        let Some(mut skill) = table.get::<Skill>(&id)? else {
            return Ok(Err(Failure::missing("skill")));
        };
        let Some(default) = table.get(&skill.version_id(Some(&version)))? else {
            return Ok(Err(Failure::missing("version of the skill").param("default_version")));
        };
        skill.default = default;
        table.put(&skill.record()).map(|()| Ok(Json(skill.show())))
    });
    changed.await?
}

/// Delete a skill and its versions
#[utoipa::path(delete, path = "/v1/skills/{id}", operation_id = "delete_hosted_skill", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "It is gone, except from the containers that have it", body = Object)))]
pub(super) async fn delete(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Json<Value>> {
    Skill::find(&caller.tenant, &id).await?;
    caller.audit("delete_skill", &id).await?;
    caller.tenant.objects.remove::<Skill>(&id).await?;
    Ok(Json(json!({ "id": id, "object": "skill.deleted", "deleted": true })))
}
