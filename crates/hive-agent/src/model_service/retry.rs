use std::time::Duration;

use hive_core::{Error, Event, Reply, Result};
use tokio::time::{Sleep, sleep};
use tower::retry::Policy;

use super::{Resilience, Turn};

/// A provider that asks for more is as good as down, and the caller should hear of that.
const MAX_WAIT: Duration = Duration::from_mins(1);

/// Waits twice as long each time, and at least as long as the provider asks.
#[derive(Clone)]
pub(crate) struct Backoff {
    retries_left: u32,
    next: Duration,
}

impl Backoff {
    pub(crate) fn new(Resilience { retries, backoff, .. }: Resilience) -> Self {
        Self { retries_left: retries, next: backoff.min(MAX_WAIT) }
    }

    /// The wait before another try, if there is to be one.
    pub(crate) fn wait_after(&mut self, error: &Error) -> Option<Duration> {
        let asked = error.retry_after().filter(|asked| *asked <= MAX_WAIT)?;
        self.retries_left = self.retries_left.checked_sub(1)?;
        // The jitter keeps runs that failed together from trying again together.
        let own = self.next.mul_f64(1.0 - fastrand::f64() / 4.0);
        self.next = (self.next * 2).min(MAX_WAIT);
        Some(own.max(asked))
    }
}

impl Policy<Turn, Reply, Error> for Backoff {
    type Future = Sleep;

    fn retry(&mut self, turn: &mut Turn, result: &mut Result<Reply>) -> Option<Sleep> {
        let error = result.as_ref().err().filter(|_| turn.can_repeat())?;
        let wait = self.wait_after(error)?;
        turn.events.emit(Event::Retrying { reason: error.message().into() });
        Some(sleep(wait))
    }

    fn clone_request(&mut self, turn: &Turn) -> Option<Turn> {
        Some(turn.clone())
    }
}
