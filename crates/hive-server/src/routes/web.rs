//! The dashboard's own files, which hold no data and need no token.

use axum::Router;
use axum::http::header;
use axum::routing::get;

const HTML: &str = "text/html; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 12] = [
    ("/", HTML, include_str!("../../web/index.html")),
    ("/docs", HTML, include_str!("../../web/docs.html")),
    ("/web/style.css", "text/css; charset=utf-8", include_str!("../../web/style.css")),
    ("/web/icon.svg", "image/svg+xml", include_str!("../../web/icon.svg")),
    ("/web/api.js", SCRIPT, include_str!("../../web/api.js")),
    ("/web/app.js", SCRIPT, include_str!("../../web/app.js")),
    ("/web/docs.js", SCRIPT, include_str!("../../web/docs.js")),
    ("/web/dom.js", SCRIPT, include_str!("../../web/dom.js")),
    ("/web/operations.js", SCRIPT, include_str!("../../web/operations.js")),
    ("/web/plan.js", SCRIPT, include_str!("../../web/plan.js")),
    ("/web/skills.js", SCRIPT, include_str!("../../web/skills.js")),
    ("/web/tasks.js", SCRIPT, include_str!("../../web/tasks.js")),
];

pub(super) fn router() -> Router {
    let mut router = Router::new();
    for (path, kind, content) in FILES {
        router = router.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], content)));
    }
    router
}
