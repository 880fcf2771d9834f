use std::sync::Arc;
use std::task::{Context, Poll};

use futures::future::BoxFuture;
use hive_core::{Error, ErrorKind, Reply, Result};
use parking_lot::Mutex;
use tokio::time::Instant;
use tower::{Service, ServiceExt};

use super::{Resilience, Turn};

/// Spares a provider that is down, and its callers the wait.
#[derive(Clone)]
pub(super) struct Breaker<S> {
    inner: S,
    resilience: Resilience,
    circuit: Arc<Mutex<Circuit>>,
}

#[derive(Default)]
struct Circuit {
    failures: u32,
    /// The last failure, or the last call that was let through to see.
    open_since: Option<Instant>,
}

impl<S> Breaker<S> {
    pub(super) fn new(inner: S, resilience: Resilience) -> Self {
        Self { inner, resilience, circuit: Arc::default() }
    }

    fn admit(&self) -> Result<()> {
        let Circuit { failures, open_since: Some(since) } = &mut *self.circuit.lock() else {
            return Ok(());
        };
        let Some(left) = self.resilience.breaker_pause.checked_sub(since.elapsed()) else {
            *since = Instant::now();
            return Ok(());
        };
        Err(Error::new(
            ErrorKind::Model,
            format!("the model has failed {failures} times in a row, and is not being asked"),
        )
        .with_hint(format!("try again in {} s", left.as_secs() + 1)))
    }

    /// A wrong key or request says nothing against the provider.
    fn note(&self, result: &Result<Reply>) {
        let mut circuit = self.circuit.lock();
        let is_down = result.as_ref().is_err_and(|error| error.retry_after().is_some());
        circuit.failures = if is_down { circuit.failures.saturating_add(1) } else { 0 };
        circuit.open_since =
            (1..=circuit.failures).contains(&self.resilience.breaker_failures).then(Instant::now);
    }
}

impl<S> Service<Turn> for Breaker<S>
where
    S: Service<Turn, Response = Reply, Error = Error, Future: Send> + Clone + Send + 'static,
{
    type Response = Reply;
    type Error = Error;
    type Future = BoxFuture<'static, Result<Reply>>;

    /// A call waits for the inner service only once it is let through.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, turn: Turn) -> Self::Future {
        let this = self.clone();
        Box::pin(async move {
            this.admit()?;
            let call = this.inner.clone().oneshot(turn);
            let result = call.await;
            this.note(&result);
            result
        })
    }
}
