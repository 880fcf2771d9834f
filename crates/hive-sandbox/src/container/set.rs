//! The containers of one sandbox, and their watchdog.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use hive_core::Result;
use parking_lot::Mutex;

use super::Image;
use super::instance::Container;
use crate::Policy;
use crate::group::Group;
use crate::sandbox::Shared;

/// Past this many, the one that was used longest ago ends.
const MAX_CONTAINERS: usize = 8;
const LOOK_EVERY: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Containers {
    /// The latest last. It is never held while an engine is waited for.
    running: Mutex<Vec<Arc<Container>>>,
    /// Held while a command looks for its container. It says whether the watchdog has started.
    choosing: Mutex<bool>,
}

impl Containers {
    pub(super) fn find_or_start(
        self: &Arc<Self>,
        image: &Image,
        policy: &Policy,
        sandbox: &Shared,
        group: &Group,
    ) -> Result<Arc<Container>> {
        let mut has_watchdog = self.choosing.lock();
        if !*has_watchdog {
            self.start_watchdog().map_err(|cause| crate::run::cannot_start(&cause))?;
            *has_watchdog = true;
        }
        for container in self.all().into_iter().rev() {
            if let Err(reason) = container.check_current() {
                if container.is_busy() {
                    group.note(|findings| findings.earlier_container = Some(reason));
                }
                self.end(&container);
            } else if container.take_in(policy)? {
                self.running.lock().sort_by_key(|other| Arc::ptr_eq(other, &container));
                return Ok(container);
            }
        }
        let all = self.all();
        if all.len() >= MAX_CONTAINERS {
            self.end(all.iter().find(|container| !container.is_busy()).unwrap_or(&all[0]));
        }
        let container = Arc::new(Container::start(image, policy, sandbox)?);
        self.running.lock().push(Arc::clone(&container));
        Ok(container)
    }

    pub(crate) fn have_processes(&self) -> bool {
        self.running.lock().iter().any(|container| container.is_busy())
    }

    /// It blocks until they are gone.
    pub(crate) fn close(&self) {
        let _choosing = self.choosing.lock();
        self.stop();
        for container in self.all() {
            self.end(&container);
        }
    }

    pub(crate) fn stop(&self) {
        for container in self.all() {
            container.stop(None);
        }
    }

    fn all(&self) -> Vec<Arc<Container>> {
        self.running.lock().clone()
    }

    /// It blocks, so that nothing writes after a container has left the list.
    fn end(&self, container: &Arc<Container>) {
        container.stop(None);
        container.wait();
        self.running.lock().retain(|other| !Arc::ptr_eq(other, container));
    }

    fn start_watchdog(self: &Arc<Self>) -> io::Result<()> {
        let weak = Arc::downgrade(self);
        let watch = move || {
            while weak.upgrade().map(|containers| containers.enforce()).is_some() {
                std::thread::sleep(LOOK_EVERY);
            }
        };
        std::thread::Builder::new().name("hive-watchdog".into()).spawn(watch).map(drop)
    }

    fn enforce(&self) {
        let (busy, idle): (Vec<_>, Vec<_>) =
            self.all().into_iter().partition(|container| container.is_busy());
        // They share one meter.
        if let (None, Some(container)) = (busy.first(), idle.first()) {
            container.quota().skip_growth();
        }
        for container in busy {
            if let Some(reason) =
                container.quota().excess().or_else(|| container.layout.lost_protection())
            {
                container.stop(Some(reason));
            }
        }
    }
}
