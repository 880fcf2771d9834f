use std::time::Duration;

use clap::{Args, Subcommand};
use hive_server::Role;

use super::{ClusterFlags, Engine, seconds};

#[derive(Args)]
pub(crate) struct Serve {
    /// The address and port; 0 is any free port
    #[arg(long, default_value = "127.0.0.1:7878", value_name = "ADDR")]
    pub(crate) listen: String,
    /// Answer to this name too, beside localhost and IP addresses; repeatable
    #[arg(long = "host", value_name = "NAME")]
    pub(crate) hosts: Vec<String>,
    /// Serve the default workspace's index and archives with no token
    #[arg(long)]
    pub(crate) public_registry: bool,
    /// Requests a second for each workspace; 0 is any number [default: 1000]
    #[arg(long, value_name = "N")]
    pub(crate) rate: Option<u32>,
    /// Tasks at once for each workspace [default: 512]
    #[arg(long, value_name = "N")]
    pub(crate) max_tasks: Option<usize>,
    /// Disk space for each workspace, or 0 for any amount [default: 10240]
    #[arg(long, value_name = "MB")]
    pub(crate) quota: Option<u64>,
    /// How long a stop waits for the work in flight [default: 25]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) drain: Option<Duration>,
    #[command(flatten)]
    pub(crate) cluster: ClusterFlags,
    #[command(flatten)]
    pub(crate) engine: Engine,
}

#[derive(Subcommand)]
pub(crate) enum Token {
    /// Make a token for --workspace, and print its secret, once
    Create {
        /// node, read, run, publish or admin; each may do what those before it may
        #[arg(long, default_value = "run")]
        role: Role,
        /// Whose it is; a node gets the policy of this name
        #[arg(long, default_value = "", hide_default_value = true)]
        name: String,
    },
    /// List the tokens
    List,
    /// End a token
    Revoke { id: String },
}
