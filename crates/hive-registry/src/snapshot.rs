use std::sync::Arc;

use hive_core::{
    ActiveSkill, Catalog, Error, ErrorKind, Explanation, Match, Result, Skill, SkillSource,
    async_trait,
};
use tokio::sync::OnceCell;

use crate::blocking;
use crate::library::Library;
use crate::router::Router;
use crate::scanner::Survey;

/// The skills as they were at one time. The catalog and the index are each made when first needed.
pub struct Snapshot {
    library: Arc<Library>,
    pub(crate) survey: OnceCell<Arc<Survey>>,
    router: OnceCell<Arc<Router>>,
}

impl Snapshot {
    pub(crate) fn new(library: Arc<Library>, survey: Option<Arc<Survey>>) -> Self {
        Self { library, survey: OnceCell::new_with(survey), router: OnceCell::new() }
    }

    /// Where a skill's score for a query comes from.
    pub async fn explain(&self, query: &str, name: &str) -> Result<Explanation> {
        self.catalog().await?;
        self.require(name).await?;
        self.router().await?.explain(query, name).await?.ok_or_else(|| {
            Error::new(ErrorKind::Refused, format!("routing never picks `{name}`"))
                .with_hint("it turns off invocation by the model, so only its name activates it")
        })
    }

    async fn survey(&self) -> Result<Arc<Survey>> {
        let library = Arc::clone(&self.library);
        self.survey.get_or_try_init(|| blocking(move || library.first_survey())).await.cloned()
    }

    async fn router(&self) -> Result<Arc<Router>> {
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
        if let Some(survey) = self.survey.get() {
            return Ok(survey.catalog.get(name).cloned());
        }
        let (library, name) = (Arc::clone(&self.library), name.to_owned());
        blocking(move || library.scanner.find(&name)).await
    }

    async fn search(&self, query: &str, limit: usize) -> Result<Vec<Match>> {
        self.router().await?.search(query, limit).await
    }

    async fn open(&self, skill: &Arc<Skill>) -> Result<ActiveSkill> {
        let (survey, folder) = (self.survey.get(), skill.folder().as_os_str());
        let digest = survey.and_then(|it| Some(it.records.get(folder)?.digest));
        let version = survey.and_then(|it| it.versions.get(folder)).cloned();
        Arc::clone(&self.library).open(Arc::clone(skill), digest, version).await
    }
}
