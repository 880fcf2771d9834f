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
    serde_path_to_error::deserialize(arguments)
        .map_err(|fault| Failure::Argument(fault.to_string()))
}

/// A path that is not UTF-8 is an error, where `json!` would panic.
pub(crate) fn write(result: impl serde::Serialize) -> Answer {
    serde_json::to_value(result).map_err(|fault| Failure::Internal(fault.to_string()))
}

pub(crate) fn unknown_method(method: &str) -> Failure {
    Failure::Internal(format!("there is no method `{method}`"))
}
