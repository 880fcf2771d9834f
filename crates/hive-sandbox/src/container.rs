//! Confinement in a container of Docker's or Podman's, from any system that has one of them.
//!
//! A [`Sandbox`] keeps its container from command to command. Commands with other grants get another,
//! since processes of one user can read each other's variables and files. The image needs only a
//! POSIX shell and its usual tools, because Hive's own program may be for another system.

mod flags;
mod image;
mod instance;
mod job;
mod layout;
mod paths;
mod proxy;

use std::sync::Arc;

use hive_core::{Error, Result};
use parking_lot::Mutex;

pub use self::image::Image;
pub(crate) use self::image::with_suggestion;
use self::instance::Container;
use crate::group::Group;
use crate::process::{Exit, Stdio};
use crate::sandbox::Shared;
use crate::{Command, Policy, Sandbox};

/// Past this many, the one that was used longest ago ends.
const MAX_CONTAINERS: usize = 8;

/// The containers of one sandbox, the latest last.
#[derive(Default)]
pub(crate) struct Containers(Mutex<Vec<Arc<Container>>>);

impl Containers {
    fn find_or_start(
        &self,
        image: &Image,
        policy: &Policy,
        sandbox: &Shared,
    ) -> Result<Arc<Container>> {
        let mut all = self.0.lock();
        all.retain(|container| container.is_current());
        let mut fitting = None;
        for (position, container) in all.iter().enumerate().rev() {
            if container.make_room_for(policy)? {
                fitting = Some(position);
                break;
            }
        }
        let container = match fitting {
            Some(position) => all.remove(position),
            None => Container::start(image, policy, sandbox)?,
        };
        if all.len() == MAX_CONTAINERS {
            all.remove(0);
        }
        all.push(Arc::clone(&container));
        Ok(container)
    }

    pub(crate) fn have_processes(&self) -> bool {
        self.0.lock().iter().any(|container| container.is_busy())
    }

    /// It blocks until they are gone.
    pub(crate) fn close(&self) {
        let all = std::mem::take(&mut *self.0.lock());
        for container in &all {
            container.stop(None);
        }
        for container in &all {
            container.wait();
        }
    }

    pub(crate) fn stop(&self) {
        for container in self.0.lock().drain(..) {
            container.stop(None);
        }
    }
}

/// Runs a command to its end. It blocks.
pub(crate) fn run(
    image: &Image,
    command: Command,
    policy: &Policy,
    stdio: Stdio,
    group: &Group,
) -> Result<Exit> {
    if let Some(sandbox) = &policy.sandbox {
        let container = sandbox.containers.find_or_start(image, policy, sandbox)?;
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
