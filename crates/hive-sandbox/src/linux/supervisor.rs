//! Answers a script's filtered system calls.

use std::cell::LazyCell;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::io::Errno;

use super::caller::{Caller, real_path};
use super::calls::{self, Operation, Treatment};
use super::guarded::Guarded;
use super::listener::{Answer, Call};
use super::metadata::{Attribute, Operand};
use super::processes::{Processes, subject};
use super::proxy::Connector;
use super::{Method, files, metadata};
use crate::group::Group;
use crate::{Level, Policy};

pub(super) struct Supervisor {
    group: Arc<Group>,
    processes: Processes,
    writable: Vec<PathBuf>,
    guarded: Guarded,
    /// Where no namespace holds the script to the proxy, each socket that it gets is already joined to that.
    connector: Option<Connector>,
    has_network: bool,
    uses_proxy: bool,
    may_execute: bool,
    method: Method,
    /// Whether a Unix socket could reach only the sandbox's own. It is worked out when one is wanted.
    has_unix_sockets: LazyCell<bool, Box<dyn FnOnce() -> bool>>,
    /// How many programs have yet to start before the command runs: bubblewrap, and the command.
    starts_left: usize,
}

impl Supervisor {
    pub(super) fn new(
        group: Arc<Group>,
        leader: i32,
        policy: &Policy,
        method: Method,
        connector: Option<Connector>,
    ) -> Self {
        let writable = policy.kernel_grants().into_iter().filter(|(_, writable)| *writable);
        let own_policy = policy.clone();
        Self {
            guarded: Guarded::new(policy, method.shared_memory(policy), Arc::clone(&group)),
            connector,
            group,
            processes: Processes::of_group(leader),
            writable: writable.filter_map(|(path, _)| path.canonicalize().ok()).collect(),
            has_network: policy.network,
            uses_proxy: policy.uses_proxy(),
            may_execute: policy.execute || policy.level < Level::Sandbox,
            method,
            has_unix_sockets: LazyCell::new(Box::new(move || {
                keeps_unix_sockets_in(method, &own_policy)
            })),
            starts_left: if method == Method::Bubblewrap { 2 } else { 0 },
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
            Treatment::Socket => self.socket(call.int(0), call.int(1), call.int(2)),
            Treatment::Connect => pretend_to_connect(call),
            Treatment::File(operation) => self.on_file(call, operation),
            // A datagram socket could be aimed anew, at any other.
            Treatment::SocketPair => match (call.int(0), call.int(1) & 0xf) {
                (libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_SEQPACKET) => Answer::Proceed,
                _ => Answer::Fail(Errno::ACCESS),
            },
            Treatment::LeaveGroup => self.processes.leave_group(call),
            Treatment::GetGroup(position) => {
                let id = position.map_or(call.thread, |position| subject(call, position));
                self.processes.simulated_group(id).map_or(Answer::Proceed, Answer::Return)
            }
            Treatment::Kill => self.processes.kill(call),
            Treatment::OnProcess(position) => self.processes.on_process(subject(call, position)),
            Treatment::OnProcessIf(kind) if call.args[0] == kind => {
                self.processes.on_process(subject(call, 1))
            }
            Treatment::OnProcessIf(_) => Answer::Fail(Errno::PERM),
            Treatment::Metadata(attribute, operand) => {
                self.set_attribute(call, attribute, operand).unwrap_or_else(|cause| failure(&cause))
            }
        }
    }

    fn on_file(&self, call: &Call, operation: Operation) -> Answer {
        if let (Operation::Open(place, None), Method::Landlock(..3)) = (operation, self.method) {
            let flags = call.int(place.next());
            // That Landlock would let this truncate any file that the script may read.
            if flags & libc::O_TRUNC != 0
                && [libc::O_RDONLY, libc::O_ACCMODE].contains(&(flags & libc::O_ACCMODE))
            {
                return Answer::Fail(Errno::PERM);
            }
        }
        let performed = self.guarded.perform(call, operation);
        performed.unwrap_or(Ok(Answer::Proceed)).unwrap_or_else(|cause| failure(&cause))
    }

    fn set_attribute(
        &self,
        call: &Call,
        attribute: Attribute,
        operand: Operand,
    ) -> io::Result<Answer> {
        let has_mounts = !matches!(self.method, Method::Landlock(_));
        if has_mounts && attribute == Attribute::Owner {
            return Ok(Answer::Return(0));
        }
        let value = call.args[usize::from(operand.value_position())];
        let sets_id =
            attribute == Attribute::Mode && value & u64::from(libc::S_ISUID | libc::S_ISGID) != 0;
        let caller = Caller::of(call)?;
        let file = operand.open(call, &caller)?;
        let real = real_path(&file)?;
        let is_own = |folder: &str| has_mounts && real.starts_with(folder);
        let file = match self.guarded.reopen(call, &real) {
            Some(Err(Errno::NOENT)) if rustix::fs::fstat(&file)?.st_nlink == 0 => file,
            Some(reopened) => reopened?,
            None if has_mounts && !sets_id => return Ok(Answer::Proceed),
            None if self.writable.iter().any(|folder| real.starts_with(folder)) => file,
            // The mode stays as it is, since this path may name the host's file as well.
            None if is_own("/tmp") || is_own("/dev/shm") => return Ok(Answer::Return(0)),
            None => return Err(Errno::ACCESS.into()),
        };
        metadata::apply(&file, attribute, value, &caller).map(|()| Answer::Return(0))
    }

    fn socket(&self, family: i32, kind: i32, protocol: i32) -> Answer {
        let is_internet = matches!(family, libc::AF_INET | libc::AF_INET6);
        if let Some(connector) = &self.connector {
            if (family, kind & 0xf) != (libc::AF_INET, libc::SOCK_STREAM) {
                return Answer::Fail(Errno::ACCESS);
            }
            return match connector.connect(kind & libc::SOCK_NONBLOCK != 0) {
                Ok(file) => Answer::Give { file, closes_at_exec: kind & libc::SOCK_CLOEXEC != 0 },
                Err(cause) => failure(&cause),
            };
        }
        let is_online = self.has_network || self.uses_proxy;
        if is_internet && !is_online {
            self.group.note(|findings| findings.network_denied = true);
        }
        // The sandbox's own network holds nothing but its loopback, whose address programs may look up.
        let has_loopback = matches!(self.method, Method::Lasting(_)) && !self.has_network;
        let is_allowed = match family {
            libc::AF_UNIX => *self.has_unix_sockets,
            libc::AF_NETLINK => has_loopback && protocol == libc::NETLINK_ROUTE,
            _ => is_internet && (is_online || has_loopback),
        };
        if is_allowed { Answer::Proceed } else { Answer::Fail(Errno::ACCESS) }
    }
}

/// The socket is joined to the proxy already, so the address decides only whether the script is told that it was.
fn pretend_to_connect(call: &Call) -> Answer {
    let mut address = [0; 8];
    let is_read =
        Caller::of(call).and_then(|caller| caller.read(&mut address, call.args[1])).is_ok();
    if is_read && !Connector::is_own(address) {
        return Answer::Fail(Errno::NETUNREACH);
    }
    Answer::Return(0)
}

fn failure(cause: &io::Error) -> Answer {
    Answer::Fail(Errno::from_io_error(cause).unwrap_or(Errno::FAULT))
}

fn keeps_unix_sockets_in(method: Method, policy: &Policy) -> bool {
    match method {
        // From its ninth version, Landlock does that.
        Method::Landlock(9..) | Method::Lasting(9..) => true,
        // Before its sixth, the host's network would bring the host's abstract sockets.
        Method::Lasting(..6) if policy.network => false,
        // Other sockets cannot be seen, unless one is in a granted folder.
        Method::Lasting(_) => {
            !files::has_hosts_socket(policy.grants().into_iter().map(|(path, _)| path))
        }
        _ => false,
    }
}
