//! The ways to use an engine. Each that runs a skill opens a [`Workbench`].

use std::path::Path;
use std::sync::Arc;

use futures::{FutureExt, Stream, StreamExt, stream};
use hive_core::{
    AdmittingSource, Confidence, Error, ErrorKind, Event, Events, Match, Outcome, Result,
    SkillSource,
};
use hive_exec::{IntentResult, ScriptReport, Session, WorkFolder};
use hive_io::blocking;
use hive_registry::View;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::run::Run;
use crate::{Engine, Preview, Request, ScriptCall, Workbench};

/// A step's output is kept as a file, so it may be far larger than one that a model is to read.
const MAX_STEP_CHARACTERS: usize = 64_000_000;

/// An intent to call as the step of a plan.
pub struct IntentStep<'a> {
    /// The skill's name.
    pub skill: &'a str,
    /// The intent's name.
    pub intent: &'a str,
    /// Its parameters.
    pub params: &'a Value,
    /// Its work folder.
    pub folder: &'a Path,
    /// The events of the whole plan, which the pool already [watches](crate::Pool::watch).
    pub events: &'a Events,
}

impl Engine {
    /// Routes a request and borrows its skills, for a loop of the host's own. It asks no model.
    pub async fn workbench(self: &Arc<Self>, mut request: Request) -> Result<Workbench> {
        let mut run = self.start(&mut request, self.events().clone()).await?;
        // With no model to delegate to, an agent skill gives its instructions as any other does.
        if run.agent.is_none() {
            run.limits.max_call_depth = 0;
        }
        let bench = Workbench::new(run, request);
        bench.session().copy_inputs().await?;
        bench.start_turn().await?;
        Ok(bench)
    }

    /// Answers a request: through its agent if it has one, and otherwise with the best intent.
    pub async fn run(self: &Arc<Self>, request: Request) -> Result<Outcome> {
        self.run_on(self.view_for(&request).await?, request, self.events().clone()).await
    }

    /// The same on skills that were looked up before, and with its events going here alone.
    pub async fn run_on(
        self: &Arc<Self>,
        skills: Arc<View>,
        mut request: Request,
        events: Events,
    ) -> Result<Outcome> {
        Workbench::new(Run::new(self, skills, &mut request, events)?, request).answer().await
    }

    /// The same run as [`Self::run`], event by event. It ends with [`Event::Finished`] or with an error.
    pub fn stream(
        self: Arc<Self>,
        mut request: Request,
    ) -> impl Stream<Item = Result<Event>> + Send + Unpin {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let (host, reader) = (self.events().clone(), sender.clone());
        let events = Events::new(move |event| {
            host.emit_copy(&event);
            reader.send(Ok(event)).ok();
        });
        // The run is polled with the stream, so it ends when the stream is dropped.
        let run = async move {
            let outcome = async {
                let run = Run { is_streamed: true, ..self.start(&mut request, events).await? };
                Workbench::new(run, request).answer().await
            };
            if let Err(error) = outcome.await {
                sender.send(Err(error)).ok();
            }
            None
        };
        let published = stream::poll_fn(move |context| receiver.poll_recv(context));
        stream::select(published, run.into_stream().filter_map(std::future::ready)).boxed()
    }

    /// What a model would first be sent for a request.
    pub async fn prompt(self: &Arc<Self>, request: Request) -> Result<Preview> {
        if !request.files.is_empty() {
            let work = request.work_folder(self.home());
            blocking(move || work.check_inputs()).await?;
        }
        self.preview(self.view_for(&request).await?, request, self.events().clone()).await
    }

    pub(crate) async fn preview(
        self: &Arc<Self>,
        skills: Arc<View>,
        mut request: Request,
        events: Events,
    ) -> Result<Preview> {
        let run =
            Run { pool: self.pool.dry_run(), ..Run::new(self, skills, &mut request, events)? };
        Ok(Workbench::new(run, request).start_turn().await?.preview().await)
    }

    /// Runs one script. One that fails or times out is a report, not an error.
    pub async fn exec(self: &Arc<Self>, call: ScriptCall) -> Result<ScriptReport> {
        let ScriptCall { skill, script, args, stdin, files, workdir } = call;
        let mut request = Request::default();
        request.files = files;
        request.workdir = workdir;
        let bench = Workbench::new(self.start(&mut request, self.events().clone()).await?, request);
        let skill = bench.activate(&skill).await?;
        let report = bench.session().run_script(&skill, &script, args, stdin).await;
        let files = bench.close().await;
        report.map(|report| report.with_files(files))
    }

    /// Installs the packages that a skill may come to need.
    pub async fn prepare(self: &Arc<Self>, skill: &str) -> Result<()> {
        let mut request = Request::default();
        let bench = Workbench::new(self.start(&mut request, self.events().clone()).await?, request);
        let skill = bench.activate(skill).await?;
        self.executor().check_permissions(skill.skill()).await?;
        let prepared = bench.session().prepare(&skill).await;
        bench.close().await;
        prepared
    }

    /// Calls an intent for a plan, which itself finds the new files and judges the result.
    pub async fn run_step(
        self: &Arc<Self>,
        skills: Arc<View>,
        step: IntentStep<'_>,
    ) -> Result<IntentResult> {
        let mut request = Request::default();
        let run = Run {
            events: step.events.clone(),
            ..Run::new(self, skills, &mut request, Events::default())?
        };
        let bench = Workbench::in_folder(run, request, WorkFolder::at(step.folder).untracked());
        let skill = bench.activate(step.skill).await?;
        let mut intent = skill.skill().manifest().require_intent(step.intent)?.clone();
        intent.returns = None;
        let result = bench
            .session()
            .call_intent_within(&skill, &intent, step.params, MAX_STEP_CHARACTERS)
            .await;
        bench.close().await;
        result
    }

    /// At most `limit` skills for a query, best first. Only as many are sure as a run could activate.
    pub async fn search(&self, query: &str, limit: usize) -> Result<Vec<Match>> {
        let mut matches = self.view().await?.search(query, limit).await?;
        let sure = matches.iter_mut().filter(|found| found.confidence == Confidence::Sure);
        for past_the_cap in sure.skip(self.options.limits.max_activated_skills) {
            past_the_cap.confidence = Confidence::Likely;
        }
        Ok(matches)
    }

    /// Waits for a skill's loans, runs its `cleanup`, and lets go of its body and its retirement.
    pub async fn unload(&self, name: &str) -> Result<()> {
        let view = self.view().await?;
        let skill = view.require(name).await?;
        // No workbench can borrow the skill from here on, so the cleanup runs without one.
        let _unloading = self.pool.unload(skill.name()).await?;
        let work = WorkFolder::under(self.home.join("runs"));
        let session = Session::new(self.executor(), work, self.events().clone());
        let report = session.clean_up(&view.admit(&skill).await?).await;
        session.close().await;
        self.registry.forget(&skill).await;
        match report?.filter(|report| !report.output.succeeded()) {
            Some(report) => Err(Error::new(
                ErrorKind::InvalidSkill,
                format!("the cleanup of `{name}` failed: {report}"),
            )),
            None => Ok(()),
        }
    }

    async fn start(self: &Arc<Self>, request: &mut Request, events: Events) -> Result<Run> {
        Run::new(self, self.view_for(request).await?, request, events)
    }
}
