//! Runs a suite's evals, and keeps each result as it comes.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use hive_facade::{Error, ErrorKind, Hive, Outcome, Request, Result};
use hive_io::blocking;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::benchmark::{Arm, Benchmark, Trial};
use crate::evidence::Evidence;
use crate::suite::{Eval, Suite};

/// A model gets its tools from a skill, so the run without one has this, which says nothing else.
const BLANK_NAME: &str = "work-folder";
const BLANK_SKILL: &str = "---\nname: work-folder\ndescription: Works with files and commands.\n---\n\
    Do the task. Save any files in the work folder.\n";

/// Runs and grades the evals of one skill, under an engine's own settings for scripts.
#[must_use]
pub struct Tester {
    hive: Hive,
    grader: Hive,
    skill: String,
    skill_folder: PathBuf,
    runs: usize,
    has_baseline: bool,
    models: [Option<String>; 2],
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
            models: [None, None],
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
        Self { models: [Some(worker.into()), Some(grader.into())], ..self }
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
        let (baseline, _blank) = self.blank_engine().await?;
        let arms = &[Arm::WithSkill, Arm::WithoutSkill][..=usize::from(self.has_baseline)];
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
                let (hive, skill) = match arm {
                    Arm::WithSkill => (&self.hive, &*self.skill),
                    Arm::WithoutSkill => (&baseline, BLANK_NAME),
                };
                let (mut trial, began) = (self.empty_trial(eval, arm, number), Instant::now());
                let outcome =
                    async { hive.run(self.request(suite, eval, arm, skill)?).await }.await;
                trial.time = began.elapsed();
                match outcome {
                    Ok(outcome) => self.grade(&mut trial, outcome, folder).await?,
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
        baseline.close().await;
        Ok(benchmark)
    }

    async fn blank_engine(&self) -> Result<(Hive, TempDir)> {
        let root = tempfile::tempdir()
            .map_err(|cause| Error::io("write in", &std::env::temp_dir(), &cause))?;
        write(root.path().join(BLANK_NAME).join("SKILL.md"), BLANK_SKILL.into()).await?;
        Ok((self.hive.workspace("baseline").skills(root.path()).build().await?, root))
    }

    fn empty_trial(&self, eval: &Eval, arm: Arm, number: usize) -> Trial {
        let mut folder = Path::new(&format!("eval-{}", eval.label)).join(arm.name());
        if self.runs > 1 {
            folder.push(format!("run-{number}"));
        }
        Trial::new(eval.clone(), arm, number, folder)
    }

    /// Each arm sees one skill, so that no other helps it.
    fn request(&self, suite: &Suite, eval: &Eval, arm: Arm, skill: &str) -> Result<Request> {
        let mut prompt = eval.prompt.as_str();
        if arm == Arm::WithoutSkill {
            let rest = prompt.trim_start().strip_prefix(&format!("/{} ", self.skill));
            prompt = rest.unwrap_or(prompt);
        }
        let mut request = Request::new(prompt).skill(skill).only_skills([skill]);
        for name in &eval.files {
            request = request.file(self.input(suite, name)?);
        }
        Ok(request)
    }

    /// A stranger's evals must not send the user's other files to a model.
    fn input(&self, suite: &Suite, name: &str) -> Result<PathBuf> {
        for folder in [&self.skill_folder, &suite.folder] {
            if let Ok(folder) = folder.join(".").canonicalize()
                && let Ok(file) = folder.join(name).canonicalize()
                && file.starts_with(folder)
            {
                return Ok(file);
            }
        }
        let message =
            format!("the input `{name}` is not in the skill's folder, or beside the evals");
        Err(Error::new(ErrorKind::InvalidInput, message))
    }

    async fn grade(&self, trial: &mut Trial, outcome: Outcome, results: &Path) -> Result<()> {
        let folder = results.join(&trial.folder);
        let transcript = json!({ "answer": outcome.text(), "tool_calls": outcome.tool_calls(), "warnings": outcome.warnings() });
        write_json(folder.join("transcript.json"), &transcript).await?;
        trial.record(&outcome);
        let runs = self.hive.home().join("runs");
        let (evidence, files) = blocking(move || {
            let files = keep_outputs(&outcome, &runs, &folder.join("outputs"))?;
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

/// Copies a run's files out of its folder under `runs`, and adds its answer. Gives the files' names.
fn keep_outputs(outcome: &Outcome, runs: &Path, outputs: &Path) -> Result<Vec<PathBuf>> {
    let runs = runs.canonicalize().unwrap_or_default();
    let mut names = Vec::new();
    for file in outcome.files() {
        // A link could lead out of the sandbox.
        let Ok(real) = file.canonicalize() else { continue };
        let Ok(within) = real.strip_prefix(&runs) else { continue };
        if fs::symlink_metadata(file).is_ok_and(|it| it.is_file()) {
            let name: PathBuf = within.iter().skip(1).collect();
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
