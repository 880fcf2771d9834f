//! genai's errors as Hive's. Its own texts can hold the whole prompt, so none is passed on as it is.

use std::time::{Duration, SystemTime};

use genai::webc;
use hive_core::text::{one_line, shorten};
use hive_core::{Error, ErrorKind, Message, Prompt};
use serde_json::Value;

use super::Provider;

const NOT_UNDERSTOOD: &str = "its answer is not in the provider's format";
const LATER: &str = "try again later";
const CHECK_ADDRESS: &str = "check the model's name and the base URL";

/// What the providers, vLLM and llama.cpp say of a prompt that is too long, in lower case.
const OVERFLOWS: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "prompt is too long",
    "input is too long",
    "input token count",
    "too many tokens",
];

/// A provider's message that shares this many bytes with the prompt quotes it.
const QUOTE_BYTES: usize = 24;

struct Failure {
    what: String,
    /// The provider's own words.
    said: String,
    hint: &'static str,
    kind: ErrorKind,
    retry_after: Option<Duration>,
}

impl Provider {
    pub(super) fn failure(&self, error: &genai::Error, prompt: Option<&Prompt>) -> Error {
        let Failure { what, mut said, hint, kind, retry_after } = describe(error);
        // Some providers quote a wrong key back.
        if let Ok(Some(key)) = self.spec.key(self.vendor)
            && key.len() >= 4
        {
            said = said.replace(&key, "***");
        }
        let said =
            Some(shorten(&said, 400)).filter(|said| !prompt.is_some_and(|it| quotes(said, it)));
        let said = said.map_or("(its message quotes the prompt)".into(), |it| one_line(&it));
        let origin = self.endpoint.origin().ascii_serialization();
        let error =
            Error::new(kind, format!("{} at {origin} failed: {what}{said}", self.spec.name()));
        retry_after.into_iter().fold(error.with_hint(hint), Error::transient)
    }
}

impl Failure {
    fn lasting(said: impl Into<String>, hint: &'static str) -> Self {
        Self {
            what: String::new(),
            said: said.into(),
            hint,
            kind: ErrorKind::Model,
            retry_after: None,
        }
    }

    fn passing(said: String, hint: &'static str) -> Self {
        Self { retry_after: Some(Duration::ZERO), ..Self::lasting(said, hint) }
    }
}

fn describe(error: &genai::Error) -> Failure {
    use genai::Error::{
        AdapterNotSupported, ChatResponse, ClientBuildFail, HttpError, StreamParse, WebModelCall,
        WebStream,
    };
    match error {
        HttpError { status, body, .. }
        | WebModelCall {
            webc_error: webc::Error::ResponseFailedStatus { status, body, .. }, ..
        } => {
            let said =
                serde_json::from_str(body).map_or_else(|_| body.clone(), |it| message_in(&it));
            let is_too_long = OVERFLOWS.iter().any(|it| body.to_lowercase().contains(it));
            let failure = match status.as_u16() {
                401 | 403 => Failure::lasting(said, "check the key"),
                429 if body.contains("insufficient_quota") => {
                    Failure::lasting(said, "check the account's credit")
                }
                408 | 409 | 429 | 500.. => Failure {
                    retry_after: Some(asked_wait(error).unwrap_or_default()),
                    ..Failure::lasting(said, LATER)
                },
                code if code == 413 || is_too_long => Failure {
                    kind: ErrorKind::ContextOverflow,
                    ..Failure::lasting(said, "send less, or pass long material as a file")
                },
                _ => Failure::lasting(said, CHECK_ADDRESS),
            };
            Failure { what: format!("HTTP {status}: "), ..failure }
        }
        WebModelCall { webc_error: webc::Error::Reqwest(cause), .. } => unreachable_because(cause),
        // In a stream, an HTTP error arrives wrapped in another.
        WebStream { error, .. } => {
            error.downcast_ref().map_or_else(|| unreachable_because(&**error), describe)
        }
        ChatResponse { body, .. } => Failure::passing(message_in(body), LATER),
        ClientBuildFail { cause } => {
            Failure::lasting(cause, "install the system's CA certificates")
        }
        // This is how genai reports that the AWS chain found no credentials.
        AdapterNotSupported { feature, .. } => Failure::lasting(feature, "check the credentials"),
        StreamParse { serde_error, .. } if serde_error.to_string().starts_with("missing field") => {
            Failure::lasting(format!("{NOT_UNDERSTOOD}: {serde_error}"), CHECK_ADDRESS)
        }
        _ => Failure::lasting(NOT_UNDERSTOOD, CHECK_ADDRESS),
    }
}

/// `Retry-After` is in seconds or a date, and OpenAI and Azure also give milliseconds.
fn asked_wait(error: &genai::Error) -> Option<Duration> {
    let header = |name| error.headers()?.get(name)?.to_str().ok();
    let number = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(name)?.trim().parse::<f64>().ok()? / per_second).ok()
    };
    let date = || {
        httpdate::parse_http_date(header("retry-after")?)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(date)
}

fn quotes(said: &str, prompt: &Prompt) -> bool {
    let starts = (0..said.len()).step_by(QUOTE_BYTES / 4).map(|at| said.floor_char_boundary(at));
    let mut pieces =
        starts.filter_map(|at| said.get(at..said.ceil_char_boundary(at + QUOTE_BYTES)));
    let short_messages =
        prompt.messages.iter().map(Message::text).filter(|it| it.len() >= QUOTE_BYTES / 3);
    short_messages.into_iter().any(|it| said.contains(it))
        || pieces.any(|it| it.len() >= QUOTE_BYTES && prompt.contains(it))
}

fn message_in(body: &Value) -> String {
    let places = [&body["error"]["message"], &body["message"], &body["error"], body];
    places.into_iter().find_map(Value::as_str).map_or_else(|| body.to_string(), str::to_owned)
}

/// The innermost cause, such as "Connection refused". The outer ones hold the whole URL.
fn unreachable_because(mut cause: &dyn std::error::Error) -> Failure {
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    Failure::passing(cause.to_string(), "check that the server is running and can be reached")
}
