//! What a workspace's part of the store holds at one time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use axum::body::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use hive_facade::admission::Digest;
use hive_facade::cluster::Store;
use hive_facade::sharing::{RemoteFile, RemoteSkill};
use hive_facade::skills::{Intent, Manifest, SkillName, Version};
use hive_facade::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) const FORMAT: u32 = 1;
const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
const READS_AT_ONCE: usize = 16;

#[derive(Default)]
pub(crate) struct Listing {
    /// By name, and then with the version first that a client would pick.
    pub(crate) versions: Vec<Listed>,
    /// By the name of the nodes that each is for. One that is corrupt is a text, which forbids all.
    pub(crate) policies: BTreeMap<String, Value>,
    /// The keys of the versions that are left out.
    pub(crate) corrupt: Vec<String>,
    all_offers: OnceLock<Bytes>,
}

#[derive(PartialEq)]
pub(crate) struct Listed {
    /// `NAME/VERSION`.
    pub(super) key: String,
    pub(crate) record: Arc<Record>,
    pub(crate) is_yanked: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(super) format: u32,
    pub(crate) name: SkillName,
    pub(crate) version: String,
    pub(crate) description: String,
    pub(crate) tags: Vec<String>,
    pub(super) intents: Vec<Intent>,
    pub(crate) permissions: Value,
    /// Of the archive.
    pub(crate) digest: Digest,
    pub(crate) judgement: Value,
    pub(crate) published: String,
    pub(super) publisher: String,
}

impl Listing {
    /// A record never changes, so only those are read that `earlier` lacks.
    pub(super) async fn read(store: &Store, earlier: &Self) -> Result<Self> {
        let [versions, yanked, policies] =
            ["versions", "yanked", "policies"].map(|it| store.under(it));
        let (keys, yanked, nodes) =
            tokio::try_join!(versions.keys(), yanked.keys(), policies.keys())?;
        let known: HashMap<&String, &Arc<Record>> =
            earlier.versions.iter().map(|it| (&it.key, &it.record)).collect();
        let (known, yanked, policies) = (&known, &yanked, &policies);
        let listed = |key: String| async move {
            let record = match known.get(&key) {
                Some(record) => Some(Arc::clone(record)),
                None => Record::read(store, &key).await?.map(Arc::new),
            };
            let is_yanked = yanked.binary_search(&key).is_ok();
            Ok::<_, Error>(match record {
                Some(record) => Ok(Listed { key, record, is_yanked }),
                None => Err(key),
            })
        };
        let versions: Vec<_> =
            stream::iter(keys).map(listed).buffer_unordered(READS_AT_ONCE).try_collect().await?;
        let mut corrupt: Vec<String> =
            versions.iter().filter_map(|it| it.as_ref().err().cloned()).collect();
        corrupt.sort_unstable();
        let mut versions: Vec<Listed> = versions.into_iter().flatten().collect();
        versions.sort_by_cached_key(|it| {
            let precedence = Version::precedence(Some(&it.record.version));
            (it.record.name.clone(), it.is_yanked, Reverse(precedence))
        });
        let policy = |node: String| async move {
            let bytes = policies.get(&node).await?;
            let corrupt = json!(format!("the corrupt policy for {node}"));
            Ok::<_, Error>(bytes.map(|it| (node, serde_json::from_slice(&it).unwrap_or(corrupt))))
        };
        let policies: Vec<_> =
            stream::iter(nodes).map(policy).buffer_unordered(READS_AT_ONCE).try_collect().await?;
        Ok(Self {
            versions,
            policies: policies.into_iter().flatten().collect(),
            corrupt,
            ..Self::default()
        })
    }

    pub(crate) fn skills(&self) -> impl Iterator<Item = &[Listed]> {
        self.versions.chunk_by(|a, b| a.record.name == b.record.name)
    }

    /// The well-known index. A skill with only yanked versions is left out, since other clients would take it.
    pub(crate) fn index(&self) -> Value {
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
        let skills = self.skills().filter(|it| !it[0].is_yanked);
        json!({ "$schema": SCHEMA, "skills": skills.map(entry).collect::<Value>() })
    }

    /// The JSON of the offers that an earlier listing lacks, by key.
    pub(crate) fn offers_since(&self, earlier: &Self) -> Bytes {
        let before = earlier.offered();
        let write = || {
            let added = self.offered().into_iter().filter(|it| !before.contains_key(it.0));
            json!(added.map(|(key, it)| (key, it.offer())).collect::<BTreeMap<_, _>>())
                .to_string()
                .into()
        };
        // After a restart every node wants all of them at once.
        if before.is_empty() { self.all_offers.get_or_init(write).clone() } else { write() }
    }

    /// The versions that are not yanked, by key.
    pub(crate) fn offered(&self) -> HashMap<&str, &Record> {
        self.versions
            .iter()
            .filter(|it| !it.is_yanked)
            .map(|it| (it.key.as_str(), &*it.record))
            .collect()
    }
}

impl Record {
    /// `None` for one that is missing or corrupt, which must not hide the others.
    pub(super) async fn read(store: &Store, key: &str) -> Result<Option<Self>> {
        let Some(bytes) = store.get(&format!("versions/{key}")).await? else { return Ok(None) };
        let value: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if value["format"].as_u64().is_some_and(|it| it > FORMAT.into()) {
            return Err(Error::new(ErrorKind::Config, "the registry is from a later Hive")
                .with_hint("update Hive"));
        }
        let fits =
            |it: &Self| version_key(it.name.as_str(), &it.version).is_some_and(|it| it == key);
        let record = serde_json::from_value(value).ok().filter(fits);
        if record.is_none() {
            tracing::warn!(key, "a corrupt record is left out of the registry");
        }
        Ok(record)
    }

    /// As much as routing needs before the skill is fetched.
    pub(crate) fn manifest(&self) -> Manifest {
        let mut manifest = Manifest::new(self.name.clone(), &self.description);
        manifest.version = Some(self.version.clone());
        manifest.tags.clone_from(&self.tags);
        manifest.intents.clone_from(&self.intents);
        manifest
    }

    pub(crate) fn offer(&self) -> RemoteSkill {
        let digest = self.digest.to_string();
        RemoteSkill::new(
            self.manifest(),
            vec![RemoteFile::new(None, &digest, Some(digest.clone()))],
        )
    }
}

/// `1.2`, `v1.2.0` and `1.2.0+build` are one version.
pub(super) fn version_key(name: &str, version: &str) -> Option<String> {
    let version = Version::parse(version)?.without_build();
    Some(version.to_string()).filter(|it| it.len() <= 100).map(|it| format!("{name}/{it}"))
}
