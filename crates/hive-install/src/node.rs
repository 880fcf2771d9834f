//! Syncs skills and policy from the registry that an engine follows.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use hive_core::{Error, ErrorKind, Events, Remote, Result};
use hive_registry::Registry;
use hive_workbench::Policies;
use parking_lot::{Mutex, RwLock};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use crate::feed::{Feed, Updates};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// How a node stands with its registry.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Following {
    /// The registry's URL.
    pub registry: String,
    /// Why it is not connected, and so serves what it has cached. `None` while it is.
    pub error: Option<String>,
    /// The policies in force.
    pub policies: Vec<Value>,
}

/// An engine's connection to the registry that it follows.
pub struct Node {
    feed: Arc<Feed>,
    policies: Policies,
    error: RwLock<Option<Error>>,
    /// The first connection, until the task that listens takes it.
    updates: Mutex<Option<Updates>>,
    events: Events,
}

/// A node, with the task that keeps it current until this is dropped.
pub struct Follower {
    node: Arc<Node>,
    _task: AbortOnDropHandle<()>,
}

impl Follower {
    /// How it stands with its registry.
    pub fn status(&self) -> Option<Following> {
        let Node { feed, error, .. } = &*self.node;
        let error = error.read().as_ref().map(|error| error.message().to_owned());
        Some(Following { registry: feed.address(), error, policies: feed.policies()? })
    }
}

impl Node {
    /// The name under which a [`Fetcher`](crate::Fetcher) must have [`Self::skills`].
    pub const SOURCE: &str = "the followed registry";

    /// Connects. With a registry that it has never heard, it cannot know its policy, and so fails.
    pub async fn join(url: &str, token: &str, home: &Path, events: Events) -> Result<Self> {
        let feed = Arc::new(Feed::open(url, token, &home.join("followed"), events.clone()).await?);
        let node = Self {
            feed,
            policies: Policies::default(),
            error: RwLock::default(),
            updates: Mutex::default(),
            events,
        };
        let updates = match node.next(None).await {
            Err(error) if node.feed.policies().is_none() => return Err(error),
            updates => node.take_in(updates).await,
        };
        *node.updates.lock() = updates;
        Ok(node)
    }

    /// The registry's skills.
    pub fn skills(&self) -> Arc<dyn Remote> {
        self.feed.clone()
    }

    /// The policies in force, which it keeps current.
    pub fn policies(&self) -> Policies {
        self.policies.clone()
    }

    /// Starts to pass the registry's changes on to this catalog.
    pub fn follow(self, registry: &Arc<Registry>) -> Follower {
        let updates = self.updates.lock().take();
        let node = Arc::new(self);
        let task = tokio::spawn(Arc::clone(&node).keep_up(updates, Arc::downgrade(registry)));
        Follower { node, _task: AbortOnDropHandle::new(task) }
    }

    /// A slow scan of the skills must not hold up the next policy.
    async fn keep_up(self: Arc<Self>, updates: Option<Updates>, registry: Weak<Registry>) {
        let changed = Notify::new();
        let reload = async {
            loop {
                changed.notified().await;
                let Some(registry) = registry.upgrade() else { return };
                if let Err(error) = registry.reload_source(Self::SOURCE).await {
                    self.events.warn(format!("the skills stay as they were: {error}"));
                }
            }
        };
        tokio::join!(self.listen(updates, &changed), reload);
    }

    async fn listen(&self, mut updates: Option<Updates>, changed: &Notify) {
        let mut pause = FIRST_PAUSE;
        loop {
            let was_connected = updates.is_some();
            let before = self.error.read().clone();
            let next = self.next(updates.take()).await;
            // Connections end all the time. Only one that cannot be made again is news.
            if let Err(error) = &next
                && (was_connected || before.as_ref() == Some(error))
            {
                tokio::time::sleep(pause.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
                continue;
            }
            updates = self.take_in(next).await;
            pause = FIRST_PAUSE;
            changed.notify_one();
        }
    }

    async fn next(&self, updates: Option<Updates>) -> Result<Updates> {
        let mut updates = match updates {
            Some(updates) => updates,
            None => self.feed.connect().await?,
        };
        self.feed.receive(&mut updates).await.map(|()| updates)
    }

    async fn take_in(&self, updates: Result<Updates>) -> Option<Updates> {
        self.policies.set(self.feed.policies().unwrap_or_default(), self.events.clone()).await;
        let before = std::mem::replace(&mut *self.error.write(), updates.as_ref().err().cloned());
        let news = match &updates {
            Err(error) if error.kind() == ErrorKind::Refused => {
                Some(format!("the registry's skills are left out: {error}"))
            }
            Err(error) => Some(format!("serving the cached skills and policy: {error}")),
            Ok(_) => before.map(|_| format!("{} is back", self.feed.address())),
        };
        if let Some(news) = news {
            self.events.warn(news);
        }
        updates.ok()
    }
}
