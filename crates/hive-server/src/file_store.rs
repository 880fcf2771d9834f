//! The files that a workspace keeps until it deletes them.

use std::path::{Path, PathBuf};

use axum::body::Bytes;
use hive_facade::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::database::{Object, Objects, Stored};
use crate::failure::{Answer, Failure};
use crate::folder;
use crate::tenant::Tenant;

#[derive(Serialize, Deserialize)]
pub(crate) struct File {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) bytes: usize,
    pub(crate) purpose: String,
    pub(crate) created: u64,
    pub(crate) expires: Option<u64>,
}

impl Stored for File {
    const KIND: &str = "file";
}

impl File {
    pub(crate) async fn find(tenant: &Tenant, id: &str) -> Answer<Self> {
        tenant.objects.get(id).await?.ok_or_else(|| Failure::missing("file"))
    }

    /// The folder that holds it.
    pub(crate) fn place(&self, tenant: &Path) -> PathBuf {
        tenant.join("files").join(&self.id)
    }

    pub(crate) async fn store(&self, tenant: &Tenant, content: Bytes) -> Result<()> {
        let (place, name) = (self.place(&tenant.folder), self.name.clone());
        let write = move || {
            folder::write(&place, &name, &content)
                .map_err(|cause| Error::io("write in", &place, &cause))
        };
        let store = async {
            hive_io::blocking(write).await?;
            tenant.objects.put(Object::new(&self.id, "", self).expiring(self.expires)).await
        };
        let stored = store.await;
        if stored.is_err() {
            self.remove(&tenant.folder, &tenant.objects).await.ok();
        }
        stored
    }

    pub(crate) async fn remove(&self, tenant: &Path, objects: &Objects) -> Result<()> {
        let place = self.place(tenant);
        hive_io::blocking(move || folder::remove_all(&place)).await;
        objects.remove::<Self>(&self.id).await
    }
}

impl Tenant {
    /// Where the file is that `/v1/files` or `/uploads` gave this id.
    pub(crate) async fn stored_file(&self, id: &str) -> Answer<PathBuf> {
        if let Some(file) = self.objects.get::<File>(id).await? {
            return Ok(file.place(&self.folder).join(file.name));
        }
        let is_upload = id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let place = is_upload.then(|| self.folder.join("uploads").join(id));
        let file = hive_io::blocking(move || std::fs::read_dir(place?).ok()?.next()?.ok()).await;
        let unknown = || {
            Error::unknown("upload", id, [])
                .with_hint("send the file to /uploads or /v1/files first")
        };
        Ok(file.ok_or_else(unknown)?.path())
    }
}

pub(crate) async fn expire(tenant: &Path, objects: &Objects) -> Result<()> {
    for file in objects.expired::<File>().await? {
        file.remove(tenant, objects).await?;
    }
    Ok(())
}
