//! An Agent Skills engine for any application and any model.
//!
//! Hive finds skill folders, puts only those that a request needs before the model, and runs their
//! scripts under the operating system's confinement.
//!
//! A [`Builder`], perhaps with a [`Config`], makes a [`Hive`]. That answers a [`Request`] with an
//! [`Outcome`] or a stream of [`Event`]s, or opens a [`Workbench`](tools::Workbench) for a loop of
//! your own. The modules hold the rest by topic. The features `providers`, `install`, `plans`, `mcp`,
//! `secrets` and `bundled` are on by default; with none of them there is no HTTP client and no database.
//!
//! ```no_run
//! # async fn example() -> hive_facade::Result<()> {
//! use hive_facade::Hive;
//!
//! let hive = Hive::builder().skills("./skills").model("default", "openai:gpt-5.6").build().await?;
//! let outcome = hive.run("Summarise this contract").await?;
//! println!("{}", outcome.text());
//! # Ok(())
//! # }
//! ```

mod builder;
mod config;
pub mod doctor;
mod embedder;
mod hive;
mod roots;

pub use hive_core::{
    Briefing, CarriedSkill, Counted, Delegation, Ending, Error, ErrorKind, Event, Events, History,
    Mode, Outcome, Result, Setting, ShownSkill, async_trait,
};
pub use hive_workbench::{Age, Cancel, Cleaning, Preview, Removed, Request, Warnings};

pub use crate::builder::{Builder, Loading};
pub use crate::config::Config;
pub use crate::hive::Hive;
pub use crate::roots::default_home;

/// Scanning other people's skills, and the verdicts on them.
pub mod admission {
    pub use hive_admit::{
        Bundle, Certainty, Digest, File, Finding, Judgement, PatternRule, Risk, Rule, Trust,
        Verdict, sarif,
    };
    #[cfg(feature = "install")]
    pub use hive_install::Scanned;
}

/// Several machines: their shared store, a node's policy, and what it takes to put plans on a
/// workflow engine, as `hive-temporal` does.
pub mod cluster {
    #[cfg(feature = "plans")]
    pub use hive_flow::{Cluster, RunRef, StepWorker, Submission, WorkerResult, WorkflowEvent};
    #[cfg(feature = "install")]
    pub use hive_install::Following;
    #[cfg(feature = "plans")]
    pub use hive_store::Store;
    pub use hive_workbench::NodePolicy;
}

/// Naming a provider's model, or bringing your own.
pub mod models {
    pub use hive_agent::{Api, ModelSpec, Resilience, ScriptedModel};
    pub use hive_core::{Effort, Media, Message, Model, ModelSettings, Prompt, Reply, Usage};
}

/// Tasks of several steps, which check themselves and repair the root cause.
#[cfg(feature = "plans")]
pub mod plans {
    pub use hive_core::PlanEvent;
    pub use hive_flow::{
        ActionHealth, CheckResult, Draft, DroppedCheck, Escalation, Plan, PlanHealth, PlanReport,
        PlanRequest, PlanRun, Plans, Repair, RootCause, SkillHealth, StepAttempt, StepReport,
        StepState,
    };
    pub use hive_plan::{PlanStatus, RepairAction, plan_schema};
}

/// Ranking skills for a request, and measuring how well that goes.
pub mod routing {
    pub use hive_core::{
        Confidence, Document, Embedder, Entry, Explanation, Field, Hit, Index, Match, Matcher,
        Reason,
    };
    pub use hive_route::{Bm25, Keyword};
    pub use hive_workbench::{Case, Confusion, Evaluation, Examples, Metrics, Routed};
}

/// What scripts may do, and what they did.
pub mod scripts {
    pub use hive_core::OutputStream;
    pub use hive_exec::{
        Approval, CONTAINERFILE, CommandCall, Grant, Install, Job, KeptSandbox, Mount, Packages,
        PolicyCap, Program, Runner, Runtime, ScriptReport, Scripts, SkillNeeds,
    };
    #[expect(deprecated, reason = "the manual has shown it")]
    pub use hive_sandbox::enable_helper;
    pub use hive_sandbox::{
        Backend, Change, Guard, Host, Level, Limits, Output, Protection, Status,
    };
    pub use hive_workbench::ScriptCall;
}

/// Finding, installing, signing and publishing skills.
pub mod sharing {
    pub use hive_core::{Remote, RemoteFile, RemoteSkill};
    #[cfg(feature = "install")]
    pub use hive_install::{
        Action, Approved, Candidate, Change, FoundIn, Installer, Published, Query, Release,
        ScoreParts, Screened, new_key,
    };

    pub use crate::roots::trust_project;
}

/// What a skill declares, how it is read and checked, and how it is doing.
pub mod skills {
    pub use hive_core::{
        ActiveSkill, Admitted, Catalog, Diagnostic, Effect, Intent, Manifest, Parsed, Parser,
        Permissions, Phrase, Requirements, Settings, Severity, Skill, SkillFiles, SkillName, State,
        UseResult, Version,
    };
    pub use hive_parse::{StandardParser, skill_json_schema};
    pub use hive_registry::{Validation, new_skill, validate};
    pub use hive_workbench::{Retirement, SkillDefinition, Standing};
}

/// The host's own tools, and those of MCP servers.
pub mod tools {
    pub use hive_core::{BoxError, Tool, ToolCall, ToolChoice, ToolReply, ToolSpec, ToolUse};
    #[cfg(feature = "mcp")]
    pub use hive_mcp::McpServer;
    pub use hive_workbench::{FnTool, Workbench};
}

/// Reading, decoding, measuring and cutting text.
pub mod text {
    pub use hive_core::text::{abridge, decode, one_line, read_at_most, shorten};
    pub use hive_parse::{frontmatter, read_document};
    pub use hive_route::count_tokens;
}
