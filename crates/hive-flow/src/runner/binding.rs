//! Finds the skill for a step, and those that a repair may turn to.

use std::collections::BTreeSet;
use std::sync::Arc;

use hive_core::{
    Admitted, AdmittingSource, Confidence, Effect, Error, ErrorKind, Result, Skill, SkillSource,
    State, Version, VersionRange,
};
use hive_plan::{Binding, Node, Role, StepCandidate};
use hive_registry::hive_admit::{Judgement, Trust};

use super::StepRunner;

const MAX_VARIANTS: usize = 2;
const MAX_SUBSTITUTES: usize = 3;
const MAX_ADAPTERS: usize = 2;
/// Each candidate is scanned, so only so many are looked at.
const MAX_CANDIDATES: usize = 20;

/// A skill, and the name to ask for it by.
type Candidate = (String, Arc<Skill>);

impl StepRunner {
    pub(super) async fn bind_intent(&self, node: &Node, name: &str) -> Result<Binding> {
        let mut trusted = Vec::new();
        let (asked, own) = if let Some(wanted) = &node.skill {
            (wanted.clone(), self.admit(&self.skills.require(wanted).await?).await?)
        } else {
            let strangers;
            (trusted, strangers) = self.by_trust(self.offering(name).await?).await;
            self.best(name, &[&trusted[..], &strangers].concat()).await?
        };
        let effect = node.effect.unwrap_or(own.skill().manifest().require_intent(name)?.effect);
        let mut own_candidate = intent_candidate(asked, &own, name, Role::Own)?;
        own_candidate.repeatable = effect != Effect::Effectful;

        let mut others = Vec::new();
        if own_candidate.repeatable {
            let (variants, substitutes) = if let Some(listed) = self.listed(node).await? {
                (Vec::new(), listed)
            } else {
                trusted.retain(|(_, skill)| skill.name() != own.name());
                let versions = self.versions(own.skill(), node.skill.as_deref()).await?;
                (self.by_trust(versions).await.0, trusted)
            };
            // The author's word on the effect covers the skills that the author has named.
            let is_vouched = node.effect.is_some() && node.substitutes.is_some();
            others = self.offers(variants, name, Role::Variant, MAX_VARIANTS, false).await;
            others.extend(
                self.offers(substitutes, name, Role::Substitute, MAX_SUBSTITUTES, is_vouched).await,
            );
        }
        Ok(Binding::new(own_candidate, others))
    }

    pub(super) async fn bind_agent(&self, node: &Node) -> Result<Binding> {
        self.model()?;
        let skill = if let Some(wanted) = &node.skill {
            Some((wanted.clone(), self.skills.require(wanted).await?))
        } else {
            let best = self.skills.search(&node.literal_message(), 1).await?.into_iter().next();
            best.filter(|it| it.confidence == Confidence::Sure).map(|it| named(&it.skill))
        };
        let fallback =
            skill.as_ref().and_then(|it| it.1.manifest().settings.fallback_model.as_ref());
        let mut fallbacks =
            fallback.map(String::as_str).into_iter().chain(self.models.fallback("default"));
        let fallback = fallbacks
            .find(|alias| self.models.aliases().any(|known| known == *alias))
            .map(str::to_owned);

        let own = self.agent_candidate(node, skill, Role::Own).await?;
        let mut others = Vec::new();
        if fallback.is_some() {
            let mut variant = own.clone();
            variant.model = fallback;
            variant.role = Role::Variant;
            others.push(variant);
        }
        for listed in self.listed(node).await?.unwrap_or_default() {
            others.extend(self.agent_candidate(node, Some(listed), Role::Substitute).await.ok());
        }
        let others =
            others.into_iter().filter(|it| it.repeatable && own.repeatable).map(Arc::new).collect();
        Ok(Binding::new(own, others))
    }

    /// The repeatable skills that offer the intent `adapt`.
    pub(crate) async fn adapters(&self) -> Result<Vec<Arc<StepCandidate>>> {
        let (trusted, _) = self.by_trust(self.offering("adapt").await?).await;
        Ok(self.offers(trusted, "adapt", Role::Own, MAX_ADAPTERS, false).await)
    }

    /// What another machine has offered, under the name by which this one has the same files.
    pub(crate) async fn confirm(
        &self,
        candidate: &StepCandidate,
        agent: Option<&Node>,
    ) -> Result<StepCandidate> {
        let refused = |message: String| {
            Error::new(ErrorKind::Refused, message)
                .with_hint("give all workers the same skills and grants, and resume the run")
        };
        let mut skill = None;
        if let Some(asked) = &candidate.skill {
            let newest = self.skills.require(asked).await?;
            let pinned =
                candidate.version.iter().find(|it| newest.manifest().version.as_ref() != Some(it));
            let asked =
                pinned.map_or_else(|| asked.clone(), |it| format!("{}@{it}", newest.name()));
            let found = self.skills.require(&asked).await?;
            if self.skills.admit(&found).await?.digest() != candidate.digest {
                return Err(refused(format!(
                    "a worker's `{asked}` is not the one that the run began with"
                )));
            }
            skill = Some((asked, found));
        }
        let mut here = candidate.clone();
        here.skill = skill.as_ref().map(|it| it.0.clone());
        if let Some(node) = agent
            && candidate.repeatable
            && !self.agent_candidate(node, skill, candidate.role).await?.repeatable
        {
            return Err(refused(
                "on one worker the step could have effects, and on another not".into(),
            ));
        }
        Ok(here)
    }

    async fn agent_candidate(
        &self,
        node: &Node,
        skill: Option<Candidate>,
        role: Role,
    ) -> Result<StepCandidate> {
        let mut candidate = StepCandidate::new(role);
        let mut admitted = None;
        if let Some((asked, skill)) = skill {
            candidate.skill = Some(asked);
            candidate.digest = admitted.insert(self.skills.admit(&skill).await?).digest().into();
            candidate.version.clone_from(&skill.manifest().version);
        }
        let reaches_out =
            self.engine.can_reach_out(admitted.as_ref().map(|skill| skill.skill())).await?;
        candidate.repeatable = node.effect.map_or(!reaches_out, |it| it != Effect::Effectful);
        Ok(candidate)
    }

    /// A skill that is allowed, and whose scripts would be.
    async fn admit(&self, skill: &Arc<Skill>) -> Result<Admitted> {
        let admitted = self.skills.admit(skill).await?;
        self.engine.executor().check_permissions(admitted.skill()).await?;
        Ok(admitted)
    }

    /// Those that are the host's own or signed by a key that it trusts, and then the others.
    async fn by_trust(&self, candidates: Vec<Candidate>) -> (Vec<Candidate>, Vec<Candidate>) {
        let mut trusted = Vec::new();
        let mut strangers = Vec::new();
        for candidate in candidates {
            let judgements = self.skills.judgements(&candidate.1).await.unwrap_or_default();
            match judgements.first().map(Judgement::trust) {
                Some(Trust::Own | Trust::Signed) => trusted.push(candidate),
                _ => strangers.push(candidate),
            }
        }
        (trusted, strangers)
    }

    /// The skills that offer an intent, the best first.
    async fn offering(&self, intent: &str) -> Result<Vec<Candidate>> {
        let offers = |it: &&Arc<Skill>| {
            it.manifest().user_invocable && it.manifest().intent(intent).is_some()
        };
        let mut found: Vec<Candidate> =
            self.skills.catalog().await?.skills().filter(offers).map(named).collect();
        if found.len() > 1 {
            let ranked =
                self.skills.search(&intent.replace(['_', '-'], " "), MAX_CANDIDATES).await?;
            found.sort_by_cached_key(|(_, skill)| {
                let rank = ranked.iter().position(|it| it.skill.name() == skill.name());
                (!self.engine.pool().lends(skill.name()), rank.unwrap_or(usize::MAX))
            });
        }
        found.truncate(MAX_CANDIDATES);
        Ok(found)
    }

    async fn best(&self, intent: &str, offering: &[Candidate]) -> Result<(String, Admitted)> {
        let mut first_refusal = None;
        for (asked, skill) in offering {
            match self.admit(skill).await {
                Ok(admitted) => return Ok((asked.clone(), admitted)),
                Err(refusal) => drop(first_refusal.get_or_insert(refusal)),
            }
        }
        let catalog = self.skills.catalog().await?;
        let known: BTreeSet<&str> = catalog
            .skills()
            .flat_map(|it| &it.manifest().intents)
            .map(|it| it.name.as_str())
            .collect();
        Err(first_refusal.unwrap_or_else(|| Error::unknown("intent", intent, known)))
    }

    async fn listed(&self, node: &Node) -> Result<Option<Vec<Candidate>>> {
        let Some(names) = &node.substitutes else { return Ok(None) };
        let mut listed = Vec::new();
        for name in names {
            let skill =
                self.skills.require(name).await.map_err(|it| it.context("`substitutes`"))?;
            if let Some(intent) = &node.intent {
                let effect = node.effect.unwrap_or(skill.manifest().require_intent(intent)?.effect);
                if effect == Effect::Effectful {
                    let message = format!(
                        "`{name}` cannot be a substitute, since its `{intent}` is effectful"
                    );
                    return Err(Error::new(ErrorKind::InvalidInput, message));
                }
            }
            listed.push((name.clone(), skill));
        }
        Ok(Some(listed))
    }

    /// The other versions of a skill, within any range that was `wanted`, the newest first.
    async fn versions(&self, own: &Skill, wanted: Option<&str>) -> Result<Vec<Candidate>> {
        let range = wanted.and_then(|wanted| VersionRange::split(wanted).ok()?.1);
        let version = |it: &Skill| it.manifest().version.as_deref().and_then(Version::parse);
        let catalog = self.skills.catalog().await?;
        let usable = catalog
            .all()
            .iter()
            .filter(|it| it.name() == own.name() && !matches!(it.state(), State::Unavailable(_)));
        let mut others: Vec<_> = usable.filter_map(|it| Some((version(it)?, it))).collect();
        others.retain(|it| Some(&it.0) != version(own).as_ref());
        if let Some(range) = range {
            others.retain(|(_, skill)| range.contains(skill.manifest().version.as_deref()));
        }
        others.sort_by(|a, b| b.0.cmp(&a.0));
        others.dedup_by(|a, b| a.0 == b.0);
        Ok(others
            .into_iter()
            .map(|(version, it)| (format!("{}@{version}", it.name()), Arc::clone(it)))
            .collect())
    }

    /// The first few candidates that could run, and could run again.
    async fn offers(
        &self,
        candidates: Vec<Candidate>,
        intent: &str,
        role: Role,
        most: usize,
        is_vouched: bool,
    ) -> Vec<Arc<StepCandidate>> {
        let mut offers = Vec::new();
        for (asked, skill) in candidates {
            let candidate =
                self.admit(&skill).await.and_then(|it| intent_candidate(asked, &it, intent, role));
            if let Some(mut candidate) = candidate.ok().filter(|it| it.repeatable || is_vouched) {
                candidate.repeatable = true;
                offers.push(Arc::new(candidate));
            }
            if offers.len() == most {
                break;
            }
        }
        offers
    }
}

fn named(skill: &Arc<Skill>) -> Candidate {
    (skill.name().to_string(), Arc::clone(skill))
}

fn intent_candidate(
    asked: String,
    skill: &Admitted,
    intent: &str,
    role: Role,
) -> Result<StepCandidate> {
    let intent = skill.skill().manifest().require_intent(intent)?;
    let mut candidate = StepCandidate::new(role);
    candidate.skill = Some(asked);
    candidate.digest = skill.digest().into();
    candidate.version.clone_from(&skill.skill().manifest().version);
    candidate.repeatable = intent.effect != Effect::Effectful;
    candidate.params = Some(intent.params.clone());
    candidate.returns.clone_from(&intent.returns);
    Ok(candidate)
}
