use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hive_admit::Judgement;
use hive_core::{Embedder, Events, Matcher, Result, Skill, SkillSource};
use hive_io::blocking;
use hive_route::Bm25;
use moka::future::Cache;
use moka::policy::EvictionPolicy;
use parking_lot::RwLock;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::examples::Examples;
use crate::loader::Loader;
use crate::vectors::Vectors;
use crate::{Admission, Finder, Project, Root, Snapshot};

/// The skills under some roots, as a series of [`Snapshot`]s.
pub struct Registry {
    loader: Arc<Loader>,
    reload_every: Option<Duration>,
    /// Every request reads it, and behind an async lock they would queue for each other's turns.
    current: Arc<RwLock<Current>>,
    /// Held by the one scan at a time.
    scanning: Arc<Mutex<()>>,
}

#[derive(Clone)]
struct Current {
    snapshot: Arc<Snapshot>,
    checked: Instant,
}

/// How a [`Registry`] ranks, and what it keeps.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// What ranks by words. The default is [`Bm25`].
    pub matcher: Arc<dyn Matcher>,
    /// What ranks by meaning too.
    pub embedder: Option<Arc<dyn Embedder>>,
    /// The most bodies that stay in memory. The default is 50.
    pub cache_size: u64,
    /// Whether the index and the vectors are kept on disk. They are by default.
    pub store_index: bool,
    /// How old a snapshot may be before a request looks for changes. By default none does.
    pub reload_every: Option<Duration>,
    /// The projects in which skills may have been installed. Such a skill is never the user's own.
    pub projects: Vec<Project>,
    /// Where progress and warnings go.
    pub events: Events,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            matcher: Arc::new(Bm25),
            embedder: None,
            cache_size: 50,
            store_index: true,
            reload_every: None,
            projects: Vec::new(),
            events: Events::default(),
        }
    }
}

impl Registry {
    /// A registry that keeps its files under `cache`. It reads no skill yet.
    pub fn new(
        finder: Finder,
        admission: Admission,
        cache: impl Into<PathBuf>,
        options: Options,
    ) -> Self {
        let Options { matcher, embedder, cache_size, store_index, reload_every, projects, events } =
            options;
        let cache = cache.into();
        let store = store_index.then_some(cache.as_path());
        let loader = Loader {
            stored: store.and_then(|cache| Some(cache.join("index").join(finder.key()?))),
            vectors: embedder.map(|embedder| Arc::new(Vectors::new(embedder, store))),
            examples: Arc::new(Examples::new(cache.join("examples"))),
            copies: cache.join("versions"),
            keeps_versions: reload_every.is_some(),
            admission,
            projects: projects.into(),
            cached_admissions: Cache::builder()
                .max_capacity(cache_size)
                .eviction_policy(EvictionPolicy::lru())
                .build(),
            latest_words: None.into(),
            has_unsaved_records: false.into(),
            finder,
            matcher,
            events,
        };
        Self::of(loader, reload_every)
    }

    /// A registry of a workspace's few skills, with this one's settings and cache of bodies.
    pub(crate) fn for_workspace(&self, roots: Vec<Root>, workspace: &str) -> Self {
        let shared = &*self.loader;
        let loader = Loader {
            finder: Finder::new(roots, Arc::clone(&shared.finder.parser))
                .workspace(Some(workspace.into())),
            matcher: Arc::clone(&shared.matcher),
            vectors: shared.vectors.as_ref().map(|it| Arc::new(it.for_workspace())),
            examples: Arc::clone(&shared.examples),
            events: shared.events.clone(),
            stored: None,
            copies: shared.copies.clone(),
            keeps_versions: shared.keeps_versions,
            admission: shared.admission.clone(),
            projects: Arc::clone(&shared.projects),
            cached_admissions: shared.cached_admissions.clone(),
            latest_words: None.into(),
            has_unsaved_records: false.into(),
        };
        Self::of(loader, self.reload_every)
    }

    fn of(loader: Loader, reload_every: Option<Duration>) -> Self {
        let loader = Arc::new(loader);
        let current = Current {
            snapshot: Arc::new(Snapshot::new(Arc::clone(&loader), None)),
            checked: Instant::now(),
        };
        Self { loader, reload_every, current: Arc::new(current.into()), scanning: Arc::default() }
    }

    /// Whether example requests are kept for a skill as it is now described.
    pub async fn has_examples(&self, skill: &Arc<Skill>) -> bool {
        let (examples, skill) = (Arc::clone(&self.loader.examples), Arc::clone(skill));
        blocking(move || examples.written().get(skill.manifest()).is_some()).await
    }

    /// Keeps example requests for a skill. They count in each index that is made afterwards.
    pub async fn keep_examples(&self, skill: &Arc<Skill>, requests: &[String]) -> Result<()> {
        let (examples, skill) = (Arc::clone(&self.loader.examples), Arc::clone(skill));
        let requests = requests.join("\n");
        blocking(move || examples.add(skill.manifest(), requests)).await
    }

    /// Lifts a verdict, for the content that it is on, and records that in the audit log.
    pub async fn approve(&self, name: &str, judgement: &Judgement) -> Result<()> {
        let (trust_store, name, judgement) =
            (self.loader.admission.trust_store.clone(), name.to_owned(), judgement.clone());
        blocking(move || trust_store.approve(&name, &judgement)).await
    }

    /// Lets go of a skill's body, which is read again when it is next needed.
    pub async fn forget(&self, skill: &Skill) {
        let cache = &self.loader.cached_admissions;
        for (key, _) in cache.iter().filter(|(key, _)| key.0 == skill.path()).collect::<Vec<_>>() {
            cache.invalidate(&*key).await;
        }
    }

    /// The skills for one run. If a reload is due and fails, they are the last that could be read.
    pub async fn snapshot(&self) -> Arc<Snapshot> {
        let fresh = || {
            let Current { snapshot, checked } = self.current();
            self.reload_every
                .is_none_or(|interval| checked.elapsed() < interval)
                .then_some(snapshot)
        };
        if let Some(snapshot) = fresh() {
            return snapshot;
        }
        let turn = self.turn().await;
        if let Some(snapshot) = fresh() {
            return snapshot;
        }
        if let Err(error) = self.refresh(turn).await {
            self.loader.events.warn(format!("the skills stay as they were: {error}"));
        }
        self.current().snapshot
    }

    /// Looks for added, edited and removed skills now. Snapshots already taken do not change.
    pub async fn reload(&self) -> Result<()> {
        self.loader.cached_admissions.invalidate_all();
        if self.current().snapshot.inventory.initialized() {
            self.loader.refresh_mirrors(true).await;
        }
        self.refresh(self.turn().await).await
    }

    /// Has the next request index the same skills again, with the examples that are kept by now.
    pub async fn reindex(&self) {
        let _turn = self.turn().await;
        let inventory = self.current().snapshot.inventory.get().cloned();
        self.current.write().snapshot =
            Arc::new(Snapshot::new(Arc::clone(&self.loader), inventory));
    }

    /// Takes in a change at the source of this address, and asks no other before its time.
    pub async fn reload_source(&self, address: &str) -> Result<()> {
        // A first scan that is under way must end, or it could hide the change.
        self.snapshot().await.catalog().await?;
        for mirror in self.loader.finder.mirrors().filter(|it| it.address() == address) {
            mirror.refresh(true).await;
        }
        self.refresh(self.turn().await).await
    }

    /// The scan holds the lock itself, so that its work counts even if this caller gives up.
    async fn refresh(&self, turn: OwnedMutexGuard<()>) -> Result<()> {
        let Some(earlier) = self.current().snapshot.inventory.get().cloned() else { return Ok(()) };
        let (loader, current) = (Arc::clone(&self.loader), Arc::clone(&self.current));
        loader.refresh_mirrors(false).await;
        blocking(move || {
            let (_turn, now) = (turn, loader.inventory(&earlier.records, Some(&earlier)));
            let now =
                now.map(|now| (!now.is_same(&earlier)).then(|| Snapshot::new(loader, Some(now))));
            let mut current = current.write();
            current.checked = Instant::now();
            if let Some(snapshot) = now? {
                current.snapshot = Arc::new(snapshot);
            }
            Ok(())
        })
        .await
    }

    async fn turn(&self) -> OwnedMutexGuard<()> {
        Arc::clone(&self.scanning).lock_owned().await
    }

    fn current(&self) -> Current {
        self.current.read().clone()
    }
}
