//! An Agent Skills engine for any application and any model.
//!
//! Hive finds skill folders, puts only those that a request needs before the model, and runs their
//! scripts under the operating system's confinement.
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

mod authoring;
mod builder;
pub mod cluster;
mod config;
mod defined;
mod direct;
mod discovery;
pub mod doctor;
mod document;
mod embedder;
mod eval;
mod hive;
mod installer;
mod model_choice;
mod node;
mod planning;
mod publishing;
mod request;
mod roots;
mod run;
mod toolbox;
mod warnings;
mod workbench;
mod workspace;

pub use hive_agent::{Cancel, Preview};
pub use hive_core::{
    Briefing, CarriedSkill, Delegation, Ending, Error, ErrorKind, Event, Events, History, Mode,
    Outcome, Result, ShownSkill, async_trait,
};

pub use crate::builder::{Builder, Loading};
pub use crate::config::Config;
pub use crate::hive::Hive;
pub use crate::request::Request;
pub use crate::roots::default_home;
pub use crate::warnings::Warnings;

/// Scanning other people's skills, and the verdicts on them.
pub mod admission {
    pub use hive_admit::{
        Bundle, Certainty, Digest, File, Finding, Judgement, PatternRule, Risk, Rule, Trust,
        Verdict, sarif,
    };
    pub use hive_registry::Scanned;
}

/// Naming a provider's model, or bringing your own.
pub mod models {
    pub use hive_agent::{Api, ModelSpec, Resilience, ScriptedModel};
    pub use hive_core::{Effort, Media, Message, Model, ModelSettings, Prompt, Reply, Usage};
}

/// Tasks of several steps, which check themselves and repair the root cause.
pub mod plans {
    pub use hive_core::PlanEvent;
    pub use hive_flow::{
        ActionHealth, CheckResult, DroppedCheck, Escalation, PlanHealth, PlanReport, PlanRun,
        Repair, RootCause, SkillHealth, StepAttempt, StepReport, StepState,
    };
    pub use hive_plan::{PLAN_SCHEMA, PlanStatus, RepairAction};

    pub use crate::planning::{Draft, Plan, PlanRequest, Plans};
}

/// Ranking skills for a request, and measuring how well that goes.
pub mod routing {
    pub use hive_core::{
        Confidence, Document, Embedder, Entry, Explanation, Field, Hit, Index, Match, Matcher,
        Reason,
    };
    pub use hive_route::{Bm25, Keyword};

    pub use crate::eval::{Case, Confusion, Evaluation, Metrics, Routed};
}

/// What scripts may do, and what they did.
pub mod scripts {
    pub use hive_core::OutputStream;
    pub use hive_exec::{Approval, Install, Runtime, ScriptReport, Scripts};
    pub use hive_sandbox::{Backend, Level, Output, Protection, Status, enable_helper};

    pub use crate::request::ScriptCall;
}

/// Finding, installing, signing and publishing skills.
pub mod sharing {
    pub use hive_core::{Remote, RemoteFile, RemoteSkill};
    pub use hive_registry::{Action, Change, Published, Release};

    pub use crate::discovery::{Candidate, FoundIn, Query, ScoreParts, Screened};
    pub use crate::installer::{Approved, Installer};
    pub use crate::publishing::{new_key, trust_project};
}

/// What a skill declares, how it is read and checked, and how it is doing.
pub mod skills {
    pub use hive_agent::{Retirement, Standing};
    pub use hive_core::{
        ActiveSkill, Catalog, Diagnostic, Effect, Intent, Manifest, Parsed, Parser, Permissions,
        Phrase, Requirements, Settings, Severity, Skill, SkillFiles, SkillName, State, UseResult,
        Version,
    };
    pub use hive_parse::{SKILL_JSON_SCHEMA, StandardParser};

    pub use crate::authoring::{Validation, new_skill, validate};
    pub use crate::defined::SkillDefinition;
}

/// The host's own tools, and those of MCP servers.
pub mod tools {
    pub use hive_core::{BoxError, Tool, ToolCall, ToolReply, ToolSpec, ToolUse};
    pub use hive_mcp::McpServer;

    pub use crate::defined::FnTool;
    pub use crate::workbench::Workbench;
}

/// Reading, decoding, measuring and cutting text.
pub mod text {
    pub use hive_core::text::{decode, one_line, read_at_most, shorten};
    pub use hive_parse::frontmatter;
    pub use hive_route::count_tokens;
}
