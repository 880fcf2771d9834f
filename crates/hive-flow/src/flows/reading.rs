//! What the journal says of runs.

use hive_core::{PlanEvent, Result};

use super::Flows;
use crate::files::Layers;
use crate::{PlanHealth, PlanReport, PlanRun};

impl Flows {
    /// The latest runs, the newest first.
    pub(crate) async fn list(&self, limit: usize) -> Result<Vec<PlanRun>> {
        self.blocking(move |it| {
            Ok(it.journal.runs(limit)?.into_iter().map(|run| it.as_of_now(run)).collect())
        })
        .await
    }

    /// All that is known of a run so far.
    pub(crate) async fn report(&self, id: &str) -> Result<PlanReport> {
        let id = id.to_owned();
        self.blocking(move |it| it.read_report(it.as_of_now(it.journal.run(&id)?))).await
    }

    /// The whole output of a step that is done.
    pub(crate) async fn output(&self, id: &str, node: &str) -> Result<Option<serde_json::Value>> {
        let (id, node) = (id.to_owned(), node.to_owned());
        self.blocking(move |it| {
            let run = it.journal.run(&id)?;
            let events = it.journal.log(&run).events(0)?;
            let last = events.into_iter().rev().find_map(|it| match it.event {
                hive_plan::Event::Accepted { node: own, step_output, .. } if own == node => {
                    Some(Some(step_output))
                }
                hive_plan::Event::Discarded { node: own } if own == node => Some(None),
                _ => None,
            });
            last.flatten().map(|step_output| it.values(&run).get(&step_output.value)).transpose()
        })
        .await
    }

    /// A run's events after the one with this sequence number, as they were published.
    pub(crate) async fn events(&self, id: &str, after: u64) -> Result<Vec<PlanEvent>> {
        let id = id.to_owned();
        self.blocking(move |it| {
            let events = it.journal.log(&it.journal.run(&id)?).events(after)?;
            Ok(events.iter().map(|event| event.publish(&id)).collect())
        })
        .await
    }

    /// How the latest runs went.
    pub(crate) async fn health(&self, runs: usize) -> Result<PlanHealth> {
        let runs = self.list(runs).await?;
        self.blocking(move |it| {
            let mut health = PlanHealth::default();
            for run in runs {
                health.add(
                    run.status,
                    it.journal.log(&run).events(0)?.into_iter().map(|it| it.event),
                );
            }
            Ok(health)
        })
        .await
    }

    pub(super) fn read_report(&self, run: PlanRun) -> Result<PlanReport> {
        let (log, values, mut work) =
            (self.journal.log(&run), self.values(&run), self.work_folder(&run)?);
        let (plan, layers) = (log.plan()?, Layers::new(log.clone()));
        let events: Vec<_> = log.events(0)?.into_iter().map(|it| it.event).collect();
        events.iter().try_for_each(|it| work.follow(it, &plan, &layers))?;
        PlanReport::new(run, &plan, events, work.produced(), |digest| values.shown(digest))
    }
}
