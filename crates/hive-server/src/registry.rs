//! One workspace's published skills, in an object store.
//!
//! No object is ever rewritten, and the index is worked out from a listing. So publishers meet
//! only over one version, where the store's conditional write picks the winner.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use hive_facade::{
    Digest, Error, ErrorKind, Intent, Manifest, Offer, Part, Release, Remote, Result, SkillName,
    async_trait, parse_version,
};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Mutex;

const FORMAT: u32 = 1;
const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
const FRESH_FOR: Duration = Duration::from_secs(1);

pub(crate) struct Registry {
    store: Arc<dyn ObjectStore>,
    workspace: String,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    records: HashMap<Path, Arc<Record>>,
    listing: Option<(Instant, Arc<[Listed]>)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    format: u32,
    pub(crate) name: SkillName,
    pub(crate) version: String,
    pub(crate) description: String,
    pub(crate) tags: Vec<String>,
    intents: Vec<Intent>,
    pub(crate) permissions: Value,
    /// Of the archive.
    pub(crate) digest: Digest,
    pub(crate) judgement: Value,
    pub(crate) published: String,
    publisher: String,
}

pub(crate) struct Listed {
    pub(crate) record: Arc<Record>,
    pub(crate) is_yanked: bool,
}

/// What came of offering a version.
pub(crate) enum Fate {
    New,
    Same,
    Taken,
}

impl Record {
    /// As much as routing needs before the skill is fetched.
    pub(crate) fn manifest(&self) -> Manifest {
        let mut manifest = Manifest::new(self.name.clone(), &self.description);
        (manifest.version, manifest.tags) = (Some(self.version.clone()), self.tags.clone());
        manifest.intents.clone_from(&self.intents);
        manifest
    }
}

impl Registry {
    pub(crate) fn new(store: Arc<dyn ObjectStore>, workspace: &str) -> Self {
        Self { store, workspace: workspace.into(), known: Mutex::default() }
    }

    /// The archive comes first, so that no record names one that is not there.
    pub(crate) async fn publish(&self, release: Release, publisher: &str) -> Result<Fate> {
        let Release { manifest, archive, digest, judgement, .. } = release;
        let version = manifest.version.unwrap_or_default();
        let place = self.place("versions", manifest.name.as_str(), &version).ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidSkill,
                format!("`{}` needs a version such as 1.0.0", manifest.name),
            )
        })?;
        let record = Record {
            format: FORMAT,
            name: manifest.name,
            version,
            description: hive_facade::text::shorten(&manifest.description, 1024).into_owned(),
            tags: manifest.tags,
            intents: manifest.intents,
            permissions: json!(manifest.permissions),
            digest,
            judgement: json!(judgement),
            published: crate::now(),
            publisher: publisher.into(),
        };
        self.store.put(&self.archive_path(digest), archive.into()).await.map_err(unavailable)?;
        let created = self
            .store
            .put_opts(&place, json!(record).to_string().into(), PutMode::Create.into())
            .await;
        self.known.lock().await.listing = None;
        match created {
            Ok(_) => Ok(Fate::New),
            Err(object_store::Error::AlreadyExists { .. }) => {
                Ok(if self.record(&place).await?.digest == digest {
                    Fate::Same
                } else {
                    Fate::Taken
                })
            }
            Err(fault) => Err(unavailable(fault)),
        }
    }

    /// Whether there is such a version.
    pub(crate) async fn set_yanked(
        &self,
        name: &str,
        version: &str,
        is_yanked: bool,
    ) -> Result<bool> {
        let Some(mark) = self.place("yanked", name, version) else { return Ok(false) };
        let Some(listed) = self
            .list()
            .await?
            .iter()
            .find(|it| self.mark(&it.record).as_ref() == Some(&mark))
            .map(|it| it.is_yanked)
        else {
            return Ok(false);
        };
        if is_yanked {
            self.store.put(&mark, crate::now().into()).await.map_err(unavailable)?;
        } else if listed {
            self.store.delete(&mark).await.map_err(unavailable)?;
        }
        self.known.lock().await.listing = None;
        Ok(true)
    }

    /// By name, and then with the version first that a client would pick.
    pub(crate) async fn list(&self) -> Result<Arc<[Listed]>> {
        let mut known = self.known.lock().await;
        if let Some((_, listing)) = known.listing.as_ref().filter(|it| it.0.elapsed() < FRESH_FOR) {
            return Ok(Arc::clone(listing));
        }
        let (versions, yanked) = tokio::try_join!(self.paths("versions"), self.paths("yanked"))?;
        let new: Vec<Path> =
            versions.iter().filter(|it| !known.records.contains_key(it)).cloned().collect();
        let read = new
            .into_iter()
            .map(|path| async move { self.record(&path).await.map(|it| (path, Arc::new(it))) });
        known
            .records
            .extend(stream::iter(read).buffer_unordered(16).try_collect::<Vec<_>>().await?);
        let listed = |record: &Arc<Record>| Listed {
            record: Arc::clone(record),
            is_yanked: self.mark(record).is_some_and(|it| yanked.contains(&it)),
        };
        let mut listing: Vec<Listed> =
            versions.iter().filter_map(|it| known.records.get(it)).map(listed).collect();
        listing.sort_by_cached_key(|it| {
            let precedence = parse_version(&it.record.version).map(|it| (it.pre.is_empty(), it));
            (it.record.name.clone(), it.is_yanked, Reverse(precedence))
        });
        Ok(Arc::clone(&known.listing.insert((Instant::now(), listing.into())).1))
    }

    /// The well-known index. A skill with only yanked versions is left out, since other clients would take it.
    pub(crate) async fn index(&self) -> Result<Value> {
        let release = |it: &Listed| {
            let Record { version, digest, .. } = &*it.record;
            json!({ "version": version, "url": format!("archives/{}.tar.gz", digest.hex()), "digest": digest, "yanked": it.is_yanked })
        };
        let entry = |versions: &[Listed]| {
            let (Record { name, description, tags, intents, .. }, newest) =
                (&*versions[0].record, release(&versions[0]));
            json!({
                "name": name, "type": "archive", "description": description, "url": newest["url"],
                "digest": newest["digest"], "version": newest["version"], "tags": tags,
                "intents": intents.iter().map(|it| &*it.name).collect::<Value>(),
                "versions": versions.iter().map(release).collect::<Value>(),
            })
        };
        let listing = self.list().await?;
        let skills =
            listing.chunk_by(|a, b| a.record.name == b.record.name).filter(|it| !it[0].is_yanked);
        Ok(json!({ "$schema": SCHEMA, "skills": skills.map(entry).collect::<Value>() }))
    }

    /// `None` if there is none. One that does not have its digest is refused.
    pub(crate) async fn archive(&self, digest: Digest) -> Result<Option<Bytes>> {
        let bytes = match self.store.get(&self.archive_path(digest)).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            found => found.map_err(unavailable)?.bytes().await.map_err(unavailable)?,
        };
        if Digest::of(&bytes) != digest {
            return Err(Error::new(
                ErrorKind::Unavailable,
                format!("the stored archive {digest} is corrupt"),
            ));
        }
        Ok(Some(bytes))
    }

    async fn record(&self, path: &Path) -> Result<Record> {
        let bytes =
            self.store.get(path).await.map_err(unavailable)?.bytes().await.map_err(unavailable)?;
        let record = serde_json::from_slice(&bytes).ok().filter(|it: &Record| it.format == FORMAT);
        record.ok_or_else(|| {
            Error::new(
                ErrorKind::Unavailable,
                format!("the registry's {path} is corrupt, or from a later Hive"),
            )
        })
    }

    async fn paths(&self, kind: &str) -> Result<HashSet<Path>> {
        let listing = self.store.list(Some(&Path::from_iter([&self.workspace, kind])));
        listing.map_ok(|it| it.location).try_collect().await.map_err(unavailable)
    }

    /// `1.2`, `v1.2.0` and `1.2.0+build` are one version.
    fn place(&self, kind: &str, name: &str, version: &str) -> Option<Path> {
        let version =
            semver::Version { build: semver::BuildMetadata::EMPTY, ..parse_version(version)? };
        let version = Some(version.to_string()).filter(|it| it.len() <= 100)?;
        Some(Path::from_iter([&self.workspace, kind, name, &version]))
    }

    fn mark(&self, record: &Record) -> Option<Path> {
        self.place("yanked", record.name.as_str(), &record.version)
    }

    fn archive_path(&self, digest: Digest) -> Path {
        Path::from_iter([&self.workspace, "archives", &digest.hex()])
    }
}

/// Makes what a workspace has published usable in its own runs.
#[async_trait]
impl Remote for Registry {
    async fn offers(&self) -> Result<Vec<Offer>> {
        let offer = |Listed { record, is_yanked }: &Listed| {
            let digest = record.digest.to_string();
            let mut offer =
                Offer::new(record.manifest(), vec![Part::new(None, &digest, Some(digest.clone()))]);
            offer.is_yanked = *is_yanked;
            offer
        };
        Ok(self.list().await?.iter().map(offer).collect())
    }

    async fn read(&self, address: &str) -> Result<Vec<u8>> {
        let archive = self.archive(address.parse()?).await?.map(Vec::from);
        archive.ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, format!("the registry has lost {address}"))
        })
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn unavailable(fault: object_store::Error) -> Error {
    tracing::warn!(%fault, "the registry's store failed");
    Error::new(ErrorKind::Unavailable, "the registry's store failed; the server's log says why")
}
