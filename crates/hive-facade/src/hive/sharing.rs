//! Finding, installing, scanning, signing and publishing skills.

use std::path::{Path, PathBuf};

use hive_admit::{Bundle, Digest, SigningKey};
use hive_core::{
    ActiveSkill, AdmittingSource, Error, ErrorKind, Parser, Result, Setting, SkillSource,
};
use hive_install::{
    Candidate, Discovery, Following, Installer, Published, Query, Release, Scanned, Screened,
};
use hive_io::blocking;
use hive_registry::{Admission, read_key};

use super::{Hive, Shared};

impl Hive {
    /// An installer for the [project](crate::Builder::project). What it installs is usable at once.
    pub fn installer(&self) -> Installer {
        let Shared { engine, sources, admission, places, .. } = &*self.0;
        Installer::new(
            engine.clone(),
            sources.fetcher.clone(),
            admission.clone(),
            places.project(),
            places.global(),
        )
    }

    /// Asks the catalog, the registries and GitHub. One that does not answer gives a warning.
    pub async fn candidates(&self, query: &Query) -> Result<Vec<Candidate>> {
        self.discovery().candidates(query).await
    }

    /// At most `limit` of the candidates that pass the query's filters, best first. Nothing is fetched.
    pub async fn screen(
        &self,
        query: &Query,
        candidates: Vec<Candidate>,
        limit: usize,
    ) -> Result<Vec<Screened>> {
        self.discovery().screen(query, candidates, limit).await
    }

    /// Installs a candidate if it is not in the catalog, and judges the content that it has now.
    pub async fn assemble(&self, candidate: &Candidate) -> Result<ActiveSkill> {
        self.discovery().assemble(candidate).await
    }

    /// `None` unless it [follows](crate::Builder::follow) a registry.
    pub fn following(&self) -> Option<Following> {
        self.0.sources.follower.as_ref()?.status()
    }

    /// Judges each skill under these folders, or in these archives, as one from outside.
    pub async fn scan(&self, paths: &[PathBuf]) -> Result<Vec<Scanned>> {
        let paths = paths.to_vec();
        self.blocking(move |admission, parser| {
            hive_install::scan(&paths, admission.policy(), parser)
        })
        .await
    }

    /// Packs a skill, always to the same bytes, as a `.tar.gz`, a `.zip` or a `.skill`.
    /// Gives the archive's path, by default `NAME-VERSION.tar.gz`, and its digest.
    pub async fn pack(&self, skill: &Path, output: Option<&Path>) -> Result<(PathBuf, Digest)> {
        let (skill, output) = (skill.to_owned(), output.map(Path::to_owned));
        self.blocking(move |_, parser| hive_install::pack(&skill, output.as_deref(), parser)).await
    }

    /// Signs a skill's folder with the private key in a PEM file, and gives the signature's path.
    pub async fn sign(&self, skill: &Path, key: &Path) -> Result<PathBuf> {
        let (skill, key) = (skill.to_owned(), key.to_owned());
        self.blocking(move |_, parser| {
            hive_install::sign(&skill, &read_key(&key, SigningKey::from_pem)?, parser)
        })
        .await
    }

    /// The trusted key that signed exactly the files of this folder or archive.
    pub async fn verify(&self, skill: &Path) -> Result<String> {
        let skill = skill.to_owned();
        if self.0.admission.policy().keys().is_empty() {
            return Err(Error::new(ErrorKind::Config, "no key is trusted").with_hint(format!(
                "name one with {}, or under `admission.trusted_keys` in hive.yaml",
                Setting::TrustedKey
            )));
        }
        self.blocking(move |admission, parser| {
            hive_install::verify(&skill, admission.policy().keys(), parser)
        })
        .await
    }

    /// Adds the skills in these folders or archives to a static well-known index under `site`.
    pub async fn publish(&self, skills: &[PathBuf], site: &Path) -> Result<Vec<Published>> {
        let (skills, site) = (skills.to_vec(), site.to_owned());
        self.blocking(move |_, parser| hive_install::publish(&skills, &site, parser)).await
    }

    /// Packs and judges the skills in a folder or an archive, for a registry.
    pub async fn releases(&self, path: &Path) -> Result<Vec<Release>> {
        let path = path.to_owned();
        self.blocking(move |admission, parser| hive_install::releases(&path, admission, parser))
            .await
    }

    /// All the files of a skill of the catalog, if it is allowed and fit to share.
    pub async fn bundle(&self, name: &str) -> Result<Bundle> {
        let view = self.0.engine.view().await?;
        let skill = view.admit(&view.require(name).await?).await?;
        blocking(move || hive_install::bundle(skill.skill().folder())).await
    }

    fn discovery(&self) -> Discovery {
        Discovery {
            installer: self.installer(),
            github: self.0.settings.github.clone(),
            bundled: self.0.places.bundled_folder(),
        }
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Admission, &dyn Parser) -> T + Send + 'static,
    ) -> T {
        let hive = self.clone();
        blocking(move || work(&hive.0.admission, &*hive.0.settings.parser)).await
    }
}
