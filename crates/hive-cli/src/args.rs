mod cluster;
mod flow;
mod hook;
mod serving;
mod sharing;
mod testing;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use hive_facade::Age;
use hive_facade::models::{Api, Effort};
use hive_facade::scripts::{Backend, Install, Level};

pub(crate) use self::cluster::{ClusterFlags, Policy, StoreFlag, Worker};
pub(crate) use self::flow::{Flow, ReportFormat};
pub(crate) use self::hook::{Client, Hook};
pub(crate) use self::serving::{Serve, Token};
pub(crate) use self::sharing::{Discovery, InstallFlags, Installing, Sharing};
pub(crate) use self::testing::{Eval, Examples, Test, Thresholds};

/// Finds the skills that a request needs, and runs their scripts confined.
#[derive(Parser)]
#[command(name = "hive", bin_name = "hive", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten, next_help_heading = "Options of every command")]
    pub(crate) common: Common,
    /// The name or path by which the program was started.
    #[arg(skip)]
    pub(crate) program: PathBuf,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the skills
    List {
        /// Also those that are shadowed or unavailable
        #[arg(long)]
        all: bool,
    },
    /// Show one skill, its files, its permissions and what it needs
    Show { name: String },
    /// Start a skill in ./skills, or in the first --skills folder
    New { name: String },
    /// Check skills against the Agent Skills specification
    Validate {
        /// A skill, its SKILL.md, or a folder of skills
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Rank the skills for a query
    Search(Search),
    /// Check that the right skills trigger for labelled requests
    Eval(Eval),
    /// Run a skill's evals/evals.json with and without the skill, and grade the results
    Test(Test),
    /// Have a model write example requests for the skills, so that more requests find them
    Examples(Examples),
    /// As a hook of Claude Code or Codex, point out the skills that fit each prompt
    Hook {
        #[command(subcommand)]
        command: Option<Hook>,
    },
    /// Show what a model would be sent for a message, and its size
    Prompt {
        message: String,
        /// Activate this skill and skip routing; repeatable
        #[arg(long = "skill", value_name = "NAME")]
        named: Vec<String>,
        #[command(flatten)]
        engine: Engine,
    },
    /// Answer a request: with a model if one is named, or else with the best intent
    Run(Run),
    /// Hold a conversation: one message on each line of stdin
    Chat(Chat),
    /// Run one of a skill's scripts, confined
    Exec(Exec),
    /// Install skills' packages now, so that their first scripts need not wait
    Prepare {
        #[arg(required = true, value_name = "SKILL")]
        names: Vec<String>,
        /// Which dependencies to install: never, prebuilt or any [default: prebuilt]
        #[arg(long, value_name = "WHICH")]
        install: Option<Install>,
        #[command(flatten)]
        confinement: ConfinementFlags,
    },
    /// Remove old runs, conversations, plans and MCP folders from Hive's home
    Clean {
        /// Remove what has been idle for this long, such as 7d, 12h or 0 [default: `retention`, or 30d]
        #[arg(long, value_name = "AGE")]
        older_than: Option<Age>,
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
    },
    /// Write, run and resume plans of several steps
    Flow {
        #[command(subcommand)]
        command: Flow,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
    /// Run the steps of plans that are on Temporal
    Worker(Worker),
    /// Serve the skills to an MCP client, on stdin and stdout
    Mcp(Engine),
    /// Serve the HTTP gateway, MCP, the registry and the dashboard
    Serve(Serve),
    /// Make, list and revoke the server's tokens
    Token {
        #[command(subcommand)]
        command: Token,
        #[command(flatten)]
        store: StoreFlag,
    },
    /// Set, list and remove the policies that a registry has for its nodes
    #[command(subcommand)]
    Policy(Policy),
    /// Check the runtimes, confinement, models and configuration on this machine
    Doctor {
        /// Have scripts try each way out of each level, and print a table for a bug report
        #[arg(long)]
        self_test: bool,
        #[command(flatten)]
        engine: Engine,
    },
    /// Print the recipe of the default image for docker and podman
    Containerfile,
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man { folder: PathBuf },
    #[command(flatten)]
    Installing(Installing),
    #[command(flatten)]
    Sharing(Sharing),
}

#[derive(Args, Clone)]
pub(crate) struct Common {
    /// Use this folder, archive or URL in place of the default ones; repeatable, and the first wins
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) skills: Vec<PathBuf>,
    /// Use this configuration in place of the user's and the project's
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Use a workspace from the configuration
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) workspace: Option<String>,
    /// Take skills and policy from the registry at this `hive serve`, with `HIVE_NODE_TOKEN` set
    #[arg(long, global = true, value_name = "URL")]
    pub(crate) follow: Option<String>,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Log each step to stderr
    #[arg(short, long, global = true)]
    pub(crate) verbose: bool,
    /// The same, as lines of JSON
    #[arg(long, global = true)]
    pub(crate) log_json: bool,
}

#[derive(Args)]
pub(crate) struct Search {
    #[arg(required_unless_present_any = ["name", "tags", "intent"])]
    pub(crate) query: Option<String>,
    /// How many to show
    #[arg(long, default_value_t = 10, value_name = "N")]
    pub(crate) top: usize,
    /// Show where each score comes from, and what activation takes
    #[arg(long)]
    pub(crate) explain: bool,
    /// Show this skill too, wherever it ranks; repeatable
    #[arg(long = "skill", value_name = "NAME")]
    pub(crate) named: Vec<String>,
    #[command(flatten)]
    pub(crate) embedder: EmbedderFlags,
    #[command(flatten)]
    pub(crate) discovery: Discovery,
}

#[derive(Args)]
#[command(next_help_heading = "Routing")]
pub(crate) struct EmbedderFlags {
    /// Route by meaning too: a folder, a name on the Hugging Face hub, or PROVIDER:NAME
    #[arg(long, value_name = "MODEL")]
    pub(crate) embedder: Option<String>,
    /// Send the embedder's requests to this endpoint
    #[arg(long, value_name = "URL")]
    pub(crate) embedder_url: Option<String>,
}

#[derive(Args)]
pub(crate) struct Run {
    #[arg(required_unless_present_any = ["intent", "named"])]
    pub(crate) message: Option<String>,
    /// Activate this skill and skip routing; repeatable
    #[arg(long = "skill", value_name = "NAME")]
    pub(crate) named: Vec<String>,
    /// Call this intent, with no model
    #[arg(long, value_name = "NAME")]
    pub(crate) intent: Option<String>,
    /// Give the intent a parameter; repeatable
    #[arg(long = "param", value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub(crate) params: Vec<(String, String)>,
    /// Hold the answer to the JSON Schema in this file
    #[arg(long, value_name = "FILE")]
    pub(crate) output_schema: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) turn: TurnFlags,
    #[command(flatten)]
    pub(crate) engine: Engine,
}

#[derive(Args)]
pub(crate) struct Chat {
    /// Activate this skill and skip routing; repeatable
    #[arg(long = "skill", value_name = "NAME")]
    pub(crate) named: Vec<String>,
    /// Continue the conversation in this file, and keep it there
    #[arg(long, value_name = "FILE")]
    pub(crate) history: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) turn: TurnFlags,
    #[command(flatten)]
    pub(crate) engine: Engine,
}

#[derive(Args)]
pub(crate) struct TurnFlags {
    /// Stream the model's answer [default: on a terminal]
    #[arg(long, overrides_with = "no_stream")]
    pub(crate) stream: bool,
    /// Wait for the model's whole answer
    #[arg(long)]
    pub(crate) no_stream: bool,
    /// Start the system prompt with this text
    #[arg(long, value_name = "TEXT")]
    pub(crate) system: Option<String>,
    /// Give up on an answer after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) run_timeout: Option<Duration>,
    /// Give up before an answer costs more tokens than this, delegates included
    #[arg(long, value_name = "N")]
    pub(crate) max_run_tokens: Option<u64>,
}

#[derive(Args)]
pub(crate) struct Exec {
    pub(crate) skill: String,
    /// The script's path in the skill
    pub(crate) script: String,
    /// The script's arguments, after `--`
    pub(crate) args: Vec<String>,
    /// Give the script this text to read, or with - this program's own stdin
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub(crate) stdin: String,
    #[command(flatten)]
    pub(crate) scripts: ScriptFlags,
}

#[derive(Args)]
pub(crate) struct Engine {
    #[command(flatten)]
    pub(crate) model: ModelFlags,
    #[command(flatten)]
    pub(crate) embedder: EmbedderFlags,
    #[command(flatten)]
    pub(crate) scripts: ScriptFlags,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Model")]
pub(crate) struct ModelFlags {
    /// A model such as openai:gpt-5.6, or a configured alias
    #[arg(long, env = "HIVE_MODEL", value_name = "PROVIDER:NAME")]
    pub(crate) model: Option<String>,
    /// Send the provider's requests to this endpoint
    #[arg(long, value_name = "URL")]
    pub(crate) base_url: Option<String>,
    /// Use this one of OpenAI's APIs: chat or responses [default: by the model's name]
    #[arg(long)]
    pub(crate) api: Option<Api>,
    /// Limit each answer to this many tokens, reasoning included
    #[arg(long, value_name = "N")]
    pub(crate) max_tokens: Option<u32>,
    /// Sample at this temperature, from 0 to 2
    #[arg(long, value_name = "T")]
    pub(crate) temperature: Option<f64>,
    /// Reason this hard: none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "EFFORT")]
    pub(crate) reasoning_effort: Option<Effort>,
    /// Keep a prompt and its answer within a context window of this many tokens
    #[arg(long, value_name = "N")]
    pub(crate) context_tokens: Option<usize>,
}

#[derive(Args, Default)]
pub(crate) struct ConfinementFlags {
    /// basic, strict or sandbox [default: strict]
    #[arg(long)]
    pub(crate) level: Option<Level>,
    /// What enforces the level sandbox: bubblewrap, gvisor, docker or podman [default: bubblewrap]
    #[arg(long)]
    pub(crate) backend: Option<Backend>,
    /// The image for docker or podman, which is never pulled [default: hive-runtime]
    #[arg(long, value_name = "NAME")]
    pub(crate) image: Option<String>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Scripts")]
pub(crate) struct ScriptFlags {
    #[command(flatten)]
    pub(crate) confinement: ConfinementFlags,
    /// Copy an input into the work folder; repeatable
    #[arg(long = "file", value_name = "PATH")]
    pub(crate) files: Vec<PathBuf>,
    /// Work in this folder [default: a new one, kept if it holds results]
    #[arg(long, value_name = "DIR")]
    pub(crate) workdir: Option<PathBuf>,
    /// How long each script may run [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
    /// How much memory each script may hold [default: 2048]
    #[arg(long, value_name = "MB")]
    pub(crate) memory: Option<u64>,
    /// How much a run's scripts may add to the disk [default: 2048]
    #[arg(long, value_name = "MB")]
    pub(crate) disk: Option<u64>,
    /// Let scripts read a file or folder; repeatable
    #[arg(long, value_name = "PATH")]
    pub(crate) allow_read: Vec<PathBuf>,
    /// Let scripts change a file or folder; repeatable
    #[arg(long, value_name = "PATH")]
    pub(crate) allow_write: Vec<PathBuf>,
    /// Let scripts see a variable; repeatable
    #[arg(long, value_name = "NAME")]
    pub(crate) allow_env: Vec<String>,
    /// Let scripts use the network
    #[arg(long)]
    pub(crate) allow_net: bool,
    /// Let scripts reach one host; repeatable
    #[arg(long, value_name = "HOST")]
    pub(crate) allow_host: Vec<String>,
    /// Let scripts use a variable with one host, and never see it; repeatable
    #[arg(long = "secret", value_name = "NAME@HOST")]
    pub(crate) secrets: Vec<String>,
    /// Let the model run commands at the level basic too
    #[arg(long)]
    pub(crate) allow_commands: bool,
    /// Ask before each script or command
    #[arg(long)]
    pub(crate) require_approval: bool,
    /// Which dependencies to install: never, prebuilt or any [default: prebuilt]
    #[arg(long, value_name = "WHICH")]
    pub(crate) install: Option<Install>,
    /// Install a Python package, or one named npm:PACKAGE, for the skills that run; repeatable
    #[arg(long = "package", value_name = "PACKAGE")]
    pub(crate) packages: Vec<String>,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("write it as a number of seconds")
}
