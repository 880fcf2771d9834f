//! A server's list of tools, which can change while it is connected.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, SubscriptionFilter, Tool,
};
use rmcp::service::NotificationContext;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};

/// A server that is slow to list its tools again must not hold up a run, which has the last list.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Listing {
    tools: watch::Sender<Arc<[Tool]>>,
    is_stale: AtomicBool,
    /// Whether the server has ended its notifications, so that only asking shows a change.
    is_unwatched: AtomicBool,
    /// When the server's own hint says to ask again. It is locked while the server is asked.
    expiry: Mutex<Option<Instant>>,
}

impl Listing {
    pub(crate) fn tools(&self) -> Arc<[Tool]> {
        Arc::clone(&self.tools.borrow())
    }

    pub(crate) fn mark_stale(&self) {
        self.is_stale.store(true, Ordering::Relaxed);
    }

    /// Asks a new connection for its tools, and for word of changes.
    pub(crate) async fn start(
        self: &Arc<Self>,
        peer: &Peer<RoleClient>,
    ) -> Result<(), ServiceError> {
        let info = peer.peer_info();
        let capability = info.as_ref().and_then(|info| info.capabilities.tools.as_ref());
        // Earlier revisions send word unasked.
        if capability.is_some_and(|tools| tools.list_changed == Some(true))
            && info
                .as_ref()
                .is_some_and(|info| info.protocol_version >= ProtocolVersion::NO_INITIALIZE)
        {
            self.subscribe(peer).await;
        }
        self.mark_stale();
        self.update(peer).await.or_else(|fault| capability.map_or(Ok(()), |_| Err(fault)))
    }

    async fn subscribe(self: &Arc<Self>, peer: &Peer<RoleClient>) {
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        let Ok(Ok(mut subscription)) = timeout(PATIENCE, peer.listen(filter)).await else { return };
        self.is_unwatched.store(false, Ordering::Relaxed);
        let listing = Arc::clone(self);
        tokio::spawn(async move {
            while let Ok(Some(_)) = subscription.next().await {
                listing.mark_stale();
            }
            listing.is_unwatched.store(true, Ordering::Relaxed);
        });
    }

    /// Lists the tools again if they may have changed. If that fails, the last list stands.
    pub(crate) async fn refresh(&self, peer: &Peer<RoleClient>) {
        if !matches!(timeout(PATIENCE, self.update(peer)).await, Ok(Ok(()))) {
            self.mark_stale();
        }
    }

    async fn update(&self, peer: &Peer<RoleClient>) -> Result<(), ServiceError> {
        let mut expiry = self.expiry.lock().await;
        let has_expired = expiry.is_some_and(|expiry| expiry <= Instant::now())
            || self.is_unwatched.load(Ordering::Relaxed);
        if self.is_stale.swap(false, Ordering::Relaxed) || has_expired {
            peer.clear_response_cache().await;
            let list = peer.list_all_tools_with_cache_hint().await?;
            *expiry =
                list.ttl_ms.and_then(|ms| Instant::now().checked_add(Duration::from_millis(ms)));
            self.tools.send_replace(list.items.into());
        }
        Ok(())
    }
}

/// Hears what a server sends unasked.
#[derive(Clone)]
pub(crate) struct Listener(pub(crate) Arc<Listing>);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let hive = Implementation::new("hive", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), hive)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.mark_stale();
    }
}
