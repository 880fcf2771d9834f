//! The commands with which authors test their skills.

use std::path::PathBuf;

use clap::Args;

use super::{EmbedderFlags, ModelFlags, ScriptFlags};

#[derive(Args)]
// Asking a model costs money, so `HIVE_MODEL` alone does not start it.
#[command(mut_arg("model", |model| model.env(None).help("Also measure what this model activates")))]
pub(crate) struct Eval {
    /// A list of `query` and `should_trigger`, or lines of JSON with a `query` and the skills to `expect`
    pub(crate) file: PathBuf,
    /// The skill that `should_trigger` is about, by its name or its folder [default: the one that holds the file]
    #[arg(long, value_name = "NAME")]
    pub(crate) skill: Option<String>,
    #[command(flatten)]
    pub(crate) model: ModelFlags,
    #[command(flatten)]
    pub(crate) embedder: EmbedderFlags,
    #[command(flatten)]
    pub(crate) thresholds: Thresholds,
}

#[derive(Args)]
#[command(next_help_heading = "Thresholds, such as 0.8 or 80%, past which the exit status is 1")]
pub(crate) struct Thresholds {
    /// The least Hit@1
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub(crate) min_hit: Option<f64>,
    /// The least Recall@5
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub(crate) min_recall: Option<f64>,
    /// The least mean reciprocal rank
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub(crate) min_mrr: Option<f64>,
    /// The least share of cases with a right skill activated
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub(crate) min_activated: Option<f64>,
    /// The most false activations
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub(crate) max_false: Option<f64>,
}

#[derive(Args)]
pub(crate) struct Test {
    /// The skill's name or its folder
    pub(crate) skill: String,
    /// Read the evals from this file [default: evals/evals.json in the skill]
    #[arg(long, value_name = "FILE")]
    pub(crate) evals: Option<PathBuf>,
    /// Run only the eval with this id or name; repeatable
    #[arg(long, value_name = "ID")]
    pub(crate) only: Vec<String>,
    /// Run each eval this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    pub(crate) runs: u8,
    /// Skip the runs without the skill
    #[arg(long)]
    pub(crate) no_baseline: bool,
    /// Grade with this model, or a configured alias [default: the one that does the work]
    #[arg(long, value_name = "PROVIDER:NAME")]
    pub(crate) grader: Option<String>,
    /// Put each `iteration-N` in this folder [default: NAME-workspace]
    #[arg(long, value_name = "DIR")]
    pub(crate) output: Option<PathBuf>,
    /// The least share of the assertions that hold with the skill, below which the exit status is 1
    #[arg(long, value_name = "SHARE", default_value = "100%", value_parser = share)]
    pub(crate) min_pass: f64,
    #[command(flatten)]
    pub(crate) model: ModelFlags,
    #[command(flatten)]
    pub(crate) scripts: ScriptFlags,
}

#[derive(Args)]
pub(crate) struct Examples {
    /// Write these skills' anew [default: every skill that has none]
    #[arg(value_name = "SKILL")]
    pub(crate) names: Vec<String>,
    /// Write them in this language; repeatable
    #[arg(long = "language", value_name = "NAME", default_values = ["English", "Chinese"])]
    pub(crate) languages: Vec<String>,
    #[command(flatten)]
    pub(crate) model: ModelFlags,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.trim().parse().ok().map(|number: f64| number / whole);
    share
        .filter(|it| (0.0..=1.0).contains(it))
        .ok_or("write it from 0 to 1, or as a percentage such as 80%")
}
