use std::sync::Arc;

use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use hive_facade::routing::Confidence;
use hive_facade::skills::Skill;
use hive_facade::{Request, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::Page;
use crate::access::Caller;
use crate::failure::{Answer, Failure};
use crate::tenant::Tenant;

/// A larger catalog's size is worked out from so many of its skills.
const SAMPLE: usize = 100;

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

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Search {
    /// A request, or keywords.
    q: String,
    /// How many to give, up to 100. The default is 10.
    limit: Option<u32>,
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
    let matches =
        caller.tenant.hive.search(&search.q, search.limit.unwrap_or(10).min(100) as usize).await?;
    let found = matches.iter().map(|it| Found {
        skill: (&it.skill).into(),
        score: it.score,
        activate: it.confidence == Confidence::Sure,
    });
    Ok(Json(Matches { matches: found.collect() }).into_response())
}

#[derive(Deserialize, ToSchema)]
pub(super) struct Trial {
    message: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Routing {
    /// The skills whose instructions the model would get.
    activated: Vec<String>,
    /// Those that it would only be told of.
    listed: Vec<String>,
    prompt_tokens: usize,
    /// The same with every skill's instructions. Past 100 skills it is scaled up from a sample.
    tokens_with_all_skills: usize,
}

/// Show how a message would be routed, and what that saves
#[utoipa::path(post, path = "/route", tag = "Skills", request_body = Trial, responses((status = OK, description = "No model is asked", body = Routing)))]
pub(super) async fn route(
    Extension(caller): Extension<Caller>,
    Json(trial): Json<Trial>,
) -> Answer<Json<Routing>> {
    let (tenant, _slot) = (&caller.tenant, caller.slot()?);
    let preview = tenant.hive.prompt(Request::new(trial.message)).await?;
    let [activated, listed] = [preview.activated, preview.listed]
        .map(|it| it.iter().map(ToString::to_string).collect::<Vec<_>>());
    let catalog = tenant.hive.catalog().await?;
    let size = catalog.skills().len();
    let sample: Vec<String> = catalog
        .skills()
        .step_by(size.div_ceil(SAMPLE).max(1))
        .map(|it| it.name().to_string())
        .collect();
    let all = Box::pin(async { body_tokens(tenant, &sample).await * size / sample.len().max(1) });
    let others = tenant
        .catalog_tokens
        .get_with(size, all)
        .await
        .saturating_sub(body_tokens(tenant, &activated).await);
    let prompt_tokens = preview.prompt_tokens;
    Ok(Json(Routing {
        activated,
        listed,
        prompt_tokens,
        tokens_with_all_skills: prompt_tokens + others,
    }))
}

async fn body_tokens(tenant: &Tenant, names: &[String]) -> usize {
    let mut skills = Vec::new();
    for name in names {
        skills.extend(tenant.hive.skill(name).await.ok());
    }
    hive_io::blocking(move || skills.iter().map(|it| text::count_tokens(it.body())).sum()).await
}
