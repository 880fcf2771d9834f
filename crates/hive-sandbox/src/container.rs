//! Confinement in a container of Docker's or Podman's, from any system that has one of them.
//!
//! A [`Sandbox`] keeps its container from command to command. Commands with other grants get another,
//! since processes of one user can read each other's variables and files. The image needs only a
//! POSIX shell and its usual tools, because Hive's own program may be for another system.

mod client;
mod flags;
mod image;
mod instance;
mod job;
mod layout;
mod paths;
mod proxy;
mod set;

use hive_core::{Error, Result};

pub use self::image::Image;
pub(crate) use self::image::with_suggestion;
pub(crate) use self::set::Containers;
use crate::group::Group;
use crate::process::{Exit, Stdio};
use crate::{Command, Policy, Sandbox};

/// Runs a command to its end. It blocks.
pub(crate) fn run(
    image: &Image,
    command: Command,
    policy: &Policy,
    stdio: Stdio,
    group: &Group,
) -> Result<Exit> {
    if let Some(sandbox) = &policy.sandbox {
        let container = sandbox.containers.find_or_start(image, policy, sandbox, group)?;
        return job::run(&container, command, policy, stdio, group);
    }
    let temporary = std::env::temp_dir();
    let folder = temporary.canonicalize().and_then(|real| crate::sandbox::private_folder(&real));
    let folder = folder.map_err(|cause| Error::io("make a folder in", &temporary, &cause))?;
    let sandbox = Sandbox::new(folder.path());
    let exit = run(image, command, &policy.clone().inside(&sandbox), stdio, group);
    sandbox.close();
    exit
}
