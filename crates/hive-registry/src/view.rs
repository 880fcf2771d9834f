use std::collections::HashSet;
use std::sync::Arc;

use hive_admit::{Judgement, Origin};
use hive_core::{
    ActiveSkill, Admitted, AdmittingSource, Catalog, Confidence, Error, ErrorKind, Explanation,
    Match, Result, Skill, SkillName, SkillSource, State, async_trait,
};
use hive_route::{Exclusions, Overview, prefer_installed};
use tokio::sync::OnceCell;

use crate::Snapshot;
use crate::router::{Router, Subset};

/// Each layer grades against its own best match, so a sure one must also be near the best of all.
const SURE_SHARE: f32 = 0.85;
/// How far down an installed skill is looked for, that does a bundled one's job.
const MIN_RIVALS: usize = 10;

/// The skills that one run may see: some snapshots, each hiding the same names in those after it.
pub struct View {
    layers: Vec<Arc<Snapshot>>,
    /// A skill must be in every one of these.
    allowed: Vec<Arc<HashSet<String>>>,
    /// It must be in none of these.
    denied: Vec<Arc<HashSet<String>>>,
    /// Routing passes over these, though they can be found by name.
    unrouted: Arc<[SkillName]>,
    hides_foreign: bool,
    catalog: OnceCell<Arc<Catalog>>,
}

impl View {
    /// All the skills of a snapshot.
    pub fn new(snapshot: Arc<Snapshot>) -> Self {
        Self {
            layers: vec![snapshot],
            allowed: Vec::new(),
            denied: Vec::new(),
            unrouted: Arc::default(),
            hides_foreign: false,
            catalog: OnceCell::new(),
        }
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
            unrouted: Arc::clone(&self.unrouted),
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

    /// Routes as if these skills were not there.
    #[must_use]
    pub fn unrouted(self, names: Vec<SkillName>) -> Self {
        Self { unrouted: names.into(), ..self }
    }

    /// As [`SkillSource::search`], by score alone: an installed skill does not go before a bundled one.
    pub async fn rank(&self, query: &str, limit: usize) -> Result<Vec<Match>> {
        let (routers, (exclusions, query)) = (self.routers().await?, Exclusions::split(query));
        let is_layered = routers.len() > 1;
        let mut matches = Vec::new();
        for router in routers {
            matches.extend(router.search(&query, limit).await?);
        }
        exclusions.apply(&mut matches);
        if is_layered {
            matches.sort_by(|a, b| b.score.total_cmp(&a.score));
            let bar = matches.first().map_or(0.0, |best| best.score * SURE_SHARE);
            for found in matches.iter_mut().filter(|it| it.score < bar) {
                found.confidence = found.confidence.min(Confidence::Likely);
            }
        }
        matches.truncate(limit);
        Ok(matches)
    }

    /// The number, language and, if they are few, the names of the skills that routing may pick.
    pub async fn overview(&self) -> Result<Overview> {
        let mut overview = Overview::default();
        for router in self.routers().await? {
            overview.merge(router.overview());
        }
        Ok(overview)
    }

    /// The skills that have an intent of this name. It takes no longer in a large catalog.
    pub async fn offering(&self, intent: &str) -> Result<Vec<Arc<Skill>>> {
        let (mut skills, mut above) = (Vec::new(), Vec::<Arc<Catalog>>::new());
        for layer in &self.layers {
            let catalog = layer.catalog().await?;
            let is_shown = |skill: &&Arc<Skill>| {
                let name = skill.name().as_str();
                self.allows(name) && above.iter().all(|catalog| catalog.get(name).is_none())
            };
            skills.extend(catalog.offering(intent).iter().filter(is_shown).cloned());
            above.push(catalog);
        }
        Ok(skills)
    }

    /// Where a skill's score for a query comes from.
    pub async fn explain(&self, query: &str, name: &str) -> Result<Explanation> {
        let routers = self.routers().await?;
        let (skill, (_, query)) = (self.require(name).await?, Exclusions::split(query));
        for router in routers {
            if let Some(explanation) = router.explain(&query, name).await? {
                return Ok(explanation);
            }
        }
        let error = Error::new(ErrorKind::Refused, format!("routing does not pick `{name}`"));
        if skill.manifest().model_invocable {
            return Err(error.with_hint("it is retired, or another version is in use"));
        }
        Err(error.with_hint("it turns off invocation by the model, so only its name activates it"))
    }

    /// The judgement on a skill as it is now, and then those on the paths that it links to.
    pub async fn judgements(&self, skill: &Arc<Skill>) -> Result<Vec<Judgement>> {
        self.holder(skill.name().as_str()).await?.judgements(skill).await
    }

    /// The user's own skill whose name this one has taken, if this one is from an untrusted root.
    pub async fn displaced_by(&self, skill: &Skill) -> Result<Option<Arc<Skill>>> {
        let holder = self.holder(skill.name().as_str()).await?;
        if holder.origin(skill) == Origin::Own {
            return Ok(None);
        }
        let is_own = |other: &&Arc<Skill>| {
            other.name() == skill.name() && holder.origin(other) == Origin::Own
        };
        Ok(holder.catalog().await?.all().iter().find(is_own).cloned())
    }

    fn allows(&self, name: &str) -> bool {
        // A denial holds for a plugin's skill under either of its names.
        let own = name.split_once(':').map_or(name, |it| it.1);
        self.allowed.iter().all(|names| names.contains(name))
            && !self.denied.iter().any(|names| names.contains(name) || names.contains(own))
    }

    /// For each layer that has skills, a router of those that this view shows.
    async fn routers(&self) -> Result<Vec<Arc<Router>>> {
        let mut routers = Vec::new();
        let mut above = Vec::<Arc<Catalog>>::new();
        for layer in &self.layers {
            let catalog = layer.catalog().await?;
            if catalog.all().is_empty() {
                continue;
            }
            let subset = self.subset(&*layer.router().await?, &catalog, &above);
            routers.push(layer.router_for(subset).await?);
            above.push(catalog);
        }
        Ok(routers)
    }

    fn subset(&self, router: &Router, catalog: &Catalog, above: &[Arc<Catalog>]) -> Subset {
        let shadowed = above.iter().flat_map(|catalog| catalog.skills()).map(|skill| skill.name());
        let denied = self.denied.iter().flat_map(|names| names.iter()).map(String::as_str);
        let names = catalog.skills().take_while(|_| !self.denied.is_empty());
        let names = names.map(|skill| skill.name().as_str());
        let denied = denied.chain(names.filter(|name| name.contains(':') && !self.allows(name)));
        let hidden = shadowed.chain(&*self.unrouted).map(SkillName::as_str).chain(denied);
        let hidden = router.positions(hidden);
        let Some(allowed) = self.allowed.first() else { return Subset::AllBut(hidden) };
        let allowed = allowed.iter().map(String::as_str).filter(|name| self.allows(name));
        let mut kept = router.positions(allowed);
        kept.retain(|position| hidden.binary_search(position).is_err());
        Subset::Only(kept)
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
        // `plugin:skill` may find a skill that is listed by its own name.
        let own = bare.split_once(':').map_or(bare, |it| it.1);
        if !self.allows(bare) && !self.allows(own) {
            return Ok(None);
        }
        let mut found = self.holder(bare).await?.find(name).await?;
        if found.is_none() && own != bare {
            found = self.holder(own).await?.find(name).await?;
        }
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
        let mut matches = self.rank(query, limit.max(MIN_RIVALS)).await?;
        let is_bundled = |skill: &Skill| self.layers.iter().any(|layer| layer.is_bundled(skill));
        // A request for 幻灯片 shares no word with an installed `pptx`, but finds `slides`, which has that tag.
        let sure =
            matches.iter().filter(|it| it.confidence == Confidence::Sure && is_bundled(&it.skill));
        let tags: Vec<String> = sure.flat_map(|it| it.skill.manifest().tags.clone()).collect();
        if !tags.is_empty() {
            for router in self.routers().await? {
                let mut namesakes: Vec<_> =
                    tags.iter().filter_map(|tag| router.unscored(tag)).collect();
                namesakes
                    .retain(|new| matches.iter().all(|old| old.skill.name() != new.skill.name()));
                Exclusions::split(query).0.apply(&mut namesakes);
                matches.extend(namesakes);
            }
        }
        prefer_installed(&mut matches, is_bundled);
        matches.truncate(limit);
        Ok(matches)
    }

    async fn open(&self, skill: &Arc<Skill>) -> Result<ActiveSkill> {
        self.holder(skill.name().as_str()).await?.open(skill).await
    }
}

#[async_trait]
impl AdmittingSource for View {
    async fn admit(&self, skill: &Arc<Skill>) -> Result<Admitted> {
        self.holder(skill.name().as_str()).await?.admit(skill).await
    }
}
