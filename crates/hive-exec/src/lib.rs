//! Runs skills' scripts and intents under confinement, and gives a model the tools for that.
//!
//! An [`Executor`] holds the host's [`Scripts`] policy and is shared. Each run opens a [`Session`]
//! on it, which owns the work folder.

mod approval;
mod blocking;
mod ceiling;
mod dependencies;
mod environment;
mod executor;
mod grants;
mod hints;
mod intent;
mod job;
mod launch;
mod paths;
mod preflight;
mod report;
mod runtime;
mod scripts;
mod session;
mod toolchain;
mod tools;
mod work_folder;

pub use crate::approval::Approval;
pub use crate::ceiling::Ceiling;
pub use crate::dependencies::Install;
pub use crate::executor::Executor;
pub use crate::intent::IntentResult;
pub use crate::report::ScriptReport;
pub use crate::runtime::Runtime;
pub use crate::scripts::Scripts;
pub use crate::session::Session;
pub use crate::toolchain::Interpreter;
pub use crate::work_folder::WorkFolder;
