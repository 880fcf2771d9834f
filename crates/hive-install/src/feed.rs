//! A registry that a node follows: its skills, and the policies that it has for this node.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use hive_admit::Digest;
use hive_core::{Error, ErrorKind, Events, Remote, RemoteSkill, Result, async_trait};
use hive_io::blocking;
use parking_lot::{Mutex, MutexGuard};
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;
use url::Url;

use crate::source::{Http, shown};

const FORMAT: u32 = 1;
/// Of one message, and of one archive.
const MAX_BYTES: usize = 128 << 20;

/// What a node knows of its registry. It outlasts the process, for a start while that is down.
pub(crate) struct Feed {
    url: Url,
    token: String,
    http: Http,
    file: PathBuf,
    known: Mutex<Option<Known>>,
}

/// One connection's messages.
pub(crate) struct Updates {
    lines: BoxStream<'static, Result<String>>,
    /// The first message lists all, and so starts from nothing.
    known: Known,
}

#[derive(Clone, Default)]
struct Known {
    /// By `name@version`.
    offers: BTreeMap<String, RemoteSkill>,
    policies: Vec<Value>,
}

/// A message of the server. What a node knows is kept as one too.
#[derive(Deserialize)]
struct Update {
    format: u32,
    added: BTreeMap<String, RemoteSkill>,
    removed: Vec<String>,
    policies: Vec<Value>,
}

impl Update {
    fn read(json: &[u8]) -> Option<Self> {
        serde_json::from_slice(json).ok().filter(|it: &Self| it.format == FORMAT)
    }
}

impl Known {
    fn load(file: &Path) -> Option<Self> {
        let Update { added, policies, .. } = Update::read(&std::fs::read(file).ok()?)?;
        Some(Self { offers: added, policies })
    }

    /// A node works on without the file, so a failure is only logged.
    fn save(&self, file: &Path) {
        let Self { offers, policies } = self;
        let all = json!({ "format": FORMAT, "added": offers, "removed": [], "policies": policies });
        if let Err(cause) = hive_io::replace_file(file, all.to_string().as_bytes()) {
            tracing::warn!(file = %file.display(), %cause, "cannot keep what the registry said");
        }
    }
}

impl Feed {
    /// Reads what is kept in `folder` of a server and a token. It asks the server nothing yet.
    pub(crate) async fn open(
        url: &str,
        token: &str,
        folder: &Path,
        events: Events,
    ) -> Result<Self> {
        let url = Url::parse(&format!("{}/", url.trim_end_matches('/'))).ok();
        let url = url.filter(|it| matches!(it.scheme(), "http" | "https")).ok_or_else(|| {
            Error::new(ErrorKind::Config, "a registry to follow starts with http:// or https://")
        })?;
        let token = token.trim().to_owned();
        let file = folder.join(Digest::of(format!("{url} {token}").as_bytes()).hex());
        let kept = file.clone();
        let known = blocking(move || Known::load(&kept)).await;
        Ok(Self { url, token, http: Http::new(events), file, known: Mutex::new(known) })
    }

    /// The server's address, for people.
    pub(crate) fn address(&self) -> String {
        shown(self.url.as_str())
    }

    /// `None` if the server has never been heard.
    pub(crate) fn policies(&self) -> Option<Vec<Value>> {
        self.known().as_ref().map(|it| it.policies.clone())
    }

    /// Connects. If the token is [refused](ErrorKind::Refused), the registry's skills go, and its policies stay.
    pub(crate) async fn connect(&self) -> Result<Updates> {
        let url = self.join("registry/feed")?;
        // The server speaks every few seconds, so it is the timeout on reads that finds it gone.
        let response = self
            .http
            .open(&url, |it| it.bearer_auth(&self.token).timeout(Duration::from_hours(24)))
            .await?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED => {
                let known = self.known().clone();
                if let Some(known) = known.filter(|it| !it.offers.is_empty()) {
                    self.keep(Known { offers: BTreeMap::new(), ..known }).await;
                }
                let message = format!("{} refuses this node's token", self.address());
                return Err(Error::new(ErrorKind::Refused, message)
                    .with_hint("make one there with `hive token create`, in the role `node`"));
            }
            StatusCode::SERVICE_UNAVAILABLE => {
                return Err(self.failure("it cannot read its store, or is stopping"));
            }
            status => return Err(self.failure(&format!("HTTP {status}"))),
        }
        let (bytes, broken) = (
            response.bytes_stream().map_err(io::Error::other),
            self.failure("the connection broke"),
        );
        let lines =
            FramedRead::new(StreamReader::new(bytes), LinesCodec::new_with_max_length(MAX_BYTES));
        Ok(Updates {
            lines: lines.map_err(move |_| broken.clone()).boxed(),
            known: Known::default(),
        })
    }

    /// Waits for the next message, and takes it in.
    pub(crate) async fn receive(&self, updates: &mut Updates) -> Result<()> {
        let update = loop {
            let line = updates
                .lines
                .try_next()
                .await?
                .ok_or_else(|| self.failure("it closed the connection"))?;
            if let Some(data) = line.strip_prefix("data:") {
                break Update::read(data.as_bytes());
            }
        };
        let Update { added, removed, policies, .. } =
            update.ok_or_else(|| self.failure("it is of another version of Hive"))?;
        let known = &mut updates.known;
        for key in &removed {
            known.offers.remove(key);
        }
        known.offers.extend(added);
        known.policies = policies;
        self.keep(known.clone()).await;
        Ok(())
    }

    async fn keep(&self, known: Known) {
        let file = self.file.clone();
        let known = blocking(move || {
            known.save(&file);
            known
        });
        let known = known.await;
        *self.known() = Some(known);
    }

    fn join(&self, path: &str) -> Result<Url> {
        self.url.join(path).map_err(|fault| self.failure(&fault.to_string()))
    }

    fn failure(&self, why: &str) -> Error {
        Error::new(ErrorKind::Unavailable, format!("cannot use {}: {why}", self.address()))
    }

    fn known(&self) -> MutexGuard<'_, Option<Known>> {
        self.known.lock()
    }
}

#[async_trait]
impl Remote for Feed {
    async fn offers(&self) -> Result<Vec<RemoteSkill>> {
        Ok(self.known().iter().flat_map(|it| it.offers.values()).cloned().collect())
    }

    async fn read(&self, address: &str) -> Result<Vec<u8>> {
        let digest: Digest = address.parse()?;
        let url =
            self.join(&format!(".well-known/agent-skills/archives/{}.tar.gz", digest.hex()))?;
        match self.http.send(&url, MAX_BYTES as u64, |it| it.bearer_auth(&self.token)).await? {
            (StatusCode::OK, bytes) => Ok(bytes),
            (status, bytes) => {
                let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
                let reason =
                    answer["error"]["message"].as_str().map(|it| hive_core::text::shorten(it, 200));
                Err(self.failure(&reason.unwrap_or_else(|| format!("HTTP {status}").into())))
            }
        }
    }
}
