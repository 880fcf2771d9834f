//! What OpenAI's API calls a container: a work folder and its sandbox, with skills and limits of its own.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use hive_facade::scripts::{KeptSandbox, PolicyCap};
use hive_facade::{Builder, Hive, Request, Result};
use moka::future::Cache;
use moka::policy::EvictionPolicy;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::database::{Object, Objects, Stored, folder_key};
use crate::failure::{Answer, Failure};
use crate::folder;
use crate::skill_store::Upload;
use crate::tenant::Tenant;

/// After this long with no request, its processes end. Its files stay.
const IDLE: Duration = Duration::from_mins(20);
/// Of one workspace. Past this, those of the container that was used longest ago end.
const MAX_SANDBOXES: u64 = 32;
const MAX_SECRET_BYTES: u64 = 16 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Container {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) folder: String,
    pub(crate) created: u64,
    pub(crate) last_active: u64,
    /// For how many idle minutes it is kept, if not for as long as tasks are.
    pub(crate) minutes: Option<u32>,
    /// Whether a response made it, so that the next one may equip it anew.
    pub(crate) is_automatic: bool,
    pub(crate) equipment: Equipment,
    /// The `file_ids` that responses have copied in.
    pub(crate) copied: Vec<String>,
}

impl Stored for Container {
    const KIND: &str = "container";
}

/// With no skills of its own, a container has the workspace's.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Equipment {
    pub(crate) uploads: Vec<Upload>,
    /// The names of those of the workspace's skills that it has.
    pub(crate) shared_skills: Vec<String>,
    pub(crate) memory_gb: Option<u64>,
    /// All that its scripts may reach, if that is less than the workspace's may.
    pub(crate) hosts: Option<Vec<String>>,
    /// Their values are never written down.
    pub(crate) has_secrets: bool,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Secret {
    domain: String,
    name: String,
    value: String,
}

impl Container {
    pub(crate) fn new(name: &str, folder: &str) -> Result<Self> {
        let now = crate::unix_time();
        Ok(Self {
            id: crate::new_id("cntr_")?,
            name: name.into(),
            folder: folder.into(),
            created: now,
            last_active: now,
            minutes: None,
            is_automatic: true,
            equipment: Equipment::default(),
            copied: Vec::new(),
        })
    }

    pub(crate) async fn find(tenant: &Tenant, id: &str) -> Answer<Self> {
        tenant.objects.get(id).await?.ok_or_else(|| Failure::missing("container"))
    }

    /// Its record as of a use now.
    pub(crate) fn touch(&mut self, retention: Duration) -> Object {
        self.last_active = crate::unix_time();
        let idle = self.minutes.map_or(retention.as_secs(), |minutes| u64::from(minutes) * 60);
        Object::new(&self.id, &folder_key(&self.folder), self)
            .expiring(self.last_active.checked_add(idle))
    }

    pub(crate) async fn of_folder(tenant: &Tenant, folder: &str) -> Result<Option<Self>> {
        let key = folder_key(folder);
        Ok(tenant.objects.change(move |table| table.children(&key)).await?.pop())
    }

    /// Gives whether it did. It stays while a response is running in it.
    pub(crate) async fn remove(&self, tenant: &Path, objects: &Objects) -> Result<bool> {
        let (id, name) = (self.id.clone(), self.folder.clone());
        let is_removed = objects.change(move |table| {
            if table.has_running_task(&name)? {
                return Ok(false);
            }
            table.remove::<Self>(&id)?;
            table.release_folder(&name).map(|_| true)
        });
        let is_removed = is_removed.await?;
        if is_removed {
            let work = crate::tenant::work_folder(tenant, &self.folder);
            hive_io::blocking(move || folder::remove_all(&work)).await;
        }
        Ok(is_removed)
    }
}

pub(crate) async fn expire(tenant: &Path, objects: &Objects) -> Result<()> {
    for container in objects.expired::<Container>().await? {
        container.remove(tenant, objects).await?;
    }
    Ok(())
}

impl Equipment {
    /// Refuses what the workspace's scripts may not have, and a workspace that runs no commands.
    pub(crate) async fn check(&self, hive: &Hive, secrets: &[Secret]) -> Answer<()> {
        let request = Request::default().client_driven().with_shell().only_skills([""; 0]);
        let preview = hive.prompt(self.limit(request, secrets)?).await?;
        if preview.prompt.tools.iter().any(|tool| tool.name == "run_command") {
            return Ok(());
        }
        Err(Failure::new(
            StatusCode::FORBIDDEN,
            "this workspace runs no commands, so it has no shell",
        ))
    }

    /// Grants go by a skill's name, which whoever uploads it can choose.
    pub(crate) fn check_names(&self, hive: &Hive) -> Answer<()> {
        let Some(Upload { name, .. }) =
            self.uploads.iter().find(|upload| hive.has_own_grants(&upload.name))
        else {
            return Ok(());
        };
        let message = format!(
            "an uploaded skill cannot be named `{name}`, since the server grants more to a skill of that name"
        );
        Err(Failure::new(StatusCode::FORBIDDEN, message)
            .code("skill_refused")
            .hint("give it another name"))
    }

    fn limit(&self, request: Request, secrets: &[Secret]) -> Answer<Request> {
        if self.hosts.is_none() && self.memory_gb.is_none() {
            return Ok(request);
        }
        let cap = json!({ "allow_hosts": self.hosts, "memory": self.memory_gb.map(|gb| gb << 10) });
        let mut cap =
            PolicyCap::deserialize(cap).map_err(|fault| Failure::invalid(fault.to_string()))?;
        for Secret { domain, name, value } in secrets {
            cap = cap.secret(name, domain, value)?;
        }
        Ok(request.limit_scripts(cap))
    }
}

/// What one workspace's containers have in memory.
pub(crate) struct Containers {
    /// The settings of the workspace's own engine.
    builder: Builder,
    /// By the uploads that each has besides.
    hives: Cache<Vec<Upload>, Hive>,
    sandboxes: Cache<String, KeptSandbox>,
    secrets: Cache<String, Arc<[Secret]>>,
}

impl Containers {
    pub(crate) fn new(builder: Builder) -> Self {
        let size = |_: &String, secrets: &Arc<[Secret]>| {
            let bytes = secrets.iter().map(|Secret { domain, name, value }| {
                100 + domain.len() + name.len() + value.len()
            });
            u32::try_from(bytes.sum::<usize>()).unwrap_or(u32::MAX)
        };
        // The default policy would turn away each new entry once a cache is full.
        let lru = EvictionPolicy::lru;
        Self {
            builder,
            hives: Cache::builder()
                .eviction_policy(lru())
                .max_capacity(MAX_SANDBOXES)
                .time_to_idle(IDLE)
                .build(),
            sandboxes: Cache::builder()
                .eviction_policy(lru())
                .max_capacity(MAX_SANDBOXES)
                .time_to_idle(IDLE)
                .build(),
            secrets: Cache::builder()
                .eviction_policy(lru())
                .weigher(size)
                .max_capacity(MAX_SECRET_BYTES)
                .build(),
        }
    }

    pub(crate) async fn hold_secrets(&self, container: &str, secrets: Vec<Secret>) {
        if !secrets.is_empty() {
            self.secrets.insert(container.into(), secrets.into()).await;
        }
    }

    pub(crate) async fn forget_secrets(&self, container: &str) {
        self.secrets.invalidate(container).await;
    }

    /// The engine that has a container's skills, and the request under its limits.
    pub(crate) async fn enter(
        &self,
        tenant: &Tenant,
        container: &Container,
        request: Request,
    ) -> Answer<(Hive, Request)> {
        let Container { id, equipment, .. } = container;
        equipment.check_names(&tenant.hive)?;
        let secrets = self.secrets.get(id).await.filter(|_| equipment.has_secrets);
        if equipment.has_secrets && secrets.is_none() {
            let failure = Failure::invalid(
                "the container's secrets were only in memory, and the server no longer has them",
            );
            return Err(failure
                .code("secrets_lost")
                .hint("make a new container, or send them again with `container_auto`"));
        }
        let sandbox = self.sandboxes.entry_by_ref(id).or_default().await.into_value();
        let mut request = equipment.limit(request, &secrets.unwrap_or_default())?.sandbox(&sandbox);
        let Equipment { uploads, shared_skills, .. } = equipment;
        if !uploads.is_empty() || !shared_skills.is_empty() {
            request =
                request.only_skills(uploads.iter().map(|upload| &upload.name).chain(shared_skills));
        }
        if uploads.is_empty() {
            return Ok((tenant.hive.clone(), request));
        }
        let build = Box::pin(async {
            let mut builder = self.builder.clone();
            for upload in uploads {
                builder =
                    builder.unverified_skills(upload.place(&tenant.folder).join(&upload.name));
            }
            builder.build().await
        });
        let hive = self.hives.try_get_with(uploads.clone(), build).await;
        Ok((hive.map_err(Arc::unwrap_or_clone)?, request))
    }

    /// Ends its processes.
    pub(crate) async fn stop(&self, container: &str) {
        if let Some(sandbox) = self.sandboxes.remove(container).await {
            sandbox.close().await;
        }
    }

    /// A cache drops what has expired only when it is used.
    pub(crate) async fn end_idle(&self) {
        self.hives.run_pending_tasks().await;
        self.sandboxes.run_pending_tasks().await;
    }

    pub(crate) async fn close(&self) {
        for (_, sandbox) in &self.sandboxes {
            sandbox.close().await;
        }
        for (_, hive) in &self.hives {
            hive.close().await;
        }
    }
}
