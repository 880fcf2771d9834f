//! Why a request failed, and what to do about it.

use std::fmt;
use std::time::{Duration, SystemTime};

use hive_core::text::{one_line, shorten};
use hive_core::{Error, ErrorKind, Message, Prompt};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Provider;
use super::transport::MAX_ANSWER_BYTES;

const MAX_MESSAGE_CHARACTERS: usize = 600;
/// A provider's message that shares this many bytes with the prompt quotes it.
const QUOTE_BYTES: usize = 24;

const NOT_UNDERSTOOD: &str = "its answer is not in the provider's format";
const CHECK_ADDRESS: &str = "check the model's name and the base URL";
const CHECK_KEY: &str = "check the key";
const CHECK_CREDIT: &str = "check the account's credit";
const LATER: &str = "try again later";

// What providers and local servers say, in lower case.
const NO_CREDIT: &[&str] = &["insufficient_quota", "credit balance", "insufficient balance"];
const MALFORMED_CALL: &[&str] = &["tool_use_failed", "output_parse_failed", "parsing tool call"];
const RESPONSES_ONLY: &[&str] = &["v1/responses", "responses api", "operation does not work"];
const REASONING: &[&str] = &[
    "signature",
    "thinking",
    "encrypted",
    "reasoning_content",
    "reasoning_details",
    "reasoning item",
];
const MEDIA: &[&str] = &[
    "image",
    "vision",
    "modal",
    "pdf",
    "document",
    "'file'",
    "`file`",
    "file_data",
    "content[]",
    "content type",
    "content must be",
    "message format",
];
const TOO_MANY_IMAGES: &[&str] =
    &["too many images", "image(s) may be provided", "number of images", "only supports one image"];
const FILTERED: &[&str] = &[
    "content_filter",
    "content_policy",
    "content policy",
    "management policy",
    "safety",
    "inappropriate",
];

/// Words in a refusal, and the hint that fits them. The first that matches counts.
const HINTS: &[(&[&str], &str)] = &[
    (&["api key", "api_key"], CHECK_KEY),
    (RESPONSES_ONLY, "set the model's `api` to responses"),
    (&["temperature"], "change or remove `temperature`"),
    (
        &["effort", "thinking_level", "thinking level", "support thinking"],
        "change or remove `reasoning_effort`",
    ),
    (
        &[
            "max_tokens",
            "maxtokens",
            "max_completion_tokens",
            "max_output_tokens",
            "maxoutputtokens",
        ],
        "set a `max_tokens` that the model allows",
    ),
    (&["support tool", "support function"], "use a model that can call tools"),
    (FILTERED, "reword the request"),
    (&["model_not_found", "invalid model", "model identifier", "model not exist"], CHECK_ADDRESS),
];

#[derive(Debug)]
pub(super) struct Failure {
    /// What the status was or, for an error under HTTP 200, would have been.
    status: Option<u16>,
    /// What goes in front of the message.
    heading: String,
    message: String,
    /// The provider's whole error in lower case, since its codes say more than its message.
    details: String,
    hint: Option<&'static str>,
    kind: ErrorKind,
    retry_after: Option<Duration>,
}

impl Failure {
    fn new(message: impl Into<String>, hint: &'static str) -> Self {
        Self {
            status: None,
            heading: String::new(),
            message: message.into(),
            details: String::new(),
            hint: Some(hint),
            kind: ErrorKind::Model,
            retry_after: None,
        }
    }

    fn transient(message: impl Into<String>, hint: &'static str) -> Self {
        Self { retry_after: Some(Duration::ZERO), ..Self::new(message, hint) }
    }

    pub(super) fn not_understood() -> Self {
        Self::new(NOT_UNDERSTOOD, CHECK_ADDRESS)
    }

    pub(super) fn not_understood_for(fault: &serde_json::Error) -> Self {
        Self::new(format!("{NOT_UNDERSTOOD}: {fault}"), CHECK_ADDRESS)
    }

    pub(super) fn too_large() -> Self {
        let message = format!("its answer is larger than {} MiB", MAX_ANSWER_BYTES >> 20);
        Self::new(message, "check the base URL, or set `max_tokens`")
    }

    pub(super) fn closed() -> Self {
        Self::transient("the connection closed before the answer was whole", "try again")
    }

    /// Some providers hold back a call that they cannot parse, so the model cannot be told of it.
    pub(super) fn malformed_call() -> Self {
        Self::transient("the model wrote a malformed tool call", "try again")
    }

    pub(super) fn aborted(reason: &str) -> Self {
        Self::transient(format!("it stopped the answer: {reason}"), LATER)
    }

    pub(super) fn blocked(reason: &str) -> Self {
        Self::new(format!("it blocked the prompt: {reason}"), "reword the request")
    }

    pub(super) fn malformed_key() -> Self {
        Self::new("the key has a character that no header can hold", CHECK_KEY)
    }

    pub(super) fn no_credentials(cause: &str) -> Self {
        let hint = "set AWS_BEARER_TOKEN_BEDROCK, or check the AWS credentials";
        Self { kind: ErrorKind::Config, ..Self::new(format!("cannot sign for AWS: {cause}"), hint) }
    }

    pub(super) fn no_client(cause: &reqwest::Error) -> Self {
        Self::new(innermost(cause), "install the system's CA certificates")
    }

    pub(super) fn unreachable(cause: &reqwest::Error) -> Self {
        Self::transient(innermost(cause), "check that the server is running and can be reached")
    }

    /// A response whose status is not a success.
    pub(super) fn refused(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let text = || String::from_utf8_lossy(body).into_owned().into();
        let body = serde_json::from_slice(body).unwrap_or_else(|_| text());
        let mut failure = Self::classify(status.as_u16(), &body);
        let reason = status.canonical_reason().map(|reason| format!(" {reason}"));
        failure.heading = format!("HTTP {}{}: ", status.as_u16(), reason.unwrap_or_default());
        if failure.retry_after.is_some() {
            failure.retry_after = wait_in_headers(headers).or(failure.retry_after);
        }
        failure
    }

    /// The error in a document that came under HTTP 200, if it holds one.
    pub(super) fn reported_in(document: &Value) -> Option<Self> {
        let places =
            [&document["error"], &document["response"]["error"], &document["choices"][0]["error"]];
        let is_error = document["type"] == "error" || document["object"] == "error";
        let is_set = |place: &&Value| {
            place.as_object().is_some_and(|fields| !fields.is_empty())
                || place.as_str().is_some_and(|text| !text.is_empty())
        };
        let error = places.into_iter().find(is_set).or(is_error.then_some(document))?;
        Some(Self::classify(implied_status(error), error))
    }

    fn classify(status: u16, body: &Value) -> Self {
        let mut failure = Self::new(message_in(body), LATER);
        failure.status = Some(status);
        failure.details = body.to_string().to_lowercase();
        match status {
            401 | 403 => failure.hint = Some("check the key, and that it may use this model"),
            _ if status == 402 || failure.mentions(NO_CREDIT) => failure.hint = Some(CHECK_CREDIT),
            _ if failure.mentions(MALFORMED_CALL) => {
                failure.hint = Some("try again");
                failure.retry_after = Some(Duration::ZERO);
            }
            _ if status == 413 || status != 429 && Error::means_overflow(&failure.details) => {
                failure.kind = ErrorKind::ContextOverflow;
                failure.hint = Some("send less, or pass long material as a file");
            }
            408 | 409 | 424 | 429 | 500.. => {
                failure.retry_after = Some(wait_in_body(body).unwrap_or_default());
            }
            _ => {
                let fitting = HINTS.iter().find(|(words, _)| failure.mentions(words));
                let is_misplaced = matches!(status, 300..400 | 404 | 405);
                failure.hint = fitting.map(|it| it.1).or(is_misplaced.then_some(CHECK_ADDRESS));
            }
        }
        failure
    }

    fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.details.contains(word))
    }

    /// Whether something in the request was not taken. llama.cpp says so with a 500.
    fn is_rejection(&self) -> bool {
        matches!(self.status, Some(400 | 404 | 415 | 422 | 500)) && self.kind == ErrorKind::Model
    }

    pub(super) fn asks_for_responses(&self) -> bool {
        self.is_rejection() && self.mentions(RESPONSES_ONLY)
    }

    pub(super) fn refuses_reasoning(&self) -> bool {
        self.is_rejection() && self.mentions(REASONING)
    }

    /// Providers refuse a schema in too many ways to list.
    pub(super) fn refuses_tool_choice(&self, has_schema: bool) -> bool {
        let words = ["tool_choice", "toolchoice", "tool choice", "function calling mode"];
        self.is_rejection() && (has_schema || self.mentions(&words))
    }

    pub(super) fn refuses_media(&self) -> bool {
        // A 500 that merely has one of the words may pass, and must not cost the model its sight.
        let is_lasting = self.retry_after.is_none() || self.mentions(&["support", "missing data"]);
        self.is_rejection() && is_lasting && self.mentions(MEDIA) && !self.mentions(FILTERED)
    }

    pub(super) fn refuses_so_many(&self) -> bool {
        self.is_rejection() && self.mentions(TOO_MANY_IMAGES)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl Provider {
    /// The failure as an error that can be logged: it holds neither the key nor a part of the prompt.
    pub(super) fn error(&self, failure: &Failure, prompt: &Prompt) -> Error {
        let mut message = failure.message.clone();
        if let Ok(Some(key)) = self.spec.key(self.vendor)
            && key.len() >= 4
        {
            message = message.replace(&key, "***");
        }
        message = shorten(&message, MAX_MESSAGE_CHARACTERS).into_owned();
        if failure.status.is_some() {
            message = without_quotes(&message, prompt);
        }
        let origin = self.endpoint.origin().ascii_serialization();
        let (name, heading) = (self.spec.name(), &failure.heading);
        let message = format!("{name} at {origin} failed: {heading}{}", one_line(&message));
        let mut error = Error::new(failure.kind, message);
        if failure.hint == Some(CHECK_ADDRESS) && self.format() == super::Format::Responses {
            let other = "if the server has no Responses API, set the model's `api` to chat";
            error = error.with_hint(format!("{CHECK_ADDRESS}; {other}"));
        } else if let Some(hint) = failure.hint {
            error = error.with_hint(hint);
        }
        if let Some(wait) = failure.retry_after {
            error = error.transient(wait);
        }
        error
    }
}

/// An error with no status is known by its code or type. One that has neither may be transient.
fn implied_status(error: &Value) -> u16 {
    let number = |key| match &error[key] {
        Value::String(text) => text.parse::<u16>().ok(),
        other => other.as_u64()?.try_into().ok(),
    };
    let given = ["code", "status", "status_code"].into_iter().filter_map(number);
    let text = error.as_str().unwrap_or_default();
    let names = format!("{} {} {text}", error["type"], error["code"]).to_lowercase();
    let by_name = [
        ("authentication", 401),
        ("permission", 403),
        ("not_found", 404),
        ("unexpected endpoint", 404),
        ("rate_limit", 429),
        ("throttling", 429),
        ("invalid", 400),
        ("validation", 400),
    ];
    let implied = by_name.into_iter().filter(|it| names.contains(it.0)).map(|it| it.1);
    given.chain(implied).find(|status| (400..600).contains(status)).unwrap_or(500)
}

fn message_in(body: &Value) -> String {
    // Gemini puts a stream's error in a list.
    let body = body.get(0).unwrap_or(body);
    let error = body.get("error").unwrap_or(body);
    let places = [&error["message"], &body["message"], &body["Message"], &body["detail"], error];
    let message = places.into_iter().find_map(Value::as_str);
    let message = message.map_or_else(|| body.to_string(), str::to_owned);
    // OpenRouter's own message is only "Provider returned error".
    match &error["metadata"]["raw"] {
        Value::Null => message,
        Value::String(raw) => {
            let inner = serde_json::from_str(raw).map_or(raw.clone(), |inner| message_in(&inner));
            format!("{message}: {inner}")
        }
        raw => format!("{message}: {}", message_in(raw)),
    }
}

/// `Retry-After` is in seconds or a date, and OpenAI and Azure also give milliseconds.
fn wait_in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(name)?.trim().parse::<f64>().ok()? / per_second).ok()
    };
    let date = || {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        date.duration_since(SystemTime::now()).ok()
    };
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(date)
}

/// Google's `RetryInfo`, as in `"retryDelay": "45.8s"`.
fn wait_in_body(body: &Value) -> Option<Duration> {
    let body = body.get(0).unwrap_or(body);
    let details = body.get("error").unwrap_or(body)["details"].as_array()?;
    let delay = details.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

/// The message with `[…]` for each stretch that is also in the prompt.
fn without_quotes(message: &str, prompt: &Prompt) -> String {
    let mut is_quoted = vec![false; message.len()];
    for start in (0..message.len()).step_by(QUOTE_BYTES / 4) {
        let start = message.floor_char_boundary(start);
        let end = message.ceil_char_boundary(start + QUOTE_BYTES);
        if end - start >= QUOTE_BYTES && prompt.contains(&message[start..end]) {
            is_quoted[start..end].fill(true);
        }
    }
    for text in prompt.messages.iter().map(Message::text).filter(|it| it.len() >= QUOTE_BYTES / 3) {
        for (start, _) in message.match_indices(text) {
            is_quoted[start..start + text.len()].fill(true);
        }
    }
    let mut kept = String::new();
    for (at, character) in message.char_indices() {
        if !is_quoted[at] {
            kept.push(character);
        } else if at == 0 || !is_quoted[at - 1] {
            kept.push_str("[…]");
        }
    }
    kept
}

/// The innermost cause, such as "Connection refused". The outer ones hold the whole URL.
fn innermost(mut cause: &dyn std::error::Error) -> String {
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}
