//! Stands between a command and a secret's host: it puts the value into requests, and masks it in responses.
//!
//! A request's body is left alone, since a host may store what it is sent there, or repeat it in any form.

use std::io::{self, Cursor};
use std::net::SocketAddr;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::stream;
use hive_core::BoxError;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_rustls::rustls::pki_types::ServerName;

use super::addresses::is_public;
use super::authority::Authority;
use super::request::Request;
use crate::{Mask, Secret};

const TLS_HANDSHAKE: u8 = 22;
/// A shorter value would be found all over ordinary responses.
const MIN_MASKED_BYTES: usize = 4;

type Body = UnsyncBoxBody<Bytes, BoxError>;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// The secrets that belong to `host:port`, if any do.
pub(super) fn for_host(secrets: &[Secret], authority: &str) -> Option<Vec<Secret>> {
    let host = authority.parse().ok()?;
    let own: Vec<Secret> =
        secrets.iter().filter(|secret| secret.host.covers(&host)).cloned().collect();
    (!own.is_empty()).then_some(own)
}

pub(super) async fn intercept(
    client: TcpStream,
    server: TcpStream,
    request: Request,
    mut secrets: Vec<Secret>,
) -> io::Result<()> {
    let Request { authority, is_tunnel, mut first_bytes, .. } = request;
    let (mut reader, writer) = client.into_split();
    if first_bytes.is_empty() {
        first_bytes.push(reader.read_u8().await?);
    }
    let is_secure = first_bytes[0] == TLS_HANDSHAKE;
    let mut client: Box<dyn Stream> =
        Box::new(tokio::io::join(Cursor::new(first_bytes).chain(reader), writer));
    let name =
        authority.rsplit_once(':').map_or("", |(name, _)| name).trim_matches(['[', ']']).to_owned();
    let address = server.peer_addr()?;
    if is_secure {
        let acceptor = Authority::get()?.acceptor(&name).map_err(io::Error::other)?;
        client = Box::new(acceptor.accept(client).await?);
    } else if is_public(address.ip()) {
        // A script must not be able to have a key sent across the internet in the clear.
        secrets.retain(|secret| secret.host.has_port() && address.port() != 443);
    }
    let default_port = if is_secure { ":443" } else { ":80" };
    let host = HeaderValue::from_str(authority.strip_suffix(default_port).unwrap_or(&authority))
        .map_err(io::Error::other)?;
    let upstream = Arc::new(Upstream {
        name,
        host,
        address,
        is_secure,
        secrets,
        unused: Mutex::new(Some(server)),
        connections: Mutex::default(),
    });
    let service = service_fn(move |request| {
        let upstream = Arc::clone(&upstream);
        async move { upstream.forward(request).await.or_else(|cause| bad_gateway(&cause)) }
    });
    let mut server = hyper::server::conn::http1::Builder::new();
    // Outside a tunnel, the client's next request may be for another host.
    server.keep_alive(is_tunnel).half_close(true);
    server.serve_connection(TokioIo::new(client), service).await.map_err(io::Error::other)
}

struct Upstream {
    name: String,
    /// It replaces the client's `Host`, which could name another site at the same address.
    host: HeaderValue,
    address: SocketAddr,
    is_secure: bool,
    secrets: Vec<Secret>,
    unused: Mutex<Option<TcpStream>>,
    connections: Mutex<JoinSet<hyper::Result<()>>>,
}

impl Upstream {
    async fn forward(
        &self,
        mut request: hyper::Request<Incoming>,
    ) -> Result<Response<Body>, BoxError> {
        let mask = self.fill_in(&mut request)?;
        let has_body = request.method() != Method::HEAD;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(self.connect().await?)).await?;
        {
            let mut connections = self.connections.lock();
            while connections.try_join_next().is_some() {}
            connections.spawn(connection);
        }
        let (mut head, body) = sender.send_request(request).await?.into_parts();
        // It holds the server's own words for the status.
        head.extensions.clear();
        if has_body {
            head.headers.remove(header::CONTENT_LENGTH);
        }
        for value in head.headers.values_mut() {
            *value = HeaderValue::from_bytes(&mask.apply_to_bytes(value.as_bytes()))?;
        }
        Ok(Response::from_parts(head, masked(body, mask)))
    }

    async fn connect(&self) -> Result<Box<dyn Stream>, BoxError> {
        let unused = self.unused.lock().take();
        let stream = match unused {
            Some(stream) => stream,
            None => TcpStream::connect(self.address).await?,
        };
        if !self.is_secure {
            return Ok(Box::new(stream));
        }
        let name = ServerName::try_from(self.name.clone())?;
        Ok(Box::new(Authority::get()?.connector.connect(name, stream).await?))
    }

    /// Replaces the placeholders, and gives a mask for each form in which a value is sent.
    fn fill_in(&self, request: &mut hyper::Request<Incoming>) -> Result<Mask, BoxError> {
        let escaped = |value: &str| utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
        let fill = |text: &str, encode: &dyn Fn(&str) -> String| {
            let mut text = text.to_owned();
            for secret in &self.secrets {
                text = text.replace(&secret.placeholder(), &encode(&secret.value));
            }
            text
        };
        let mut forms: Vec<String> = self
            .secrets
            .iter()
            .flat_map(|secret| {
                let quoted = serde_json::Value::from(secret.value.as_str()).to_string();
                [
                    secret.value.clone(),
                    escaped(&secret.value),
                    quoted[1..quoted.len() - 1].to_owned(),
                ]
            })
            .collect();
        let query = request.uri().query().map(|query| format!("?{}", fill(query, &escaped)));
        *request.uri_mut() =
            format!("{}{}", request.uri().path(), query.unwrap_or_default()).parse()?;

        let headers = request.headers_mut();
        for value in headers.values_mut() {
            let Ok(text) = value.to_str() else { continue };
            let basic = text
                .strip_prefix("Basic ")
                .and_then(|pair| String::from_utf8(BASE64_STANDARD.decode(pair).ok()?).ok());
            let filled = match basic {
                Some(pair) => {
                    let encoded = BASE64_STANDARD.encode(fill(&pair, &str::to_owned));
                    forms.push(encoded.clone());
                    format!("Basic {encoded}")
                }
                None => fill(text, &str::to_owned),
            };
            *value = HeaderValue::from_str(&filled)?;
        }
        headers.insert(header::HOST, self.host.clone());
        // What is compressed, or is no longer HTTP, could not be masked.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        headers.remove(header::TE);
        headers.remove(header::UPGRADE);
        Ok(Mask::new(forms.into_iter().filter(|form| form.len() >= MIN_MASKED_BYTES)))
    }
}

/// Each part is passed on as it comes, but for an end that may be the start of a secret.
fn masked(body: Incoming, mask: Mask) -> Body {
    let parts = stream::try_unfold((Some(body), Vec::new()), move |(body, mut held)| {
        let mask = mask.clone();
        async move {
            let Some(mut body) = body else { return Ok(None) };
            let frame = body.frame().await.transpose()?;
            held.extend(frame.as_ref().and_then(Frame::data_ref).into_iter().flatten());
            let rest =
                held.split_off(if frame.is_some() { mask.settled(&held) } else { held.len() });
            let part = Frame::data(Bytes::from(mask.apply_to_bytes(&held).into_owned()));
            Ok(Some((part, (frame.map(|_| body), rest))))
        }
    });
    StreamBody::new(parts).boxed_unsync()
}

fn bad_gateway(cause: &BoxError) -> Result<Response<Body>, hyper::http::Error> {
    let body = format!("Hive's proxy: {cause}\n").map_err(|never| match never {});
    // Many clients show only the status line.
    let reason = hyper::ext::ReasonPhrase::try_from(format!("Bad Gateway, for {cause}"));
    let response = Response::builder().status(StatusCode::BAD_GATEWAY);
    (if let Ok(reason) = reason { response.extension(reason) } else { response })
        .body(body.boxed_unsync())
}
