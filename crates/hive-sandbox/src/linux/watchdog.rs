//! The host's thread for one confined command. It serves the supervisor, and ends the command
//! past its limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::death_signal::DeathSignal;
use super::entry::Answers;
use super::holder::Holder;
use super::listener::Listener;
use super::proxy::Proxy;
use super::supervisor::Supervisor;
use super::tree::{self, Member};
use super::{Method, channel};
use crate::disk::Quota;
use crate::group::Group;
use crate::{Level, Policy};

const INTERVAL: Duration = Duration::from_millis(50);
/// For the processes in the background, while no command runs.
const IDLE_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Watchdog {
    pub(super) group: Arc<Group>,
    pub(super) policy: Policy,
    pub(super) method: Method,
    pub(super) holder: Option<Arc<Holder>>,
    pub(super) proxy: Option<Proxy>,
    pub(super) quota: Quota,
    /// Until its `exec`, the child's memory is the host's.
    pub(super) has_started: Arc<AtomicBool>,
    pub(super) runtime: Handle,
}

impl Watchdog {
    /// `entered` is dropped once the child has confined itself or failed to, and that is noted.
    pub(super) fn run(mut self, answers: &Answers, entered: Sender<()>) {
        let (channel, mut sibling) = (&answers.channel, None);
        if self.holder.is_some() {
            let Ok((id, _)) = channel::receive(&answers.sibling_channel) else { return };
            // From here on a timeout can end it, even if another process has stopped it before its `exec`.
            self.group.start(sibling.insert(id).cast_unsigned());
        }
        // A child that could not confine itself has sent nothing, and never becomes the command.
        let Ok((leader, proxy_socket)) = channel::receive(channel) else { return };
        let Ok((_, listener)) = channel::receive(channel) else { return };
        let leader = sibling.unwrap_or(leader);
        let is_wrapped = self.method == Method::Bubblewrap;
        self.group.note(|findings| findings.is_setting_up = is_wrapped);
        drop(entered);

        let _death_signal =
            matches!(self.method, Method::Landlock(_)).then(|| DeathSignal::aim_at(leader));
        let mut serving = JoinSet::new();
        let connector = self.proxy.take().and_then(|proxy| {
            let (serve, connector) = proxy.start(proxy_socket, Arc::clone(&self.group));
            serving.spawn_on(serve, &self.runtime);
            connector
        });
        let listener = listener.map(Listener);
        let mut supervisor =
            Supervisor::new(Arc::clone(&self.group), leader, &self.policy, self.method, connector);
        let mut next_look = Instant::now() + INTERVAL;
        while !self
            .holder
            .as_ref()
            .map_or_else(|| self.group.is_over(), |holder| holder.is_killed())
        {
            let patience = next_look.saturating_duration_since(Instant::now());
            match listener.as_ref().map(|listener| (listener, listener.next(patience))) {
                Some((listener, Ok(Some(call)))) => {
                    listener.answer(&call, &supervisor.judge(&call));
                }
                Some((_, Ok(None))) => {}
                // The command has left no process behind.
                Some((_, Err(_))) if self.holder.is_some() => return,
                Some((_, Err(_))) | None => std::thread::sleep(patience),
            }
            if Instant::now() >= next_look {
                self.look(leader);
                next_look = Instant::now() + INTERVAL;
            }
        }
    }

    /// What earlier commands have left running counts too, and ends with a command that passes a limit.
    fn look(&self, leader: i32) {
        let members = match &self.holder {
            _ if !self.has_started.load(Ordering::Relaxed) => return,
            Some(holder) if !self.group.is_over() => tree::below(&[holder.id.as_raw_pid(), leader]),
            Some(holder) if holder.claim_look(IDLE_INTERVAL) => {
                tree::below(&[holder.id.as_raw_pid()])
            }
            None if !self.group.is_over() => tree::members(leader),
            _ => return,
        };
        if let Some(reason) = self.excess(&members) {
            self.group.stop(reason);
            if let Some(holder) = &self.holder {
                holder.kill();
            }
        }
    }

    /// The memory that is held in files, where no process's own figure shows it.
    fn shared_memory(&self, members: &[Member]) -> u64 {
        let own_folder = match (self.method, members) {
            (Method::Bubblewrap, [_, .., inside]) if !self.group.findings().is_setting_up => {
                rustix::fs::statvfs(format!("/proc/{}/root/dev/shm", inside.id)).ok()
            }
            _ => None,
        };
        tree::memory_file_bytes(members)
            + own_folder.map_or(0, |it| (it.f_blocks - it.f_bfree) * it.f_frsize)
    }

    /// The limit that the command has passed, if any.
    fn excess(&self, members: &[Member]) -> Option<String> {
        let limits = self.policy.limits;
        if members.len() > limits.processes.saturating_add(self.method.own_processes()) {
            return Some(format!("passed its limit of {} processes", limits.processes));
        }
        let shared = self.shared_memory(members);
        let is_too_much = |size: fn(&Member) -> u64| {
            (members.iter().map(size).sum::<u64>() + shared) >> 20 > limits.memory_mb
        };
        let cpu_time: Duration = members.iter().map(|member| member.cpu_time).sum();
        self.group.note(|findings| findings.cpu_time = cpu_time);
        let cpu_time = cpu_time.saturating_sub(self.group.findings().earlier_cpu_time);
        if is_too_much(|it| it.resident_bytes) && is_too_much(tree::proportional_bytes) {
            Some(format!("passed its memory limit of {} MB", limits.memory_mb))
        } else if self.policy.level == Level::Sandbox && cpu_time > limits.cpu_time() {
            Some(format!("passed its limit of {} s of CPU time", limits.cpu_time().as_secs_f64()))
        } else {
            let reason = self.quota.excess_with(|| tree::removed_file_bytes(members))?;
            self.group.note(|findings| findings.disk_full = true);
            Some(reason)
        }
    }
}
