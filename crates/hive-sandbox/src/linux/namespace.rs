//! The namespaces of a lasting sandbox, and a network that holds nothing but the proxy's port.
//! A child enters them, so nothing here allocates.
#![expect(unsafe_code, reason = "rustix has no safe form of these calls")]

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use rustix::thread::{
    LinkNameSpaceType, ThreadNameSpaceType as Namespaces, move_into_link_name_space,
    move_into_thread_name_spaces,
};

use super::built_roots::BuiltRoot;
use super::entry::check;
use super::layout::{Item, Layout};
use super::root;

/// The lines that keep the host's user and group in a new user namespace.
pub(super) struct Identity {
    user: String,
    group: String,
}

impl Identity {
    pub(super) fn of_host() -> Self {
        let (user, group) =
            (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        Self { user: format!("{user} {user} 1"), group: format!("{group} {group} 1") }
    }

    pub(super) fn unless_root() -> Option<Self> {
        (!rustix::process::geteuid().is_root()).then(Self::of_host)
    }

    fn enter(&self) -> io::Result<()> {
        unshare(libc::CLONE_NEWUSER)?;
        let maps = [
            (c"/proc/self/setgroups", "deny"),
            (c"/proc/self/uid_map", &self.user),
            (c"/proc/self/gid_map", &self.group),
        ];
        for (file, line) in maps {
            let file = rustix::fs::open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
            rustix::io::write(file, line.as_bytes())?;
        }
        Ok(())
    }
}

/// What a child is to a lasting sandbox.
pub(super) enum Role {
    /// It makes the namespaces. Root needs none for users, and so keeps its way past file modes.
    Hold(Option<Identity>),
    /// It joins those of this process, and builds its own file system there.
    Join { holder: i32, has_users: bool, has_loopback: bool, layout: Arc<Layout>, root: Root },
}

/// Where a command's file system comes from.
pub(super) enum Root {
    Built(Arc<BuiltRoot>),
    /// The child builds it, and sends it on this channel.
    New(OwnedFd),
}

impl Role {
    /// The first child's part. Its own children are then in the sandbox.
    pub(super) fn enter_namespaces(&self) -> io::Result<()> {
        match self {
            Self::Hold(identity) => {
                if let Some(identity) = identity {
                    identity.enter()?;
                }
                unshare(libc::CLONE_NEWPID | libc::CLONE_NEWNET | libc::CLONE_NEWIPC)?;
                bring_up_loopback()
            }
            Self::Join { holder, has_users, has_loopback, .. } => {
                let mut kinds = Namespaces::PROCESS_ID | Namespaces::INTER_PROCESS_COMMUNICATION;
                kinds.set(Namespaces::USER, *has_users);
                kinds.set(Namespaces::NETWORK, *has_loopback);
                let holder = pidfd_open(
                    Pid::from_raw(*holder).ok_or(io::ErrorKind::InvalidInput)?,
                    PidfdFlags::empty(),
                )?;
                Ok(move_into_thread_name_spaces(holder.as_fd(), kinds)?)
            }
        }
    }

    /// The second child's part.
    pub(super) fn settle_in(&self, ruleset: Option<&OwnedFd>) -> io::Result<()> {
        match self {
            Self::Hold(_) => {
                reap_orphans();
                root::probe()
            }
            Self::Join { layout, root, .. } => {
                let ruleset = ruleset.ok_or(io::ErrorKind::InvalidInput)?;
                let terminals = layout.iter().find_map(|(_, item)| {
                    if let Item::Terminals(rights) = item { Some(*rights) } else { None }
                });
                let enter = |folder: &OwnedFd| root::enter(folder, ruleset, terminals.unwrap_or(0));
                match root {
                    Root::Built(built) => {
                        move_into_link_name_space(
                            built.namespace.as_fd(),
                            Some(LinkNameSpaceType::Mount),
                        )?;
                        enter(&built.folder)
                    }
                    Root::New(host) => enter(&root::build(layout, host)?),
                }
            }
        }
    }
}

/// Has the kernel reap the orphans that this process adopts, also after its `exec`.
fn reap_orphans() {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
}

pub(super) fn unshare(flags: libc::c_int) -> io::Result<()> {
    // SAFETY: no caller's flags touch the table of descriptors.
    check(unsafe { libc::unshare(flags) }.into()).map(drop)
}

/// Moves this process into a new network, which has only a loopback.
pub(super) fn isolate_network(identity: &Identity) -> io::Result<()> {
    // Only root can do without a user namespace.
    if unshare(libc::CLONE_NEWNET).is_err() {
        identity.enter()?;
        unshare(libc::CLONE_NEWNET)?;
    }
    bring_up_loopback()
}

/// A socket for the proxy, in this process's network.
pub(super) fn listen(port: u16) -> io::Result<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = rustix::net::socket_with(AddressFamily::INET, SocketType::STREAM, flags, None)?;
    rustix::net::sockopt::set_socket_reuseaddr(&socket, true)?;
    rustix::net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))?;
    rustix::net::listen(&socket, 128)?;
    Ok(socket)
}

fn bring_up_loopback() -> io::Result<()> {
    /// An `ifreq`: the name, then the flags, in which 1 is `IFF_UP`.
    #[repr(C, align(8))]
    struct Request([u8; 16], [i16; 12]);
    let socket = rustix::net::socket_with(
        AddressFamily::INET,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        None,
    )?;
    let request = Request(*b"lo\0\0\0\0\0\0\0\0\0\0\0\0\0\0", [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    // SAFETY: this request reads one `ifreq`, which has 40 bytes, as `Request` does.
    check(unsafe {
        libc::syscall(libc::SYS_ioctl, socket.as_raw_fd(), libc::SIOCSIFFLAGS, &raw const request)
    })
    .map(drop)
}
