use std::sync::Arc;

use hive_admit::{Judgement, Origin};
use hive_core::{
    ActiveSkill, Admitted, AdmittingSource, Catalog, Match, Result, Skill, SkillSource, async_trait,
};
use hive_io::blocking;
use moka::future::Cache;
use moka::policy::EvictionPolicy;
use tokio::sync::OnceCell;

use crate::finder::Inventory;
use crate::loader::Loader;
use crate::router::{Router, Subset};
use crate::versions::Version;

/// The skills that the routers for narrower views may hold together.
const MAX_NARROWED_SKILLS: u64 = 400_000;
/// An index of however few skills takes about as much memory as this many.
const MIN_ROUTER_WEIGHT: u32 = 100;

/// The skills as they were at one time. The catalog and the index are each made when first needed.
pub struct Snapshot {
    loader: Arc<Loader>,
    pub(crate) inventory: OnceCell<Arc<Inventory>>,
    router: OnceCell<Arc<Router>>,
    narrowed: Cache<Arc<Subset>, Arc<Router>>,
}

impl Snapshot {
    pub(crate) fn new(loader: Arc<Loader>, inventory: Option<Arc<Inventory>>) -> Self {
        let weight = |_: &_, router: &Arc<Router>| {
            u32::try_from(router.len()).unwrap_or(u32::MAX).max(MIN_ROUTER_WEIGHT)
        };
        let narrowed = Cache::builder().eviction_policy(EvictionPolicy::lru()).weigher(weight);
        let narrowed = narrowed.max_capacity(MAX_NARROWED_SKILLS).build();
        Self { loader, inventory: OnceCell::new_with(inventory), router: OnceCell::new(), narrowed }
    }

    async fn inventory(&self) -> Result<Arc<Inventory>> {
        let loader = Arc::clone(&self.loader);
        let first = || async {
            loader.refresh_mirrors(false).await;
            blocking(move || loader.first_inventory()).await
        };
        self.inventory.get_or_try_init(first).await.cloned()
    }

    /// The judgement on a skill as it is now, and then those on the paths that it links to.
    pub(crate) async fn judgements(&self, skill: &Arc<Skill>) -> Result<Vec<Judgement>> {
        let (loader, kept, skill) =
            (Arc::clone(&self.loader), self.locate(skill).await?, Arc::clone(skill));
        blocking(move || loader.judgements(&skill, kept.as_deref())).await
    }

    pub(crate) fn origin(&self, skill: &Skill) -> Origin {
        self.loader.finder.origin(skill)
    }

    pub(crate) fn is_bundled(&self, skill: &Skill) -> bool {
        self.loader.finder.embedded(skill.folder()).is_some()
    }

    /// Fetches a remote skill, and gives the copy of a local one if this snapshot keeps one.
    async fn locate(&self, skill: &Skill) -> Result<Option<Arc<Version>>> {
        if let Some(mirror) = self.loader.finder.mirror(skill) {
            mirror.fetch(skill.folder()).await?;
        }
        Ok(self.inventory.get().and_then(|it| it.versions.get(skill.folder().as_os_str())).cloned())
    }

    pub(crate) async fn router_for(&self, subset: Subset) -> Result<Arc<Router>> {
        let whole = self.router().await?;
        if subset == Subset::AllBut(Vec::new()) {
            return Ok(whole);
        }
        let (inventory, loader) = (self.inventory().await?, Arc::clone(&self.loader));
        let subset = Arc::new(subset);
        let key = Arc::clone(&subset);
        let narrow = async {
            blocking(move || Arc::new(whole.narrowed(&subset, &loader, &inventory))).await
        };
        Ok(self.narrowed.get_with(key, narrow).await)
    }

    pub(crate) async fn router(&self) -> Result<Arc<Router>> {
        let build = || async {
            let (inventory, loader) = (self.inventory().await?, Arc::clone(&self.loader));
            let (skills, words) = blocking(move || loader.index(&inventory)).await;
            let Loader { vectors, events, .. } = &*self.loader;
            Router::new(skills, words, vectors.clone(), events).await.map(Arc::new)
        };
        self.router.get_or_try_init(build).await.cloned()
    }
}

#[async_trait]
impl SkillSource for Snapshot {
    async fn catalog(&self) -> Result<Arc<Catalog>> {
        Ok(Arc::clone(&self.inventory().await?.catalog))
    }

    async fn find(&self, name: &str) -> Result<Option<Arc<Skill>>> {
        let loader = Arc::clone(&self.loader);
        if self.inventory.get().is_none()
            && !name.contains(['@', ':'])
            && loader.finder.mirrors().next().is_none()
        {
            let name = name.to_owned();
            return blocking(move || loader.finder.find(&name)).await;
        }
        let catalog = self.catalog().await?;
        let mut found = catalog.select(name).cloned();
        if found.is_none() && name.contains(':') {
            let (loader, name) = (Arc::clone(&loader), name.to_owned());
            found = blocking(move || loader.finder.find_in_plugin(&catalog, &name)).await;
        }
        match found {
            // A listing does not have the settings by which a skill is started.
            Some(listed) if loader.finder.mirror(&listed).is_some() => {
                self.locate(&listed).await?;
                let state = listed.state().clone();
                let (skill, _) = blocking(move || loader.finder.read_again(&listed)).await?;
                Ok(Some(Arc::new(Skill::clone(&skill).with_state(state))))
            }
            found => Ok(found),
        }
    }

    async fn search(&self, query: &str, limit: usize) -> Result<Vec<Match>> {
        self.router().await?.search(query, limit).await
    }

    async fn open(&self, skill: &Arc<Skill>) -> Result<ActiveSkill> {
        let (loader, kept, skill) =
            (Arc::clone(&self.loader), self.locate(skill).await?, Arc::clone(skill));
        blocking(move || {
            kept.map_or_else(|| loader.finder.open(&skill), |it| loader.finder.open_copy(&it))
        })
        .await
    }
}

#[async_trait]
impl AdmittingSource for Snapshot {
    async fn admit(&self, skill: &Arc<Skill>) -> Result<Admitted> {
        Arc::clone(&self.loader).admit(Arc::clone(skill), self.locate(skill).await?).await
    }
}
