//! Answers a script's filtered system calls.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

use super::calls::{self, Treatment};
use super::listener::{Answer, Call};
use super::{Method, metadata, tree};
use crate::group::Group;
use crate::{Level, Policy};

pub(super) struct Supervisor {
    group: Arc<Group>,
    group_id: i32,
    writable: Vec<PathBuf>,
    may_connect: bool,
    may_execute: bool,
    /// From its ninth version, Landlock keeps a command from every Unix socket but its own.
    has_unix_sockets: bool,
    /// How many programs have yet to start before the command runs: bubblewrap, and the command.
    starts_left: usize,
    /// The processes that believe that they lead a group of their own. None really leaves, so one
    /// signal ends them all; such a group is played by the process and its descendants.
    pretenders: HashSet<i32>,
}

impl Supervisor {
    pub(super) fn new(group: Arc<Group>, leader: i32, policy: &Policy, method: Method) -> Self {
        let writable = policy.grants().into_iter().filter(|(_, writable)| *writable);
        Self {
            group,
            group_id: leader,
            writable: writable.filter_map(|(path, _)| path.canonicalize().ok()).collect(),
            may_connect: policy.network || policy.uses_proxy(),
            may_execute: policy.execute || policy.level < Level::Sandbox,
            has_unix_sockets: matches!(method, Method::Landlock(9..)),
            starts_left: if method == Method::Bubblewrap { 2 } else { 0 },
            pretenders: HashSet::new(),
        }
    }

    pub(super) fn judge(&mut self, call: &Call) -> Answer {
        match calls::treatment(call.number) {
            Treatment::Execute if self.starts_left > 0 => {
                self.starts_left -= 1;
                self.group.note(|findings| findings.is_setting_up = self.starts_left > 0);
                Answer::Proceed
            }
            // Only bubblewrap's own code has run so far, and it must mount.
            _ if self.starts_left > 0 => Answer::Proceed,
            Treatment::Execute if self.may_execute => Answer::Proceed,
            Treatment::Execute => Answer::Fail(Errno::ACCESS),
            Treatment::Forbid(purpose) => {
                self.group.stop(format!("made a forbidden system call, for {purpose}"));
                Answer::Fail(Errno::PERM)
            }
            Treatment::Fail(errno) => Answer::Fail(Errno::from_raw_os_error(errno)),
            Treatment::Socket if self.has_unix_sockets && call.int(0) == libc::AF_UNIX => {
                Answer::Proceed
            }
            Treatment::Socket => self.socket(call.int(0)),
            // A datagram socket could be aimed anew, at any other.
            Treatment::SocketPair => match (call.int(0), call.int(1) & 0xf) {
                (libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_SEQPACKET) => Answer::Proceed,
                _ => Answer::Fail(Errno::ACCESS),
            },
            Treatment::LeaveGroup => self.pretend_to_leave(call),
            Treatment::GetGroup(position) => {
                let id = position.map_or(call.thread, |position| subject(call, position));
                self.pretended_group(id).map_or(Answer::Proceed, Answer::Return)
            }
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
            if self.may_connect {
                return Answer::Proceed;
            }
            self.group.note(|findings| findings.network_denied = true);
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

    fn pretended_group(&self, id: i32) -> Option<i32> {
        tree::lineage(id)
            .take_while(|id| *id != self.group_id)
            .find(|id| self.pretenders.contains(id))
    }

    fn kill(&self, call: &Call) -> Answer {
        let head = match call.int(0) {
            id @ 1.. => return self.on_process(id),
            0 => match self.pretended_group(call.thread) {
                Some(head) => head,
                None => return Answer::Proceed,
            },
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
