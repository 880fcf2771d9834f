//! The host's thread for one confined command. It serves the supervisor, and ends the command
//! past its limits.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::listener::Listener;
use super::supervisor::Supervisor;
use super::tree::{self, Member};
use super::{Method, channel, proxy};
use crate::group::Group;
use crate::{Level, Policy};

const INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Watchdog {
    pub(super) group: Arc<Group>,
    pub(super) policy: Policy,
    pub(super) method: Method,
    pub(super) runtime: Handle,
}

impl Watchdog {
    pub(super) fn run(self, channel: &OwnedFd, entered: Sender<()>) {
        // A child that could not confine itself has sent nothing, and never becomes the command.
        let Ok((leader, proxy_socket)) = channel::receive(channel) else { return };
        let Ok((_, listener)) = channel::receive(channel) else { return };
        let is_wrapped = self.method == Method::Bubblewrap;
        self.group.note(|findings| findings.is_setting_up = is_wrapped);
        drop(entered);

        let mut proxy = JoinSet::new();
        if let Some(socket) = proxy_socket {
            let serve = proxy::serve(socket, self.policy.hosts.clone(), Arc::clone(&self.group));
            proxy.spawn_on(serve, &self.runtime);
        }
        let listener = listener.map(Listener);
        let mut supervisor =
            Supervisor::new(Arc::clone(&self.group), leader, &self.policy, self.method);
        let mut next_look = Instant::now() + INTERVAL;
        while !self.group.is_over() {
            let patience = next_look.saturating_duration_since(Instant::now());
            match listener.as_ref().map(|listener| (listener, listener.next(patience))) {
                Some((listener, Ok(Some(call)))) => {
                    listener.answer(&call, &supervisor.judge(&call));
                }
                Some((_, Ok(None))) => {}
                Some((_, Err(_))) | None => std::thread::sleep(patience),
            }
            if Instant::now() >= next_look && !self.group.is_over() {
                if let Some(reason) = self.excess(leader) {
                    self.group.stop(reason);
                }
                next_look = Instant::now() + INTERVAL;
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
    fn excess(&self, leader: i32) -> Option<String> {
        let (limits, members) = (self.policy.limits, tree::members(leader));
        if members.len() > limits.processes.saturating_add(self.method.own_processes()) {
            return Some(format!("passed its limit of {} processes", limits.processes));
        }
        let shared = self.shared_memory(&members);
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
            None
        }
    }
}
