use std::sync::Arc;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Event, Events, Result};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use tokio::sync::OnceCell;
use url::Url;

use super::shown;

/// A smaller download is over before a bar could be read.
const MIN_PROGRESS_BYTES: u64 = 256 * 1024;

/// Bounded downloads. The client is made at the first, since that reads the system's certificates.
#[derive(Clone)]
pub(crate) struct Http {
    client: Arc<OnceCell<Client>>,
    events: Events,
}

impl Http {
    pub(crate) fn new(events: Events) -> Self {
        Self { client: Arc::default(), events }
    }

    pub(super) fn warn(&self, message: String) {
        self.events.warn(message);
    }

    /// `None` if the server has no such file.
    pub(crate) async fn get(&self, url: &Url, limit: u64) -> Result<Option<Vec<u8>>> {
        match self.send(url, limit, |request| request).await? {
            (status, bytes) if status.is_success() => Ok(Some(bytes)),
            // S3 and its like answer 403 for a missing file.
            (StatusCode::NOT_FOUND | StatusCode::FORBIDDEN | StatusCode::GONE, _) => Ok(None),
            (status @ StatusCode::UNAUTHORIZED, _) => {
                Err(unavailable(url, &format!("HTTP {status}")).with_hint(
                    "list it with a token, as https://TOKEN@host, under `registries` in \
                                HIVE_HOME/hive.yaml",
                ))
            }
            (status, _) => Err(unavailable(url, &format!("HTTP {status}"))),
        }
    }

    /// An answer whose body is yet to be read.
    pub(crate) async fn open(
        &self,
        url: &Url,
        adjust: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response> {
        let failed = |error| failure(url, error);
        let client = self.client.get_or_try_init(|| async { client() }).await.map_err(failed)?;
        adjust(client.get(url.clone())).send().await.map_err(failed)
    }

    pub(crate) async fn send(
        &self,
        url: &Url,
        limit: u64,
        adjust: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<(StatusCode, Vec<u8>)> {
        let mut response = self.open(url, adjust).await?;
        let (total, mut bytes) = (response.content_length().unwrap_or(0), Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(|it| failure(url, it))? {
            bytes.extend_from_slice(&chunk);
            let done = bytes.len() as u64;
            if done.max(total) > limit {
                return Err(unavailable(url, &format!("it is larger than {} MiB", limit >> 20)));
            }
            if total >= MIN_PROGRESS_BYTES {
                self.events.emit(Event::Progress {
                    step: format!("downloading {}", shown(url.as_str())),
                    done,
                    total,
                });
            }
        }
        Ok((response.status(), bytes))
    }
}

fn client() -> reqwest::Result<Client> {
    Client::builder()
        .user_agent(concat!("hive/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .read_timeout(Duration::from_secs(20))
        .timeout(Duration::from_mins(10))
        // A digest is of the file as it is stored, and some servers mark a tar.gz as encoded.
        .no_gzip()
        .build()
}

fn failure(url: &Url, error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    unavailable(url, &causes.last().map(ToString::to_string).unwrap_or_default())
}

pub(super) fn unavailable(url: &Url, cause: &str) -> Error {
    Error::new(ErrorKind::Unavailable, format!("cannot fetch {}: {cause}", shown(url.as_str())))
}
