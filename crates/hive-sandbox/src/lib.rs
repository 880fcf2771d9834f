//! Runs a command under the operating system's confinement. It knows nothing of skills.
//!
//! A [`Command`] says what to run. A [`Policy`] says what it may read, write and reach, at which
//! [`Level`] and within which [`Limits`]. Its [`Guard`]s protect paths in the folders that it may write,
//! and it can use a [`Secret`] without seeing it. [`run()`] takes both and gives an [`Output`], to which the
//! command's [`Mask`] has been applied. A [`WarmProcess`] keeps a confined program running, so that it
//! can answer many requests. Commands that share a [`Sandbox`] share a small machine, which with an [`Image`] is a container.
//!
//! ```no_run
//! use hive_sandbox::{Command, Level, Policy};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let work = tempfile::tempdir()?;
//!     let command = Command::new("/bin/sh", work.path()).args(["-c", "echo hello >a; cat a"]);
//!     let output = hive_sandbox::run(command, Policy::new(Level::Strict).write(work.path())).await?;
//!     assert_eq!(output.stdout, "hello\n");
//!     Ok(())
//! }
//! ```

mod capture;
mod command;
mod container;
mod disk;
mod drain;
mod group;
mod guard;
mod hosts;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(not(target_os = "linux"), test))]
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "built here so that its tests run"))]
mod macos;
mod mask;
mod output;
mod pipe;
mod policy;
mod process;
mod run;
mod sandbox;
mod secret;
mod warm_process;

pub use hive_core;

pub use crate::command::Command;
pub use crate::container::Image;
pub use crate::guard::{Change, Guard};
pub use crate::hosts::Host;
#[cfg(target_os = "linux")]
use crate::linux as os;
#[cfg(not(target_os = "linux"))]
use crate::macos as os;
pub use crate::mask::Mask;
pub use crate::output::{Output, Protection, Status};
pub use crate::policy::{Backend, Level, Limits, Policy};
pub use crate::run::run;
pub use crate::sandbox::Sandbox;
pub use crate::secret::Secret;
pub use crate::warm_process::WarmProcess;

/// Does nothing: a confined command starts as quickly from a host of any size.
#[deprecated(note = "it is no longer needed")]
pub fn enable_helper() {}
