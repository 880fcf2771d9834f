use hive_facade::{Error, ErrorKind, Release, Result};
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;

/// Publishes to the registry of a `hive serve`.
#[derive(Clone)]
pub struct RegistryClient {
    http: reqwest::Client,
    base: Url,
    token: String,
}

impl RegistryClient {
    /// A client for the server at this URL.
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let wrong = |why: String| {
            Error::new(ErrorKind::InvalidInput, format!("cannot use the registry's URL: {why}"))
        };
        let base = Url::parse(url).map_err(|it| wrong(it.to_string()))?;
        let http = reqwest::Client::builder().timeout(std::time::Duration::from_mins(10)).build();
        Ok(Self {
            http: http.map_err(|it| wrong(it.to_string()))?,
            base,
            token: token.trim().into(),
        })
    }

    /// Publishes one version. An admin's `approve` lets it in whatever its verdict.
    pub async fn publish(&self, release: &Release, approve: bool) -> Result<()> {
        let query = approve.then_some("approve=true");
        let sent = self.send(Method::POST, &[], query, release.archive.clone()).await;
        sent.map_err(|it| it.context(format_args!("cannot publish `{}`", release.manifest.name)))
    }

    /// Withdraws a version from new installs, or takes that back.
    pub async fn set_yanked(&self, name: &str, version: &str, is_yanked: bool) -> Result<()> {
        let method = if is_yanked { Method::PUT } else { Method::DELETE };
        self.send(method, &[name, version, "yank"], None, Vec::new()).await
    }

    async fn send(
        &self,
        method: Method,
        path: &[&str],
        query: Option<&str>,
        body: Vec<u8>,
    ) -> Result<()> {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["registry", "skills"]).extend(path);
        }
        url.set_query(query);
        let response =
            self.http.request(method, url).bearer_auth(&self.token).body(body).send().await;
        let response = response.map_err(|fault| {
            let fault = fault.without_url();
            let causes =
                std::iter::successors(Some(&fault as &dyn std::error::Error), |it| it.source());
            let cause = causes.last().map(ToString::to_string).unwrap_or_default();
            Error::new(ErrorKind::Unavailable, format!("cannot reach the registry: {cause}"))
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        let answer: Value =
            serde_json::from_slice(&response.bytes().await.unwrap_or_default()).unwrap_or_default();
        let kind = match status {
            StatusCode::NOT_FOUND => ErrorKind::NotFound,
            _ if status.is_client_error() => ErrorKind::Refused,
            _ => ErrorKind::Unavailable,
        };
        let error = Error::new(
            kind,
            answer["error"]["message"]
                .as_str()
                .map_or_else(|| format!("HTTP {status}"), str::to_owned),
        );
        Err(answer["error"]["hint"].as_str().into_iter().fold(error, Error::with_hint))
    }
}
