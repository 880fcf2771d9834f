//! Finding a skill anywhere, in three stages: candidates, screening and assembly.

mod screening;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{
    ActiveSkill, AdmittingSource, Error, ErrorKind, Manifest, Result, Skill, SkillName, SkillSource,
};
use serde::Serialize;

pub use self::screening::{ScoreParts, Screened};
use crate::Installer;

/// The most local skills that the router puts forward for a text.
const MAX_ROUTED: usize = 100;

/// What to look for. Plain text converts into one.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Query {
    text: String,
    name: Option<String>,
    tags: Vec<String>,
    intent: Option<String>,
}

/// A skill as its source describes it. That it matches says nothing of its safety.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Its name.
    pub name: SkillName,
    /// What it says that it does.
    pub description: String,
    /// Its newest version.
    pub version: Option<String>,
    /// Its tags.
    pub tags: Vec<String>,
    /// The names of its intents.
    pub intents: Vec<String>,
    /// Who put it forward.
    pub found_in: FoundIn,
    /// What [`Installer::add`] takes, if it is not in the catalog.
    pub source: Option<String>,
}

/// Where a [`Candidate`] was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FoundIn {
    /// Under one of the roots.
    Local,
    /// Among the skills that the host defines.
    Code,
    /// In a configured registry.
    Registry,
    /// By GitHub's search.
    GitHub,
}

impl Query {
    /// Only skills with this in their name.
    pub fn name(self, part: impl Into<String>) -> Self {
        Self { name: Some(part.into().to_lowercase()), ..self }
    }

    /// Only skills with this tag.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into().to_lowercase());
        self
    }

    /// Only skills that offer this intent.
    pub fn intent(self, name: impl Into<String>) -> Self {
        Self { intent: Some(name.into()), ..self }
    }

    fn has_filter(&self) -> bool {
        self.name.is_some() || !self.tags.is_empty() || self.intent.is_some()
    }
}

impl<T: Into<String>> From<T> for Query {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Candidate {
    fn new(manifest: &Manifest, found_in: FoundIn, source: Option<String>) -> Self {
        let Manifest { name, description, version, tags, intents, .. } = manifest.clone();
        Self {
            name,
            description,
            version,
            tags,
            intents: intents.into_iter().map(|it| it.name).collect(),
            found_in,
            source,
        }
    }
}

/// Searches an engine's catalog, the registries and GitHub.
pub struct Discovery {
    /// What installs a candidate that is not in the catalog.
    pub installer: Installer,
    /// The address of GitHub's API, or `None` to leave it out.
    pub github: Option<String>,
    /// The folder in which the bundled skills are unpacked once they are needed.
    pub bundled: PathBuf,
}

impl Discovery {
    /// Asks the catalog, the registries and GitHub. One that does not answer gives a warning.
    pub async fn candidates(&self, query: &Query) -> Result<Vec<Candidate>> {
        let (local, registered, on_github) = tokio::join!(
            self.local_candidates(query),
            self.registered_candidates(),
            self.github_candidates(query)
        );
        Ok([local?, registered, on_github].concat())
    }

    /// Installs a candidate if it is not in the catalog, and judges the content that it has now.
    pub async fn assemble(&self, candidate: &Candidate) -> Result<ActiveSkill> {
        let (mut name, mut digest) = (candidate.name.to_string(), None);
        if let Some(source) = &candidate.source {
            let changes = self.installer.add_one(source, &candidate.name).await?;
            if let Some(refusal) = changes.iter().find_map(|it| it.refusal.clone()) {
                return Err(refusal);
            }
            let installed = changes.first();
            (name, digest) = installed.map_or((name, None), |it| (it.name.to_string(), it.digest));
        }
        let view = self.installer.engine.view().await?;
        let skill = view.require(&name).await?;
        if digest.is_some()
            && view.judgements(&skill).await?.first().map(hive_admit::Judgement::digest) != digest
        {
            return Err(Error::new(
                ErrorKind::Unavailable,
                format!(
                    "`{name}` is installed, but {} is used in its place",
                    skill.path().display()
                ),
            ));
        }
        Ok(ActiveSkill::clone(&*view.admit(&skill).await?))
    }

    async fn local_candidates(&self, query: &Query) -> Result<Vec<Candidate>> {
        let view = self.installer.engine.view().await?;
        let skills: Vec<Arc<Skill>> = if query.has_filter() {
            view.catalog().await?.skills().cloned().collect()
        } else {
            view.search(&query.text, MAX_ROUTED).await?.into_iter().map(|it| it.skill).collect()
        };
        let place = |skill: &Skill| {
            if self.installer.engine.is_defined(skill) { FoundIn::Code } else { FoundIn::Local }
        };
        Ok(skills.iter().map(|it| Candidate::new(it.manifest(), place(it), None)).collect())
    }

    async fn registered_candidates(&self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for (registry, offers) in self.installer.fetcher.newest_offers().await {
            let offers = offers
                .inspect_err(|error| self.installer.engine.events().warn(error.to_string()))
                .unwrap_or_default();
            let site = if registry.contains("://") {
                registry
            } else {
                format!("{}/", registry.trim_end_matches('/'))
            };
            candidates.extend(offers.into_iter().map(|offer| Candidate {
                intents: offer.intents,
                ..Candidate::new(
                    &offer.manifest,
                    FoundIn::Registry,
                    Some(format!("{site}@{}", offer.manifest.name)),
                )
            }));
        }
        candidates
    }

    async fn github_candidates(&self, query: &Query) -> Vec<Candidate> {
        let Some(api) = &self.github else { return Vec::new() };
        let token = ["GITHUB_TOKEN", "GH_TOKEN"]
            .iter()
            .find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()));
        let words: Vec<&str> = [&query.text]
            .into_iter()
            .chain(&query.name)
            .chain(&query.tags)
            .map(String::as_str)
            .collect();
        let found =
            self.installer.fetcher.search_github(api, token.as_deref(), &words.join(" ")).await;
        let (found, mut seen) = (
            found
                .inspect_err(|error| self.installer.engine.events().warn(error.to_string()))
                .unwrap_or_default(),
            HashSet::new(),
        );
        let unseen = found.into_iter().filter(|it| seen.insert(it.1.clone()));
        unseen
            .map(|(manifest, source)| Candidate::new(&manifest, FoundIn::GitHub, Some(source)))
            .collect()
    }
}
