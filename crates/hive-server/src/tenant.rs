mod watcher;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, RateLimiter};
use hive_facade::scripts::KeptSandbox;
use hive_facade::{Cancel, Hive, Result};
use moka::future::Cache;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use self::watcher::Watcher;
use crate::app::App;
use crate::approvals::Approvals;
use crate::containers::Containers;
use crate::database::Objects;
use crate::events::EventLog;
use crate::mcp::Skills;
use crate::quota::Quota;
use crate::registry::Registry;

/// An MCP client that makes no call for this long has gone.
const SANDBOX_IDLE: Duration = Duration::from_mins(30);
/// Readers of its events, each of which holds a connection.
const MAX_FOLLOWERS: usize = 256;
/// A third of what the server takes, so that one workspace leaves room for the others' nodes.
const MAX_NODES: usize = 1024;
/// All that the server holds for one workspace. A request reaches nothing but through its own.
pub(crate) struct Tenant {
    pub(crate) name: String,
    pub(crate) hive: Hive,
    /// Holds `uploads`, `files`, `skills`, `tasks` and `mcp`.
    pub(crate) folder: PathBuf,
    pub(crate) events: Arc<EventLog>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) registry: Arc<Registry>,
    pub(crate) watcher: Arc<Watcher>,
    _upkeep: AbortOnDropHandle<()>,
    pub(crate) mcp_skills: Skills,
    /// By caller.
    pub(crate) mcp_sandboxes: Cache<String, KeptSandbox>,
    pub(crate) rate: Option<DefaultDirectRateLimiter>,
    /// For a public registry, so that strangers do not use up the team's requests.
    pub(crate) public_rate: Option<DefaultDirectRateLimiter>,
    pub(crate) followers: Arc<Semaphore>,
    pub(crate) nodes: Arc<Semaphore>,
    pub(crate) slots: Arc<Semaphore>,
    pub(crate) running: Mutex<HashMap<String, Cancel>>,
    pub(crate) objects: Objects,
    pub(crate) quota: Quota,
    pub(crate) containers: Arc<Containers>,
    /// The tokens of all its skills' bodies, by how many skills there are.
    pub(crate) catalog_tokens: Cache<usize, usize>,
}

impl Tenant {
    pub(crate) async fn open(app: &App, name: &str) -> Result<Arc<Self>> {
        let (settings, events) = (&app.settings, Arc::new(EventLog::new()));
        let approvals = Arc::new(Approvals::new(Arc::clone(&events)));
        let registry = Arc::new(Registry::new(&app.store, name));
        let (config, owned) = (settings.config.clone(), name.to_owned());
        let overlay = hive_io::blocking(move || config.of_workspace(&owned)).await?;
        let asked = Arc::clone(&approvals);
        let builder = (settings.hive.workspace(name).config(&overlay))
            .remote(format!("the registry of `{name}`"), Arc::clone(&registry) as _)
            .adjust_scripts(|it| it.approver(move |question| Arc::clone(&asked).ask(question)));
        let hive = Box::pin(builder.clone().build()).await?;
        let (folder, objects) = (app.tenant_folder(name), Objects::new(&app.database, name));
        let containers = Arc::new(Containers::new(builder));
        let (watcher, nodes) = (Arc::new(Watcher::new()), Arc::new(Semaphore::new(MAX_NODES)));
        let limiter = || {
            settings
                .rate
                .try_into()
                .ok()
                .map(|it| RateLimiter::direct(governor::Quota::per_second(it)))
        };
        let mcp_sandboxes = Cache::builder().time_to_idle(SANDBOX_IDLE).build();
        let upkeep = {
            let (watcher, hive, registry, nodes) =
                (Arc::clone(&watcher), hive.clone(), Arc::clone(&registry), Arc::clone(&nodes));
            let end_idle = end_idle(mcp_sandboxes.clone(), Arc::clone(&containers));
            async move {
                tokio::join!(
                    watcher.run(&hive, &registry, || nodes.available_permits() < MAX_NODES),
                    end_idle
                );
            }
        };
        Ok(Arc::new(Self {
            name: name.into(),
            mcp_skills: Skills::new(hive.clone()),
            mcp_sandboxes,
            hive,
            quota: Quota::new(settings.quota, folder.clone(), objects.clone()),
            folder,
            objects,
            containers,
            events,
            approvals,
            registry,
            watcher,
            _upkeep: AbortOnDropHandle::new(tokio::spawn(upkeep)),
            rate: limiter(),
            public_rate: limiter(),
            followers: Arc::new(Semaphore::new(MAX_FOLLOWERS)),
            nodes,
            slots: Arc::new(Semaphore::new(settings.max_tasks)),
            running: Mutex::default(),
            catalog_tokens: Cache::builder().time_to_live(Duration::from_mins(1)).build(),
        }))
    }

    pub(crate) fn work_folder(&self, name: &str) -> PathBuf {
        work_folder(&self.folder, name)
    }
}

/// For a workspace that is not open, by its folder.
pub(crate) fn work_folder(tenant: &Path, name: &str) -> PathBuf {
    tenant.join("tasks").join(name)
}

/// The cache itself drops what has expired only when it is used.
async fn end_idle(sandboxes: Cache<String, KeptSandbox>, containers: Arc<Containers>) {
    loop {
        tokio::time::sleep(Duration::from_mins(1)).await;
        sandboxes.run_pending_tasks().await;
        containers.end_idle().await;
    }
}
