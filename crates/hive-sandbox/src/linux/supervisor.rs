//! Answers a script's filtered system calls, and ends it past its limits.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

use super::calls::{self, Treatment};
use super::listener::{Answer, Call, Listener};
use super::{metadata, tree};
use crate::Limits;
use crate::group::Group;

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Supervisor {
    group: Arc<Group>,
    group_id: i32,
    writable: Vec<PathBuf>,
    network: bool,
    /// The processes that believe that they lead a group of their own. None really leaves, so one
    /// signal ends them all; such a group is played by the process and its descendants.
    pretenders: HashSet<i32>,
}

impl Supervisor {
    pub(super) fn new(
        group: &Arc<Group>,
        leader: u32,
        writable: Vec<PathBuf>,
        network: bool,
    ) -> Self {
        let (group, group_id) = (Arc::clone(group), leader.cast_signed());
        Self { group, group_id, writable, network, pretenders: HashSet::new() }
    }

    pub(super) fn serve(mut self, listener: Option<&Listener>, limits: Limits) {
        let mut next_watch = Instant::now() + WATCH_INTERVAL;
        while !self.group.is_over() {
            let patience = next_watch.saturating_duration_since(Instant::now());
            match listener.map(|listener| (listener, listener.next(patience))) {
                Some((listener, Ok(Some(call)))) => listener.answer(&call, &self.judge(&call)),
                Some((_, Ok(None))) => {}
                Some((_, Err(_))) | None => std::thread::sleep(patience),
            }
            if Instant::now() >= next_watch && !self.group.is_over() {
                self.watch(limits);
                next_watch = Instant::now() + WATCH_INTERVAL;
            }
        }
    }

    fn watch(&self, limits: Limits) {
        let members = tree::members(self.group_id);
        let resident_mb = members.iter().map(|member| member.resident_bytes).sum::<u64>() >> 20;
        if members.len() > limits.processes {
            self.group.stop(format!("passed its limit of {} processes", limits.processes));
        } else if resident_mb > limits.memory_mb {
            self.group.stop(format!("passed its memory limit of {} MB", limits.memory_mb));
        }
    }

    fn judge(&mut self, call: &Call) -> Answer {
        match calls::treatment(call.number) {
            Treatment::Forbid(purpose) => {
                self.group.stop(format!("made a forbidden system call, for {purpose}"));
                Answer::Fail(Errno::PERM)
            }
            Treatment::Fail(errno) => Answer::Fail(Errno::from_raw_os_error(errno)),
            Treatment::Socket => self.socket(call.int(0)),
            // A datagram socket could be aimed anew, at any other.
            Treatment::SocketPair => match (call.int(0), call.int(1) & 0xf) {
                (libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_SEQPACKET) => Answer::Proceed,
                _ => Answer::Fail(Errno::ACCESS),
            },
            Treatment::LeaveGroup => self.pretend_to_leave(call),
            Treatment::GetGroup => match subject(call, 0) {
                id if self.pretenders.contains(&id) => Answer::Return(id),
                _ => Answer::Proceed,
            },
            Treatment::Kill => self.kill(call),
            Treatment::OnProcess(position) => self.on_process(subject(call, position)),
            Treatment::OnProcessIf(kind) if call.args[0] == kind => {
                self.on_process(subject(call, 1))
            }
            Treatment::OnProcessIf(_) => Answer::Fail(Errno::PERM),
            Treatment::Metadata(change, operand) => {
                match metadata::apply(call, change, operand, &self.writable) {
                    Ok(()) => Answer::Return(0),
                    Err(cause) => {
                        Answer::Fail(Errno::from_io_error(&cause).unwrap_or(Errno::FAULT))
                    }
                }
            }
        }
    }

    fn socket(&self, family: i32) -> Answer {
        if matches!(family, libc::AF_INET | libc::AF_INET6) {
            if self.network {
                return Answer::Proceed;
            }
            self.group.note_network_denied();
        }
        Answer::Fail(Errno::ACCESS)
    }

    fn on_process(&self, id: i32) -> Answer {
        if tree::contains(self.group_id, id) {
            return Answer::Proceed;
        }
        Answer::Fail(if tree::exists(id) { Errno::PERM } else { Errno::SRCH })
    }

    fn pretend_to_leave(&mut self, call: &Call) -> Answer {
        if call.number == libc::SYS_setsid {
            self.pretenders.insert(call.thread);
            return Answer::Return(call.thread);
        }
        let id = subject(call, 0);
        if [0, id].contains(&call.int(1)) && tree::contains(self.group_id, id) {
            self.pretenders.insert(id);
        }
        Answer::Return(0)
    }

    fn kill(&self, call: &Call) -> Answer {
        let head = match call.int(0) {
            id @ 1.. => return self.on_process(id),
            0 if self.pretenders.contains(&call.thread) => call.thread,
            0 => return Answer::Proceed,
            group if group == -self.group_id => return Answer::Proceed,
            group => group.saturating_neg(),
        };
        let family = tree::family(self.group_id, head);
        if family.is_empty() {
            return Answer::Fail(Errno::SRCH);
        }
        // A signal would interrupt the caller, which would then make the call again.
        let others = family.into_iter().filter(|id| *id != call.thread).filter_map(Pid::from_raw);
        if let Some(signal) = Signal::from_named_raw(call.int(1)) {
            others.for_each(|pid| kill_process(pid, signal).unwrap_or_default());
        }
        Answer::Return(0)
    }
}

/// The process that an argument names, where 0 means the caller.
fn subject(call: &Call, position: usize) -> i32 {
    Some(call.int(position)).filter(|id| *id != 0).unwrap_or(call.thread)
}
