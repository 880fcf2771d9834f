use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};

use super::Engine;

#[derive(Subcommand)]
pub(crate) enum Flow {
    /// Run a plan
    Run {
        /// A file of JSON or YAML
        plan: PathBuf,
        /// Only check that it could run
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        engine: Engine,
    },
    /// Have a model write a plan, for you to read and edit
    Plan {
        message: String,
        /// Offer the model this skill and no others; repeatable
        #[arg(long = "skill", value_name = "NAME")]
        named: Vec<String>,
        /// Write the plan to this file
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Replace that file if it exists
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        engine: Engine,
    },
    /// List the runs, the newest first
    List {
        /// How many to show
        #[arg(long, default_value_t = 100, value_name = "N")]
        top: usize,
    },
    /// Go on with a run that was interrupted or escalated, or follow one that is on Temporal
    Resume {
        id: String,
        /// Let this effectful node run again; repeatable
        #[arg(long, value_name = "NODE")]
        approve: Vec<String>,
        #[command(flatten)]
        engine: Engine,
    },
    /// Stop a run that is on Temporal
    Cancel { id: String },
    /// Show a run's graph, checks, causes and repairs
    Report {
        id: String,
        /// The form of the report [default: html for an --output that ends in .html, or else markdown]
        #[arg(long)]
        format: Option<ReportFormat>,
        /// Write the report to this file
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Replay a run's events
    Events {
        id: String,
        /// Start after the event with this sequence number
        #[arg(long, default_value_t = 0, value_name = "N")]
        after: u64,
    },
    /// Show how the last 100 runs, their skills and their repairs went
    Health,
    /// Print the JSON Schema of a plan
    Schema,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum ReportFormat {
    Markdown,
    Html,
}
