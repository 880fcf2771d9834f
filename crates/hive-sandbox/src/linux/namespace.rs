//! A network that holds nothing but the proxy's port. A child makes it, so nothing here allocates.
#![expect(unsafe_code, reason = "rustix has no safe form of these two calls")]

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::fs::{Mode, OFlags};
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use serde::{Deserialize, Serialize};

use super::entry::check;

pub(super) const PROXY: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 3128);

/// The lines that keep the host's user and group in a new user namespace.
#[derive(Serialize, Deserialize)]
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
}

/// Moves this process into a new network, and gives a socket that listens there.
pub(super) fn isolate_network(identity: &Identity) -> io::Result<OwnedFd> {
    // SAFETY: these flags do not touch the table of descriptors, and the child has one thread.
    let unshare = |flags| check(unsafe { libc::unshare(flags) }.into());
    // Only root can do without a user namespace.
    if unshare(libc::CLONE_NEWNET).is_err() {
        unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET)?;
        let maps = [
            (c"/proc/self/setgroups", "deny"),
            (c"/proc/self/uid_map", &identity.user),
            (c"/proc/self/gid_map", &identity.group),
        ];
        for (file, line) in maps {
            let file = rustix::fs::open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
            rustix::io::write(file, line.as_bytes())?;
        }
    }
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = rustix::net::socket_with(AddressFamily::INET, SocketType::STREAM, flags, None)?;
    bring_up_loopback(&socket)?;
    rustix::net::bind(&socket, &PROXY)?;
    rustix::net::listen(&socket, 128)?;
    Ok(socket)
}

fn bring_up_loopback(socket: &OwnedFd) -> io::Result<()> {
    /// An `ifreq`: the name, then the flags, in which 1 is `IFF_UP`.
    #[repr(C, align(8))]
    struct Request([u8; 16], [i16; 12]);
    let request = Request(*b"lo\0\0\0\0\0\0\0\0\0\0\0\0\0\0", [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    // SAFETY: this request reads one `ifreq`, which has 40 bytes, as `Request` does.
    check(unsafe {
        libc::syscall(libc::SYS_ioctl, socket.as_raw_fd(), libc::SIOCSIFFLAGS, &raw const request)
    })
    .map(drop)
}
