//! The results, and their JSON in the shapes that other tools read.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use hive_facade::Outcome;
use serde_json::{Value, json};

use crate::grading::{Grade, Grader};
use crate::suite::Eval;

/// Whether a run has the skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arm {
    /// It is active from the start.
    WithSkill,
    /// The model has the same tools, and no instructions.
    WithoutSkill,
}

impl Arm {
    /// The name of its folder, and of its figures.
    pub fn name(self) -> &'static str {
        match self {
            Self::WithSkill => "with_skill",
            Self::WithoutSkill => "without_skill",
        }
    }
}

/// One run of one eval.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trial {
    /// What was run.
    pub eval: Eval,
    /// How.
    pub arm: Arm,
    /// Which repetition it is, from 1.
    pub number: usize,
    /// Its folder, within that of the results.
    pub folder: PathBuf,
    /// The model's answer.
    pub answer: String,
    /// The files that it made, within its folder's `outputs`.
    pub files: Vec<PathBuf>,
    /// Why the run gave no whole answer, if it did not.
    pub error: Option<String>,
    /// One for each assertion.
    pub grades: Vec<Grade>,
    /// How long the run took, without its grading.
    pub time: Duration,
    /// The tokens that it sent and wrote.
    pub tokens: u64,
    pub(crate) tool_calls: usize,
    pub(crate) failed_calls: usize,
}

/// Every trial of a skill.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Benchmark {
    /// The skill's name.
    pub skill: String,
    /// In the order that they ran.
    pub trials: Vec<Trial>,
    pub(crate) began: SystemTime,
    pub(crate) models: ModelNames,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct ModelNames {
    pub(crate) worker: Option<String>,
    pub(crate) grader: Option<String>,
}

#[expect(clippy::cast_precision_loss, reason = "counts of assertions")]
impl Trial {
    pub(crate) fn new(eval: Eval, arm: Arm, number: usize, folder: PathBuf) -> Self {
        Self {
            eval,
            arm,
            number,
            folder,
            answer: String::new(),
            files: Vec::new(),
            error: None,
            grades: Vec::new(),
            time: Duration::ZERO,
            tokens: 0,
            tool_calls: 0,
            failed_calls: 0,
        }
    }

    pub(crate) fn record(&mut self, outcome: &Outcome) {
        self.answer = outcome.text().into();
        self.tokens = outcome.usage().total_tokens;
        self.tool_calls = outcome.tool_calls().len();
        self.failed_calls = outcome.tool_calls().iter().filter(|call| call.failed).count();
        self.error = (!outcome.is_answered())
            .then(|| format!("the run ended as {}", json!(outcome.ending())));
    }

    pub(crate) fn fail(&mut self, error: String) {
        self.grades =
            self.eval.assertions.iter().map(|it| it.ungraded("The run failed.")).collect();
        self.error = Some(error);
    }

    /// The number of assertions that hold.
    pub fn passed(&self) -> usize {
        self.grades.iter().filter(|grade| grade.passed).count()
    }

    fn pass_rate(&self) -> Option<f64> {
        (!self.grades.is_empty()).then(|| self.passed() as f64 / self.grades.len() as f64)
    }

    fn summary(&self) -> Value {
        let (passed, total) = (self.passed(), self.grades.len());
        let pass_rate = round(self.pass_rate().unwrap_or_default());
        json!({ "passed": passed, "failed": total - passed, "total": total, "pass_rate": pass_rate })
    }

    /// The grades stand twice, since each dialect's tools look under another key.
    pub(crate) fn grading_json(&self) -> Value {
        json!({
            "assertion_results": self.grades,
            "expectations": self.grades,
            "summary": self.summary(),
            "execution_metrics": { "total_tool_calls": self.tool_calls, "errors_encountered": self.failed_calls },
            "error": self.error,
        })
    }

    pub(crate) fn timing_json(&self) -> Value {
        let seconds = round(self.time.as_secs_f64());
        json!({ "total_tokens": self.tokens, "duration_ms": self.time.as_millis(), "total_duration_seconds": seconds })
    }

    fn run_json(&self) -> Value {
        let mut result = self.summary();
        result["time_seconds"] = round(self.time.as_secs_f64()).into();
        result["tokens"] = self.tokens.into();
        result["tool_calls"] = self.tool_calls.into();
        result["errors"] = self.failed_calls.into();
        json!({
            "eval_id": self.eval.id,
            "eval_name": self.eval.label,
            "configuration": self.arm.name(),
            "run_number": self.number,
            "result": result,
            "expectations": self.grades,
            "notes": self.error.as_slice(),
        })
    }
}

type Measure = (&'static str, fn(&Trial) -> Option<f64>);

#[expect(clippy::cast_precision_loss, reason = "counts of tokens")]
const MEASURES: [Measure; 3] = [
    ("pass_rate", Trial::pass_rate),
    ("time_seconds", |trial| Some(trial.time.as_secs_f64())),
    ("tokens", |trial| Some(trial.tokens as f64)),
];

impl Benchmark {
    /// The mean share of a run's assertions that hold. `None` if no run of this arm has any.
    pub fn pass_rate(&self, arm: Arm) -> Option<f64> {
        mean(&self.of(arm).filter_map(Trial::pass_rate).collect::<Vec<_>>())
    }

    /// The trials of one arm.
    pub fn of(&self, arm: Arm) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(move |trial| trial.arm == arm)
    }

    /// How many of the grades are a model's, and that these can be wrong. `None` if none is.
    pub fn caveat(&self) -> Option<String> {
        let grades = || self.trials.iter().flat_map(|trial| &trial.grades);
        let by_model = grades().filter(|grade| grade.graded_by == Grader::Model).count();
        (by_model > 0).then(|| {
            format!("{by_model} of {} grades are a model's, and can be wrong.", grades().count())
        })
    }

    /// The content of `benchmark.json`.
    pub fn to_json(&self) -> Value {
        let mut summary = json!({});
        for (name, measure) in MEASURES {
            let mut means = Vec::new();
            for arm in [Arm::WithSkill, Arm::WithoutSkill] {
                let values: Vec<f64> = self.of(arm).filter_map(measure).collect();
                if let Some(mean) = mean(&values) {
                    summary[arm.name()][name] = spread(&values, mean);
                    means.push(mean);
                }
            }
            if let [with, without] = means[..] {
                summary["delta"][name] = round(with - without).into();
            }
        }
        let firsts = self.of(Arm::WithSkill).filter(|trial| trial.number == 1);
        json!({
            "metadata": {
                "skill_name": self.skill,
                "executor_model": self.models.worker,
                "analyzer_model": self.models.grader,
                "timestamp": humantime::format_rfc3339_seconds(self.began).to_string(),
                "evals_run": firsts.map(|trial| &trial.eval.id).collect::<Vec<_>>(),
                "runs_per_configuration": self.trials.iter().map(|trial| trial.number).max(),
            },
            "runs": self.trials.iter().map(Trial::run_json).collect::<Vec<_>>(),
            "run_summary": summary,
            "notes": self.caveat().as_slice(),
        })
    }
}

#[expect(clippy::cast_precision_loss, reason = "a count of runs")]
fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

#[expect(clippy::cast_precision_loss, reason = "a count of runs")]
fn spread(values: &[f64], mean: f64) -> Value {
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let deviation = (squares / (values.len().max(2) - 1) as f64).sqrt();
    let [least, most] =
        [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).map(round));
    json!({ "mean": round(mean), "stddev": round(deviation), "min": least, "max": most })
}

fn round(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}
