use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hive_facade::Result;
use moka::future::Cache;
use object_store::ObjectStore;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::database::Database;
use crate::metrics::Metrics;
use crate::tenant::Tenant;
use crate::{Server, Token};

/// How much of requests' bodies is held at once, in KiB.
const MAX_BODIES: usize = 512 * 1024;

/// What all requests share.
pub(crate) struct App {
    pub(crate) settings: Server,
    pub(crate) database: Database,
    pub(crate) store: Arc<dyn ObjectStore>,
    pub(crate) metrics: Metrics,
    /// By hash, and only briefly, since another process makes and revokes them.
    pub(crate) tokens: Cache<String, Option<Arc<Token>>>,
    tenants: Cache<String, Arc<Tenant>>,
    pub(crate) slots: Arc<Semaphore>,
    pub(crate) bodies: Semaphore,
    pub(crate) tasks: TaskTracker,
    /// No new work is taken.
    pub(crate) draining: CancellationToken,
    /// The time to drain is over.
    pub(crate) stopped: CancellationToken,
}

impl App {
    pub(crate) fn new(settings: Server, database: Database, store: Arc<dyn ObjectStore>) -> Self {
        Self {
            // One tenant at its limit leaves room for the others.
            slots: Arc::new(Semaphore::new(settings.max_tasks * 4)),
            settings,
            database,
            store,
            metrics: Metrics::new(),
            tokens: Cache::builder()
                .max_capacity(10_000)
                .time_to_live(Duration::from_secs(1))
                .build(),
            tenants: Cache::builder().build(),
            bodies: Semaphore::new(MAX_BODIES),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            stopped: CancellationToken::new(),
        }
    }

    pub(crate) async fn tenant(&self, name: &str) -> Result<Arc<Tenant>> {
        if let Some(tenant) = self.tenants.get(name).await {
            return Ok(tenant);
        }
        let open = Box::pin(async { Tenant::open(self, name).await.map(Arc::new) });
        self.tenants.try_get_with_by_ref(name, open).await.map_err(Arc::unwrap_or_clone)
    }

    pub(crate) fn tenants(&self) -> Vec<Arc<Tenant>> {
        self.tenants.iter().map(|it| it.1).collect()
    }

    pub(crate) fn tenant_folder(&self, name: &str) -> PathBuf {
        self.database.folder.join("tenants").join(name)
    }
}
