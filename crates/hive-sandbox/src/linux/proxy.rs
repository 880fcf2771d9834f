//! The only way out of a command's own network: an HTTP proxy to the listed hosts.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::{Position, Url};

use crate::Host;
use crate::group::Group;

const MAX_CONNECTIONS: usize = 64;
const MAX_HEAD_BYTES: usize = 64 * 1024;
const MAX_DENIALS_KEPT: usize = 5;

/// Serves until it is dropped, which ends its connections too.
pub(super) async fn serve(socket: OwnedFd, hosts: Vec<Host>, group: Arc<Group>) -> io::Result<()> {
    let listener = TcpListener::from_std(socket.into())?;
    let (hosts, mut connections) = (Arc::<[Host]>::from(hosts), JoinSet::new());
    loop {
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let (client, _) = listener.accept().await?;
        connections.spawn(relay(client, Arc::clone(&hosts), Arc::clone(&group)));
    }
}

async fn relay(mut client: TcpStream, hosts: Arc<[Host]>, group: Arc<Group>) -> io::Result<()> {
    let request = Request::read(&mut client).await?;
    let addresses = match permitted(&request.authority, &hosts).await {
        Ok(addresses) => addresses,
        Err(denied) => {
            group.note(|findings| {
                let kept = &mut findings.hosts_denied;
                if kept.len() < MAX_DENIALS_KEPT && !kept.contains(&denied) {
                    kept.push(denied);
                }
            });
            return refuse(client, "403 Host Not Allowed").await;
        }
    };
    let Ok(mut server) = TcpStream::connect(addresses.as_slice()).await else {
        return refuse(client, "502 Bad Gateway").await;
    };
    if request.is_tunnel {
        client.write_all(b"HTTP/1.1 200 Connection Established\r\n\r\n").await?;
    }
    server.write_all(&request.first_bytes).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

async fn refuse(mut client: TcpStream, status: &str) -> io::Result<()> {
    client
        .write_all(
            format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\nHive's proxy: {status}\n")
                .as_bytes(),
        )
        .await
}

/// The addresses to dial, or else what the list lacks. The name is resolved once, here, so that
/// the addresses which were checked are the ones that are used.
async fn permitted(authority: &str, hosts: &[Host]) -> Result<Vec<SocketAddr>, String> {
    let is_listed =
        |name: &str| name.parse().is_ok_and(|it| hosts.iter().any(|host| host.covers(&it)));
    if !is_listed(authority) {
        return Err(authority.to_owned());
    }
    let found: Vec<SocketAddr> =
        tokio::net::lookup_host(authority).await.into_iter().flatten().collect();
    let is_open = |address: &SocketAddr| {
        let is_named = authority.starts_with("localhost:") && address.ip().is_loopback();
        is_named || is_public(address.ip()) || is_listed(&address.to_string())
    };
    match found.iter().copied().partition::<Vec<_>, _>(is_open) {
        (open, closed) if open.is_empty() && !closed.is_empty() => Err(closed[0].to_string()),
        (open, _) => Ok(open),
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
        ),
        // Global unicast, less the two ranges that wrap an IPv4 address.
        IpAddr::V6(address) => match address.segments() {
            [0x2002, ..] | [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

struct Request {
    /// `host:port`.
    authority: String,
    is_tunnel: bool,
    /// What the server gets before the two are joined.
    first_bytes: Vec<u8>,
}

impl Request {
    async fn read(client: &mut TcpStream) -> io::Result<Self> {
        let mut received = Vec::with_capacity(4096);
        while received.len() < MAX_HEAD_BYTES && client.read_buf(&mut received).await? > 0 {
            let mut headers = [httparse::EMPTY_HEADER; 128];
            let mut head = httparse::Request::new(&mut headers);
            if let httparse::Status::Complete(length) =
                head.parse(&received).map_err(io::Error::other)?
            {
                return Self::new(&head, &received[length..])
                    .ok_or(io::ErrorKind::InvalidData.into());
            }
        }
        Err(io::ErrorKind::InvalidData.into())
    }

    fn new(head: &httparse::Request<'_, '_>, rest: &[u8]) -> Option<Self> {
        let (method, target) = (head.method?, head.path?);
        let is_tunnel = method == "CONNECT";
        let url =
            Url::parse(&if is_tunnel { format!("http://{target}") } else { target.into() }).ok()?;
        let authority = format!("{}:{}", url.host_str()?, url.port_or_known_default()?);
        let mut first_bytes = Vec::new();
        if !is_tunnel {
            // One request for each connection, since the client's next may be for another host.
            let (path, host) = (
                &url[Position::BeforePath..Position::AfterQuery],
                &url[Position::BeforeHost..Position::AfterPort],
            );
            first_bytes.extend(
                format!("{method} {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n")
                    .bytes(),
            );
            let is_replaced = |name: &str| {
                ["host", "connection", "proxy-connection"]
                    .iter()
                    .any(|it| name.eq_ignore_ascii_case(it))
            };
            for header in head.headers.iter().filter(|header| !is_replaced(header.name)) {
                first_bytes.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
            first_bytes.extend(b"\r\n");
        }
        first_bytes.extend(rest);
        (url.scheme() == "http").then_some(Self { authority, is_tunnel, first_bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_global_addresses_are_public() {
        let closed = "127.0.0.1 10.1.1.1 169.254.169.254 172.31.0.1 100.64.0.1 0.0.0.0 ::1 fd00::1 ::ffff:10.0.0.1 2002:a00:1::";
        assert!(closed.split(' ').all(|it| !is_public(it.parse().unwrap())));
        assert!(
            "172.32.0.1 203.0.113.7 2001:db8::1"
                .split(' ')
                .all(|it| is_public(it.parse().unwrap()))
        );
    }

    #[tokio::test]
    async fn a_listed_name_does_not_open_the_private_address_behind_it() {
        // The resolver itself reads this name as 127.0.0.1, and asks no server.
        let permitted = async |hosts: &[&str]| {
            permitted("127.1:80", &hosts.iter().map(|it| it.parse().unwrap()).collect::<Vec<_>>())
                .await
        };
        assert_eq!(permitted(&["127.1"]).await, Err("127.0.0.1:80".into()));
        assert_eq!(
            permitted(&["127.1", "127.0.0.1"]).await,
            Ok(vec!["127.0.0.1:80".parse().unwrap()])
        );
    }
}
