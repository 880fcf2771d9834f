use std::collections::HashSet;
use std::sync::Arc;

use hive_admit::{Admitted, Gate, Judgement};
use hive_core::{
    ActiveSkill, Catalog, Confidence, Error, ErrorKind, Explanation, Match, Result, Skill,
    SkillSource, State, async_trait,
};
use tokio::sync::OnceCell;

use crate::Snapshot;

/// Each layer grades against its own best match, so a sure one must also be near the best of all.
const SURE_SHARE: f32 = 0.85;

/// The skills that one run may see: some snapshots, each hiding the same names in those after it.
pub struct View {
    layers: Vec<Arc<Snapshot>>,
    /// A skill must be in every one of these.
    allowed: Vec<Arc<HashSet<String>>>,
    /// It must be in none of these.
    denied: Vec<Arc<HashSet<String>>>,
    hides_foreign: bool,
    catalog: OnceCell<Arc<Catalog>>,
}

impl View {
    /// All the skills of a snapshot.
    pub fn new(snapshot: Arc<Snapshot>) -> Self {
        let (allowed, denied, catalog) = Default::default();
        Self { layers: vec![snapshot], allowed, denied, hides_foreign: false, catalog }
    }

    pub(crate) fn of_workspace(own: Option<Arc<Snapshot>>, shared: Arc<Snapshot>) -> Self {
        let mut view = Self { hides_foreign: true, ..Self::new(shared) };
        view.layers.splice(..0, own);
        view
    }

    /// The same skills, for a part of the run that is to see fewer.
    #[must_use]
    pub fn fork(&self) -> Self {
        let (layers, allowed, denied) =
            (self.layers.clone(), self.allowed.clone(), self.denied.clone());
        Self {
            layers,
            allowed,
            denied,
            hides_foreign: self.hides_foreign,
            catalog: OnceCell::new(),
        }
    }

    /// Leaves out every skill but these.
    #[must_use]
    pub fn only(mut self, names: Arc<HashSet<String>>) -> Self {
        self.allowed.push(names);
        self
    }

    /// Leaves out these skills.
    #[must_use]
    pub fn without(mut self, names: Arc<HashSet<String>>) -> Self {
        // An empty list would only make `merged` copy the catalog.
        self.denied.extend((!names.is_empty()).then_some(names));
        self
    }

    /// Where a skill's score for a query comes from.
    pub async fn explain(&self, query: &str, name: &str) -> Result<Explanation> {
        self.require(name).await?;
        self.holder(name).await?.explain(query, name).await
    }

    /// The judgement on a skill as it is now, and then those on the paths that it links to.
    pub async fn judgements(&self, skill: &Arc<Skill>) -> Result<Vec<Judgement>> {
        self.holder(skill.name().as_str()).await?.judgements(skill).await
    }

    fn allows(&self, name: &str) -> bool {
        self.allowed.iter().all(|names| names.contains(name))
            && !self.denied.iter().any(|names| names.contains(name))
    }

    /// The layer that decides for a name. The last is not asked, which spares a lazy one its scan.
    async fn holder(&self, name: &str) -> Result<&Arc<Snapshot>> {
        let last = self.layers.len() - 1;
        for layer in &self.layers[..last] {
            if layer.catalog().await?.get(name).is_some() {
                return Ok(layer);
            }
        }
        Ok(&self.layers[last])
    }

    async fn merged(&self) -> Result<Arc<Catalog>> {
        let (mut skills, mut diagnostics, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
        for layer in &self.layers {
            let catalog = layer.catalog().await?;
            let is_whole = self.allowed.is_empty() && self.denied.is_empty() && !self.hides_foreign;
            if self.layers.len() == 1 && is_whole {
                return Ok(catalog);
            }
            for skill in catalog.all().iter().filter(|it| self.allows(it.name().as_str())) {
                let is_shown = match skill.state() {
                    State::Active => taken.insert(skill.name().clone()),
                    _ => !self.hides_foreign || skill.manifest().settings.workspace.is_none(),
                };
                skills.extend(is_shown.then(|| Skill::clone(skill)));
            }
            // Those of the shared layer may speak of any workspace's skills.
            if !self.hides_foreign || !self.layers.last().is_some_and(|it| Arc::ptr_eq(it, layer)) {
                diagnostics.extend_from_slice(catalog.diagnostics());
            }
        }
        Ok(Arc::new(Catalog::new(skills, diagnostics)))
    }
}

#[async_trait]
impl SkillSource for View {
    async fn catalog(&self) -> Result<Arc<Catalog>> {
        self.catalog.get_or_try_init(|| self.merged()).await.cloned()
    }

    async fn find(&self, name: &str) -> Result<Option<Arc<Skill>>> {
        let bare = name.rsplit_once('@').map_or(name, |it| it.0);
        if !self.allows(bare) {
            return Ok(None);
        }
        let found = self.holder(bare).await?.find(name).await?;
        Ok(found.filter(|it| self.allows(it.name().as_str())))
    }

    async fn require(&self, name: &str) -> Result<Arc<Skill>> {
        let bare = name.rsplit_once('@').map_or(name, |it| it.0);
        match self.find(name).await? {
            Some(skill) => Ok(skill),
            None if self.denied.iter().any(|it| it.contains(bare)) => Err(Error::new(
                ErrorKind::Refused,
                format!("the registry's policy denies the skill `{bare}`"),
            )),
            None => Err(self.catalog().await?.explain_missing(name)),
        }
    }

    async fn search(&self, query: &str, limit: usize) -> Result<Vec<Match>> {
        let denied = self.denied.iter().map(|it| it.len()).sum();
        let reach = if self.allowed.is_empty() { limit.saturating_add(denied) } else { usize::MAX };
        let (mut matches, mut above) = (Vec::new(), Vec::<Arc<Catalog>>::new());
        for layer in &self.layers {
            let catalog = layer.catalog().await?;
            if catalog.all().is_empty() {
                continue;
            }
            matches.extend(layer.search(query, reach).await?.into_iter().filter(|found| {
                let name = found.skill.name().as_str();
                self.allows(name) && above.iter().all(|it| it.get(name).is_none())
            }));
            above.push(catalog);
        }
        if above.len() > 1 {
            matches.sort_by(|a, b| b.score.total_cmp(&a.score));
            let bar = matches.first().map_or(0.0, |best| best.score * SURE_SHARE);
            for found in matches.iter_mut().filter(|it| it.score < bar) {
                found.confidence = found.confidence.min(Confidence::Likely);
            }
        }
        matches.truncate(limit);
        Ok(matches)
    }

    async fn open(&self, skill: &Arc<Skill>) -> Result<ActiveSkill> {
        self.holder(skill.name().as_str()).await?.open(skill).await
    }
}

#[async_trait]
impl Gate for View {
    async fn admit(&self, skill: &Arc<Skill>) -> Result<Admitted> {
        self.holder(skill.name().as_str()).await?.admit(skill).await
    }
}
