//! Writes a static well-known index, which any web server can serve.

use std::path::{Path, PathBuf};

use hive_admit::{Bundle, Digest, Judgement, Origin};
use hive_core::{Error, ErrorKind, Manifest, Parser, Result, SkillName, Version};
use hive_registry::root::INDEX_PATHS;
use hive_registry::{Admission, document};
use serde::Serialize;
use serde_json::{Value, json};

use crate::source::Package;
use crate::source::index::SCHEMA;
use crate::{archive, sharing};

/// One version in an index.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Published {
    /// The skill.
    pub name: SkillName,
    /// Its version, as typed.
    pub version: Option<String>,
    /// Its archive, from the index's folder.
    pub url: String,
    /// The archive's digest.
    pub digest: Digest,
}

/// Adds the skills in these folders or archives to the index under `site`. It blocks.
///
/// A version that is published stays as it is, and a skill with no version replaces itself.
pub fn publish(paths: &[PathBuf], site: &Path, parser: &dyn Parser) -> Result<Vec<Published>> {
    let (file, mut packages) = (site.join(INDEX_PATHS[0]), Vec::new());
    for path in paths {
        packages.extend(releasable(path, parser)?);
    }
    let _lock = document::lock_folder(site)?;
    let mut index =
        document::read_value(&file)?.unwrap_or_else(|| json!({ "$schema": SCHEMA, "skills": [] }));
    let is_known = index["$schema"] == SCHEMA;
    let entries = index
        .get_mut("skills")
        .and_then(Value::as_array_mut)
        .filter(|it| is_known && it.iter().all(Value::is_object));
    let entries = entries.ok_or_else(|| {
        Error::new(
            ErrorKind::Config,
            format!("{} is not an index of version 0.2.0", file.display()),
        )
    })?;

    let mut archives = Vec::new();
    for package in &packages {
        let name = &package.manifest.name;
        let in_context = |error| refusal(package, &error);
        let bytes = archive_of(package)?;
        let (digest, version) = (Digest::of(&bytes), package.manifest.version.clone());
        let published = Published {
            name: name.clone(),
            version,
            url: format!("{name}/{}.tar.gz", &digest.hex()[..16]),
            digest,
        };
        let position =
            entries.iter().position(|it| it["name"] == name.as_str()).unwrap_or_else(|| {
                entries.push(json!({ "name": name }));
                entries.len() - 1
            });
        add_version(&mut entries[position], package, &published).map_err(in_context)?;
        archives.push((published, bytes));
    }
    entries.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
    // The index comes last, so that it never names an archive that is not there.
    archives
        .iter()
        .try_for_each(|(it, bytes)| document::write_bytes(&file.with_file_name(&it.url), bytes))?;
    document::write_bytes(&file, format!("{index:#}\n").as_bytes())?;
    Ok(archives.into_iter().map(|it| it.0).collect())
}

/// One skill, packed for a registry.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Release {
    /// What it says of itself.
    pub manifest: Manifest,
    /// Its `.tar.gz`, which is always the same for the same files.
    pub archive: Vec<u8>,
    /// The archive's digest.
    pub digest: Digest,
    /// What admission makes of it, as of a skill from outside.
    pub judgement: Judgement,
    bundle: Bundle,
}

impl Release {
    /// Writes its files into a new folder. It blocks.
    pub fn write(&self, folder: &Path) -> Result<()> {
        hive_registry::content::write(&self.bundle, folder)
    }

    /// The size of its files.
    pub fn bytes(&self) -> u64 {
        self.bundle
            .files()
            .filter_map(|(_, file)| file.bytes())
            .map(|bytes| bytes.len() as u64)
            .sum()
    }

    /// A zip with its files in a folder of its name. It blocks.
    pub fn zip(&self) -> Result<Vec<u8>> {
        let name = self.manifest.name.as_str();
        archive::zip(&self.bundle, &format!("{name}/"))
            .map_err(|cause| Error::io("pack", Path::new(name), &cause))
    }
}

/// Packs and judges the skills in a folder or an archive. It blocks.
pub fn releases(path: &Path, admission: &Admission, parser: &dyn Parser) -> Result<Vec<Release>> {
    let release = |package: Package| {
        let archive = archive_of(&package)?;
        let judgement = admission.judge(&package.bundle, Vec::new(), Origin::Outside)?;
        let Package { manifest, bundle, .. } = package;
        Ok(Release { manifest, digest: Digest::of(&archive), archive, judgement, bundle })
    };
    releasable(path, parser)?.into_iter().map(release).collect()
}

/// An index knows no plugins, so each skill needs a name of its own.
fn releasable(path: &Path, parser: &dyn Parser) -> Result<Vec<Package>> {
    let packages = sharing::packages(path, parser)?;
    if let Some([one, other]) =
        packages.array_windows().find(|[a, b]| a.manifest.name == b.manifest.name)
    {
        let [one_path, other_path] = [one, other].map(|it| it.path.as_deref().unwrap_or("."));
        let cause = format!("both {one_path} and {other_path} have that name");
        return Err(refusal(one, &Error::new(ErrorKind::Refused, cause)));
    }
    packages.into_iter().map(|package| sharing::for_release(package, path)).collect()
}

fn archive_of(package: &Package) -> Result<Vec<u8>> {
    check(package).map_err(|error| refusal(package, &error))?;
    archive::tar_gz(&package.bundle)
        .map_err(|cause| Error::io("pack", Path::new(package.manifest.name.as_str()), &cause))
}

fn refusal(package: &Package, cause: &Error) -> Error {
    let error = Error::new(ErrorKind::Refused, cause.message())
        .context(format_args!("cannot publish `{}`", package.manifest.name));
    match cause.hint() {
        Some(hint) => error.with_hint(hint),
        None => error,
    }
}

/// Other clients drop an entry that breaks the index's specification.
fn check(Package { manifest, bundle, .. }: &Package) -> Result<()> {
    let wrong = |fault: &str| Err(Error::new(ErrorKind::InvalidSkill, fault));
    hive_parse::check_name(manifest.name.as_str())?;
    if !manifest.name.as_str().is_ascii() {
        return wrong("an index takes only names of a-z, 0-9 and hyphens");
    }
    if bundle.get("SKILL.md").is_none() {
        return wrong("an index takes only skills with a SKILL.md");
    }
    if manifest.version.as_deref().is_some_and(|it| Version::parse(it).is_none()) {
        return wrong("its version is not like 1.2.0");
    }
    sharing::check_fit_to_share(bundle)?;
    hive_admit::verify_files(bundle)
}

fn add_version(
    entry: &mut Value,
    Package { manifest, .. }: &Package,
    published: &Published,
) -> Result<()> {
    let version_of = |it: &Value| it["version"].as_str().and_then(Version::parse);
    let own = json!({ "version": published.version, "url": published.url, "digest": published.digest, "yanked": false });
    let mut versions: Vec<Value> = entry["versions"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|it| version_of(it).is_some())
        .cloned()
        .collect();
    match versions.iter().find(|it| version_of(it) == version_of(&own)) {
        Some(same) if same["digest"] == own["digest"] => {}
        Some(_) => {
            return Err(Error::new(
                ErrorKind::Refused,
                "that version is published with other content",
            )
            .with_hint("raise the version"));
        }
        None if published.version.is_none() && !versions.is_empty() => {
            return Err(Error::new(
                ErrorKind::Refused,
                "it has no version, and earlier ones are published",
            )
            .with_hint("give it one"));
        }
        None => versions.push(own.clone()),
    }
    versions.sort_by_key(|it| std::cmp::Reverse(version_of(it)));
    let is_stable =
        |it: &&Value| it["yanked"] != true && version_of(it).is_none_or(|it| !it.is_prerelease());
    if versions.iter().find(is_stable).or(versions.first()) == Some(&own) {
        let intents: Vec<&str> = manifest.intents.iter().map(|it| it.name.as_str()).collect();
        let description = hive_core::text::shorten(&manifest.description, 1024);
        *entry = json!({
            "name": manifest.name, "type": "archive", "description": description, "url": published.url,
            "digest": published.digest, "version": published.version, "tags": manifest.tags, "intents": intents,
        });
    }
    entry["versions"] = versions.into();
    Ok(())
}
