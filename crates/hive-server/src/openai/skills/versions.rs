//! The versions of an uploaded skill, which are numbered from 1 and never change.

use axum::extract::{Path, Query};
use axum::response::Response;
use axum::{Extension, Json};
use serde_json::{Value, json};

use super::{Skill, SkillFiles, receive};
use crate::access::Caller;
use crate::database::{Listing, Object};
use crate::download::{self, Binary};
use crate::failure::{Answer, Failure};
use crate::openai::page::Page;
use crate::openai::wire::Form;
use crate::skill_store::SkillVersion;
use crate::tenant::Tenant;

/// They sort as the numbers do.
pub(super) fn id(skill: &str, number: u32) -> String {
    format!("{}{number:08x}", prefix(skill))
}

fn prefix(skill: &str) -> String {
    skill.replacen("skill_", "skillver_", 1)
}

/// OpenAI's guides give a version as a number, and its types as text.
pub(crate) fn text_of(version: &Value) -> String {
    version.as_str().map_or_else(|| version.to_string(), str::to_owned)
}

pub(super) fn record(version: &SkillVersion) -> Object {
    Object::new(&id(&version.skill, version.number), &version.skill, version)
}

pub(super) async fn download(
    tenant: &Tenant,
    SkillVersion { upload, .. }: &SkillVersion,
) -> Answer<Response> {
    download::send(upload.place(&tenant.folder), upload.zip_name()).await
}

fn describe(SkillVersion { skill, number, created, description, upload }: &SkillVersion) -> Value {
    json!({
        "id": id(skill, *number), "object": "skill.version", "skill_id": skill, "version": number.to_string(),
        "name": upload.name, "description": description, "created_at": created,
    })
}

async fn find(tenant: &Tenant, (skill, version): &(String, String)) -> Answer<SkillVersion> {
    Skill::find(tenant, skill).await?.version(tenant, Some(version)).await
}

/// Upload a new version of a skill
///
/// With the field `default` set to `true`, it becomes the default.
#[utoipa::path(post, path = "/v1/skills/{id}/versions", operation_id = "create_skill_version", tag = "OpenAI", params(("id" = String, Path)), request_body(content = SkillFiles, content_type = "multipart/form-data"), responses((status = OK, description = "The version", body = Object)))]
pub(crate) async fn create(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    mut form: Form,
) -> Answer<Json<Value>> {
    Skill::find(&caller.tenant, &id).await?;
    let is_default =
        form.take("default").map(|text| text.to_lowercase().parse::<bool>()).transpose();
    let is_default = is_default
        .map_err(|_| Failure::invalid("`default` must be true or false").param("default"))?;
    let mut version = receive(&caller, &id, form).await?;
    let added = caller.tenant.objects.change(move |table| {
        let Some(mut skill) = table.get::<Skill>(&id)? else {
            return Ok(Err(Failure::missing("skill")));
        };
        skill.count += 1;
        (version.number, skill.latest) = (skill.count, skill.count);
        if is_default == Some(true) {
            skill.default = version.clone();
        }
        table.put(&skill.record())?;
        table.put(&record(&version)).map(|()| Ok(Json(describe(&version))))
    });
    added.await?
}

/// List a skill's versions
#[utoipa::path(get, path = "/v1/skills/{id}/versions", operation_id = "list_skill_versions", tag = "OpenAI", params(("id" = String, Path), Page), responses((status = OK, description = "One page", body = Object)))]
pub(crate) async fn list(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(page): Query<Page>,
) -> Answer<Json<Value>> {
    Skill::find(&caller.tenant, &id).await?;
    page.of_stored(
        &caller.tenant.objects,
        Listing { prefix: prefix(&id), ..Listing::default() },
        describe,
    )
    .await
}

/// Show a version of a skill
#[utoipa::path(get, path = "/v1/skills/{id}/versions/{version}", operation_id = "show_skill_version", tag = "OpenAI", params(("id" = String, Path), ("version" = String, Path)), responses((status = OK, description = "The version", body = Object)))]
pub(crate) async fn show(
    Extension(caller): Extension<Caller>,
    Path(path): Path<(String, String)>,
) -> Answer<Json<Value>> {
    Ok(Json(describe(&find(&caller.tenant, &path).await?)))
}

/// Download a version of a skill
#[utoipa::path(get, path = "/v1/skills/{id}/versions/{version}/content", operation_id = "download_skill_version", tag = "OpenAI", params(("id" = String, Path), ("version" = String, Path)), responses((status = OK, description = "A zip", body = Binary, content_type = "application/zip")))]
pub(crate) async fn content(
    Extension(caller): Extension<Caller>,
    Path(path): Path<(String, String)>,
) -> Answer<Response> {
    download(&caller.tenant, &find(&caller.tenant, &path).await?).await
}

/// Delete a version of a skill
///
/// The default version can go only as the last one, and then the skill goes with it.
#[utoipa::path(delete, path = "/v1/skills/{id}/versions/{version}", operation_id = "delete_skill_version", tag = "OpenAI", params(("id" = String, Path), ("version" = String, Path)), responses((status = OK, description = "It is gone", body = Object)))]
pub(crate) async fn delete(
    Extension(caller): Extension<Caller>,
    Path(path): Path<(String, String)>,
) -> Answer<Json<Value>> {
    let SkillVersion { skill: skill_id, number, .. } = find(&caller.tenant, &path).await?;
    let version_id = id(&skill_id, number);
    caller.audit("delete_skill_version", &format!("{skill_id} {number}")).await?;
    let deleted = json!({ "id": version_id, "object": "skill.version.deleted", "deleted": true, "version": number.to_string() });
    let removed = caller.tenant.objects.change(move |table| {
        let Some(mut skill) = table.get::<Skill>(&skill_id)? else {
            return Ok(Err(Failure::missing("skill")));
        };
        let newest = Listing {
            prefix: prefix(&skill_id),
            is_descending: true,
            limit: Some(2),
            ..Listing::default()
        };
        match table.list::<SkillVersion>(&newest)?.iter().find(|other| other.number != number) {
            None => table.remove::<Skill>(&skill_id)?,
            Some(_) if skill.default.number == number => {
                return Ok(Err(Failure::invalid("that is the default version")
                    .hint("make another the default first")));
            }
            Some(latest) => {
                skill.latest = latest.number;
                table.put(&skill.record())?;
                table.remove::<SkillVersion>(&version_id)?;
            }
        }
        Ok(Ok(Json(deleted)))
    });
    removed.await?
}
