use std::future::pending;
use std::sync::Arc;

use hive_core::{Ending, Mode, Outcome};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// Ends the runs that were given a clone of it, with an outcome that tells what they had done.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<watch::Sender<bool>>);

impl Cancel {
    /// Cancels the runs, and any that are given this later.
    pub fn cancel(&self) {
        self.0.send_replace(true);
    }

    /// The result of other work, which is dropped if this is cancelled first.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        Stop { cancel: Some(self.clone()), deadline: None }.race(work).await.ok()
    }
}

/// What ends a run from outside. The default never does.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Stop {
    /// The host's switch.
    pub cancel: Option<Cancel>,
    /// When time is up.
    pub deadline: Option<Instant>,
}

impl Stop {
    /// The work's result or, if the run is stopped first, why. The work is then dropped.
    pub async fn race<T>(&self, work: impl Future<Output = T>) -> Result<T, Outcome> {
        let cancelled = async {
            match &self.cancel {
                Some(Cancel(switch)) => drop(switch.subscribe().wait_for(|is_on| *is_on).await),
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
