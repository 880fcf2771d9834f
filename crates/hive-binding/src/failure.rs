use hive_facade::Error;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) type Answer<T = Value> = Result<T, Failure>;

/// Why a call has no result.
pub(crate) enum Failure {
    Engine(Error),
    /// The caller's own language has an error for this.
    Argument(String),
    Cancelled,
    /// A panic.
    Internal(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl Failure {
    pub(crate) fn to_json(&self) -> Value {
        match self {
            Self::Engine(error) => json!(error),
            Self::Argument(message) => json!({ "kind": "argument", "message": message }),
            Self::Cancelled => json!({ "kind": "cancelled", "message": "the call was cancelled" }),
            Self::Internal(message) => json!({ "kind": "internal", "message": message }),
        }
    }
}

/// An error names the argument.
pub(crate) fn read<T: DeserializeOwned>(arguments: Value) -> Answer<T> {
    serde_path_to_error::deserialize(arguments).map_err(|fault| {
        let (path, mut message) = (fault.path().to_string(), fault.inner().to_string());
        // A request has named the key already.
        if path != "." && !message.starts_with(&path) {
            message = format!("{path}: {message}");
        }
        Failure::Argument(in_plain_words(&message))
    })
}

fn in_plain_words(message: &str) -> String {
    let message = message.replace("a sequence", "a list").replace("type: sequence", "type: list");
    let message = message.replace("type: map,", "type: mapping,");
    // serde quotes the name that it was given, and then those that it knows.
    let mut quoted = message.split('`').skip(1).step_by(2);
    let slip = quoted
        .next()
        .filter(|_| message.contains("unknown "))
        .map(|name| Error::unknown("", name, quoted));
    match slip.as_ref().and_then(Error::hint).filter(|hint| hint.ends_with('?')) {
        Some(question) => message.replacen(", expected", &format!("; {question} Expected"), 1),
        None => message,
    }
}

/// A path that is not UTF-8 is an error, where `json!` would panic.
pub(crate) fn write(result: impl serde::Serialize) -> Answer {
    serde_json::to_value(result).map_err(|fault| Failure::Internal(fault.to_string()))
}

pub(crate) fn unknown_method(method: &str) -> Failure {
    Failure::Internal(format!("there is no method `{method}`"))
}
