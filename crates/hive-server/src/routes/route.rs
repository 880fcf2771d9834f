//! How a message would be routed, for a person to read or for a client's own loop.

use axum::{Extension, Json};
use hive_facade::{Preview, Request, Warnings, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::access::Caller;
use crate::failure::{Answer, Failure};
use crate::folder;
use crate::tenant::Tenant;

/// A larger catalog's size is worked out from so many of its skills.
const SAMPLE: usize = 100;
/// So many of the best matches get their reasons, besides the activated skills.
const EXPLAINED: usize = 8;

#[derive(Deserialize, ToSchema)]
pub(super) struct Trial {
    message: String,
    /// The names of the files that come with it. They count by their type.
    #[serde(default)]
    files: Vec<String>,
    #[serde(default)]
    #[schema(inline)]
    include: Vec<Extra>,
}

#[derive(Deserialize, ToSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Extra {
    Instructions,
    Tools,
    Reasons,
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
    warnings: Vec<String>,
    /// What to add to the system prompt of a loop of your own.
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<String>,
    /// The tools that go with the instructions. `/mcp` runs them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Object>>)]
    tools: Option<Value>,
    /// The best match first.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(inline)]
    reasons: Option<Vec<Candidate>>,
}

#[derive(Serialize, ToSchema)]
struct Candidate {
    name: String,
    description: String,
    /// `activated`, `listed`, `unlisted` or `denied`.
    state: &'static str,
    score: f32,
    /// The score from which a skill is activated.
    needed: Option<f32>,
    /// The parts of the score, each with its `text`, `field` and `score`.
    #[schema(value_type = Vec<Object>)]
    words: Value,
    /// Why admission does not allow it.
    refusal: Option<String>,
}

/// Show how a message would be routed, and what that saves
#[utoipa::path(post, path = "/route", tag = "Skills", request_body = Trial, responses((status = OK, description = "No model is asked", body = Routing)))]
pub(super) async fn route(
    Extension(caller): Extension<Caller>,
    Json(trial): Json<Trial>,
) -> Answer<Json<Routing>> {
    let (tenant, _slot) = (&caller.tenant, caller.slot()?);
    if !trial.files.iter().all(|name| folder::is_file_name(name)) {
        return Err(Failure::invalid("`files` takes names, with no folder").param("files"));
    }
    let request = Request::new(&trial.message).file_names_only(trial.files);
    let warnings = Warnings::default();
    let heard = warnings.clone();
    let preview =
        tenant.hive.prompt(request.clone().on_event(move |event| heard.note(&event))).await?;
    let [activated, listed] = [&preview.activated, &preview.listed]
        .map(|names| names.iter().map(ToString::to_string).collect::<Vec<_>>());
    let others =
        catalog_tokens(tenant).await?.saturating_sub(body_tokens(tenant, &activated).await);
    let mut routing = Routing {
        activated,
        listed,
        prompt_tokens: preview.prompt_tokens,
        tokens_with_all_skills: preview.prompt_tokens + others,
        warnings: warnings.take(),
        instructions: None,
        tools: None,
        reasons: None,
    };
    let wants = |extra| trial.include.contains(&extra);
    if wants(Extra::Instructions) || wants(Extra::Tools) {
        let request = request.client_driven().workdir(caller.mcp_folder());
        let bench = Box::pin(tenant.hive.workbench(request)).await?;
        let specs = || bench.fixed_tools().iter().map(|tool| json!(tool.spec())).collect();
        routing.instructions = wants(Extra::Instructions).then(|| bench.instructions());
        routing.tools = wants(Extra::Tools).then(specs);
    }
    if wants(Extra::Reasons) {
        routing.reasons = Some(candidates(tenant, &trial.message, &preview).await?);
    }
    Ok(Json(routing))
}

async fn candidates(tenant: &Tenant, message: &str, preview: &Preview) -> Answer<Vec<Candidate>> {
    let (hive, catalog) = (&tenant.hive, tenant.hive.catalog().await?);
    let mut skills: Vec<_> =
        hive.search(message, EXPLAINED).await?.into_iter().map(|found| found.skill).collect();
    for name in preview.activated.iter().rev() {
        if skills.iter().all(|skill| skill.name() != name) {
            skills.splice(..0, catalog.select(name.as_str()).cloned());
        }
    }
    let mut candidates = Vec::new();
    for skill in skills {
        let name = skill.name();
        let explanation = hive.explain(message, name.as_str()).await?;
        let judgement = hive.judgement(name.as_str()).await.ok();
        let refusal = judgement.and_then(|judgement| judgement.refusal(name));
        let state = match refusal {
            _ if preview.activated.contains(name) => "activated",
            Some(_) => "denied",
            None if preview.listed.contains(name) => "listed",
            None => "unlisted",
        };
        candidates.push(Candidate {
            name: name.to_string(),
            description: skill.manifest().description.clone(),
            state,
            score: explanation.score(),
            needed: explanation.needed,
            words: json!(explanation.reasons),
            refusal: refusal.map(|refusal| refusal.message().into()),
        });
    }
    Ok(candidates)
}

async fn catalog_tokens(tenant: &Tenant) -> Answer<usize> {
    let catalog = tenant.hive.catalog().await?;
    let size = catalog.skills().len();
    let sample = catalog.skills().step_by(size.div_ceil(SAMPLE).max(1));
    let sample: Vec<String> = sample.map(|skill| skill.name().to_string()).collect();
    let all = Box::pin(async { body_tokens(tenant, &sample).await * size / sample.len().max(1) });
    Ok(tenant.catalog_tokens.get_with(size, all).await)
}

async fn body_tokens(tenant: &Tenant, names: &[String]) -> usize {
    let mut skills = Vec::new();
    for name in names {
        skills.extend(tenant.hive.skill(name).await.ok());
    }
    hive_io::blocking(move || skills.iter().map(|it| text::count_tokens(it.body())).sum()).await
}
