//! The way from a container with no network to the listed hosts. The container listens on its own
//! loopback and hands that socket to the host, which takes a kernel that the two share.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result};
use tokio::task::JoinSet;

use super::Image;
use super::instance::Container;
use crate::group::Group;
use crate::{Command, Policy};

const SETTING: &str = "a list of hosts, or a secret,";

/// It serves until it is dropped.
pub(super) struct Proxy {
    variables: BTreeMap<OsString, OsString>,
    denials: Arc<Group>,
    _serving: JoinSet<std::io::Result<()>>,
}

impl Proxy {
    pub(super) fn point(&self, command: &mut Command) {
        for (name, value) in &self.variables {
            let own = command.env.entry(name.clone()).or_default();
            if name != "NODE_OPTIONS" {
                own.clear();
            }
            own.push(value);
        }
    }

    /// Moves those since the last call to a command's findings.
    pub(super) fn report_denials(&self, group: &Group) {
        self.denials
            .note(|all| group.note(|own| own.hosts_denied = std::mem::take(&mut all.hosts_denied)));
    }
}

#[cfg(target_os = "linux")]
pub(super) struct Prepared(crate::linux::proxy::Proxy, Command);

#[cfg(target_os = "linux")]
impl Prepared {
    /// Grants the container the proxy's files.
    pub(super) fn new(image: &Image, policy: &mut Policy) -> Result<Self> {
        if image.0.engine.is_docker_desktop {
            return Err(refusal());
        }
        let mut pointed = Command::new("", "");
        Ok(Self(crate::linux::proxy::Proxy::for_container(&mut pointed, policy)?, pointed))
    }

    pub(super) fn start(self, container: &Container) -> Result<Proxy> {
        let Self(proxy, pointed) = self;
        let socket = proxy.port_inside().map(|port| listen_inside(container, port)).transpose()?;
        let (denials, mut serving) = (Arc::new(Group::default()), JoinSet::new());
        serving.spawn(proxy.start(socket, Arc::clone(&denials)).0);
        Ok(Proxy { variables: pointed.env, denials, _serving: serving })
    }
}

/// No script has run yet, so the socket can be trusted.
#[cfg(target_os = "linux")]
fn listen_inside(container: &Container, port: u16) -> Result<std::os::fd::OwnedFd> {
    use std::os::fd::AsRawFd;

    let [perl, helper, job, architecture] = container.helper("hand-over", SETTING)?;
    let receive = || {
        // A socket's path must be short.
        let folder = std::fs::File::open(container.control_folder())?;
        let path = format!("/proc/self/fd/{}/proxy", folder.as_raw_fd());
        let listener = std::os::unix::net::UnixListener::bind(&path)?;
        let inside = format!("{}/proxy", super::flags::CONTROL);
        container
            .exec(&[&perl, &helper, &job, &architecture, &port.to_string(), &inside])
            .map_err(std::io::Error::other)?;
        listener.set_nonblocking(true)?;
        let (_, socket) = crate::linux::channel::receive(listener.accept()?.0)?;
        let socket = socket.ok_or(std::io::ErrorKind::NotFound)?;
        rustix::io::ioctl_fionbio(&socket, true)?;
        std::fs::remove_file(path).map(|()| socket)
    };
    receive().map_err(|cause: std::io::Error| refusal().context(cause))
}

#[cfg(not(target_os = "linux"))]
pub(super) enum Prepared {}

#[cfg(not(target_os = "linux"))]
impl Prepared {
    pub(super) fn new(_: &Image, _: &mut Policy) -> Result<Self> {
        Err(refusal())
    }

    pub(super) fn start(self, _: &Container) -> Result<Proxy> {
        match self {}
    }
}

fn refusal() -> Error {
    Error::new(ErrorKind::Unavailable, format!("{SETTING} cannot be enforced in a container that is on another kernel, as Docker Desktop's are"))
        .with_hint(format!("{} and {} work there", hive_core::Setting::AllowNet, hive_core::Setting::AllowEnv("NAME")))
}
