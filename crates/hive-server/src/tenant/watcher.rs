//! Brings a workspace's own runs, and its nodes, what other servers have published.

use std::time::{Duration, Instant};

use hive_facade::Hive;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::registry::Registry;

/// How soon a change that another server has made is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(400);
/// With no request and no node for this long, a workspace stops looking.
const IDLE_AFTER: Duration = Duration::from_secs(5);
/// A store that hangs must not hold up the request that ends a rest.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Watcher {
    last_used: Mutex<Instant>,
    state: watch::Sender<State>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Looking,
    Resting,
    Waking,
}

impl Watcher {
    pub(super) fn new() -> Self {
        Self { last_used: Mutex::new(Instant::now()), state: watch::Sender::new(State::Looking) }
    }

    /// After a rest, waits for what has been published meanwhile.
    pub(crate) async fn wake(&self) {
        *self.last_used.lock() = Instant::now();
        if *self.state.borrow() == State::Looking {
            return;
        }
        self.change(State::Resting, State::Waking);
        let mut state = self.state.subscribe();
        let caught_up = async { state.wait_for(|state| *state != State::Waking).await.map(drop) };
        tokio::time::timeout(PATIENCE, caught_up).await.ok();
    }

    /// It never returns.
    pub(super) async fn run(&self, hive: &Hive, registry: &Registry, has_nodes: impl Fn() -> bool) {
        let mut latest = registry.latest.subscribe();
        loop {
            let rests = {
                // Held, so that no request comes between the look at the time and the rest.
                let last_used = self.last_used.lock();
                last_used.elapsed() > IDLE_AFTER
                    && !has_nodes()
                    && self.change(State::Looking, State::Resting)
            };
            if rests {
                self.state.subscribe().wait_for(|state| *state == State::Waking).await.ok();
            } else {
                tokio::time::sleep(LOOK_EVERY).await;
            }
            registry.list().await.ok();
            // A reload also warns when the store has failed.
            if latest.has_changed().unwrap_or(false) {
                latest.mark_unchanged();
                if let Err(error) = hive.reload().await {
                    tracing::warn!(%error, "the skills stay as they were");
                }
            }
            self.change(State::Waking, State::Looking);
        }
    }

    fn change(&self, from: State, to: State) -> bool {
        self.state.send_if_modified(|state| (*state == from).then(|| *state = to).is_some())
    }
}
