//! The first process of a lasting sandbox, which holds its namespaces open.
//!
//! It is `cat`, reading a pipe from the host. When it is killed, or the host dies and the pipe
//! closes, the kernel kills every other process in the sandbox.

use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use super::built_roots::BuiltRoots;
use super::child::{self, Child};
use super::entry::{Entry, Steps};
use super::namespace::{Identity, Role};
use crate::{Command, process};

/// Whether the first try worked. Where namespaces are forbidden, there is no second.
static IS_ALLOWED: OnceLock<bool> = OnceLock::new();

#[derive(Default)]
pub(crate) struct Slot(Mutex<State>);

#[derive(Default)]
struct State {
    holder: Option<Arc<Holder>>,
    is_closed: bool,
}

pub(crate) struct Holder {
    /// It is reaped only when this is dropped, so until then the number is no stranger's.
    pub(super) id: Pid,
    is_killed: AtomicBool,
    pub(super) built_roots: BuiltRoots,
    ports_given: AtomicU16,
    last_look: Mutex<Instant>,
    _lifeline: PipeWriter,
}

impl Slot {
    /// The holder, which is started if there is none. `None` if that cannot be done. It blocks.
    pub(super) fn get(&self) -> Option<Arc<Holder>> {
        let mut state = self.0.lock();
        state.holder.take_if(|holder| holder.is_killed());
        if state.holder.is_none() && !state.is_closed && IS_ALLOWED.get() != Some(&false) {
            state.holder = Holder::start().ok().map(Arc::new);
            IS_ALLOWED.get_or_init(|| state.holder.is_some());
        }
        state.holder.clone()
    }

    pub(crate) fn close(&self) -> Option<Arc<Holder>> {
        let mut state = self.0.lock();
        state.is_closed = true;
        state.holder.take().inspect(|holder| holder.kill())
    }
}

impl Holder {
    fn start() -> io::Result<Self> {
        let (stdin, lifeline) = io::pipe()?;
        let steps = Steps { role: Some(Role::Hold(Identity::unless_root())), ..Steps::default() };
        let (entry, _answers) = Entry::new(steps, None)?;
        let nowhere = || File::options().write(true).open("/dev/null").map(OwnedFd::from);
        let files = [stdin.into(), nowhere()?, nowhere()?];
        let Child { id, failure } = child::start(&Command::new("/bin/cat", "/"), files, &entry)?;
        let holder = Self {
            id,
            is_killed: false.into(),
            built_roots: BuiltRoots::default(),
            ports_given: 0.into(),
            last_look: Instant::now().into(),
            _lifeline: lifeline,
        };
        failure.map_or(Ok(holder), Err)
    }

    /// One for a command's proxy, above those that the kernel gives out.
    pub(super) fn next_port(&self) -> u16 {
        61_440 + self.ports_given.fetch_add(1, Ordering::Relaxed) % 4096
    }

    pub(super) fn kill(&self) {
        self.is_killed.store(true, Ordering::Relaxed);
        kill_process(self.id, Signal::KILL).ok();
    }

    pub(super) fn is_killed(&self) -> bool {
        self.is_killed.load(Ordering::Relaxed)
    }

    /// It exits only after every other process in the sandbox.
    pub(crate) fn wait(&self) {
        process::wait_without_reaping(self.id);
    }

    /// Each command that has left a process has a watchdog, and one look serves them all.
    pub(super) fn claim_look(&self, interval: Duration) -> bool {
        let mut last = self.last_look.lock();
        let is_due = last.elapsed() >= interval;
        if is_due {
            *last = Instant::now();
        }
        is_due
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        self.kill();
        let id = self.id;
        std::thread::Builder::new().name("hive-reaper".into()).spawn(move || child::reap(id)).ok();
    }
}
