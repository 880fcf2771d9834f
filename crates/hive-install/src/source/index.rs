//! Well-known indexes, versions 0.1.0 and 0.2.0, on a server or in a folder.

use std::path::Path;

use hive_core::{
    Error, ErrorKind, Manifest, Remote, RemoteFile, RemoteSkill, Result, SkillName, async_trait,
    text,
};
use hive_io::blocking;
use hive_registry::document;
use hive_registry::root::{INDEX_PATHS, names_archive};
use hive_registry::skill_paths::MAX_BYTES;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::http::{Http, unavailable};
use super::shown;

pub(crate) const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
/// The newer first.
const MAX_INDEX_BYTES: u64 = 32 * 1024 * 1024;

pub(crate) struct Index {
    url: Url,
    offers: Vec<RemoteSkill>,
    http: Http,
}

#[derive(Deserialize)]
struct Entry {
    name: SkillName,
    description: String,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    intents: Vec<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    files: Vec<String>,
    #[serde(flatten)]
    newest: Release,
    #[serde(default)]
    versions: Vec<Release>,
}

#[derive(Deserialize)]
struct Release {
    version: Option<String>,
    url: Option<String>,
    digest: Option<String>,
    #[serde(default)]
    yanked: bool,
}

impl Index {
    /// The index that is at this URL, or at a well-known path below it.
    pub(super) async fn find(url: &Url, http: &Http) -> Result<Option<Self>> {
        let below = |path: &str| {
            let (mut index, site) =
                (url.clone(), url.path().split("/.well-known").next().unwrap_or_default());
            index.set_path(&format!("{}/{path}", site.trim_end_matches('/')));
            index
        };
        let places = match url.path().rsplit('.').next() {
            Some("json") => vec![url.clone()],
            _ if names_a_file(url) => Vec::new(),
            _ => INDEX_PATHS.map(below).into(),
        };
        for url in places {
            let Some(bytes) = http.get(&url, MAX_INDEX_BYTES).await? else { continue };
            let (text, _) = text::decode_lossy(&bytes);
            // Many sites answer any path with their front page.
            if text.trim_start().starts_with('{') {
                let index = serde_json::from_str(&text)
                    .map_err(|fault| unavailable(&url, &format!("it is not JSON: {fault}")))?;
                return Self::new(url, &index, http.clone()).map(Some);
            }
        }
        Ok(None)
    }

    /// The index that was published into this real folder.
    pub(super) fn in_folder(folder: &Path, http: Http) -> Result<Option<Self>> {
        let file = folder.join(INDEX_PATHS[0]);
        let found = document::read_value(&file)?.zip(Url::from_file_path(file).ok());
        found.map(|(index, url)| Self::new(url, &index, http)).transpose()
    }

    fn new(url: Url, index: &Value, http: Http) -> Result<Self> {
        let schema = index.get("$schema");
        if let Some(unknown) = schema.filter(|it| *it != SCHEMA) {
            return Err(unavailable(
                &url,
                &format!("its schema {unknown} is not one that this Hive reads"),
            )
            .with_hint("update Hive"));
        }
        let entries = index["skills"]
            .as_array()
            .ok_or_else(|| unavailable(&url, "it has no list of `skills`"))?;
        let mut offers = Vec::new();
        for (position, entry) in (1..).zip(entries) {
            match Entry::deserialize(entry).ok().and_then(|it| it.offers(&url, schema.is_some())) {
                Some(found) => offers.extend(found),
                None => http.warn(format!(
                    "entry {position} of {} is incomplete or of an unknown type, and is left out",
                    shown(url.as_str())
                )),
            }
        }
        Ok(Self { url, offers, http })
    }
}

impl Entry {
    fn offers(&self, index: &Url, has_schema: bool) -> Option<Vec<RemoteSkill>> {
        let offer = |release: &Release, parts| {
            let mut manifest = Manifest::new(self.name.clone(), &self.description);
            manifest.version.clone_from(&release.version);
            manifest.tags.clone_from(&self.tags);
            let mut offer = RemoteSkill::new(manifest, parts);
            offer.intents.clone_from(&self.intents);
            offer.is_yanked = release.yanked;
            offer
        };
        if !has_schema {
            let file = |path: &String| {
                let mut url = index.clone();
                url.path_segments_mut()
                    .ok()?
                    .pop()
                    .push(self.name.as_str())
                    .extend(path.split('/'));
                Some(RemoteFile::new(Some(path.clone()), url, None))
            };
            let parts = self
                .files
                .iter()
                .map(file)
                .collect::<Option<Vec<_>>>()
                .filter(|it| !it.is_empty())?;
            return Some(vec![offer(&self.newest, parts)]);
        }
        let path = match self.kind.as_deref()? {
            "archive" => None,
            "skill-md" => Some("SKILL.md".to_owned()),
            _ => return None,
        };
        let releases = if self.versions.is_empty() {
            std::slice::from_ref(&self.newest)
        } else {
            &self.versions
        };
        let to_offer = |release: &Release| {
            let url = index.join(release.url.as_ref()?).ok()?;
            let path = path.clone().filter(|_| !names_archive(url.path()));
            Some(offer(release, vec![RemoteFile::new(path, url, Some(release.digest.clone()?))]))
        };
        releases.iter().map(to_offer).collect()
    }
}

#[async_trait]
impl Remote for Index {
    async fn offers(&self) -> Result<Vec<RemoteSkill>> {
        Ok(self.offers.clone())
    }

    async fn read(&self, address: &str) -> Result<Vec<u8>> {
        let refused = || {
            Error::new(
                ErrorKind::InvalidSkill,
                format!("the index may not point at {}", shown(address)),
            )
        };
        let mut url = Url::parse(address).map_err(|_| refused())?;
        // An address from a lock file has lost the credentials that its index was asked with.
        if url.origin() == self.url.origin() && url.username().is_empty() {
            url.set_username(self.url.username()).and(url.set_password(self.url.password())).ok();
        }
        match (url.scheme(), self.url.join("../..")) {
            ("http" | "https", _) => self
                .http
                .get(&url, MAX_BYTES)
                .await?
                .ok_or_else(|| unavailable(&url, "the server does not have it")),
            ("file", Ok(site))
                if site.scheme() == "file" && url.path().starts_with(site.path()) =>
            {
                let path = url.to_file_path().map_err(|()| refused())?;
                blocking(move || {
                    hive_io::read_file(&path, MAX_BYTES)
                        .map_err(|cause| Error::io("read", &path, &cause))
                })
                .await
            }
            _ => Err(refused()),
        }
    }
}

pub(super) fn names_a_file(url: &Url) -> bool {
    let extension = url.path().rsplit('.').next().unwrap_or_default();
    names_archive(url.path()) || ["md", "json"].iter().any(|it| extension.eq_ignore_ascii_case(it))
}
