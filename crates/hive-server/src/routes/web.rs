//! The dashboard's own files, which hold no data and need no token.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Pairs each name in the folder `web` with that file's text.
macro_rules! embed {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../web/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "index.html",
    "docs.html",
    "app.js",
    "core/account.js",
    "core/actions.js",
    "core/activity.js",
    "core/address.js",
    "core/api.js",
    "core/connection.js",
    "core/draw.js",
    "core/lit.js",
    "core/load.js",
    "docs.js",
    "icon.svg",
    "pages/approvals.js",
    "pages/health.js",
    "pages/sign-in.js",
    "pages/skills.js",
    "pages/source.js",
    "pages/tasks.js",
    "parts/approvals.js",
    "parts/browser.js",
    "parts/files.js",
    "parts/graph.js",
    "parts/parts.css",
    "parts/report.js",
    "parts/task.js",
    "parts/widgets.js",
    "style.css",
    "try/composer.js",
    "try/conversation.js",
    "try/draft.js",
    "try/intent-form.js",
    "try/page.js",
    "try/routing.js",
    "try/try.css",
    "try/turn.js",
    "vendor/lit-html-3.3.3/LICENSE",
    "vendor/lit-html-3.3.3/directive-helpers.js",
    "vendor/lit-html-3.3.3/directive.js",
    "vendor/lit-html-3.3.3/directives/keyed.js",
    "vendor/lit-html-3.3.3/directives/live.js",
    "vendor/lit-html-3.3.3/directives/repeat.js",
    "vendor/lit-html-3.3.3/lit-html.js",
];

pub(super) fn router() -> Router {
    let mut router = Router::new();
    for &(name, content) in FILES {
        let path = match name {
            "index.html" => "/".to_owned(),
            "docs.html" => "/docs".to_owned(),
            _ => format!("/web/{name}"),
        };
        let kind = content_type(name);
        router = router.route(&path, get(async move || ([(header::CONTENT_TYPE, kind)], content)));
    }
    router
}

fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    }
}
