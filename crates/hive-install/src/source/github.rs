//! GitHub's search API. Its search of code needs a token; that of repositories does not.

use hive_core::{Error, ErrorKind, Manifest, Result, SkillName};
use reqwest::StatusCode;
use serde_json::Value;
use url::Url;

use super::Fetcher;
use super::http::unavailable;

/// GitHub takes 256 characters, besides the qualifiers.
const MAX_QUERY_CHARACTERS: usize = 200;
const MAX_RESPONSE_BYTES: u64 = 8 * 1024 * 1024;

impl Fetcher {
    /// What the API at `api` finds for some text, each with the source that `add` takes.
    pub async fn search_github(
        &self,
        api: &str,
        token: Option<&str>,
        text: &str,
    ) -> Result<Vec<(Manifest, String)>> {
        // In lower case and without punctuation, no word is a qualifier or an operator.
        let text: String = text.to_lowercase().chars().take(MAX_QUERY_CHARACTERS).collect();
        let words: Vec<&str> =
            text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let (kind, qualifier) = if token.is_some() {
            ("code", "filename:SKILL.md")
        } else {
            ("repositories", "topic:agent-skills")
        };
        let query = [("q", format!("{} {qualifier}", words.join(" "))), ("per_page", "30".into())];
        let url =
            Url::parse_with_params(&format!("{}/search/{kind}", api.trim_end_matches('/')), query)
                .map_err(|fault| {
                    Error::new(ErrorKind::Config, format!("GitHub's address is wrong: {fault}"))
                })?;
        let response = self.http.send(&url, MAX_RESPONSE_BYTES, |request| {
            let request = request
                .header("accept", "application/vnd.github.text-match+json")
                .header("x-github-api-version", "2022-11-28");
            if let Some(token) = token { request.bearer_auth(token) } else { request }
        });
        match response.await? {
            (StatusCode::OK, bytes) => {
                let found: Value = serde_json::from_slice(&bytes)
                    .map_err(|_| unavailable(&url, "its answer is not JSON"))?;
                Ok(found["items"].as_array().into_iter().flatten().filter_map(candidate).collect())
            }
            (StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS, _) => {
                Err(unavailable(&url, "its rate limit is used up")
                    .with_hint("wait a minute, or set GITHUB_TOKEN"))
            }
            (status, _) => Err(unavailable(&url, &format!("HTTP {status}"))),
        }
    }
}

fn candidate(item: &Value) -> Option<(Manifest, String)> {
    let repository = item.get("repository").unwrap_or(item);
    let folder = match item["path"].as_str() {
        Some(path) => path.strip_suffix("SKILL.md")?,
        None => "",
    };
    let path = format!("{}/{folder}", repository["full_name"].as_str()?);
    let path = path.trim_end_matches('/');
    let fragment =
        item["text_matches"][0]["fragment"].as_str().filter(|_| item.get("path").is_some());
    let description = fragment.or(repository["description"].as_str()).unwrap_or_default();
    let mut manifest = Manifest::new(SkillName::new(path.rsplit('/').next()?).ok()?, description);
    manifest.tags = repository["topics"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|it| Some(it.as_str()?.into()))
        .collect();
    Some((manifest, format!("github:{path}")))
}
