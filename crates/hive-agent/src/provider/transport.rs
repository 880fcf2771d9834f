//! Sends a request, and reads its answer within a limit.

use std::sync::Arc;
use std::time::Duration;

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use hive_core::{Event, Events};
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Client, Request, RequestBuilder, Response, redirect};
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::sync::OnceCell;
use url::Url;

use super::{Answer, Failure, Format, Outgoing, Provider, Vendor};

/// A stream spends a few hundred bytes on each token, so this holds some 200,000 of them.
pub(super) const MAX_ANSWER_BYTES: usize = 64 * 1024 * 1024;
const MAX_ERROR_BYTES: usize = 1024 * 1024;
const MAX_REDIRECTS: usize = 5;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// A pool of HTTP connections, which clones share. It holds no key.
// Making a client reads the system's certificates, which a model that is never used can skip.
#[derive(Clone, Default)]
pub(crate) struct Connections(Arc<OnceCell<Client>>);

impl Connections {
    async fn client(&self) -> Result<&Client, Failure> {
        // reqwest would send a key in a vendor's own header on to another host.
        let same_origin = redirect::Policy::custom(|attempt| {
            let earlier = attempt.previous();
            let stays = earlier.iter().all(|url| url.origin() == attempt.url().origin());
            if stays && earlier.len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
        });
        let builder = Client::builder()
            .redirect(same_origin)
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(concat!("hive/", env!("CARGO_PKG_VERSION")));
        let client = self.0.get_or_try_init(|| async { builder.build() }).await;
        client.map_err(|cause| Failure::no_client(&cause))
    }
}

impl Provider {
    /// Reads the answer into `answer`, and gives its text to `events` as it comes.
    pub(super) async fn send(
        &self,
        request: &Outgoing<'_>,
        key: Option<&str>,
        answer: &mut Answer,
        events: Option<&Events>,
    ) -> Result<(), Failure> {
        let format = request.attempt.format;
        let response = self.post(format.url(request), &format.body(request), key).await?;
        let mut reader = Reader { format, answer, events };
        let content_type = response.headers().get(CONTENT_TYPE);
        let content_type = content_type.and_then(|value| value.to_str().ok());
        let is_json = content_type.is_some_and(|value| value.starts_with("application/json"));
        let is_page = content_type.is_some_and(|value| value.starts_with("text/html"));
        match format {
            _ if is_page => Err(Failure::not_understood()),
            Format::Ollama if events.is_some() => reader.lines(response).await,
            // An error comes whole even where a stream was asked for, and so do some servers' answers.
            _ if events.is_none() || is_json => reader.whole(response).await,
            Format::Bedrock => reader.frames(response).await,
            _ => reader.server_events(response).await,
        }
    }

    /// A response with a status of success, whose body is yet to be read.
    pub(super) async fn post(
        &self,
        url: Url,
        body: &Value,
        key: Option<&str>,
    ) -> Result<Response, Failure> {
        let client = self.connections.client().await?;
        let request = self.authorize(client.post(url).json(body), key).await?;
        let response =
            client.execute(request).await.map_err(|cause| Failure::unreachable(&cause))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let headers = response.headers().clone();
        let body = read_whole(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        Err(Failure::refused(status, &headers, &body))
    }

    async fn authorize(
        &self,
        mut builder: RequestBuilder,
        key: Option<&str>,
    ) -> Result<Request, Failure> {
        if self.vendor == Vendor::Anthropic {
            builder = builder.header("anthropic-version", "2023-06-01");
        }
        if let Some(key) = key {
            let mut value = HeaderValue::from_str(key).map_err(|_| Failure::malformed_key())?;
            value.set_sensitive(true);
            builder = match self.vendor.key_header() {
                Some(name) => builder.header(name, value),
                None => builder.bearer_auth(key),
            };
        }
        let mut http = builder.build().map_err(|cause| Failure::unreachable(&cause))?;
        if self.vendor == Vendor::Bedrock && key.is_none() && self.spec.may_sign() {
            self.signer.sign(&mut http, !self.spec.has_base_url()).await?;
        }
        Ok(http)
    }
}

/// Cuts a response into the JSON documents that its format reads.
struct Reader<'a> {
    format: Format,
    answer: &'a mut Answer,
    events: Option<&'a Events>,
}

impl Reader<'_> {
    async fn whole(&mut self, response: Response) -> Result<(), Failure> {
        self.read(&read_json(response).await?)?;
        if !self.answer.has_begun {
            return Err(Failure::not_understood());
        }
        self.answer.is_whole = true;
        Ok(())
    }

    async fn server_events(&mut self, response: Response) -> Result<(), Failure> {
        // Some servers leave out the empty line that ends the last event.
        let end = futures::stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
        let mut events = SseStream::from_bytes_stream(body(response, MAX_ANSWER_BYTES).chain(end));
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| match error {
                sse_stream::Error::Body(cause) => {
                    cause.downcast().map_or_else(|_| Failure::closed(), |failure| *failure)
                }
                _ => Failure::not_understood(),
            })?;
            match event.data.as_deref().map(str::trim) {
                None | Some("") => {}
                Some("[DONE]") => {
                    self.answer.is_whole |= self.format == Format::Chat;
                    break;
                }
                Some(data) => self.read(&parse_event(data.as_bytes())?)?,
            }
        }
        Ok(())
    }

    async fn lines(&mut self, response: Response) -> Result<(), Failure> {
        let end = futures::stream::iter([Ok(Bytes::from_static(b"\n"))]);
        let mut chunks = body(response, MAX_ANSWER_BYTES).chain(end);
        let mut line = Vec::new();
        while let Some(chunk) = chunks.try_next().await? {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") && !line.trim_ascii().is_empty() {
                    self.read(&parse_event(&std::mem::take(&mut line))?)?;
                }
            }
        }
        Ok(())
    }

    /// AWS's binary event stream. Each event is read as an object with its type as the only key.
    async fn frames(&mut self, response: Response) -> Result<(), Failure> {
        let mut chunks = body(response, MAX_ANSWER_BYTES);
        let mut decoder = MessageFrameDecoder::new();
        let mut buffer = bytes::BytesMut::new();
        while let Some(chunk) = chunks.try_next().await? {
            buffer.extend_from_slice(&chunk);
            while let DecodedFrame::Complete(frame) =
                decoder.decode_frame(&mut buffer).map_err(|_| Failure::not_understood())?
            {
                let header = |name: &str| {
                    let header = frame.headers().iter().find(|it| it.name().as_str() == name)?;
                    Some(header.value().as_string().ok()?.as_str())
                };
                let payload = parse(frame.payload()).unwrap_or_default();
                self.read(&match header(":event-type") {
                    Some(kind) => json!({ kind: payload }),
                    None => json!({ "error": {
                        "type": header(":exception-type").or(header(":error-code")),
                        "message": payload["message"].as_str().or(header(":error-message")),
                    } }),
                })?;
            }
        }
        Ok(())
    }

    fn read(&mut self, document: &Value) -> Result<(), Failure> {
        if let Some(failure) = Failure::reported_in(document) {
            return Err(failure);
        }
        let known = self.answer.text().len();
        self.format.read(document, self.answer)?;
        let text = &self.answer.text()[known..];
        if let Some(events) = self.events.filter(|_| !text.is_empty()) {
            events.emit(Event::Text { text: text.to_owned() });
        }
        Ok(())
    }
}

/// The body's chunks, and then a failure if they pass the limit.
fn body(response: Response, limit: usize) -> impl Stream<Item = Result<Bytes, Failure>> + Unpin {
    let mut size = 0;
    Box::pin(response.bytes_stream()).map(move |chunk| {
        let chunk = chunk.map_err(|_| Failure::closed())?;
        size += chunk.len();
        if size > limit { Err(Failure::too_large()) } else { Ok(chunk) }
    })
}

async fn read_whole(response: Response, limit: usize) -> Result<Vec<u8>, Failure> {
    let mut chunks = body(response, limit);
    let mut whole = Vec::new();
    while let Some(chunk) = chunks.try_next().await? {
        whole.extend_from_slice(&chunk);
    }
    Ok(whole)
}

pub(super) async fn read_json(response: Response) -> Result<Value, Failure> {
    parse(&read_whole(response, MAX_ANSWER_BYTES).await?)
}

fn parse(json: &[u8]) -> Result<Value, Failure> {
    serde_json::from_slice(json).map_err(|_| Failure::not_understood())
}

fn parse_event(json: &[u8]) -> Result<Value, Failure> {
    serde_json::from_slice(json)
        .map_err(|fault| if fault.is_eof() { Failure::closed() } else { Failure::not_understood() })
}
