use std::sync::Arc;

use hive_admit::{Admitted, Gate, Judgement, Origin};
use hive_core::{ActiveSkill, Catalog, Match, Result, Skill, SkillSource, async_trait, blocking};
use moka::future::Cache;
use moka::policy::EvictionPolicy;
use tokio::sync::OnceCell;

use crate::finder::Survey;
use crate::library::Library;
use crate::router::{Router, Subset};
use crate::versions::Version;

/// The skills that the routers for narrower views may hold together.
const MAX_NARROWED_SKILLS: u64 = 400_000;
/// An index of however few skills takes about as much memory as this many.
const MIN_ROUTER_WEIGHT: u32 = 100;

/// The skills as they were at one time. The catalog and the index are each made when first needed.
pub struct Snapshot {
    library: Arc<Library>,
    pub(crate) survey: OnceCell<Arc<Survey>>,
    router: OnceCell<Arc<Router>>,
    narrowed: Cache<Arc<Subset>, Arc<Router>>,
}

impl Snapshot {
    pub(crate) fn new(library: Arc<Library>, survey: Option<Arc<Survey>>) -> Self {
        let weight = |_: &_, router: &Arc<Router>| {
            u32::try_from(router.len()).unwrap_or(u32::MAX).max(MIN_ROUTER_WEIGHT)
        };
        let narrowed = Cache::builder().eviction_policy(EvictionPolicy::lru()).weigher(weight);
        let narrowed = narrowed.max_capacity(MAX_NARROWED_SKILLS).build();
        Self { library, survey: OnceCell::new_with(survey), router: OnceCell::new(), narrowed }
    }

    async fn survey(&self) -> Result<Arc<Survey>> {
        let library = Arc::clone(&self.library);
        let first = || async {
            library.refresh_mirrors(false).await;
            blocking(move || library.first_survey()).await
        };
        self.survey.get_or_try_init(first).await.cloned()
    }

    /// The judgement on a skill as it is now, and then those on the paths that it links to.
    pub(crate) async fn judgements(&self, skill: &Arc<Skill>) -> Result<Vec<Judgement>> {
        let (library, kept, skill) =
            (Arc::clone(&self.library), self.locate(skill).await?, Arc::clone(skill));
        blocking(move || library.judgements(&skill, kept.as_deref())).await
    }

    pub(crate) fn origin(&self, skill: &Skill) -> Origin {
        self.library.finder.origin(skill)
    }

    /// Fetches a remote skill, and gives the copy of a local one if this snapshot keeps one.
    async fn locate(&self, skill: &Skill) -> Result<Option<Arc<Version>>> {
        if let Some(mirror) = self.library.finder.mirror(skill) {
            mirror.fetch(skill.folder()).await?;
        }
        Ok(self.survey.get().and_then(|it| it.versions.get(skill.folder().as_os_str())).cloned())
    }

    pub(crate) async fn router_for(&self, subset: Subset) -> Result<Arc<Router>> {
        let whole = self.router().await?;
        if subset == Subset::AllBut(Vec::new()) {
            return Ok(whole);
        }
        let (survey, library) = (self.survey().await?, Arc::clone(&self.library));
        let subset = Arc::new(subset);
        let key = Arc::clone(&subset);
        let narrow =
            async { blocking(move || Arc::new(whole.narrowed(&subset, &library, &survey))).await };
        Ok(self.narrowed.get_with(key, narrow).await)
    }

    pub(crate) async fn router(&self) -> Result<Arc<Router>> {
        let build = || async {
            let (survey, library) = (self.survey().await?, Arc::clone(&self.library));
            let (skills, words) = blocking(move || library.index(&survey)).await;
            let Library { vectors, events, .. } = &*self.library;
            Router::new(skills, words, vectors.clone(), events).await.map(Arc::new)
        };
        self.router.get_or_try_init(build).await.cloned()
    }
}

#[async_trait]
impl SkillSource for Snapshot {
    async fn catalog(&self) -> Result<Arc<Catalog>> {
        Ok(Arc::clone(&self.survey().await?.catalog))
    }

    async fn find(&self, name: &str) -> Result<Option<Arc<Skill>>> {
        let library = Arc::clone(&self.library);
        if self.survey.get().is_none()
            && !name.contains(['@', ':'])
            && library.finder.mirrors().next().is_none()
        {
            let name = name.to_owned();
            return blocking(move || library.finder.find(&name)).await;
        }
        let catalog = self.catalog().await?;
        let mut found = catalog.select(name).cloned();
        if found.is_none() && name.contains(':') {
            let (library, name) = (Arc::clone(&library), name.to_owned());
            found = blocking(move || library.finder.find_in_plugin(&catalog, &name)).await;
        }
        match found {
            // A listing does not have the settings by which a skill is started.
            Some(listed) if library.finder.mirror(&listed).is_some() => {
                self.locate(&listed).await?;
                let state = listed.state().clone();
                let (skill, _) = blocking(move || library.finder.read_again(&listed)).await?;
                Ok(Some(Arc::new(Skill::clone(&skill).with_state(state))))
            }
            found => Ok(found),
        }
    }

    async fn search(&self, query: &str, limit: usize) -> Result<Vec<Match>> {
        self.router().await?.search(query, limit).await
    }

    async fn open(&self, skill: &Arc<Skill>) -> Result<ActiveSkill> {
        let (library, kept, skill) =
            (Arc::clone(&self.library), self.locate(skill).await?, Arc::clone(skill));
        blocking(move || {
            kept.map_or_else(|| library.finder.open(&skill), |it| library.finder.open_copy(&it))
        })
        .await
    }
}

#[async_trait]
impl Gate for Snapshot {
    async fn admit(&self, skill: &Arc<Skill>) -> Result<Admitted> {
        Arc::clone(&self.library).admit(Arc::clone(skill), self.locate(skill).await?).await
    }
}
