//! Feeds the machine. What it decides is in the journal before any of it is done.

use std::path::Path;
use std::sync::Arc;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use hive_core::{Error, ErrorKind, Events, Result};
use hive_io::blocking;
use hive_plan::{AttemptRequest, Event, Input, Machine, Plan, PlanStatus, StepId};

use crate::attempt::AttemptContext;
use crate::files::{Layers, WorkFolder};
use crate::inputs;
use crate::journal::{Batch, Log, Recorded, now};

/// A run's state, as far as its journal goes.
pub(crate) struct Progress {
    id: String,
    plan: Arc<Plan>,
    machine: Machine,
    pub(crate) log: Log,
    pub(crate) layers: Arc<Layers>,
    pub(crate) work: WorkFolder,
    /// How many the machine has had.
    pub(crate) inputs: usize,
    batches: u32,
    events: u32,
}

impl Progress {
    /// Replays the journal. It blocks.
    pub(crate) fn restore(id: &str, plan: Arc<Plan>, log: Log, work: WorkFolder) -> Result<Self> {
        let (inputs, recorded) = (log.inputs()?, log.events(0)?);
        let mut progress = Self {
            id: id.to_owned(),
            machine: Machine::new(Arc::clone(&plan)),
            layers: Arc::new(Layers::new(log.clone())),
            plan,
            log,
            work,
            inputs: inputs.len(),
            batches: 0,
            events: recorded.last().map_or(0, |it| it.sequence),
        };
        let mut recorded = recorded.into_iter().map(|it| it.event);
        for (batch, input) in inputs {
            // A batch is written only when the files of the one before have been joined.
            if std::mem::replace(&mut progress.batches, batch) != batch {
                progress.work.forget_pending();
            }
            let events = progress.machine.handle(input).map(|it| it.events).filter(|events| {
                events.iter().all(|event| recorded.next().is_some_and(|it| it == *event))
            });
            let events = events.ok_or_else(|| {
                let message = format!("the journal of the run `{id}` does not replay");
                Error::new(ErrorKind::Io, message).with_hint("run its plan again")
            })?;
            events.iter().try_for_each(|it| progress.note_files(it))?;
        }
        Ok(progress)
    }

    pub(crate) fn status(&self) -> Option<PlanStatus> {
        self.machine.status()
    }

    /// Reads the work folder anew. If a file has changed, all that could have seen it is to run
    /// again, and if an effect stands in the way of that, this refuses. It blocks.
    pub(crate) fn read_files(
        &mut self,
        home: &Path,
        approved: &[StepId],
        packs: bool,
        events: &Events,
    ) -> Result<()> {
        let changed = self.work.read_base(home, packs)?;
        let first_changed = changed.first().filter(|_| self.status().is_some());
        if first_changed.is_some() {
            inputs::check_unused(&self.log, &self.plan, &self.machine.settled(approved), &changed)?;
        }
        let base = Some(self.log.put_base(self.work.base())?);
        let Some(file) = first_changed else {
            return self.log.append(&Batch { base, ..Batch::default() });
        };
        events.warn(format!("{} has changed, so the steps run again", file.display()));
        let input = Input::FilesChanged { approved: approved.to_vec() };
        self.record(vec![(input, false)], base, &now(), events).map(drop)
    }

    /// Runs until the machine has no more orders.
    pub(crate) async fn drive(
        mut self,
        begin: Input,
        attempt_context: &AttemptContext<'_>,
        events: &Events,
    ) -> Result<PlanStatus> {
        let attempt = async |order: AttemptRequest| {
            let attempt = attempt_context.attempt(&order).await?;
            Ok::<_, Error>((Input::Attempted { step: order.step, attempt }, order.has_effect))
        };
        let (mut running, mut inputs) = (FuturesUnordered::new(), vec![(begin, false)]);
        let mut failure = None;
        loop {
            // Whatever goes wrong, the steps in flight end, since one may be having its effect.
            // And an order that the journal has is carried out, or a resume would take it as begun.
            match self.advance(inputs, now(), events).await {
                Ok((progress, orders)) => {
                    self = progress;
                    running.extend(orders.into_iter().map(&attempt));
                }
                Err(error) => {
                    running.for_each(async |_| ()).await;
                    return Err(error);
                }
            }
            let Some(first) = running.next().await else { break };
            let others = std::iter::from_fn(|| running.next().now_or_never().flatten());
            let ended = [first].into_iter().chain(others);
            inputs =
                ended.filter_map(|it| it.map_err(|error| failure = Some(error)).ok()).collect();
        }
        failure.map_or(Ok(self.status().unwrap_or(PlanStatus::Failed)), Err)
    }

    /// Each input comes with whether it ends an effect.
    pub(crate) async fn advance(
        mut self,
        inputs: Vec<(Input, bool)>,
        time: String,
        events: &Events,
    ) -> Result<(Self, Vec<AttemptRequest>)> {
        let events = events.clone();
        blocking(move || self.record(inputs, None, &time, &events).map(|orders| (self, orders)))
            .await
    }

    fn record(
        &mut self,
        inputs: Vec<(Input, bool)>,
        base: Option<String>,
        time: &str,
        events: &Events,
    ) -> Result<Vec<AttemptRequest>> {
        self.batches += 1;
        self.inputs += inputs.len();
        let (mut batch, mut orders) =
            (Batch { number: self.batches, base, ..Batch::default() }, Vec::new());
        for (input, ends_effect) in inputs {
            let decisions = self.machine.handle(input.clone()).ok_or_else(|| {
                Error::new(ErrorKind::Io, format!("a result does not fit the run `{}`", self.id))
            })?;
            batch.is_critical |= ends_effect || decisions.orders.iter().any(|it| it.has_effect);
            batch.inputs.push(input);
            batch.tallies.extend(decisions.tallies);
            for event in decisions.events {
                self.events += 1;
                batch.events.push(Recorded { sequence: self.events, time: time.into(), event });
            }
            orders.extend(decisions.orders);
        }
        self.log.append(&batch)?;
        batch.events.iter().try_for_each(|it| self.note_files(&it.event))?;
        self.work.join(events)?;
        for recorded in &batch.events {
            events.emit(hive_core::Event::Plan(Box::new(recorded.publish(&self.id))));
        }
        Ok(orders)
    }

    fn note_files(&mut self, event: &Event) -> Result<()> {
        self.work.follow(event, &self.plan, &self.layers)
    }
}
