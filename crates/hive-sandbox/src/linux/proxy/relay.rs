//! Serves one connection to the proxy.

use std::io;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hive_core::{Error, ErrorKind, Result};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::addresses;
use super::request::Request;
use crate::group::Group;
use crate::{Host, Policy, Secret};

pub(super) struct Relay {
    pub(super) hosts: Vec<Host>,
    /// The command has the whole network, and comes here only for the sake of its secrets.
    is_open: bool,
    #[cfg_attr(not(feature = "secrets"), expect(dead_code, reason = "there are none"))]
    secrets: Vec<Secret>,
    /// The `Proxy-Authorization` that a client must send.
    credentials: Option<Vec<u8>>,
}

impl Relay {
    pub(super) fn new(policy: &Policy, password: Option<&str>) -> Result<Self> {
        let secrets = policy.secrets.clone();
        if !cfg!(feature = "secrets") && !secrets.is_empty() {
            return Err(Error::new(ErrorKind::Unavailable, "a secret needs the feature `secrets`"));
        }
        let hosts =
            policy.hosts.iter().chain(secrets.iter().map(|secret| &secret.host)).cloned().collect();
        let basic =
            |password| format!("Basic {}", BASE64_STANDARD.encode(format!("hive:{password}")));
        Ok(Self {
            hosts,
            is_open: policy.network,
            secrets,
            credentials: password.map(basic).map(Into::into),
        })
    }

    pub(super) async fn serve(
        self: Arc<Self>,
        mut client: TcpStream,
        group: Arc<Group>,
    ) -> io::Result<()> {
        let request = Request::read(&mut client).await?;
        if self.credentials.is_some() && request.credentials != self.credentials {
            return refuse(client, "407 Proxy Authentication Required").await;
        }
        let permitted = if self.is_open {
            Ok(tokio::net::lookup_host(&request.authority).await.into_iter().flatten().collect())
        } else {
            addresses::permitted(&request.authority, &self.hosts).await
        };
        let addresses = match permitted {
            Ok(addresses) => addresses,
            Err(denied) => {
                group.note_denial(|findings| &mut findings.hosts_denied, denied);
                return refuse(client, "403 Host Not Allowed").await;
            }
        };
        let Ok(mut server) = TcpStream::connect(addresses.as_slice()).await else {
            return refuse(client, "502 Bad Gateway").await;
        };
        if request.is_tunnel {
            client.write_all(b"HTTP/1.1 200 Connection Established\r\n\r\n").await?;
        }
        #[cfg(feature = "secrets")]
        if let Some(secrets) = super::secrets::for_host(&self.secrets, &request.authority) {
            return super::secrets::intercept(client, server, request, secrets).await;
        }
        server.write_all(&request.first_bytes).await?;
        tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
    }
}

async fn refuse(mut client: TcpStream, status: &str) -> io::Result<()> {
    let body = format!("Hive's proxy: {status}\n");
    let head = format!(
        "HTTP/1.1 {status}\r\nProxy-Authenticate: Basic realm=\"hive\"\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    client.write_all((head + &body).as_bytes()).await
}
