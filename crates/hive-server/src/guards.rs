//! What every request passes through.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{MatchedPath, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use hive_facade::Setting;
use tokio::time::{Instant, timeout_at};

use crate::app::App;
use crate::failure::{Answer, Failure};

pub(crate) const MAX_JSON_BYTES: usize = 8 << 20;
const MAX_FILE_BYTES: usize = 64 << 20;
/// For a request's head, and for the start of its body.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
const MIN_BYTES_A_SECOND: usize = 16 << 10;
const POLICY: &str = "default-src 'self'; img-src 'self' blob:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

pub(crate) async fn outermost(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Response {
    let route =
        request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str).to_owned();
    let mut response = match check_site(&app, &request) {
        Ok(()) => with_reason(next.run(request).await).await,
        Err(failure) => failure.into_response(),
    };
    if response.status() == StatusCode::INTERNAL_SERVER_ERROR && app.disk.is_to_blame().await {
        response = crate::disk::full().into_response();
    }
    response.headers_mut().extend(
        [
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-store"),
        ]
        .map(|(name, value)| (name, HeaderValue::from_static(value))),
    );
    app.metrics
        .requests
        .get_or_create(&[("route", route), ("status", response.status().as_str().into())])
        .inc();
    response
}

/// A page on another site can reach loopback: by its own name, pointed here, or with its `Origin`.
fn check_site(app: &App, request: &Request) -> Answer<()> {
    let text =
        |name| request.headers().get(name).map(|it: &HeaderValue| it.to_str().unwrap_or_default());
    let name =
        |authority: &str| authority.parse::<Authority>().ok().map(|it| it.host().to_lowercase());
    let is_named = |name: &String| app.settings.hosts.contains(name);
    let is_ours = |name: String| {
        name == "localhost"
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || is_named(&name)
    };
    let host = text(header::HOST).unwrap_or_default();
    if !name(host).is_some_and(is_ours) {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            format!(
                "this server does not answer to that Host; start it with {}",
                Setting::ServerHost("NAME")
            ),
        ));
    }
    let is_same_site = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, it)| {
            it.eq_ignore_ascii_case(host) || name(it).as_ref().is_some_and(is_named)
        })
    };
    if !text(header::ORIGIN).is_none_or(is_same_site) {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            "pages of that Origin may not use this server",
        ));
    }
    Ok(())
}

/// The framework's own refusals are plain text, or empty.
async fn with_reason(response: Response) -> Response {
    let is_json =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|it| it == "application/json");
    if is_json || !response.status().is_client_error() {
        return response;
    }
    let (parts, body) = response.into_parts();
    let text = axum::body::to_bytes(body, 1 << 16).await.unwrap_or_default();
    let text = Some(String::from_utf8_lossy(&text).into_owned()).filter(|it| !it.is_empty());
    let mut response = Failure::new(parts.status, text.unwrap_or_else(|| parts.status.to_string()))
        .into_response();
    response
        .headers_mut()
        .extend(parts.headers.get(header::ALLOW).map(|it| (header::ALLOW, it.clone())));
    response
}

/// Reads the whole body first, within its limits of size, pace and the server's memory.
pub(crate) async fn with_body(app: &App, request: Request, next: Next) -> Answer<Response> {
    if request.body().is_end_stream() {
        return Ok(next.run(request).await);
    }
    let path = request.uri().path();
    let takes_files = matches!(path, "/uploads" | "/registry/skills") || path.starts_with("/v1/");
    let limit = if takes_files { MAX_FILE_BYTES } else { MAX_JSON_BYTES };
    let too_large = || {
        Failure::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is larger than {} MiB", limit >> 20),
        )
    };
    if request.body().size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let ((parts, body), began) = (request.into_parts(), Instant::now());
    let take = |kibibytes: usize| {
        let taken = app.bodies.try_acquire_many(u32::try_from(kibibytes).unwrap_or(u32::MAX));
        taken.map_err(|_| {
            Failure::new(StatusCode::SERVICE_UNAVAILABLE, "too many large requests are in flight")
        })
    };
    let (mut chunks, mut bytes, mut room) = (body.into_data_stream(), Vec::new(), take(0)?);
    loop {
        let deadline =
            began + PATIENCE + Duration::from_secs((bytes.len() / MIN_BYTES_A_SECOND) as u64);
        let chunk = timeout_at(deadline.min(Instant::now() + PATIENCE), chunks.next()).await;
        let chunk = chunk
            .map_err(|_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))?;
        let Some(chunk) =
            chunk.transpose().map_err(|_| Failure::invalid("the body is broken off"))?
        else {
            break;
        };
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        let owed = (bytes.len() + chunk.len()).div_ceil(1024) - room.num_permits();
        room.merge(take(owed)?);
        bytes.extend_from_slice(&chunk);
    }
    Ok(next.run(Request::from_parts(parts, Body::from(bytes))).await)
}
