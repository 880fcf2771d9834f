//! The first request on a connection to the proxy.

use std::io;

use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use url::{Position, Url};

const MAX_HEAD_BYTES: usize = 64 * 1024;

pub(super) struct Request {
    /// `host:port`.
    pub(super) authority: String,
    pub(super) is_tunnel: bool,
    /// Its `Proxy-Authorization`.
    pub(super) credentials: Option<Vec<u8>>,
    /// What the server gets before the two are joined.
    pub(super) first_bytes: Vec<u8>,
}

impl Request {
    pub(super) async fn read(client: &mut TcpStream) -> io::Result<Self> {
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
                ["host", "connection", "proxy-connection", "proxy-authorization"]
                    .iter()
                    .any(|it| name.eq_ignore_ascii_case(it))
            };
            for header in head.headers.iter().filter(|header| !is_replaced(header.name)) {
                first_bytes.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
            first_bytes.extend(b"\r\n");
        }
        first_bytes.extend(rest);
        let credentials = head
            .headers
            .iter()
            .find(|header| header.name.eq_ignore_ascii_case("proxy-authorization"));
        let credentials = credentials.map(|header| header.value.to_vec());
        (url.scheme() == "http").then_some(Self { authority, is_tunnel, credentials, first_bytes })
    }
}
