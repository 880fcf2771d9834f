//! Who is asking, and whether they may.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::app::App;
use crate::failure::{Answer, Failure};
use crate::tenant::Tenant;
use crate::tokens::hash;
use crate::{DEFAULT_WORKSPACE, Role};

/// What stands for an id in the token that is not stored.
const ADMIN: &str = "admin";

/// An authenticated request's way to its tenant.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) app: Arc<App>,
    pub(crate) tenant: Arc<Tenant>,
    pub(crate) role: Role,
    /// Its token's id.
    pub(crate) actor: String,
    /// Its token's name.
    pub(crate) name: String,
    /// That of a token which can be revoked.
    hash: Option<String>,
}

/// Lets through a request whose token has this role. With `None`, a public registry needs no token.
pub(crate) async fn require(
    State((app, role)): State<(Arc<App>, Option<Role>)>,
    mut request: Request,
    next: Next,
) -> Answer<Response> {
    let is_public = role.is_none() && app.settings.is_registry_public;
    let caller = match secret(request.headers()) {
        Some(secret) => identify(app, &secret).await?,
        None if is_public => Caller::new(app, DEFAULT_WORKSPACE, Role::Read, "anybody").await?,
        None => {
            if let Some(page) = page_for(&request) {
                return Ok(Redirect::to(&page).into_response());
            }
            return Err(Failure::new(
                StatusCode::UNAUTHORIZED,
                "send a token, as `Authorization: Bearer TOKEN`",
            ));
        }
    };
    let rate = if is_public { &caller.tenant.public_rate } else { &caller.tenant.rate };
    if rate.as_ref().is_some_and(|it| it.check().is_err()) {
        let message =
            format!("the workspace may make {} requests a second", caller.app.settings.rate);
        return Err(Failure::new(StatusCode::TOO_MANY_REQUESTS, message));
    }
    caller.require(role.unwrap_or(Role::Node), request.uri().path()).await?;
    let app = Arc::clone(&caller.app);
    request.extensions_mut().insert(caller);
    crate::guards::with_body(&app, request, next).await
}

/// A browser sends no token when a person opens a report's address, but the dashboard has one.
fn page_for(request: &Request) -> Option<String> {
    let id = request.uri().path().strip_prefix("/tasks/")?.strip_suffix("/report")?;
    let wants_page = request.headers().get(header::ACCEPT)?.to_str().ok()?.contains("text/html");
    (wants_page && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| format!("/#tasks/{id}"))
}

/// Installers put a token in a URL, which arrives as a user's name or password.
fn secret(headers: &HeaderMap) -> Option<String> {
    let (scheme, value) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(value.trim().into());
    }
    let pair = BASE64_STANDARD
        .decode(value.trim())
        .ok()
        .filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    String::from_utf8(pair).ok()?.rsplit(':').find(|it| !it.is_empty()).map(str::to_owned)
}

/// Only hashes are compared, so the time that it takes tells nothing of a secret.
async fn identify(app: Arc<App>, secret: &str) -> Answer<Caller> {
    let hash = hash(secret);
    if app.settings.admin_hash.as_ref() == Some(&hash) {
        return Caller::new(app, DEFAULT_WORKSPACE, Role::Admin, ADMIN).await;
    }
    let token = app.token(&hash).await?;
    let token = token.ok_or_else(|| {
        Failure::new(StatusCode::UNAUTHORIZED, "the token is unknown, or revoked")
    })?;
    let caller = Caller::new(app, &token.workspace, token.role, &token.id).await?;
    Ok(Caller { name: token.name.clone(), hash: Some(hash), ..caller })
}

impl Caller {
    async fn new(app: Arc<App>, workspace: &str, role: Role, actor: &str) -> Answer<Self> {
        let tenant = app.tenant(workspace).await?;
        tenant.watcher.wake().await;
        Ok(Self { tenant, app, role, actor: actor.into(), name: String::new(), hash: None })
    }

    pub(crate) async fn require(&self, role: Role, subject: &str) -> Answer<()> {
        if self.role >= role {
            return Ok(());
        }
        self.audit("forbidden", subject).await?;
        let message = format!("this needs the role `{role}`, and the token has `{}`", self.role);
        Err(Failure::new(StatusCode::FORBIDDEN, message))
    }

    pub(crate) fn mcp_folder(&self) -> PathBuf {
        self.tenant.folder.join("mcp").join(&self.actor)
    }

    /// Waits until the server stops or the token is revoked, which must end a long answer too.
    pub(crate) async fn ended(self) {
        let revoked = async {
            let Some(hash) = &self.hash else { return std::future::pending().await };
            while !matches!(self.app.token(hash).await, Ok(None)) {
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
        };
        self.app.stopped.run_until_cancelled(revoked).await;
    }

    /// It comes before the deed, so that nothing takes effect unrecorded.
    pub(crate) async fn audit(&self, action: &str, subject: &str) -> Answer<()> {
        Ok(self.app.database.audit([&self.tenant.name, &self.actor, action, subject]).await?)
    }
}
