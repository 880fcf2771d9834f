//! Answers the calls that act on processes, where no namespace hides the host's.

use std::collections::HashSet;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

use super::listener::{Answer, Call};
use super::tree;

pub(super) struct Processes {
    group_id: i32,
    /// The processes that believe that they lead a group of their own. None really leaves, so one
    /// signal ends them all; such a group is simulated by the process and its descendants.
    leaders: HashSet<i32>,
}

impl Processes {
    pub(super) fn of_group(group_id: i32) -> Self {
        Self { group_id, leaders: HashSet::new() }
    }

    pub(super) fn on_process(&self, id: i32) -> Answer {
        if tree::contains(self.group_id, id) {
            return Answer::Proceed;
        }
        Answer::Fail(if tree::exists(id) { Errno::PERM } else { Errno::SRCH })
    }

    pub(super) fn leave_group(&mut self, call: &Call) -> Answer {
        if call.number == libc::SYS_setsid {
            self.leaders.insert(call.thread);
            return Answer::Return(call.thread);
        }
        let id = subject(call, 0);
        if [0, id].contains(&call.int(1)) && tree::contains(self.group_id, id) {
            self.leaders.insert(id);
        }
        Answer::Return(0)
    }

    pub(super) fn simulated_group(&self, id: i32) -> Option<i32> {
        tree::lineage(id).take_while(|id| *id != self.group_id).find(|id| self.leaders.contains(id))
    }

    pub(super) fn kill(&self, call: &Call) -> Answer {
        let head = match call.int(0) {
            id @ 1.. => return self.on_process(id),
            0 => match self.simulated_group(call.thread) {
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
pub(super) fn subject(call: &Call, position: usize) -> i32 {
    Some(call.int(position)).filter(|id| *id != 0).unwrap_or(call.thread)
}
