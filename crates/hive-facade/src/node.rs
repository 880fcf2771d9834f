//! Keeps an engine level with the registry that it follows.

mod policy;

use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use hive_core::{Error, ErrorKind, Events, Result, blocking};
use hive_registry::{Feed, Registry, Updates};
use parking_lot::RwLock;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

pub use self::policy::NodePolicy;
pub(crate) use self::policy::Rules;
use crate::Hive;

/// The name of its [remote](crate::Builder::remote).
pub(crate) const SOURCE: &str = "the followed registry";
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

impl Hive {
    /// `None` unless it [follows](crate::Builder::follow) a registry.
    pub fn following(&self) -> Option<Following> {
        let node = &self.0.node.as_ref()?.node;
        let error = node.state().error.as_ref().map(|it| it.message().to_owned());
        Some(Following { registry: node.feed.address(), error, policies: node.feed.policies()? })
    }
}

pub(crate) struct Node {
    pub(crate) feed: Arc<Feed>,
    state: RwLock<State>,
    events: Events,
}

/// A node, with the task that keeps it current.
pub(crate) struct Followed {
    pub(crate) node: Arc<Node>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct State {
    rules: Arc<[Rules]>,
    error: Option<Error>,
}

impl Node {
    /// With a registry that it has never heard, it cannot know its policy, and so does not start.
    pub(crate) async fn join(
        url: &str,
        token: &str,
        home: &Path,
        events: Events,
    ) -> Result<(Arc<Self>, Option<Updates>)> {
        let feed = Arc::new(Feed::open(url, token, &home.join("followed"), events.clone()).await?);
        let node = Self { feed, state: RwLock::default(), events };
        let updates = match node.next(None).await {
            Err(error) if node.feed.policies().is_none() => return Err(error),
            updates => node.take_in(updates).await,
        };
        Ok((Arc::new(node), updates))
    }

    pub(crate) fn follow(
        self: Arc<Self>,
        updates: Option<Updates>,
        registry: &Arc<Registry>,
    ) -> Followed {
        let task = tokio::spawn(Arc::clone(&self).keep_up(updates, Arc::downgrade(registry)));
        Followed { node: self, _task: AbortOnDropHandle::new(task) }
    }

    pub(crate) fn rules(&self) -> Arc<[Rules]> {
        Arc::clone(&self.state().rules)
    }

    /// A slow scan of the skills must not hold up the next policy.
    async fn keep_up(self: Arc<Self>, updates: Option<Updates>, registry: Weak<Registry>) {
        let changed = Notify::new();
        let reload = async {
            loop {
                changed.notified().await;
                let Some(registry) = registry.upgrade() else { return };
                if let Err(error) = registry.reload_source(SOURCE).await {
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
            let before = self.state().error.clone();
            let next = self.next(updates.take()).await;
            // Connections end all the time. Only one that cannot be made again is news.
            if let Err(error) = &next
                && (was_connected || before.as_ref() == Some(error))
            {
                tokio::time::sleep(pause.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
                continue;
            }
            (updates, pause) = (self.take_in(next).await, FIRST_PAUSE);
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
        let (policies, events) = (self.feed.policies().unwrap_or_default(), self.events.clone());
        let rules = blocking(move || policies.iter().map(|it| Rules::here(it, &events)).collect());
        let state = State { rules: rules.await, error: updates.as_ref().err().cloned() };
        let before = std::mem::replace(&mut *self.state.write(), state);
        let news = match &updates {
            Err(error) if error.kind() == ErrorKind::Refused => {
                Some(format!("the registry's skills are left out: {error}"))
            }
            Err(error) => Some(format!("serving the cached skills and policy: {error}")),
            Ok(_) => before.error.map(|_| format!("{} is back", self.feed.address())),
        };
        if let Some(news) = news {
            self.events.warn(news);
        }
        updates.ok()
    }

    fn state(&self) -> parking_lot::RwLockReadGuard<'_, State> {
        self.state.read()
    }
}
