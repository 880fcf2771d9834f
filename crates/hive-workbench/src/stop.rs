use std::future::pending;

use hive_core::{Ending, Mode, Outcome};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

/// What ends a run from outside. The default never does.
#[derive(Debug, Clone, Default)]
pub struct Stop {
    pub(crate) cancel: Option<CancellationToken>,
    pub(crate) deadline: Option<Instant>,
}

impl Stop {
    /// The work's result or, if the run is stopped first, why. The work is then dropped.
    pub async fn race<T>(&self, work: impl Future<Output = T>) -> Result<T, Outcome> {
        let cancelled = async {
            match &self.cancel {
                Some(token) => token.cancelled().await,
                None => pending().await,
            }
        };
        let late = async {
            match self.deadline {
                Some(deadline) if deadline <= Instant::now() => {}
                Some(deadline) => sleep_until(deadline).await,
                None => pending().await,
            }
        };
        let stopped = |ending, text| Outcome::new(Mode::Model, ending, text);
        tokio::select! {
            biased;
            () = cancelled => Err(stopped(Ending::Cancelled, "The run was cancelled.")),
            () = late => Err(stopped(Ending::TimedOut, "The run passed its deadline.")),
            result = work => Ok(result),
        }
    }
}
