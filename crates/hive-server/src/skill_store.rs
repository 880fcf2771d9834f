//! The skills that a workspace has uploaded for its containers. Each is kept once, under its digest.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use axum::body::Bytes;
use hive_facade::sharing::Release;
use hive_facade::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::access::Caller;
use crate::containers::Container;
use crate::database::{Listing, Objects, Stored};
use crate::failure::{Answer, Failure};
use crate::folder;

/// A request that has just stored a skill has this long to record its use.
const GRACE: Duration = Duration::from_hours(1);

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Upload {
    pub(crate) name: String,
    digest: String,
}

/// An upload as `/v1/skills` knows it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SkillVersion {
    pub(crate) skill: String,
    pub(crate) number: u32,
    pub(crate) created: u64,
    pub(crate) description: String,
    pub(crate) upload: Upload,
}

impl Stored for SkillVersion {
    const KIND: &str = "skill_version";
}

impl Upload {
    /// Admits and stores the one skill in an archive, and gives its description too.
    pub(crate) async fn store(caller: &Caller, archive: Bytes) -> Answer<(Self, String)> {
        let _slot = caller.slot()?;
        let release = unpack(caller, archive).await?;
        let name = &release.manifest.name;
        let subject = format!("{name} {}", release.digest);
        if let Some(refusal) = release.judgement.refusal(name) {
            caller.audit("refuse_skill", &subject).await?;
            return Err(Failure::from(refusal.with_hint("`hive scan` shows all the findings"))
                .code("skill_refused"));
        }
        caller.audit("upload_skill", &subject).await?;
        let upload = Self { name: name.to_string(), digest: release.digest.hex() };
        let (place, description) =
            (upload.place(&caller.tenant.folder), release.manifest.description.clone());
        caller.tenant.quota.take(release.bytes()).await?;
        hive_io::blocking(move || write(&release, &place)).await?;
        Ok((upload, description))
    }

    /// The folder that holds the skill's own, and its [`Self::zip_name`].
    pub(crate) fn place(&self, tenant: &Path) -> PathBuf {
        tenant.join("skills").join(&self.digest)
    }

    pub(crate) fn zip_name(&self) -> String {
        format!("{}.zip", self.name)
    }
}

fn write(release: &Release, place: &Path) -> Result<()> {
    let (parent, name) = (place.parent().unwrap_or(place), release.manifest.name.as_str());
    let failed = |cause| Error::io("write in", parent, &cause);
    // Its age says whether a request may be about to use it.
    if hive_io::set_modified(place, SystemTime::now()).is_ok() {
        return Ok(());
    }
    let draft = std::fs::create_dir_all(parent)
        .and_then(|()| tempfile::tempdir_in(parent))
        .map_err(failed)?;
    release.write(&draft.path().join(name))?;
    std::fs::write(draft.path().join(format!("{name}.zip")), release.zip()?).map_err(failed)?;
    match std::fs::rename(draft.path(), place) {
        Err(cause) if !place.is_dir() => Err(failed(cause)),
        _ => Ok(()),
    }
}

/// Reads and judges the one skill in an archive.
pub(crate) async fn unpack(caller: &Caller, archive: Bytes) -> Answer<Release> {
    let folder = caller.app.database.folder.clone();
    let file = hive_io::blocking(move || {
        let file = tempfile::NamedTempFile::new_in(&*folder)
            .and_then(|mut it| it.write_all(&archive).map(|()| it));
        file.map_err(|cause| Error::io("write in", &folder, &cause))
    })
    .await?;
    let releases = caller.tenant.hive.releases(file.path()).await.map_err(|error| {
        let message = error.to_string().replace(&*file.path().to_string_lossy(), "the archive");
        Error::new(ErrorKind::InvalidSkill, message)
    })?;
    let [release] = <[Release; 1]>::try_from(releases)
        .map_err(|_| Failure::invalid("the archive must hold one skill"))?;
    Ok(release)
}

/// A container keeps its skills when their versions are deleted.
pub(crate) async fn remove_unused(tenant: &Path, objects: &Objects) -> Result<()> {
    let versions = objects.list::<SkillVersion>(Listing::default()).await?;
    let containers = objects.list::<Container>(Listing::default()).await?;
    let uploads = containers.into_iter().flat_map(|container| container.equipment.uploads);
    let used: HashSet<_> = uploads
        .chain(versions.into_iter().map(|version| version.upload))
        .map(|upload| upload.digest)
        .collect();
    let (skills, before) = (
        tenant.join("skills"),
        SystemTime::UNIX_EPOCH + crate::since_epoch().saturating_sub(GRACE),
    );
    hive_io::blocking(move || {
        folder::remove_older(&skills, before, |digest| used.contains(digest));
    })
    .await;
    Ok(())
}
