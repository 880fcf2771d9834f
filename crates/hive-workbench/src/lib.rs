//! The skills that are active for one request, with their tools and their work folder.
//!
//! An [`Engine`] holds what a host's requests share: the skills, the [`Pool`] that lends them and the
//! executor. For each [`Request`] it opens a [`Workbench`], which is the only way to a skill's
//! scripts: it admits the skill, checks its grants and borrows it. A host's own loop uses the
//! workbench directly. Hive's loop is an [`Agent`], which is handed a [`Turn`] of it. With no agent,
//! the workbench answers with the best intent. This crate has no model and makes no connection.
//!
//! ```
//! use std::sync::Arc;
//!
//! use hive_workbench::hive_exec::{Executor, Scripts};
//! use hive_workbench::hive_registry::hive_admit::Policy;
//! use hive_workbench::hive_registry::hive_parse::StandardParser;
//! use hive_workbench::hive_registry::{self, Admission, Finder, Registry, Root};
//! use hive_workbench::{Engine, Options};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let folder = tempfile::tempdir()?;
//!     let (home, skill) = (folder.path(), folder.path().join("invoices"));
//!     std::fs::create_dir(&skill)?;
//!     std::fs::write(skill.join("SKILL.md"), "---\ndescription: Totals invoices.\n---\nAdd the tax.")?;
//!
//!     let finder = Finder::new(vec![Root::folder(skill)], Arc::new(StandardParser));
//!     let admission = Admission::new(Policy::default(), home);
//!     let registry = Registry::new(finder, admission, home, hive_registry::Options::default());
//!     let executor = Executor::new(Scripts::on(), home.join("cache"))?;
//!     let engine = Engine::new(home.into(), Arc::new(registry), None, executor, Options::default());
//!     let bench = engine.workbench("/invoices for May".into()).await?;
//!     assert!(bench.instructions().contains("Add the tax."));
//!     Ok(())
//! }
//! ```

mod activation;
mod agent;
mod cleaning;
mod defined;
mod delegation;
mod direct;
mod disallowed;
mod engine;
mod eval;
mod examples;
mod limits;
mod media;
mod node_policy;
mod pool;
mod request;
mod routing;
mod run;
mod script_call;
mod skill_tools;
mod stop;
mod tool_list;
mod toolbox;
mod turn;
mod warnings;
mod workbench;

pub use tokio_util::sync::CancellationToken as Cancel;
pub use {hive_core, hive_exec, hive_registry};

pub use crate::agent::{Agent, AgentFactory};
pub use crate::cleaning::{Age, Cleaning, Removed};
pub use crate::defined::{FnTool, SkillDefinition};
pub use crate::engine::{Engine, IntentStep, Options};
pub use crate::eval::{Case, Confusion, Evaluation, Metrics, Routed};
pub use crate::examples::Examples;
pub use crate::limits::RunLimits;
pub use crate::node_policy::{NodePolicy, Policies};
pub use crate::pool::{Pool, Retirement, Standing};
pub use crate::request::{ModelRequest, Request};
pub use crate::script_call::ScriptCall;
pub use crate::stop::Stop;
pub use crate::toolbox::DefinedTools;
pub use crate::turn::{Preview, Turn};
pub use crate::warnings::Warnings;
pub use crate::workbench::Workbench;
