//! genai's errors as Hive's. Its own texts can hold the whole prompt, so none is passed on as it is.

use genai::webc;
use hive_core::text::{one_line, shorten};
use hive_core::{Error, ErrorKind};
use serde_json::Value;

use super::Provider;

const NOT_UNDERSTOOD: &str = "its answer is not in the provider's format";
const CHECK_ADDRESS: &str = "check the model's name and the base URL";

impl Provider {
    pub(super) fn failure(&self, error: &genai::Error) -> Error {
        let (mut cause, hint) = describe(error);
        // Some providers quote a wrong key back.
        if let Ok(Some(key)) = self.spec.key(self.vendor)
            && key.len() >= 4
        {
            cause = cause.replace(&key, "***");
        }
        let origin = self.endpoint.origin().ascii_serialization();
        let cause = one_line(&shorten(&cause, 400));
        Error::new(ErrorKind::Model, format!("{} at {origin} failed: {cause}", self.spec.name()))
            .with_hint(hint)
    }
}

fn describe(error: &genai::Error) -> (String, &'static str) {
    use genai::Error::{ChatResponse, ClientBuildFail, HttpError, WebModelCall, WebStream};
    match error {
        HttpError { status, body, .. }
        | WebModelCall {
            webc_error: webc::Error::ResponseFailedStatus { status, body, .. }, ..
        } => {
            let hint = match status.as_u16() {
                401 | 403 => "check the key",
                408 | 429 | 500.. => "try again later",
                _ => CHECK_ADDRESS,
            };
            let said =
                serde_json::from_str(body).map_or_else(|_| body.clone(), |it| message_in(&it));
            (format!("HTTP {status}: {said}"), hint)
        }
        WebModelCall { webc_error: webc::Error::Reqwest(cause), .. } => unreachable_because(cause),
        // In a stream, an HTTP error arrives wrapped in another.
        WebStream { error, .. } => {
            error.downcast_ref().map_or_else(|| unreachable_because(&**error), describe)
        }
        ChatResponse { body, .. } => (message_in(body), "try again later"),
        ClientBuildFail { cause } => (cause.clone(), "install the system's CA certificates"),
        genai::Error::StreamParse { serde_error, .. }
            if serde_error.to_string().starts_with("missing field") =>
        {
            (format!("{NOT_UNDERSTOOD}: {serde_error}"), CHECK_ADDRESS)
        }
        _ => (NOT_UNDERSTOOD.into(), CHECK_ADDRESS),
    }
}

fn message_in(body: &Value) -> String {
    let places = [&body["error"]["message"], &body["message"], &body["error"], body];
    places.into_iter().find_map(Value::as_str).map_or_else(|| body.to_string(), str::to_owned)
}

/// The innermost cause, such as "Connection refused". The outer ones hold the whole URL.
fn unreachable_because(mut cause: &dyn std::error::Error) -> (String, &'static str) {
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    (cause.to_string(), "check that the server is running and can be reached")
}
