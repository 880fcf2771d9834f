use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};

use super::{Engine, seconds};

#[derive(Args)]
#[command(next_help_heading = "More than one machine")]
pub(crate) struct ClusterFlags {
    /// Run plans on the Temporal server at this HOST:PORT
    #[arg(long, global = true, env = "HIVE_TEMPORAL", value_name = "ADDR")]
    pub(crate) temporal: Option<String>,
    /// Its task queue; a workspace has NAME-WORKSPACE
    #[arg(
        long,
        global = true,
        env = "HIVE_TASK_QUEUE",
        default_value = "hive",
        value_name = "NAME"
    )]
    pub(crate) task_queue: String,
    #[command(flatten)]
    pub(crate) store: StoreFlag,
}

#[derive(Args)]
pub(crate) struct StoreFlag {
    /// What the machines share: a folder, or `s3://BUCKET/PREFIX` with AWS's usual variables
    #[arg(long, global = true, env = "HIVE_STORE", value_name = "URL")]
    pub(crate) store: Option<String>,
}

#[derive(Args)]
pub(crate) struct Worker {
    /// Steps at once [default: 16]
    #[arg(long, value_name = "N")]
    pub(crate) concurrency: Option<usize>,
    /// How long a stop waits for the steps in flight [default: 25]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) drain: Option<Duration>,
    /// Only print the history of the workflow with this id, from `temporal workflow list`
    #[arg(long, value_name = "WORKFLOW")]
    pub(crate) history: Option<String>,
    /// Only check that this version replays such a history
    #[arg(long, value_name = "FILE", conflicts_with = "history")]
    pub(crate) replay: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) cluster: ClusterFlags,
    #[command(flatten)]
    pub(crate) engine: Engine,
}

#[derive(Subcommand)]
pub(crate) enum Policy {
    /// Hold nodes to a policy
    Set {
        /// A file of YAML or JSON
        file: PathBuf,
        /// The name of the nodes' tokens
        #[arg(long, default_value = "all", value_name = "NAME")]
        node: String,
        /// The server's URL, with `HIVE_TOKEN` set to an admin's
        #[arg(long, value_name = "URL")]
        to: String,
    },
    /// List the policies
    List {
        /// The server's URL, with `HIVE_TOKEN` set to an admin's
        #[arg(long, value_name = "URL")]
        from: String,
    },
    /// Remove a policy
    Remove {
        /// The name of the nodes' tokens
        #[arg(long, default_value = "all", value_name = "NAME")]
        node: String,
        /// The server's URL, with `HIVE_TOKEN` set to an admin's
        #[arg(long, value_name = "URL")]
        from: String,
    },
}
