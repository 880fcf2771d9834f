use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hive_facade::Result;
use hive_facade::cluster::Store;
use moka::future::Cache;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::database::Database;
use crate::disk::Disk;
use crate::metrics::Metrics;
use crate::tenant::Tenant;
use crate::{Server, Token, Tokens};

/// How much of requests' bodies is held at once, in KiB.
const MAX_BODIES: usize = 512 * 1024;
/// Each holds a connection, and some must be left for requests.
const MAX_NODES: usize = 3072;

/// What all requests share.
pub(crate) struct App {
    pub(crate) settings: Server,
    pub(crate) database: Database,
    pub(crate) disk: Disk,
    pub(crate) store: Store,
    pub(crate) metrics: Metrics,
    /// By hash, and only briefly, since another process makes and revokes them.
    tokens: Cache<String, Option<Arc<Token>>>,
    /// For while the store is down.
    last_seen_tokens: Cache<String, Arc<Token>>,
    pub(crate) nodes: Arc<Semaphore>,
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
    pub(crate) fn new(settings: Server, database: Database, store: Store) -> Self {
        Self {
            // One tenant at its limit leaves room for the others.
            slots: Arc::new(Semaphore::new(settings.max_tasks * 4)),
            settings,
            disk: Disk::new(Arc::clone(&database.folder)),
            database,
            store,
            metrics: Metrics::new(),
            tokens: Cache::builder()
                .max_capacity(10_000)
                .time_to_live(Duration::from_secs(1))
                .build(),
            last_seen_tokens: Cache::builder()
                .max_capacity(10_000)
                .time_to_live(Duration::from_hours(24))
                .build(),
            nodes: Arc::new(Semaphore::new(MAX_NODES)),
            tenants: Cache::builder().build(),
            bodies: Semaphore::new(MAX_BODIES),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            stopped: CancellationToken::new(),
        }
    }

    pub(crate) fn stored_tokens(&self) -> Tokens {
        Tokens::new(&self.store, self.database.clone())
    }

    pub(crate) async fn token(&self, hash: &str) -> Result<Option<Arc<Token>>> {
        /// A store that hangs must not hold up every request. Its late answer still counts.
        const PATIENCE: Duration = Duration::from_millis(250);
        let find = Box::pin(async {
            let look_up = look_up(self.stored_tokens(), hash.into(), self.last_seen_tokens.clone());
            let Some(last_seen) = self.last_seen_tokens.get(hash).await else {
                return look_up.await;
            };
            match tokio::time::timeout(PATIENCE, tokio::spawn(look_up)).await {
                Ok(Ok(Ok(found))) => Ok(found),
                _ => Ok(Some(last_seen)),
            }
        });
        self.tokens.try_get_with_by_ref(hash, find).await.map_err(Arc::unwrap_or_clone)
    }

    pub(crate) async fn tenant(&self, name: &str) -> Result<Arc<Tenant>> {
        if let Some(tenant) = self.tenants.get(name).await {
            return Ok(tenant);
        }
        let open = Box::pin(Tenant::open(self, name));
        self.tenants.try_get_with_by_ref(name, open).await.map_err(Arc::unwrap_or_clone)
    }

    pub(crate) fn tenants(&self) -> Vec<Arc<Tenant>> {
        self.tenants.iter().map(|it| it.1).collect()
    }

    /// How long tasks, uploads and idle containers are kept.
    pub(crate) fn retention(&self) -> Duration {
        self.settings.hive.retention().unwrap_or(Duration::from_hours(30 * 24))
    }

    pub(crate) fn tenant_folder(&self, name: &str) -> PathBuf {
        self.database.folder.join("tenants").join(name)
    }
}

async fn look_up(
    tokens: Tokens,
    hash: String,
    last_seen: Cache<String, Arc<Token>>,
) -> Result<Option<Arc<Token>>> {
    let found = tokens.find(&hash).await?.map(Arc::new);
    match &found {
        Some(token) => last_seen.insert(hash, Arc::clone(token)).await,
        None => last_seen.invalidate(&hash).await,
    }
    Ok(found)
}
