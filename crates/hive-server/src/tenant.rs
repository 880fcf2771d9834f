use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use hive_facade::scripts::KeptSandbox;
use hive_facade::{Cancel, Hive, Result};
use moka::future::Cache;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use crate::app::App;
use crate::approvals::Approvals;
use crate::chat;
use crate::events::EventLog;
use crate::mcp::Skills;
use crate::registry::Registry;

/// An MCP client that makes no call for this long has gone.
const SANDBOX_IDLE: Duration = Duration::from_mins(30);
/// Readers of its events, each of which holds a connection.
const MAX_FOLLOWERS: usize = 256;
/// A third of what the server takes, so that one workspace leaves room for the others' nodes.
const MAX_NODES: usize = 1024;
/// How soon a change that another server has made is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(400);

/// All that the server holds for one workspace. A request reaches nothing but through its own.
pub(crate) struct Tenant {
    pub(crate) name: String,
    pub(crate) hive: Hive,
    /// Holds `uploads`, `tasks` and `mcp`.
    pub(crate) folder: PathBuf,
    pub(crate) events: Arc<EventLog>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) registry: Arc<Registry>,
    _watcher: AbortOnDropHandle<()>,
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
    pub(crate) chats: chat::Memory,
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
        let hive = Box::pin(builder.build()).await?;
        let limiter =
            || settings.rate.try_into().ok().map(|it| RateLimiter::direct(Quota::per_second(it)));
        let mcp_sandboxes = Cache::builder().time_to_idle(SANDBOX_IDLE).build();
        let upkeep = futures::future::join(
            keep_level(hive.clone(), Arc::clone(&registry)),
            end_idle(mcp_sandboxes.clone()),
        );
        let watcher = AbortOnDropHandle::new(tokio::spawn(async {
            upkeep.await;
        }));
        Ok(Arc::new(Self {
            name: name.into(),
            mcp_skills: Skills::new(hive.clone()),
            mcp_sandboxes,
            hive,
            folder: app.tenant_folder(name),
            events,
            approvals,
            registry,
            _watcher: watcher,
            rate: limiter(),
            public_rate: limiter(),
            followers: Arc::new(Semaphore::new(MAX_FOLLOWERS)),
            nodes: Arc::new(Semaphore::new(MAX_NODES)),
            slots: Arc::new(Semaphore::new(settings.max_tasks)),
            running: Mutex::default(),
            chats: chat::Memory::new(),
            catalog_tokens: Cache::builder().time_to_live(Duration::from_mins(1)).build(),
        }))
    }

    pub(crate) fn work_folder(&self, task: &str) -> PathBuf {
        self.folder.join("tasks").join(task)
    }
}

/// Brings the workspace's own runs, and its nodes, what other servers have published.
async fn keep_level(hive: Hive, registry: Arc<Registry>) {
    let look = async {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            registry.list().await.ok();
        }
    };
    // A reload also warns when the store has failed.
    let reload = async {
        let mut latest = registry.latest.subscribe();
        while latest.changed().await.is_ok() {
            if let Err(error) = hive.reload().await {
                tracing::warn!(%error, "the skills stay as they were");
            }
        }
    };
    tokio::join!(look, reload);
}

/// The cache itself drops what has expired only when it is used.
async fn end_idle(sandboxes: Cache<String, KeptSandbox>) {
    loop {
        tokio::time::sleep(Duration::from_mins(1)).await;
        sandboxes.run_pending_tasks().await;
    }
}
