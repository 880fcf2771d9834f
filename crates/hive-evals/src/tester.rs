//! Runs a suite's evals, and keeps each result as it comes.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use hive_facade::tools::ToolUse;
use hive_facade::{Error, ErrorKind, Hive, Outcome, Request, Result};
use hive_io::blocking;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::benchmark::{Arm, Benchmark, ModelNames, Trial};
use crate::evidence::Evidence;
use crate::inputs;
use crate::suite::{Eval, Suite};

/// Runs and grades the evals of one skill, under an engine's own settings for scripts.
#[must_use]
pub struct Tester {
    hive: Hive,
    grader: Hive,
    skill: String,
    skill_folder: PathBuf,
    runs: usize,
    has_baseline: bool,
    models: ModelNames,
}

/// How far a [`Tester`] has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Step<'a> {
    /// A run begins.
    Started {
        /// Its eval.
        eval: &'a Eval,
        /// Its arm.
        arm: Arm,
        /// Its place among all the runs, from 1.
        number: usize,
        /// The number of those.
        total: usize,
    },
    /// A run has been graded.
    Graded(&'a Trial),
}

impl Tester {
    /// For a skill of this engine, whose default model does the work and grades it.
    pub async fn new(hive: &Hive, skill: &str) -> Result<Self> {
        let found = hive.skill(skill).await?;
        Ok(Self {
            hive: hive.clone(),
            grader: hive.clone(),
            skill: found.name().to_string(),
            skill_folder: found.skill().folder().into(),
            runs: 1,
            has_baseline: true,
            models: ModelNames::default(),
        })
    }

    /// Has another engine's default model grade.
    pub fn grader(self, grader: &Hive) -> Self {
        Self { grader: grader.clone(), ..self }
    }

    /// Runs each eval this many times in each arm. The default is once.
    pub fn runs(self, runs: usize) -> Self {
        Self { runs: runs.max(1), ..self }
    }

    /// Whether each eval also runs without the skill, as it does by default.
    pub fn baseline(self, has_baseline: bool) -> Self {
        Self { has_baseline, ..self }
    }

    /// The names that `benchmark.json` gives the two models.
    pub fn model_names(self, worker: &str, grader: &str) -> Self {
        Self {
            models: ModelNames { worker: Some(worker.into()), grader: Some(grader.into()) },
            ..self
        }
    }

    /// Writes the results into `folder`, and `benchmark.json` and `report.html` anew after each run.
    ///
    /// A run that fails is a result. A model that cannot be reached at the first is an error.
    pub async fn run(
        &self,
        suite: &Suite,
        folder: &Path,
        mut listener: impl FnMut(Step<'_>),
    ) -> Result<Benchmark> {
        let mut arms = vec![Arm::WithSkill];
        arms.extend(self.has_baseline.then_some(Arm::WithoutSkill));
        let total = suite.evals.len() * self.runs * arms.len();
        let (skill, models) = (self.skill.clone(), self.models.clone());
        let mut benchmark =
            Benchmark { skill, trials: Vec::new(), began: SystemTime::now(), models };
        for eval in &suite.evals {
            let about =
                json!({ "eval_id": eval.id, "eval_name": eval.label, "prompt": eval.prompt });
            write_json(folder.join(format!("eval-{}/eval_metadata.json", eval.label)), &about)
                .await?;
            for (number, &arm) in
                (1..=self.runs).flat_map(|number| arms.iter().map(move |arm| (number, arm)))
            {
                listener(Step::Started { eval, arm, number: benchmark.trials.len() + 1, total });
                let mut trial = self.empty_trial(eval, arm, number);
                match self.attempt(suite, &mut trial).await {
                    Ok((outcome, work)) => self.grade(&mut trial, outcome, work, folder).await?,
                    Err(error)
                        if benchmark.trials.is_empty()
                            && error.kind() != ErrorKind::InvalidInput =>
                    {
                        return Err(error);
                    }
                    Err(error) => trial.fail(error.to_string()),
                }
                write_json(folder.join(&trial.folder).join("grading.json"), &trial.grading_json())
                    .await?;
                write_json(folder.join(&trial.folder).join("timing.json"), &trial.timing_json())
                    .await?;
                listener(Step::Graded(benchmark.trials.push_mut(trial)));
                write_json(folder.join("benchmark.json"), &benchmark.to_json()).await?;
                write(folder.join("report.html"), benchmark.to_html()).await?;
            }
        }
        Ok(benchmark)
    }

    fn empty_trial(&self, eval: &Eval, arm: Arm, number: usize) -> Trial {
        let mut folder = Path::new(&format!("eval-{}", eval.label)).join(arm.name());
        if self.runs > 1 {
            folder.push(format!("run-{number}"));
        }
        Trial::new(eval.clone(), arm, number, folder)
    }

    /// Each arm sees no other skill, so that none helps it.
    async fn attempt(&self, suite: &Suite, trial: &mut Trial) -> Result<(Outcome, TempDir)> {
        let (eval, skill, file) =
            (trial.eval.clone(), self.skill_folder.clone(), suite.file.clone());
        let runs = self.hive.home().join("runs");
        let (work, places) = blocking(move || {
            let work = fs::create_dir_all(&runs).and_then(|()| tempfile::tempdir_in(&runs));
            let work = work.map_err(|cause| Error::io("write in", &runs, &cause))?;
            inputs::copy_in(&eval, &skill, &file, work.path()).map(|places| (work, places))
        })
        .await?;

        let mut prompt = trial.eval.prompt.clone();
        if trial.arm == Arm::WithoutSkill {
            let rest = prompt.trim_start().strip_prefix(&format!("/{} ", self.skill));
            prompt = rest.unwrap_or(&prompt).to_owned();
        }
        let is_attachment =
            |place: &&String| !place.contains('/') && work.path().join(place).is_file();
        let (attached, others): (Vec<_>, Vec<_>) = places.iter().partition(is_attachment);
        if !others.is_empty() {
            prompt = format!("{prompt}\n\nIn the work folder: {}", json!(others));
        }
        let mut request = Request::new(prompt).workdir(work.path());
        for name in attached {
            request = request.file(work.path().join(name));
        }
        request = match trial.arm {
            Arm::WithSkill => request.skill(&self.skill).only_skills([&self.skill]),
            Arm::WithoutSkill => request.with_shell().only_skills([""; 0]),
        };

        let began = Instant::now();
        let outcome = self.hive.run(request).await;
        trial.time = began.elapsed();
        let outcome = outcome?;
        trial.record(&outcome);
        let answers = suite.file.file_name().unwrap_or_default().to_string_lossy();
        let has_peeked = |call: &ToolUse| {
            !call.failed && call.arguments.to_string().contains(&format!("evals/{answers}"))
        };
        if outcome.tool_calls().iter().any(has_peeked) {
            trial.error = Some(format!("the model read {answers}, which holds the assertions"));
        }
        Ok((outcome, work))
    }

    async fn grade(
        &self,
        trial: &mut Trial,
        outcome: Outcome,
        work: TempDir,
        results: &Path,
    ) -> Result<()> {
        let folder = results.join(&trial.folder);
        let transcript = json!({ "answer": outcome.text(), "tool_calls": outcome.tool_calls(), "warnings": outcome.warnings() });
        write_json(folder.join("transcript.json"), &transcript).await?;
        let (evidence, files) = blocking(move || {
            let files = keep_outputs(&outcome, work.path(), &folder.join("outputs"))?;
            Ok::<_, Error>((Evidence::new(&outcome, &folder.join("outputs"), &files), files))
        })
        .await?;
        trial.files = files;
        for assertion in &trial.eval.assertions {
            let grade = assertion.grade(&self.grader, &trial.eval, &evidence).await;
            let failed = |error| assertion.ungraded(&format!("The grading model failed: {error}"));
            trial.grades.push(grade.unwrap_or_else(failed));
        }
        Ok(())
    }
}

/// Copies a run's files out of its work folder, and adds its answer. Gives the files' names.
fn keep_outputs(outcome: &Outcome, work: &Path, outputs: &Path) -> Result<Vec<PathBuf>> {
    let work = work.canonicalize().unwrap_or_default();
    let mut names = Vec::new();
    for file in outcome.files() {
        // A link could lead out of the sandbox.
        let Ok(real) = file.canonicalize() else { continue };
        let Ok(within) = real.strip_prefix(&work) else { continue };
        if fs::symlink_metadata(file).is_ok_and(|it| it.is_file()) {
            let name = within.to_owned();
            hive_io::copy_file(file, &outputs.join(&name))
                .map_err(|cause| Error::io("copy", file, &cause))?;
            names.push(name);
        }
    }
    let answer = outputs.join("response.md");
    if !answer.exists() {
        hive_io::create_file(&answer, outcome.text().as_bytes())
            .map_err(|cause| Error::io("write", &answer, &cause))?;
    }
    Ok(names)
}

async fn write_json(path: PathBuf, value: &Value) -> Result<()> {
    write(path, format!("{value:#}\n")).await
}

async fn write(path: PathBuf, text: String) -> Result<()> {
    blocking(move || {
        hive_io::replace_file(&path, text.as_bytes())
            .map_err(|cause| Error::io("write", &path, &cause))
    })
    .await
}
