//! Runs skills' scripts and intents under confinement, and gives a model the tools for that.
//!
//! An [`Executor`] holds the host's [`Scripts`] policy and is shared. Each run opens a [`Session`]
//! on it, which owns the [`WorkFolder`] and takes only admitted skills. The session checks a call
//! against the policy, asks for an [`Approval`] if one is needed, and hands the [`Job`] to a
//! [`Runner`]. What comes back is a [`ScriptReport`].
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use hive_exec::hive_core::{ActiveSkill, Admitted, Events, Manifest, Skill, SkillName};
//! use hive_exec::{Executor, Scripts, Session, WorkFolder};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let (home, folder) = (tempfile::tempdir()?, tempfile::tempdir()?);
//!     std::fs::write(folder.path().join("greet.sh"), "echo hello")?;
//!     let manifest = Manifest::new(SkillName::new("greeter")?, "Greets.");
//!     let skill = Skill::new(manifest, folder.path().join("SKILL.md"), folder.path());
//!     let skill = ActiveSkill::new(Arc::new(skill), "").with_files(vec!["greet.sh".into()]);
//!     let skill = Admitted::assume_allowed(skill, "");
//!
//!     let executor = Arc::new(Executor::new(Scripts::on(), home.path().join("cache"))?);
//!     let session = Session::new(executor, WorkFolder::under(home.path()), Events::default());
//!     let report = session.run_script(&skill, "greet.sh", Vec::new(), String::new()).await?;
//!     assert_eq!(report.output.stdout, "hello\n");
//!     Ok(())
//! }
//! ```

mod allowed_scripts;
mod approval;
mod call;
mod command_call;
mod container;
mod dependencies;
mod environment;
mod executor;
mod files;
mod git_identity;
mod grant;
mod grants;
mod hints;
mod integers;
mod intent;
mod launch;
mod native;
mod paths;
mod pattern;
mod policy_cap;
mod preflight;
mod protected;
mod report;
mod runner;
mod runtime;
mod saved_files;
mod scratch;
mod scripts;
mod session;
mod skill_copy;
mod skill_words;
mod toolchain;
mod tools;
mod work_folder;

pub use {hive_core, hive_sandbox};

pub use crate::approval::Approval;
pub use crate::command_call::CommandCall;
pub use crate::container::CONTAINERFILE;
pub use crate::dependencies::{Install, SkillNeeds};
pub use crate::executor::Executor;
pub use crate::grant::{BySkill, Grant};
pub use crate::intent::IntentResult;
pub use crate::policy_cap::PolicyCap;
pub use crate::report::ScriptReport;
pub use crate::runner::{Job, Mount, Packages, Program, Runner};
pub use crate::runtime::Runtime;
pub use crate::scratch::KeptSandbox;
pub use crate::scripts::Scripts;
pub use crate::session::Session;
pub use crate::toolchain::Interpreter;
pub use crate::work_folder::WorkFolder;
