use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use hive_facade::Setting;
use hive_facade::routing::{Bm25, Document, Matcher};
use hive_facade::skills::Manifest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use crate::access::Caller;
use crate::download::Binary;
use crate::failure::{Answer, Failure};
use crate::registry::{Listed, PublishResult};
use crate::{Role, skill_store};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Override {
    /// Publish it whatever its verdict. This needs the role `admin`. Whoever runs it still judges it.
    approve: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Published {
    name: String,
    version: Option<String>,
    /// Of the archive that is served.
    digest: String,
}

/// Publish a version of a skill
///
/// The body is a .tar.gz or a .zip of one skill. It must pass admission, and can never change.
#[utoipa::path(post, path = "/registry/skills", tag = "Registry", params(Override), request_body(content = Binary, content_type = "application/octet-stream"), responses(
    (status = CREATED, description = "It is new", body = Published),
    (status = OK, description = "It was there already", body = Published),
))]
pub(super) async fn publish(
    Extension(caller): Extension<Caller>,
    Query(Override { approve }): Query<Override>,
    archive: Bytes,
) -> Answer<(StatusCode, Json<Published>)> {
    let _slot = caller.slot()?;
    let release = skill_store::unpack(&caller, archive).await?;
    let Manifest { name, version, .. } = &release.manifest;
    let published = Published {
        name: name.to_string(),
        version: version.clone(),
        digest: release.digest.to_string(),
    };
    let subject = format!("{name}@{} {}", version.as_deref().unwrap_or_default(), release.digest);
    match release.judgement.refusal(name) {
        None => caller.audit("publish", &subject).await?,
        Some(_) if approve == Some(true) => {
            caller.require(Role::Admin, &subject).await?;
            caller.audit("publish_past_verdict", &subject).await?;
        }
        Some(refusal) => {
            caller.audit("refuse_publish", &subject).await?;
            return Err(refusal
                .with_hint(format!(
                    "`hive scan` shows all the findings; an admin can publish with {}",
                    Setting::ApprovedRelease
                ))
                .into());
        }
    }
    let status = match caller.tenant.registry.publish(release, &caller.actor).await {
        Ok(PublishResult::New) => Ok(StatusCode::CREATED),
        Ok(PublishResult::Same) => Ok(StatusCode::OK),
        Ok(PublishResult::Taken) => Err(Failure::new(
            StatusCode::CONFLICT,
            "that version is published with other content; raise the version",
        )),
        Err(error) => Err(error.into()),
    };
    if status.is_err() {
        caller.audit("publish_failed", &subject).await?;
    }
    let status = status?;
    announce(
        &caller,
        "published",
        &published.name,
        published.version.as_deref().unwrap_or_default(),
    )
    .await?;
    Ok((status, Json(published)))
}

async fn announce(caller: &Caller, event: &str, name: &str, version: &str) -> Answer<()> {
    caller.tenant.hive.reload().await?;
    caller.tenant.events.publish(None, json!({ "event": event, "name": name, "version": version }));
    Ok(())
}

/// Yank a version
///
/// New installs, nodes and the servers' runs pass it over. A lock file still gets it.
#[utoipa::path(put, path = "/registry/skills/{name}/{version}/yank", tag = "Registry", params(("name" = String, Path), ("version" = String, Path)), responses((status = NO_CONTENT, description = "It is yanked")))]
pub(super) async fn yank(
    Extension(caller): Extension<Caller>,
    Path((name, version)): Path<(String, String)>,
) -> Answer<StatusCode> {
    set_yanked(&caller, &name, &version, true).await
}

/// Take a yank back
#[utoipa::path(delete, path = "/registry/skills/{name}/{version}/yank", tag = "Registry", params(("name" = String, Path), ("version" = String, Path)), responses((status = NO_CONTENT, description = "It is offered again")))]
pub(super) async fn unyank(
    Extension(caller): Extension<Caller>,
    Path((name, version)): Path<(String, String)>,
) -> Answer<StatusCode> {
    set_yanked(&caller, &name, &version, false).await
}

async fn set_yanked(
    caller: &Caller,
    name: &str,
    version: &str,
    is_yanked: bool,
) -> Answer<StatusCode> {
    caller.audit(if is_yanked { "yank" } else { "unyank" }, &format!("{name}@{version}")).await?;
    if !caller.tenant.registry.set_yanked(name, version, is_yanked).await? {
        caller.audit("yank_failed", &format!("{name}@{version}")).await?;
        return Err(Failure::missing("version"));
    }
    announce(caller, if is_yanked { "yanked" } else { "unyanked" }, name, version).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Keywords {
    /// Without it, all are listed by name.
    q: Option<String>,
}

/// Search the published skills
///
/// `skills[]` of `name`, `description`, `tags` and `versions[]`: `version`, `digest`, `yanked`, `published`, `permissions`, `judgement`.
#[utoipa::path(get, path = "/registry/skills", operation_id = "search_registry", tag = "Registry", params(Keywords), responses((status = OK, description = "The best first", body = Object)))]
pub(super) async fn search(
    Extension(caller): Extension<Caller>,
    Query(Keywords { q }): Query<Keywords>,
) -> Answer<Json<Value>> {
    let listing = caller.tenant.registry.list().await?;
    let search = move || {
        let mut skills: Vec<&[Listed]> = listing.skills().collect();
        if let Some(query) = q.filter(|it| !it.trim().is_empty()) {
            let manifests: Vec<Manifest> =
                skills.iter().map(|it| it[0].record.manifest()).collect();
            let index = Bm25.index(&mut manifests.iter().map(|it| Document::new(it, "")));
            skills = index.rank(&query, 100).iter().map(|hit| skills[hit.document]).collect();
        }
        let version = |Listed { record: it, is_yanked, .. }: &Listed| json!({ "version": it.version, "digest": it.digest, "yanked": is_yanked, "published": it.published, "permissions": it.permissions, "judgement": it.judgement });
        let skill = |versions: &[Listed]| {
            let newest = &versions[0].record;
            json!({ "name": newest.name, "description": newest.description, "tags": newest.tags, "versions": versions.iter().map(version).collect::<Value>() })
        };
        json!({ "skills": skills.into_iter().map(skill).collect::<Value>() })
    };
    Ok(Json(hive_io::blocking(search).await))
}

/// Give the well-known index
///
/// With --public-registry, a request with no token gets the default workspace's.
#[utoipa::path(get, path = "/.well-known/agent-skills/index.json", tag = "Registry", responses((status = OK, description = "Version 0.2.0 of the format", body = Object)))]
pub(super) async fn index(Extension(caller): Extension<Caller>) -> Answer<Json<Value>> {
    Ok(Json(caller.tenant.registry.list().await?.index()))
}

/// Download an archive that the index names
#[utoipa::path(get, path = "/.well-known/agent-skills/archives/{file}", tag = "Registry", params(("file" = String, Path)), responses((status = OK, description = "A .tar.gz", body = Binary, content_type = "application/gzip")))]
pub(super) async fn archive(
    Extension(caller): Extension<Caller>,
    Path(file): Path<String>,
) -> Answer<Response> {
    let digest = file.strip_suffix(".tar.gz").and_then(|it| format!("sha256:{it}").parse().ok());
    let archive =
        caller.tenant.registry.archive(digest.ok_or_else(|| Failure::missing("archive"))?).await?;
    Ok((
        [(header::CONTENT_TYPE, "application/gzip")],
        archive.ok_or_else(|| Failure::missing("archive"))?,
    )
        .into_response())
}
