//! The runs that are on a cluster.

use std::time::Duration;

use futures::{StreamExt, stream};
use hive_core::{Error, ErrorKind, Events, Result, Setting};
use hive_plan::{PlanStatus, StepId};

use super::Flows;
use super::claim::Claim;
use super::follower::{Ending, Follower, workflow};
use crate::{Cluster, PlanReport};

impl Flows {
    /// Asks a cluster to stop a run, and says whether the run is on one.
    pub(crate) async fn cancel(&self, id: &str, cluster: Option<&dyn Cluster>) -> Result<bool> {
        let owned = id.to_owned();
        let run = self.blocking(move |it| it.journal.run(&owned)).await?;
        let Some(since) = run.submitted_at else { return Ok(false) };
        let cluster = cluster.ok_or_else(|| on_a_cluster(id))?;
        cluster.cancel(&workflow(&run, since)).await.map(|()| true)
    }

    /// Takes in what a cluster has done for the runs that nobody is following: this one, or all.
    pub(crate) async fn catch_up(
        &self,
        id: Option<&str>,
        cluster: &dyn Cluster,
        events: &Events,
    ) -> Result<()> {
        const AT_ONCE: usize = 16;
        const PATIENCE: Duration = Duration::from_secs(30);
        let mut ids = self.blocking(|it| it.journal.submitted()).await?;
        ids.retain(|it| id.is_none_or(|id| id == it));
        let catch_up = |id: String| async move {
            let claim = self.blocking(move |it| (!it.is_claimed(&id)).then(|| it.claim(&id).ok()));
            let Some(claim) = claim.await.flatten() else { return Ok(()) };
            let Some(since) = claim.run.submitted_at else { return Ok(()) };
            let quiet = Events::default();
            let ending =
                Follower::new(self, &claim, cluster, &quiet).await?.follow(since, false).await;
            match ending.transpose() {
                None => Ok(()),
                Some(Err(error)) if error.kind() == ErrorKind::Unavailable => Err(error),
                Some(ending) => {
                    self.conclude(claim, ending.and_then(Ending::status)).await.map(drop)
                }
            }
        };
        let all = stream::iter(ids).map(catch_up).buffer_unordered(AT_ONCE);
        let failures = all.take_until(tokio::time::sleep(PATIENCE)).filter_map(async |it| it.err());
        if let Some(error) = Box::pin(failures).collect::<Vec<_>>().await.first() {
            events.warn(format!("runs on workers are shown as last seen: {}", error.message()));
        }
        Ok(())
    }

    pub(super) async fn run_on(
        &self,
        claim: Claim,
        approved: Vec<StepId>,
        cluster: &dyn Cluster,
        events: &Events,
    ) -> Result<PlanReport> {
        let work =
            async { Follower::new(self, &claim, cluster, events).await?.run(approved).await };
        match Box::pin(work).await {
            Ok(Ending::Refused(refusal)) => {
                let was_escalated = claim.run.status == PlanStatus::Escalated;
                let status =
                    if was_escalated { Ok(PlanStatus::Escalated) } else { Err(refusal.clone()) };
                self.conclude(claim, status).await.and(Err(refusal))
            }
            ending => self.conclude(claim, ending.and_then(Ending::status)).await,
        }
    }
}

pub(super) fn on_a_cluster(id: &str) -> Error {
    Error::new(ErrorKind::Config, format!("the run `{id}` is on Temporal")).with_hint(format!(
        "add the {} and {} that it was started with",
        Setting::Temporal,
        Setting::Store
    ))
}
