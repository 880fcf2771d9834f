//! OpenAI's API, for any model and with skills.

mod chat;
mod container_files;
mod containers;
mod delivery;
mod files;
mod options;
mod page;
mod responses;
mod skills;
mod wire;

use axum::extract::Path;
use axum::{Extension, Json};
use serde_json::{Value, json};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::access::Caller;

pub(crate) fn reading() -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(models))
        .routes(routes!(model))
        .routes(routes!(responses::show))
        .routes(routes!(responses::input_items))
        .routes(routes!(files::list))
        .routes(routes!(files::show))
        .routes(routes!(files::content))
        .routes(routes!(skills::list))
        .routes(routes!(skills::show))
        .routes(routes!(skills::content))
        .routes(routes!(skills::versions::list))
        .routes(routes!(skills::versions::show))
        .routes(routes!(skills::versions::content))
        .routes(routes!(containers::list))
        .routes(routes!(containers::show))
        .routes(routes!(container_files::list))
        .routes(routes!(container_files::show))
        .routes(routes!(container_files::content))
}

pub(crate) fn running() -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(chat::complete))
        .routes(routes!(responses::create))
        .routes(routes!(responses::cancel))
        .routes(routes!(responses::delete))
        .routes(routes!(files::create))
        .routes(routes!(files::delete))
        .routes(routes!(containers::create))
        .routes(routes!(containers::delete))
        .routes(routes!(container_files::create))
        .routes(routes!(container_files::delete))
}

pub(crate) fn publishing() -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(skills::create))
        .routes(routes!(skills::update, skills::delete))
        .routes(routes!(skills::versions::create))
        .routes(routes!(skills::versions::delete))
}

/// List the configured models
#[utoipa::path(get, path = "/v1/models", tag = "OpenAI", responses((status = OK, description = "Their aliases", body = Object)))]
async fn models(Extension(caller): Extension<Caller>) -> Json<Value> {
    Json(
        json!({ "object": "list", "data": caller.tenant.hive.models().map(describe).collect::<Value>() }),
    )
}

/// Show a model
#[utoipa::path(get, path = "/v1/models/{name}", tag = "OpenAI", params(("name" = String, Path)), responses((status = OK, description = "A name that is no alias stands for the default", body = Object)))]
async fn model(Path(name): Path<String>) -> Json<Value> {
    Json(describe(&name))
}

fn describe(model: &str) -> Value {
    json!({ "id": model, "object": "model", "created": 0, "owned_by": "hive" })
}
