//! Every route, under the role that it needs. The OpenAPI document is made from the same list.

mod files;
mod nodes;
mod operations;
mod registry;
mod route;
mod skills;
mod tasks;
mod web;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde::Deserialize;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa::{IntoParams, OpenApi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::failure::Failure;
use crate::{Role, access, guards, mcp, openai};

#[derive(OpenApi)]
#[openapi(
    info(title = "Hive", description = "Skills, tasks and a registry. MCP is at /mcp."),
    components(schemas(Failure))
)]
struct Api;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Page {
    /// How many to give, up to 1,000. The default is 100.
    limit: Option<u32>,
    /// How many to skip.
    offset: Option<u32>,
}

impl Page {
    fn limit(&self) -> u32 {
        self.limit.unwrap_or(100).min(1000)
    }
}

pub(crate) fn router(app: &Arc<App>) -> Router {
    let read = OpenApiRouter::new()
        .routes(routes!(skills::list))
        .routes(routes!(skills::show))
        .routes(routes!(skills::search))
        .routes(routes!(skills::file))
        .routes(routes!(route::route))
        .routes(routes!(tasks::list))
        .routes(routes!(tasks::show))
        .routes(routes!(tasks::report))
        .routes(routes!(files::download))
        .routes(routes!(files::output))
        .routes(routes!(operations::events))
        .routes(routes!(operations::approvals))
        .routes(routes!(operations::status))
        .routes(routes!(operations::usage))
        .routes(routes!(operations::metrics))
        .routes(routes!(registry::search))
        .merge(openai::reading())
        .route_service("/mcp", mcp::service());
    let run = OpenApiRouter::new()
        .routes(routes!(tasks::create))
        .routes(routes!(tasks::cancel))
        .routes(routes!(tasks::resume))
        .routes(routes!(files::upload))
        .routes(routes!(tasks::delete))
        .merge(openai::running());
    let publish = OpenApiRouter::new()
        .routes(routes!(registry::publish))
        .routes(routes!(registry::yank, registry::unyank))
        .merge(openai::publishing());
    let admin = OpenApiRouter::new()
        .routes(routes!(operations::answer))
        .routes(routes!(operations::audit))
        .routes(routes!(nodes::policies))
        .routes(routes!(nodes::set_policy, nodes::remove_policy));
    let index =
        OpenApiRouter::new().routes(routes!(registry::index)).routes(routes!(registry::archive));

    let groups = [
        (read, Some(Role::Read)),
        (run, Some(Role::Run)),
        (publish, Some(Role::Publish)),
        (admin, Some(Role::Admin)),
        (OpenApiRouter::new().routes(routes!(nodes::feed)), Some(Role::Node)),
        (index, None),
    ];
    let health =
        OpenApiRouter::new().routes(routes!(operations::health)).layer(Extension(Arc::clone(app)));
    let mut all = OpenApiRouter::with_openapi(Api::openapi()).merge(health);
    for (mut group, role) in groups {
        describe_access(group.get_openapi_mut(), role.unwrap_or(Role::Node));
        let access = from_fn_with_state((Arc::clone(app), role), access::require);
        all = all.merge(group.route_layer(access));
    }
    let (router, mut document) = all.split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    let document = Arc::new(document);
    router
        .route("/openapi.json", get(async move || Json(document)))
        .merge(web::router())
        .fallback(async || Failure::missing("route").hint("/docs lists those that Hive has"))
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(Arc::clone(app), guards::outermost))
}

fn describe_access(document: &mut utoipa::openapi::OpenApi, role: Role) {
    let content = Content::new(Some(Ref::from_schema_name("Failure")));
    let failure = ResponseBuilder::new()
        .description("A refusal, with its reason")
        .content("application/json", content)
        .build();
    for item in document.paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten()
        {
            operation.security = Some(vec![SecurityRequirement::new("token", [role.to_string()])]);
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
    }
}
