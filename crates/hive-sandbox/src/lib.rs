//! Runs a command under the operating system's confinement. It knows nothing of skills.
//!
//! ```no_run
//! use hive_sandbox::{Command, Level, Policy};
//!
//! # async fn example() -> hive_core::Result<()> {
//! let policy = Policy::new(Level::Strict).write("/srv/work");
//! let output = hive_sandbox::run(Command::new("/bin/ls", "/srv/work").arg("-l"), policy).await?;
//! assert_eq!(output.exit_code, Some(0));
//! # Ok(())
//! # }
//! ```

mod capture;
mod command;
mod group;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod os;
mod output;
mod pipe;
mod policy;
mod process;
mod run;

pub use crate::command::Command;
pub use crate::output::{Output, Protection, Status};
pub use crate::policy::{Level, Limits, Policy};
pub use crate::run::run;
