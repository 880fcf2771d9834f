//! Scanning, signing and publishing skills, and trusting a project.

use std::io::Write;
use std::path::{Path, PathBuf};

use hive_admit::{AdmittingSource, Bundle, Digest, Judgement, SigningKey, TrustedKey};
use hive_core::{Error, ErrorKind, Result, SkillSource, blocking, text};
use hive_registry::{Published, Release, Scanned, TrustStore};

use crate::Hive;
use crate::hive::Shared;

impl Hive {
    /// Judges each skill under these folders, or in these archives, as one from outside.
    pub async fn scan(&self, paths: &[PathBuf]) -> Result<Vec<Scanned>> {
        let paths = paths.to_vec();
        self.blocking(move |it| {
            hive_registry::scan(&paths, &it.settings.admission, &*it.settings.parser)
        })
        .await
    }

    /// Packs a skill, always to the same bytes, as a `.tar.gz`, a `.zip` or a `.skill`.
    /// Gives the archive's path, by default `NAME-VERSION.tar.gz`, and its digest.
    pub async fn pack(&self, skill: &Path, output: Option<&Path>) -> Result<(PathBuf, Digest)> {
        let (skill, output) = (skill.to_owned(), output.map(Path::to_owned));
        self.blocking(move |it| {
            hive_registry::pack(&skill, output.as_deref(), &*it.settings.parser)
        })
        .await
    }

    /// Signs a skill's folder with the private key in a PEM file, and gives the signature's path.
    pub async fn sign(&self, skill: &Path, key: &Path) -> Result<PathBuf> {
        let (skill, key) = (skill.to_owned(), key.to_owned());
        self.blocking(move |it| {
            hive_registry::sign(
                &skill,
                &read_key(&key, SigningKey::from_pem)?,
                &*it.settings.parser,
            )
        })
        .await
    }

    /// The trusted key that signed exactly the files of this folder or archive.
    pub async fn verify(&self, skill: &Path) -> Result<String> {
        let skill = skill.to_owned();
        if self.0.settings.admission.keys().is_empty() {
            return Err(Error::new(ErrorKind::Config, "no key is trusted")
                .with_hint("name one with --key, or under `admission.trusted_keys` in hive.yaml"));
        }
        self.blocking(move |it| {
            hive_registry::verify(&skill, it.settings.admission.keys(), &*it.settings.parser)
        })
        .await
    }

    /// Adds the skills in these folders or archives to a static well-known index under `site`.
    pub async fn publish(&self, skills: &[PathBuf], site: &Path) -> Result<Vec<Published>> {
        let (skills, site) = (skills.to_vec(), site.to_owned());
        self.blocking(move |it| hive_registry::publish(&skills, &site, &*it.settings.parser)).await
    }

    /// Packs and judges the skills in a folder or an archive, for a registry.
    pub async fn releases(&self, path: &Path) -> Result<Vec<Release>> {
        let path = path.to_owned();
        self.blocking(move |it| hive_registry::releases(&path, &it.admission, &*it.settings.parser))
            .await
    }

    /// What admission makes of a skill of the catalog as it is now.
    pub async fn judgement(&self, name: &str) -> Result<Judgement> {
        let view = self.0.view().await?;
        let own = view.judgements(&view.require(name).await?).await?.into_iter().next();
        own.ok_or_else(|| Error::unknown("skill", name, []))
    }

    /// All the files of a skill of the catalog, if it is allowed and fit to share.
    pub async fn bundle(&self, name: &str) -> Result<Bundle> {
        let view = self.0.view().await?;
        let skill = view.admit(&view.require(name).await?).await?;
        blocking(move || hive_registry::bundle(skill.skill().folder())).await
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> T + Send + 'static,
    ) -> T {
        let hive = self.clone();
        blocking(move || work(&hive.0)).await
    }
}

/// Accepts a project's skills and `hive.yaml` as the user's own, or takes that back, for each Hive
/// that is built with this home afterwards. Gives the project's real path. It blocks.
pub fn trust_project(home: &Path, project: &Path, is_trusted: bool) -> Result<String> {
    TrustStore::new(home).set_trust(project, is_trusted)
}

/// Writes a new private key to a new file, and its public key beside it. Gives the latter's path.
/// It blocks.
pub fn new_key(file: &Path) -> Result<PathBuf> {
    let (key, public) = (SigningKey::generate()?, file.with_added_extension("pub"));
    if let Some(taken) = [file, &public].into_iter().find(|it| it.symlink_metadata().is_ok()) {
        return Err(Error::new(
            ErrorKind::InvalidInput,
            format!("{} already exists", taken.display()),
        )
        .with_hint("pick another name"));
    }
    // A temporary file is for its owner's eyes alone.
    let write = |path: &Path, text: String| {
        let folder = std::path::absolute(path)?.with_file_name("");
        std::fs::create_dir_all(&folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(text.as_bytes())?;
        draft.persist_noclobber(path).map(drop).map_err(std::io::Error::from)
    };
    for (path, text) in [(file, key.private_pem()?), (&public, key.public_pem()?)] {
        write(path, text).map_err(|cause| Error::io("write", path, &cause))?;
    }
    Ok(public)
}

pub(crate) fn read_trusted_key(file: &Path) -> Result<TrustedKey> {
    read_key(file, |pem| TrustedKey::from_pem(file.display().to_string(), pem))
}

fn read_key<K>(file: &Path, parse: impl FnOnce(&str) -> Result<K>) -> Result<K> {
    let bytes = hive_registry::read_bounded(file)
        .map_err(|cause| crate::run::invalid(Error::io("read the key", file, &cause).message()))?;
    parse(&text::decode_lossy(&bytes).0)
        .map_err(|it| it.context(format_args!("cannot use the key {}", file.display())))
}
