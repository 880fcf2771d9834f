//! A root whose skills are elsewhere. Its listing is cached, and so is each skill once it is needed.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hive_admit::Digest;
use hive_core::{
    Error, ErrorKind, Events, Parsed, Remote, RemoteFile, RemoteSkill, Result, VersionRange,
    async_trait,
};
use hive_io::blocking;
use hive_registry::content::Store;
use hive_registry::naming::Members;
use hive_registry::{Mirror, plugin, store};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::source::{Package, Place, Repository, SourceContents};
use crate::{Address, Fetcher};

/// However often a host reloads its folders, a server is asked no more often than this.
const MIN_INTERVAL: Duration = Duration::from_mins(1);

pub(crate) struct SourceMirror {
    address: Address,
    fetcher: Fetcher,
    store: Store,
    /// The cached listing's file. It also stands for the root.
    file: PathBuf,
    state: Mutex<State>,
    /// Held while asking, so that an older answer never replaces a newer one.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// By the folder that each has, or will have.
    offers: BTreeMap<PathBuf, RemoteSkill>,
    members: Members,
    remote: Option<Arc<dyn Remote>>,
    asked: Option<Instant>,
    /// The folders that were filled or checked since the listing.
    fresh: HashSet<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
struct Listing {
    /// What a repository's reference pointed at.
    tip: String,
    offers: Vec<RemoteSkill>,
    #[serde(default)]
    members: Members,
}

#[async_trait]
impl Mirror for SourceMirror {
    fn address(&self) -> String {
        self.address.to_string()
    }

    fn root(&self) -> &Path {
        &self.file
    }

    fn folders(&self) -> Vec<PathBuf> {
        self.state().offers.keys().cloned().collect()
    }

    fn members(&self) -> Members {
        self.state().members.clone()
    }

    fn listed(&self, folder: &Path) -> Option<Parsed> {
        let manifest = self.state().offers.get(folder)?.manifest.clone();
        (!folder.exists()).then(|| Parsed::new(manifest, ""))
    }

    async fn refresh(&self, is_forced: bool) {
        let _turn = self.turn.lock().await;
        if !is_forced && self.state().asked.is_some_and(|it| it.elapsed() < MIN_INTERVAL) {
            return;
        }
        let file = self.file.clone();
        let cached: Listing =
            blocking(move || store::load(&file, |it, _| Some(it))).await.unwrap_or_default();
        let (listing, remote) = match self.list(&cached).await {
            Ok(Some((listing, remote))) => {
                let file = self.file.clone();
                (
                    blocking(move || {
                        store::save(&file, &listing, &[]);
                        listing
                    })
                    .await,
                    remote,
                )
            }
            Ok(None) => (cached, None),
            Err(error) => {
                let effect =
                    if cached.offers.is_empty() { "are left out" } else { "come from the cache" };
                self.fetcher
                    .events
                    .warn(format!("the skills of {} {effect}: {error}", self.address));
                (cached, None)
            }
        };
        let offers = listing.offers.into_iter().map(|it| (self.folder(&it), it)).collect();
        let (members, asked) = (listing.members, Some(Instant::now()));
        *self.state() = State { offers, members, remote, asked, fresh: HashSet::new() };
    }

    async fn fetch(&self, folder: &Path) -> Result<()> {
        let (offer, remote) = {
            let state = self.state();
            let Some(offer) = state
                .offers
                .get(folder)
                .filter(|_| !state.fresh.contains(folder) || !folder.exists())
            else {
                return Ok(());
            };
            (offer.clone(), state.remote.clone())
        };
        let (store, key, name) = (self.store.clone(), key(&offer), offer.manifest.name.clone());
        let is_cached = blocking(move || store.get(key, name.as_str()).is_some()).await;
        // Without digests, only downloading it again tells whether it has changed.
        if !is_cached || offer.parts.iter().any(|it| it.digest.is_none()) {
            let downloaded = match remote {
                Some(remote) => self.fetcher.download(&*remote, &offer).await,
                None => Err(Error::new(
                    ErrorKind::Unavailable,
                    format!(
                        "`{}` is not in the cache, and {} cannot be reached",
                        offer.manifest.name, self.address
                    ),
                )),
            };
            match downloaded {
                Ok(package) => {
                    let store = self.store.clone();
                    blocking(move || store.put(key, offer.manifest.name.as_str(), &package.bundle))
                        .await?;
                }
                Err(error) if is_cached && error.kind() == ErrorKind::Unavailable => {}
                Err(error) => return Err(error),
            }
        }
        self.state().fresh.insert(folder.into());
        Ok(())
    }
}

impl SourceMirror {
    pub(crate) fn new(address: Address, fetcher: Fetcher, cache: &Path) -> Self {
        let name =
            Digest::of(format!("{} {address} {:?}", address.source(), address.skill).as_bytes());
        let (store, file) = (Store(cache.join("remote")), cache.join("sources").join(name.hex()));
        Self {
            address,
            fetcher,
            store,
            file,
            state: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
        }
    }

    /// `None` if the cached listing still holds.
    async fn list(&self, cached: &Listing) -> Result<Option<(Listing, Option<Arc<dyn Remote>>)>> {
        let mut tip = String::new();
        if let Place::Git(url) = &self.address.place {
            tip = Repository::state(url, self.address.reference.as_deref()).await?;
            if tip == cached.tip
                && !cached.offers.is_empty()
                && cached.offers.iter().all(|it| self.folder(it).exists())
            {
                return Ok(None);
            }
        }
        let wanted = self.address.skill.as_slice();
        match self.fetcher.open(&self.address).await? {
            SourceContents::Listed(remote) => {
                let only = wanted.first().map(|it| VersionRange::split(it)).transpose()?;
                let is_wanted = |offer: &RemoteSkill| {
                    only.as_ref().is_none_or(|(name, range)| {
                        offer.manifest.name == *name
                            && range
                                .as_ref()
                                .is_none_or(|it| it.contains(offer.manifest.version.as_deref()))
                    })
                };
                let offers = remote
                    .offers()
                    .await?
                    .into_iter()
                    .filter(|it| !it.is_yanked && is_wanted(it))
                    .collect();
                Ok(Some((Listing { tip, offers, members: Members::default() }, Some(remote))))
            }
            files @ SourceContents::Files { .. } => {
                let packages =
                    self.fetcher.select(&files, self.address.path.as_deref(), wanted).await?;
                let (store, events) = (self.store.clone(), self.fetcher.events.clone());
                Ok(Some((blocking(move || keep(packages, tip, &store, &events)).await, None)))
            }
        }
    }

    fn folder(&self, offer: &RemoteSkill) -> PathBuf {
        self.store.folder(key(offer), offer.manifest.name.as_str())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

/// Stores the skills of a repository or an archive, and lists them.
fn keep(packages: Vec<Package>, tip: String, store: &Store, events: &Events) -> Listing {
    let (mut listing, mut names) = (Listing { tip, ..Listing::default() }, HashSet::new());
    for Package { mut manifest, bundle, flaws, plugins, .. } in packages {
        if !names.insert(manifest.name.clone())
            && let Some(name) = plugin::qualified(&plugins, manifest.name.as_str())
        {
            manifest.name = name;
        }
        let offer = RemoteSkill::new(
            manifest,
            vec![RemoteFile::new(None, "", Some(bundle.digest().to_string()))],
        );
        let name = &offer.manifest.name;
        match flaws.fault.map_or_else(|| store.put(key(&offer), name.as_str(), &bundle), Err) {
            Ok(()) => {
                listing.members.insert(name, &plugins);
                listing.offers.push(offer);
            }
            Err(error) => {
                events.warn(format!("left out `{name}`: {error}"));
                // The same commit may give more at the next try.
                if error.kind() == ErrorKind::Unavailable {
                    listing.tip.clear();
                }
            }
        }
    }
    listing
}

/// The same content has the same key, whichever source lists it.
fn key(offer: &RemoteSkill) -> Digest {
    let parts: Vec<_> = offer
        .parts
        .iter()
        .map(|it| (&it.path, it.digest.as_ref().unwrap_or(&it.address)))
        .collect();
    Digest::of(serde_json::json!([offer.manifest.name, parts]).to_string().as_bytes())
}

impl fmt::Debug for SourceMirror {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mirror").field(&self.address).finish()
    }
}
