//! Carries out one order.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::text::shorten;
use hive_core::{Error, Event, Events, Result};
use hive_io::blocking;
use hive_plan::{
    Adapter, Attempt, AttemptRequest, Bindings, Checker, FailureKind, Kind, Mode, Node, Plan,
    StepCandidate, StepId, StepOutput, is_faithful,
};
use serde_json::{Value, json};

use crate::bind::Schemas;
use crate::files::{Clash, Layers, Stages};
use crate::inputs::{file_parameters, named_paths, record_use};
use crate::values::Values;
use crate::{Job, StepError, StepRunner, Task, message};

const MAX_ADVICE_CHARACTERS: usize = 2_000;

/// What all the attempts of a run share.
pub(crate) struct AttemptContext<'a> {
    pub(crate) plan: Arc<Plan>,
    pub(crate) bindings: Arc<Bindings>,
    pub(crate) runner: &'a StepRunner,
    pub(crate) schemas: Schemas,
    pub(crate) values: Values,
    pub(crate) layers: Arc<Layers>,
    pub(crate) stages: Arc<Stages>,
    pub(crate) scratch: PathBuf,
    pub(crate) events: Events,
    pub(crate) watched: Events,
    /// For a run that has lost part of its history, in which any other step may have had its effect.
    pub(crate) only_effects_of: Option<Vec<StepId>>,
    /// Whether to record which files each attempt uses, for a resume after an effect.
    pub(crate) tracks_use: bool,
}

/// What came of a step that gave an output.
struct Made {
    raw: Value,
    layer: Option<String>,
    /// The files that went into it, if that is known.
    used: Option<BTreeSet<PathBuf>>,
}

impl AttemptContext<'_> {
    /// A step's own failure is a verdict. An error means that the host cannot go on.
    pub(crate) async fn attempt(&self, order: &AttemptRequest) -> Result<Attempt> {
        if order.has_effect
            && self.only_effects_of.as_ref().is_some_and(|it| !it.contains(&order.step))
        {
            return Ok(Checker::interrupted(&self.plan, order));
        }
        let mut checker = Checker::new(&self.plan, order);
        let Some(params) = self.parameters(order, &mut checker).await? else {
            return Ok(checker.attempt);
        };
        let made = if let Mode::Readapt(StepOutput { raw, layer, .. }) = &order.mode {
            let (values, raw) = (self.values.clone(), raw.clone());
            self.judge(order, &mut checker, Kind::Pre, params).await?;
            let raw = blocking(move || values.get(&raw)).await?;
            Some(Made { raw, layer: layer.clone(), used: None })
        } else {
            self.run_staged(order, &mut checker, params).await?
        };
        let Some(Made { raw, layer, used }) = made else { return Ok(checker.attempt) };

        let redaction = self.plan.redaction();
        let masked_raw = redaction.mask(&raw).into_owned();
        let output = self.judge(order, &mut checker, Kind::Post, raw).await?;
        let output = redaction.mask(&output).into_owned();
        let mut attempt = checker.attempt;
        if attempt.verdicts.iter().all(|it| it.failure().is_none()) {
            attempt.advice = self.review(self.node(order), &output).await;
        }
        let (values, step) = (self.values.clone(), order.step);
        let tracks_use = self.tracks_use && order.mode == Mode::Run;
        let keep = move || {
            let value = values.put(&output)?;
            let raw = if masked_raw == output { value.clone() } else { values.put(&masked_raw)? };
            let step_output = StepOutput { value, raw, layer };
            if tracks_use {
                record_use(&values.log, step, &step_output, used)?;
            }
            Ok::<_, Error>(step_output)
        };
        attempt.step_output = Some(blocking(keep).await?);
        Ok(attempt)
    }

    async fn parameters(
        &self,
        order: &AttemptRequest,
        checker: &mut Checker<'_>,
    ) -> Result<Option<Value>> {
        let sources: std::collections::HashSet<StepId> =
            self.node(order).params.references().iter().map(|it| it.source).collect();
        let used = order.inputs.iter().filter(|(step, _)| sources.contains(step));
        let (used, values): (Vec<_>, _) = (used.cloned().collect(), self.values.clone());
        let load =
            move || used.iter().map(|(step, it)| Ok((*step, values.get(&it.value)?))).collect();
        let outputs: HashMap<StepId, Value> =
            if sources.is_empty() { HashMap::new() } else { blocking::<Result<_>>(load).await? };
        Ok(checker.resolve(|step| outputs.get(&step).unwrap_or(&Value::Null)))
    }

    /// `None` if the step gave no output.
    async fn run_staged(
        &self,
        order: &AttemptRequest,
        checker: &mut Checker<'_>,
        params: Value,
    ) -> Result<Option<Made>> {
        let mut under: Vec<String> =
            order.inputs.iter().filter_map(|it| it.1.layer.clone()).collect();
        under.sort_unstable();
        under.dedup();
        let (layers, plan, digests) =
            (Arc::clone(&self.layers), Arc::clone(&self.plan), under.clone());
        let (stages, tracks_use) = (Arc::clone(&self.stages), self.tracks_use);
        let filled = blocking(move || {
            Ok::<_, Error>(layers.flatten(&digests, plan.graph())?.map(|below| {
                let mut stage = stages.fill(&below)?;
                stage.begin(tracks_use);
                Ok((below, stage))
            }))
        });
        let (below, mut stage) = match filled.await? {
            Ok(filled) => filled.map_err(|cause| Error::io("write in", &self.scratch, &cause))?,
            Err(clash) => {
                checker.fail(FailureKind::Crash, &self.describe(&clash));
                return Ok(None);
            }
        };

        // A script may take a file's size or name without opening it.
        let named = named_paths(&params, &[]);
        let output = self.run(order, checker, params, stage.path()).await?;
        let (layers, stages) = (Arc::clone(&self.layers), Arc::clone(&self.stages));
        let (rank, launched) =
            ((self.plan.graph().depth(order.step), order.step), checker.attempt.launched);
        let collected = blocking(move || {
            std::fs::remove_dir_all(stage.path().join(message::LENT_FOLDER)).ok();
            if !launched {
                stages.give_back(stage);
                return Ok(Ok((None, None)));
            }
            let collected = match stage.collect(rank) {
                Ok(collected) => collected,
                Err(cause) => return Ok(Err(cause)),
            };
            stages.give_back(stage);
            layers.stack(collected.changes, under, &below).map(|layer| Ok((layer, collected.used)))
        });
        match (output, collected.await?) {
            (Some(raw), Ok((layer, used))) => {
                let used = used.map(|used| used.into_iter().chain(named).collect());
                return Ok(Some(Made { raw, layer, used }));
            }
            (Some(_), Err(cause)) => {
                checker.fail(FailureKind::Crash, &format!("its files cannot be kept: {cause}"));
            }
            (None, _) => {}
        }
        Ok(None)
    }

    fn describe(&self, Clash { path, steps }: &Clash) -> String {
        let [one, other] = steps.map(|step| &self.plan.nodes()[step].id);
        format!(
            "`{one}` and `{other}` both wrote {}; give each a file of its own, or put an edge \
             between them",
            path.display()
        )
    }

    async fn run(
        &self,
        order: &AttemptRequest,
        checker: &mut Checker<'_>,
        mut params: Value,
        folder: &Path,
    ) -> Result<Option<Value>> {
        let (node, candidate) = (self.node(order), &*order.step_config.candidate);
        let unwritable = |cause| Error::io("write in", folder, &cause);
        let files = file_parameters(candidate.params.as_ref());
        for name in &files {
            if let Some(file) = message::lend(&params[name], folder).map_err(unwritable)? {
                params[name] = file.into();
            }
        }
        let params = self.judge(order, checker, Kind::Pre, params).await?;
        let is_missing = |name: &&str| {
            params[name].as_str().is_some_and(|it| {
                Path::new(it).is_relative() && !it.contains("..") && !folder.join(it).exists()
            })
        };
        if let Some(name) = files.into_iter().find(is_missing) {
            checker.lack_file(name, &params[name]);
        }
        if !checker.may_go_on() || order.mode == Mode::Rehearse {
            return Ok(None);
        }

        let task = if let Some(intent) = &node.intent {
            Task::Intent(intent, &params)
        } else {
            let message = message::compose(node, &params, folder).map_err(unwritable)?;
            Task::Message(message, node.returns.as_ref())
        };
        let result = self.perform(candidate, task, folder).await;
        checker.attempt.launched = matches!(result, Ok(_) | Err(StepError::Failed(_)));
        let stage = folder.to_string_lossy();
        match result {
            Ok(mut output) => {
                make_relative(&mut output, &stage);
                return Ok(Some(output));
            }
            Err(StepError::Refused(why)) => checker.fail(FailureKind::Refusal, &why),
            Err(StepError::NotStarted(why) | StepError::Failed(why)) => {
                checker.fail(FailureKind::Crash, &relative(&why, &stage));
            }
        }
        Ok(None)
    }

    /// Judges the parameters or the output, and has an adapter skill mend them where one is ordered.
    async fn judge(
        &self,
        order: &AttemptRequest,
        checker: &mut Checker<'_>,
        kind: Kind,
        value: Value,
    ) -> Result<Value> {
        let step_config = &order.step_config;
        let (schema, adapter) = match kind {
            Kind::Pre => (step_config.candidate.params.as_ref(), &step_config.input),
            _ => (self.bindings.returns(&self.plan, order.step), &step_config.output),
        };
        let compiled = self.schemas.get(schema)?;
        let judge = |checker: &mut Checker<'_>, value| match kind {
            Kind::Pre => checker.before(value, compiled.as_deref()),
            _ => checker.after(value, compiled.as_deref()),
        };
        let value = judge(checker, value);
        let (Some(Adapter::Skill(candidate)), Some(fault)) = (adapter, checker.complaint(kind))
        else {
            return Ok(value);
        };
        let shown = self.plan.redaction().mask(&value);
        let params =
            json!({ "value": shown, "schema": schema.unwrap_or(&json!({})), "fault": fault });
        let folder = tempfile::tempdir_in(&self.scratch)
            .map_err(|cause| Error::io("write in", &self.scratch, &cause))?;
        let answer = self.perform(candidate, Task::Intent("adapt", &params), folder.path()).await;
        let (verb, value) = match answer {
            Ok(new) if is_faithful(&shown, &new) => ("reshaped it", judge(checker, new)),
            Ok(_) => ("was overruled, for inventing or dropping data", value),
            Err(_) => ("failed", value),
        };
        checker.attempt.adapted.push(format!("{} {verb}", candidate.label()));
        Ok(value)
    }

    async fn review(&self, node: &Node, output: &Value) -> Option<String> {
        let prompt = message::review(node.review.as_deref()?, output);
        let advice = self.runner.ask(prompt, &self.events).await;
        let advice = advice
            .inspect_err(|it| self.events.warn(format!("`{}` is not reviewed: {it}", node.id)));
        let advice = self.plan.redaction().mask_text(advice.ok()?.trim());
        Some(shorten(&advice, MAX_ADVICE_CHARACTERS).into_owned())
    }

    async fn perform(
        &self,
        candidate: &StepCandidate,
        task: Task<'_>,
        folder: &Path,
    ) -> Result<Value, StepError> {
        let Self { runner, events, watched, .. } = self;
        runner.perform(Job { candidate, task, folder, events, watched }).await
    }

    fn node(&self, order: &AttemptRequest) -> &Node {
        &self.plan.nodes()[order.step]
    }
}

/// A stage's own path means nothing to the steps below, and would differ from attempt to attempt.
fn make_relative(value: &mut Value, stage: &str) {
    match value {
        Value::String(text) if text.contains(stage) => *text = relative(text, stage),
        Value::Array(items) => items.iter_mut().for_each(|it| make_relative(it, stage)),
        Value::Object(map) => map.values_mut().for_each(|it| make_relative(it, stage)),
        _ => {}
    }
}

fn relative(text: &str, stage: &str) -> String {
    text.replace(&format!("{stage}{}", std::path::MAIN_SEPARATOR), "").replace(stage, ".")
}

/// Of what happens inside a step, only that is published which holds none of its data.
pub(crate) fn for_steps(events: Events, plan: Arc<Plan>) -> Events {
    Events::new(move |event| {
        let mask = |text: String| plan.redaction().mask_text(&text);
        events.emit(match event {
            Event::Warning { message } => Event::Warning { message: mask(message) },
            Event::Retrying { reason } => Event::Retrying { reason: mask(reason) },
            Event::Finished(outcome) => Event::Spent(outcome.usage()),
            Event::Spent(_)
            | Event::Preparing { .. }
            | Event::Progress { .. }
            | Event::SkillUsed { .. }
            | Event::SkillRetired { .. }
            | Event::ScriptStopped { .. } => event,
            _ => return,
        });
    })
}
