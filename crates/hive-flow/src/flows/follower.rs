//! Submits a run to a cluster, and follows it.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use hive_core::{Error, ErrorKind, Event, Events, Result, Setting, Usage};
use hive_io::blocking;
use hive_plan::{Input, Plan, PlanStatus, StepId};

use super::Flows;
use super::claim::Claim;
use crate::cluster::{RunSpec, RunStore, StoredResult};
use crate::driver::Progress;
use crate::journal::{Log, time};
use crate::{Cluster, PlanRun, RunRef, Submission, WorkflowEvent};

/// Temporal ends a history at 51,200 events, and an attempt takes up to seven.
const MAX_NODES: usize = 2_000;
/// Temporal takes no payload above 2 MB.
const MAX_SUBMISSION_BYTES: usize = 1_900_000;
const PAUSE: Duration = Duration::from_secs(1);
/// After this long with no worker, the user may be waiting for nothing.
const LONELY: Duration = Duration::from_secs(10);

/// How following a run ended.
pub(super) enum Ending {
    At(PlanStatus),
    /// The workers could not go on.
    Failed(Error),
    /// It may not begin, or the workers would not begin it.
    Refused(Error),
    /// The cluster no longer knows what became of it.
    Lost,
}

impl Ending {
    pub(super) fn status(self) -> Result<PlanStatus> {
        match self {
            Self::At(status) => Ok(status),
            Self::Failed(error) | Self::Refused(error) => Err(error),
            Self::Lost => Ok(PlanStatus::Interrupted),
        }
    }
}

/// A claimed run, kept level with its workflow.
pub(super) struct Follower<'a> {
    flows: &'a Flows,
    claim: &'a Claim,
    cluster: &'a dyn Cluster,
    events: &'a Events,
    run_store: Arc<RunStore>,
    log: Log,
    /// `None` only while it is being advanced.
    progress: Option<Progress>,
    has_warned: bool,
}

pub(super) fn check_size(plan: &Plan) -> Result<()> {
    if plan.nodes().len() <= MAX_NODES {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::InvalidInput,
        format!("a plan on workers has at most {MAX_NODES} nodes"),
    )
    .with_hint("split it, or run it on one machine"))
}

impl<'a> Follower<'a> {
    pub(super) async fn new(
        flows: &'a Flows,
        claim: &'a Claim,
        cluster: &'a dyn Cluster,
        events: &'a Events,
    ) -> Result<Self> {
        let (run, progress) = (&claim.run, Some(flows.restore(claim, events).await?));
        let store = RunStore::part(cluster.store(), &flows.journal.workspace, &key(run));
        let run_store = RunStore::new(store, flows.values(run), flows.blobs(run));
        Ok(Self {
            flows,
            claim,
            cluster,
            events,
            run_store,
            log: flows.journal.log(run),
            progress,
            has_warned: false,
        })
    }

    /// Goes on with the run's workflow if it is still running, and otherwise with a new one.
    pub(super) async fn run(mut self, approved: Vec<StepId>) -> Result<Ending> {
        let mut is_in_doubt = self.claim.run.is_in_doubt;
        if let Some(since) = self.claim.run.submitted_at {
            match self.follow_patiently(since, false).await {
                Ok(None) => return self.follow_to_end(since).await,
                Ok(Some(ended @ Ending::At(PlanStatus::Succeeded))) => return Ok(ended),
                Ok(Some(ended @ Ending::At(PlanStatus::Escalated))) if approved.is_empty() => {
                    return Ok(ended);
                }
                Ok(Some(Ending::Lost)) => is_in_doubt = true,
                Ok(Some(_)) => {}
                Err(error) if error.kind() == ErrorKind::Refused => {
                    self.may_give_up(since, error).await?;
                    is_in_doubt = true;
                }
                Err(error) => return Err(error),
            }
        }
        if is_in_doubt {
            self.events.warn(format!(
                "part of the run's history is lost, so each effectful step needs {}",
                Setting::ApprovedStep("")
            ));
            let log = self.log.clone();
            blocking(move || log.put_in_doubt()).await?;
        }
        let progress = self.progress.take().ok_or_else(lost)?;
        match self.flows.read_files(progress, &approved, false, self.events).await {
            Err(error) if error.kind() == ErrorKind::Refused => return Ok(Ending::Refused(error)),
            progress => self.progress = Some(progress?),
        }
        let since = self.submit(approved, is_in_doubt).await?;
        self.follow_to_end(since).await
    }

    /// A workflow with a corrupt result is left behind only once it has ended, and never for a wrong store.
    async fn may_give_up(&self, since: usize, error: Error) -> Result<()> {
        if self.run_store.store.keys().await?.is_empty() {
            return Err(error
                .with_hint(format!("give the {} that the run was started with", Setting::Store)));
        }
        let news = self.cluster.follow(&workflow(&self.claim.run, since), false);
        if news.try_all(async |it| matches!(it, WorkflowEvent::Took(..))).await? {
            return Err(error.with_hint("stop the run with `hive flow cancel`, and then resume it"));
        }
        Ok(())
    }

    /// Takes in what a workflow has done so far. `None` if it is still running.
    pub(super) async fn follow(&mut self, since: usize, waits: bool) -> Result<Option<Ending>> {
        let mut news = self.cluster.follow(&workflow(&self.claim.run, since), waits);
        let (mut taken, mut refusal) = (since, None);
        let ending = loop {
            let next = if let Ok(next) = tokio::time::timeout(LONELY, news.next()).await {
                next
            } else {
                if taken == since && !std::mem::replace(&mut self.has_warned, true) {
                    self.events.warn(format!(
                        "the run `{}` waits for a free `hive worker`",
                        self.claim.run.id
                    ));
                }
                news.next().await
            };
            match next.transpose()? {
                None => return Ok(None),
                Some(WorkflowEvent::Took(..)) if taken < self.progress()?.inputs => taken += 1,
                Some(WorkflowEvent::Took(stored_result, when)) => {
                    refusal = self.take(&stored_result, time(when)).await?;
                    taken += 1;
                }
                Some(WorkflowEvent::Finished) => {
                    let status = self.progress()?.status().filter(|it| *it != PlanStatus::Running);
                    break refusal
                        .map_or(Ending::At(status.unwrap_or(PlanStatus::Failed)), Ending::Refused);
                }
                Some(WorkflowEvent::Stopped) => break Ending::At(PlanStatus::Interrupted),
                Some(WorkflowEvent::Failed(reason)) => {
                    break Ending::Failed(Error::new(ErrorKind::Io, reason));
                }
                // This may be the wrong cluster, so only a resume gives the workflow up.
                Some(WorkflowEvent::Unknown) => return Ok(Some(Ending::Lost)),
            }
        };
        let log = self.log.clone();
        blocking(move || log.set_submitted_at(None)).await?;
        Ok(Some(ending))
    }

    async fn follow_to_end(&mut self, since: usize) -> Result<Ending> {
        loop {
            if let Some(ending) = self.follow_patiently(since, true).await? {
                return Ok(ending);
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn follow_patiently(&mut self, since: usize, waits: bool) -> Result<Option<Ending>> {
        let mut patience = Patience::new(self.events);
        loop {
            if let Some(ending) = patience.outlast(self.follow(since, waits).await).await {
                return ending;
            }
        }
    }

    /// Gives the workers' refusal, if that is what the stored result holds.
    async fn take(&mut self, stored_result: &str, time: String) -> Result<Option<Error>> {
        let StoredResult { input, warnings, spent } =
            RunStore::read(&self.run_store.store, stored_result).await?;
        let input = match input {
            Ok(input) => input,
            Err(refusal) => return Ok(Some(refusal)),
        };
        if let Some(step_output) = input.step_output() {
            self.run_store.fetch(step_output).await?;
        }
        let progress = self.progress.take().ok_or_else(lost)?;
        self.progress = Some(progress.advance(vec![(input, false)], time, self.events).await?.0);
        super::warn(&self.claim.plan, &warnings, self.events);
        if spent != Usage::default() {
            self.events.emit(Event::Spent(spent));
        }
        Ok(None)
    }

    /// Gives the number of inputs before the new workflow's.
    async fn submit(&mut self, approved: Vec<StepId>, is_in_doubt: bool) -> Result<usize> {
        let (plan, log) = (Arc::clone(&self.claim.plan), self.log.clone());
        check_size(&plan)?;
        let progress = self.progress()?;
        let (base, since) = (progress.work.base().clone(), progress.inputs);
        let (ladder, earlier) = self
            .flows
            .blocking(move |it| Ok::<_, Error>((it.journal.ladder()?, log.inputs()?)))
            .await?;
        let earlier: Vec<Input> = earlier.into_iter().map(|it| it.1).collect();
        let run_spec = RunSpec {
            plan: plan.source().clone(),
            base,
            ladder,
            approved,
            is_in_doubt,
            nonce: fastrand::u64(..),
        };
        let mut patience = Patience::new(self.events);
        loop {
            if let Some(sent) = patience.outlast(self.send(&run_spec, &earlier).await).await {
                return sent.map(|()| since);
            }
        }
    }

    async fn send(&self, run_spec: &RunSpec, earlier: &[Input]) -> Result<()> {
        let (Claim { run, plan, .. }, since) = (self.claim, earlier.len());
        let outline = plan.outline()?;
        let submission = Submission {
            earlier: earlier.iter().map(|it| it.clone().outlined(plan, &outline)).collect(),
            outline: outline.source().clone(),
            run_ref: RunRef {
                run: key(run),
                run_spec: self.run_store.post(run_spec).await?,
                beginning: None,
            },
        };
        if serde_json::json!(submission).to_string().len() > MAX_SUBMISSION_BYTES {
            let message = "the plan's graph and its earlier attempts are too large for a workflow";
            return Err(
                Error::new(ErrorKind::InvalidInput, message).with_hint("resume it on one machine")
            );
        }
        self.run_store.send_base(&run_spec.base).await?;
        for step_output in earlier.iter().filter_map(Input::step_output) {
            self.run_store.send(step_output).await?;
        }
        let log = self.log.clone();
        blocking(move || log.set_submitted_at(Some(since))).await?;
        self.cluster.submit(&workflow(run, since), &self.flows.journal.workspace, &submission).await
    }

    fn progress(&self) -> Result<&Progress> {
        self.progress.as_ref().ok_or_else(lost)
    }
}

/// Waits out an engine or a store that is down, and says so once.
struct Patience<'a>(Option<&'a Events>);

impl<'a> Patience<'a> {
    fn new(events: &'a Events) -> Self {
        Self(Some(events))
    }

    /// `None` when it is time to try again.
    async fn outlast<T>(&mut self, result: Result<T>) -> Option<Result<T>> {
        match result {
            Err(error) if error.kind() == ErrorKind::Unavailable => {
                if let Some(events) = self.0.take() {
                    events.warn(format!("{}; the run waits for it", error.message()));
                }
                tokio::time::sleep(PAUSE).await;
                None
            }
            other => Some(other),
        }
    }
}

/// Runs in two homes may have one id.
fn key(run: &PlanRun) -> String {
    format!("{}-{:.8}", run.id, crate::digest(format!("{} {}", run.started, run.folder.display())))
}

pub(super) fn workflow(run: &PlanRun, since: usize) -> String {
    format!("{}-{since}", key(run))
}

fn lost() -> Error {
    Error::new(ErrorKind::Io, "the run's journal could not be written")
}
