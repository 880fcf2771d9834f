//! An Agent Skills engine for any application and any model.
//!
//! Hive finds skill folders, puts only those that a request needs before the model, and runs their
//! scripts under the operating system's confinement.
//!
//! ```no_run
//! # async fn example() -> hive_facade::Result<()> {
//! use hive_facade::Hive;
//!
//! let hive = Hive::builder().skills("./skills").model("default", "openai:gpt-4o").build().await?;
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
mod doctor;
mod document;
mod embedder;
mod eval;
mod hive;
mod installer;
mod models;
mod node;
mod plans;
mod request;
mod roots;
mod run;
mod sharing;
mod toolbox;
mod workbench;
mod workspace;

pub use hive_admit::{
    Bundle, Certainty, Digest, File, Finding, Judgement, PatternRule, Risk, Rule, Trust, Verdict,
    sarif,
};
pub use hive_agent::{Cancel, ModelSpec, Preview, Resilience, Retirement, ScriptedModel, Standing};
pub use hive_core::{
    ActiveSkill, CarriedSkill, Catalog, Conduct, Confidence, Delegation, Diagnostic, Document,
    Effect, Embedder, Ending, Entry, Error, ErrorKind, Event, Events, Explanation, Field, History,
    Hit, Index, Intent, Manifest, Match, Matcher, Message, Mode, Model, Offer, Outcome, Parsed,
    Parser, Part, Permissions, PlanEvent, Prompt, Reason, Remote, Reply, Requirements, Result,
    Settings, Severity, Skill, SkillFiles, SkillName, State, Stream, Tool, ToolCall, ToolReply,
    ToolSpec, ToolUse, Usage, async_trait, parse_version,
};
pub use hive_exec::{Approval, Install, Runtime, ScriptReport, Scripts};
pub use hive_flow::{
    ActionHealth, CheckResult, DroppedCheck, Escalation, PlanHealth, PlanReport, PlanRun, Repair,
    RootCause, SkillHealth, StepAttempt, StepReport, StepState,
};
pub use hive_mcp::McpServer;
pub use hive_parse::{SKILL_JSON_SCHEMA, StandardParser};
pub use hive_plan::{Action as RepairAction, PLAN_SCHEMA, Status as PlanStatus};
use hive_registry::blocking;
pub use hive_registry::{Action, Change, Published, Release, Scanned};
pub use hive_route::{Bm25, Keyword};
pub use hive_sandbox::{Backend, Level, Output, Protection, Status, enable_helper};
pub use hive_store::Store;

pub use crate::authoring::{Validation, new_skill, validate};
pub use crate::builder::{Builder, Loading};
pub use crate::config::Config;
pub use crate::defined::{FnTool, SkillDefinition};
pub use crate::discovery::{Candidate, FoundIn, Query, Score, Screened};
pub use crate::doctor::{Check, Checkup};
pub use crate::eval::{Case, Confusion, Evaluation, Metrics, Routed};
pub use crate::hive::Hive;
pub use crate::installer::{Approved, Installer};
pub use crate::node::{Following, NodePolicy};
pub use crate::plans::{Draft, Plan, PlanRequest, Plans};
pub use crate::request::{Request, ScriptCall};
pub use crate::roots::default_home;
pub use crate::sharing::{new_key, trust_project};
pub use crate::workbench::Workbench;

/// Decoding, measuring and cutting text.
pub mod text {
    pub use hive_core::text::{decode, one_line, shorten};
    pub use hive_parse::frontmatter;
    pub use hive_route::count_tokens;
}
