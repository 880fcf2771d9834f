use std::sync::Arc;

use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use hive_facade::routing::{Confidence, Match};
use hive_facade::skills::Skill;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::Page;
use super::files::Wanted;
use crate::access::Caller;
use crate::download::{self, Binary};
use crate::failure::{Answer, Failure};

#[derive(Serialize, ToSchema)]
pub(super) struct Summary<'a> {
    name: &'a str,
    description: &'a str,
    version: Option<&'a str>,
    tags: &'a [String],
}

#[derive(Serialize, ToSchema)]
pub(super) struct SkillList<'a> {
    skills: Vec<Summary<'a>>,
    total: usize,
}

impl<'a> From<&'a Arc<Skill>> for Summary<'a> {
    fn from(skill: &'a Arc<Skill>) -> Self {
        let manifest = skill.manifest();
        Self {
            name: manifest.name.as_str(),
            description: &manifest.description,
            version: manifest.version.as_deref(),
            tags: &manifest.tags,
        }
    }
}

/// List the skills, by name
#[utoipa::path(get, path = "/skills", operation_id = "list_skills", tag = "Skills", params(Page), responses((status = OK, description = "One page", body = SkillList)))]
pub(super) async fn list(
    Extension(caller): Extension<Caller>,
    Query(page): Query<Page>,
) -> Answer<Response> {
    let catalog = caller.tenant.hive.catalog().await?;
    let skills =
        catalog.skills().skip(page.offset.unwrap_or(0) as usize).take(page.limit() as usize);
    Ok(Json(SkillList {
        skills: skills.map(Summary::from).collect(),
        total: catalog.skills().len(),
    })
    .into_response())
}

/// Show one skill
///
/// Its manifest, with `body`, `files`, `versions` and admission's `judgement`.
#[utoipa::path(get, path = "/skills/{name}", operation_id = "show_skill", tag = "Skills",
    params(("name" = String, Path, description = "NAME or NAME@RANGE", example = "help")),
    responses((status = OK, description = "The skill", body = Object)))]
pub(super) async fn show(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
) -> Answer<Json<Value>> {
    let hive = &caller.tenant.hive;
    let catalog = hive.catalog().await?;
    let skill = catalog.select(&name).ok_or_else(|| Failure::missing("skill"))?;
    let versions = catalog.all().iter().filter(|it| it.name() == skill.name());
    let versions: Vec<_> = versions.filter_map(|it| it.manifest().version.as_ref()).collect();
    let active = hive.skill(&name).await?;
    let mut document = json!(active.skill().manifest());
    document["body"] = active.body().into();
    document["files"] = active.files().into();
    document["versions"] = json!(versions);
    document["judgement"] = json!(hive.judgement(&name).await?);
    Ok(Json(document))
}

/// Download one of a skill's files
#[utoipa::path(get, path = "/skills/{name}/file", operation_id = "download_skill_file", tag = "Skills", params(("name" = String, Path, example = "help"), Wanted),
    responses((status = OK, description = "Its bytes", body = Binary, content_type = "*/*")))]
pub(super) async fn file(
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    Query(Wanted { path }): Query<Wanted>,
) -> Answer<Response> {
    let hive = &caller.tenant.hive;
    hive.catalog().await?.select(&name).ok_or_else(|| Failure::missing("skill"))?;
    let skill = hive.skill(&name).await?;
    // The list has no hidden file, such as a `.env`.
    if !skill.files().contains(&path) && !["SKILL.md", "skill.json"].contains(&&*path) {
        return Err(Failure::missing("file"));
    }
    download::send(skill.skill().folder().into(), path).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Search {
    /// A request, or keywords.
    q: String,
    /// How many to give, up to 100. The default is 10.
    limit: Option<u32>,
    /// Also give, after the others, those whose name, tags or description only contain the text.
    partial: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Matches<'a> {
    matches: Vec<Found<'a>>,
}

#[derive(Serialize, ToSchema)]
struct Found<'a> {
    #[serde(flatten)]
    skill: Summary<'a>,
    score: f32,
    /// Whether routing would activate it.
    activate: bool,
}

/// Rank the skills for a query
#[utoipa::path(get, path = "/search", tag = "Skills", params(Search), responses((status = OK, description = "The best first", body = Matches)))]
pub(super) async fn search(
    Extension(caller): Extension<Caller>,
    Query(search): Query<Search>,
) -> Answer<Response> {
    let (hive, limit) = (&caller.tenant.hive, search.limit.unwrap_or(10).min(100) as usize);
    let matches = hive.search(&search.q, limit).await?;
    // Putting a workspace's catalog together takes far longer than the search.
    let catalog = if search.partial == Some(true) { Some(hive.catalog().await?) } else { None };
    let mut found = Vec::new();
    for Match { skill, score, confidence, .. } in &matches {
        found.push(Found {
            skill: skill.into(),
            score: *score,
            activate: *confidence == Confidence::Sure,
        });
    }
    let part = search.q.trim().to_lowercase();
    if let Some(catalog) = &catalog
        && !part.is_empty()
    {
        let has_part = |text: &str| text.to_lowercase().contains(&part);
        let others = catalog.skills().map(Summary::from).filter(|skill| {
            (has_part(skill.name)
                || has_part(skill.description)
                || skill.tags.iter().any(|tag| has_part(tag)))
                && matches.iter().all(|it| it.skill.name().as_str() != skill.name)
        });
        let mut others: Vec<_> = others.collect();
        others.sort_by_key(|skill| !has_part(skill.name));
        found.extend(others.into_iter().map(|skill| Found { skill, score: 0.0, activate: false }));
        found.truncate(limit);
    }
    Ok(Json(Matches { matches: found }).into_response())
}
