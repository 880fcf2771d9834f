//! The only way out of a command's own network: an HTTP proxy to the listed hosts.

mod addresses;
#[cfg(feature = "secrets")]
mod authority;
mod relay;
mod request;
#[cfg(feature = "secrets")]
mod secrets;

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::{env, fs, io};

use hive_core::{Error, Result};
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::relay::Relay;
use super::Method;
use super::holder::Holder;
use crate::group::Group;
use crate::{Command, Policy};

/// Its port where the command has a network to itself, or none.
const PORT: u16 = 3128;
const MAX_CONNECTIONS: usize = 64;
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"];

/// One command's proxy, before it starts.
pub(crate) struct Proxy {
    entrance: Entrance,
    relay: Relay,
    /// What the command's programs read in order to use it.
    files: TempDir,
}

enum Entrance {
    /// The child listens at this port in its namespace, and hands the socket over.
    Inside(u16),
    /// The command has the host's network.
    Outside(TcpListener),
    /// It has no network, and the supervisor gives it sockets that are already connected.
    Connector,
}

impl Proxy {
    /// Points the command at it, and grants the command its files.
    pub(super) fn new(
        command: &mut Command,
        policy: &mut Policy,
        method: Method,
        holder: Option<&Holder>,
    ) -> Result<Self> {
        let inside = match (method, holder) {
            (_, Some(holder)) => Entrance::Inside(holder.next_port()),
            (Method::Landlock(_), _) => Entrance::Connector,
            _ => Entrance::Inside(PORT),
        };
        Self::with_entrance(command, policy, inside, holder.is_some(), holder.is_some())
    }

    /// The same for all the commands of a container, which have the same grants.
    pub(crate) fn for_container(command: &mut Command, policy: &mut Policy) -> Result<Self> {
        Self::with_entrance(command, policy, Entrance::Inside(PORT), true, false)
    }

    /// With `is_shared`, commands with other grants are on the same loopback.
    fn with_entrance(
        command: &mut Command,
        policy: &mut Policy,
        inside: Entrance,
        has_loopback: bool,
        is_shared: bool,
    ) -> Result<Self> {
        let folder =
            policy.sandbox.as_ref().map_or_else(env::temp_dir, |sandbox| sandbox.folder.clone());
        let failed = |cause| Error::io("start a proxy in", &folder, &cause);
        let (entrance, port) = match inside {
            _ if policy.network => {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(failed)?;
                listener.set_nonblocking(true).map_err(failed)?;
                let port = listener.local_addr().map_err(failed)?.port();
                (Entrance::Outside(listener), port)
            }
            Entrance::Inside(port) => (inside, port),
            _ => (inside, PORT),
        };
        // Another skill's process, or another user's, could reach a port that is not in the command's own network.
        let password = (policy.network || is_shared).then(password).transpose().map_err(failed)?;
        let user =
            password.as_ref().map(|password| format!("hive:{password}@")).unwrap_or_default();
        let address = format!("http://{user}127.0.0.1:{port}");
        let relay = Relay::new(policy, password.as_deref())?;

        let files =
            fs::create_dir_all(&folder).and_then(|()| TempDir::with_prefix_in("proxy-", &folder));
        let files = files.map_err(failed)?;
        let mut variables: Vec<(&str, OsString)> =
            PROXY_VARIABLES.map(|name| (name, address.clone().into())).into();
        if has_loopback {
            // These are the sandbox's own, unless the host's has been granted under that very name.
            let is_own = |name: &&str| {
                !relay.hosts.iter().any(|host| host.name().trim_matches(['[', ']']) == *name)
            };
            let own: Vec<&str> =
                ["localhost", "127.0.0.1", "::1"].into_iter().filter(is_own).collect();
            variables.extend(["no_proxy", "NO_PROXY"].map(|name| (name, own.join(",").into())));
        }
        variables.extend(node_variables(command, files.path()).map_err(failed)?);
        #[cfg(feature = "secrets")]
        if !policy.secrets.is_empty() {
            variables.extend(authority::variables(files.path())?);
        }
        command.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value)));
        for secret in &policy.secrets {
            command.env.insert(secret.name.clone().into(), secret.placeholder().into());
        }
        policy.read.push(files.path().into());
        Ok(Self { entrance, relay, files })
    }

    /// The port at which the child is to listen, if it is.
    pub(crate) fn port_inside(&self) -> Option<u16> {
        if let Entrance::Inside(port) = self.entrance { Some(port) } else { None }
    }

    pub(super) fn needs_connector(&self) -> bool {
        matches!(self.entrance, Entrance::Connector)
    }

    /// The future serves until it is dropped, which ends its connections too.
    pub(crate) fn start(
        self,
        childs_socket: Option<OwnedFd>,
        group: Arc<Group>,
    ) -> (impl Future<Output = io::Result<()>>, Option<Connector>) {
        let (sender, mut handed) = mpsc::channel(MAX_CONNECTIONS);
        let connector = self.needs_connector().then_some(Connector(sender));
        let Self { entrance, relay, files } = self;
        let listener = match entrance {
            Entrance::Outside(listener) => Some(listener),
            _ => childs_socket.map(TcpListener::from),
        };
        let serve = async move {
            let _files = files;
            let listener = listener.map(tokio::net::TcpListener::from_std).transpose()?;
            let (relay, mut connections) = (Arc::new(relay), JoinSet::new());
            loop {
                if connections.len() >= MAX_CONNECTIONS {
                    connections.join_next().await;
                }
                let client = match &listener {
                    Some(listener) => listener.accept().await?.0,
                    None => tokio::net::TcpStream::from_std(
                        handed.recv().await.ok_or(io::ErrorKind::BrokenPipe)?,
                    )?,
                };
                connections.spawn(Arc::clone(&relay).serve(client, Arc::clone(&group)));
            }
        };
        (serve, connector)
    }
}

/// Makes connections to the proxy, for a command that may make none itself.
pub(crate) struct Connector(mpsc::Sender<TcpStream>);

impl Connector {
    /// The command's end of a new connection.
    pub(super) fn connect(&self, is_nonblocking: bool) -> io::Result<OwnedFd> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let client = TcpStream::connect(listener.local_addr()?)?;
        let (server, peer) = listener.accept()?;
        client.set_nonblocking(is_nonblocking)?;
        server.set_nonblocking(true)?;
        // Another program on this machine may have come first.
        if peer != client.local_addr()? || self.0.try_send(server).is_err() {
            return Err(rustix::io::Errno::NOBUFS.into());
        }
        Ok(client.into())
    }

    /// Whether the start of a `sockaddr_in` names the proxy.
    pub(super) fn is_own(address: [u8; 8]) -> bool {
        address[2..4] == PORT.to_be_bytes() && address[4..] == Ipv4Addr::LOCALHOST.octets()
    }
}

fn password() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

/// Node.js honours the proxy's variables only when asked, and before 22.21 not even then.
fn node_variables(command: &Command, folder: &Path) -> io::Result<[(&'static str, OsString); 2]> {
    let module = folder.join("use_proxy.cjs");
    fs::write(&module, include_str!("proxy/use_proxy.cjs"))?;
    let mut options =
        command.env.get(std::ffi::OsStr::new("NODE_OPTIONS")).cloned().unwrap_or_default();
    options.push(format!(" --require={}", serde_json::json!(module.to_string_lossy())));
    Ok([("NODE_USE_ENV_PROXY", "1".into()), ("NODE_OPTIONS", options)])
}
