use hive_facade::cluster::NodePolicy;
use hive_facade::sharing::Release;
use hive_facade::{Error, ErrorKind, Result};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;

/// Changes the registry of a `hive serve`.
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
        let sent = self.send(Method::POST, &["skills"], query, release.archive.clone()).await;
        sent.map(drop)
            .map_err(|it| it.context(format_args!("cannot publish `{}`", release.manifest.name)))
    }

    /// Withdraws a version from new installs, or takes that back.
    pub async fn set_yanked(&self, name: &str, version: &str, is_yanked: bool) -> Result<()> {
        let method = if is_yanked { Method::PUT } else { Method::DELETE };
        self.send(method, &["skills", name, version, "yank"], None, Vec::new()).await.map(drop)
    }

    /// Sets the policy of the nodes whose tokens have this name, or for `all` of every node.
    /// It gives the number of those tokens.
    pub async fn set_policy(&self, node: &str, policy: &NodePolicy) -> Result<u64> {
        let body = policy.as_value().to_string().into_bytes();
        let answer = self.send(Method::PUT, &["policies", node], None, body).await?;
        Ok(answer["tokens"].as_u64().unwrap_or_default())
    }

    /// Removes such a policy.
    pub async fn remove_policy(&self, node: &str) -> Result<()> {
        self.send(Method::DELETE, &["policies", node], None, Vec::new()).await.map(drop)
    }

    /// Each policy as it is stored, by the nodes' name.
    pub async fn policies(&self) -> Result<serde_json::Map<String, Value>> {
        let answer = self.send(Method::GET, &["policies"], None, Vec::new()).await?;
        answer["policies"]
            .as_object()
            .cloned()
            .ok_or_else(|| Error::new(ErrorKind::Unavailable, "that is not a Hive registry"))
    }

    async fn send(
        &self,
        method: Method,
        path: &[&str],
        query: Option<&str>,
        body: Vec<u8>,
    ) -> Result<Value> {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("registry").extend(path);
        }
        url.set_query(query);
        let kind =
            if method == Method::POST { "application/octet-stream" } else { "application/json" };
        let request = self.http.request(method, url).bearer_auth(&self.token);
        let response = request.header(CONTENT_TYPE, kind).body(body).send().await;
        let response = response.map_err(|fault| {
            let fault = fault.without_url();
            let causes =
                std::iter::successors(Some(&fault as &dyn std::error::Error), |it| it.source());
            let cause = causes.last().map(ToString::to_string).unwrap_or_default();
            Error::new(ErrorKind::Unavailable, format!("cannot reach the registry: {cause}"))
        })?;
        let status = response.status();
        let answer: Value =
            serde_json::from_slice(&response.bytes().await.unwrap_or_default()).unwrap_or_default();
        let kind = match status {
            _ if status.is_success() => return Ok(answer),
            StatusCode::NOT_FOUND => ErrorKind::NotFound,
            _ if status.is_client_error() => ErrorKind::Refused,
            _ => ErrorKind::Unavailable,
        };
        let mut error = Error::new(
            kind,
            answer["error"]["message"]
                .as_str()
                .map_or_else(|| format!("HTTP {status}"), str::to_owned),
        );
        if let Some(hint) = answer["error"]["hint"].as_str() {
            error = error.with_hint(hint);
        }
        Err(error)
    }
}
