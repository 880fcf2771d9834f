use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{
    ActiveSkill, Catalog, Document, Error, Index, Match, Matcher, Result, Skill, SkillSource,
    async_trait,
};
use moka::future::Cache;
use moka::policy::EvictionPolicy;
use tokio::sync::OnceCell;

use crate::Scanner;

/// A [`SkillSource`] that reads each thing when it is first needed: the catalog once, the index
/// once, and a body again only after the cache has let it go.
pub struct Registry {
    scanner: Arc<Scanner>,
    matcher: Arc<dyn Matcher>,
    catalog: OnceCell<Arc<Catalog>>,
    router: OnceCell<Router>,
    bodies: Cache<PathBuf, ActiveSkill>,
}

struct Router {
    /// The skills in the order in which they were indexed.
    skills: Vec<Arc<Skill>>,
    index: Box<dyn Index>,
}

impl Registry {
    /// A registry that keeps at most `cache_size` bodies. It reads nothing yet.
    pub fn new(scanner: Scanner, matcher: Arc<dyn Matcher>, cache_size: u64) -> Self {
        let cache =
            Cache::builder().max_capacity(cache_size).eviction_policy(EvictionPolicy::lru());
        Self {
            scanner: Arc::new(scanner),
            matcher,
            catalog: OnceCell::new(),
            router: OnceCell::new(),
            bodies: cache.build(),
        }
    }

    async fn router(&self) -> Result<Router> {
        let catalog = self.catalog().await?;
        let matcher = Arc::clone(&self.matcher);
        let build = move |scanner: &Scanner| {
            let routable = catalog.skills().filter(|skill| skill.manifest().model_invocable);
            let skills: Vec<_> = routable.cloned().collect();
            // A body that no longer loads is reported if its skill is activated.
            let body = |skill| scanner.body(skill).unwrap_or_default();
            let index =
                matcher.index(&mut skills.iter().map(|it| Document::new(it.manifest(), body(it))));
            Router { skills, index }
        };
        Ok(self.blocking(build).await)
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Scanner) -> T + Send + 'static,
    ) -> T {
        let scanner = Arc::clone(&self.scanner);
        let task = tokio::task::spawn_blocking(move || work(&scanner));
        match task.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(value) => value,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and is about to drop this future.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}

#[async_trait]
impl SkillSource for Registry {
    async fn catalog(&self) -> Result<Arc<Catalog>> {
        let scan = || self.blocking(|scanner| scanner.scan().map(Arc::new));
        self.catalog.get_or_try_init(scan).await.cloned()
    }

    async fn find(&self, name: &str) -> Result<Option<Arc<Skill>>> {
        if let Some(catalog) = self.catalog.get() {
            return Ok(catalog.get(name).cloned());
        }
        let name = name.to_owned();
        self.blocking(move |scanner| scanner.find(&name)).await
    }

    async fn search(&self, query: &str, limit: usize) -> Result<Vec<Match>> {
        let Router { skills, index } = self.router.get_or_try_init(|| self.router()).await?;
        let hits = index.rank(query, limit).into_iter();
        Ok(hits
            .filter_map(|hit| Some(Match::new(skills.get(hit.document)?.clone(), hit)))
            .collect())
    }

    async fn open(&self, skill: &Arc<Skill>) -> Result<ActiveSkill> {
        let (key, skill) = (skill.path().to_owned(), Arc::clone(skill));
        let load = async {
            tracing::debug!(skill = %skill.name(), "loading a body");
            self.blocking(|scanner| scanner.open(skill)).await
        };
        let opened = self.bodies.try_get_with(key, load).await;
        // The cache evicts only when it is told to or now and then, and its size is a promise.
        self.bodies.run_pending_tasks().await;
        opened.map_err(|error| Error::clone(&error))
    }
}
