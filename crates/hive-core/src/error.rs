use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Manifest;
use crate::text::{closest, shorten};

/// The result of anything in Hive that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with its kind and, where there is one, the next step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    #[serde(skip)]
    retry_after: Option<Duration>,
    #[serde(skip)]
    source: Source,
}

/// Any error, as a host's own code may return it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The message already says what it does, so it takes no part in a comparison.
#[derive(Debug, Clone, Default)]
struct Source(Option<Arc<dyn std::error::Error + Send + Sync>>);

impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Source {}

/// What sort of failure an [`Error`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is wrong or missing.
    Config,
    /// No skill, model, intent or file has the given name.
    NotFound,
    /// An argument is malformed or past a limit.
    InvalidInput,
    /// A skill's own files are wrong.
    InvalidSkill,
    /// The policy forbids the action.
    Refused,
    /// This machine lacks what the action needs.
    Unavailable,
    /// The model's provider failed.
    Model,
    /// The prompt is more than the model can take, and cannot be cut further.
    ContextOverflow,
    /// The operating system failed.
    Io,
    /// The host's own code failed, such as one of its tools.
    Host,
}

impl Error {
    /// An error of this kind. The message starts in lower case and has no final stop.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, retry_after: None, source: Source(None) }
    }

    /// A failed operation on a path, as in "cannot read notes.md: permission denied".
    pub fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        let kind = match cause.kind() {
            std::io::ErrorKind::NotFound => ErrorKind::NotFound,
            _ => ErrorKind::Io,
        };
        let source = match cause.raw_os_error() {
            Some(code) => std::io::Error::from_raw_os_error(code),
            None => std::io::Error::new(cause.kind(), cause.to_string()),
        };
        Self::new(kind, format!("cannot {action} {}: {cause}", path.display())).with_source(source)
    }

    /// A name that is not among the known ones. The hint gives the nearest, or else the first few.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const SHOWN: usize = 12;
        let known: Vec<&str> = known.into_iter().collect();
        let error =
            Self::new(ErrorKind::NotFound, format!("unknown {what} `{}`", shorten(name, 200)));
        match closest(name, known.iter().copied()) {
            Some(near) => error.with_hint(format!("did you mean `{near}`?")),
            None if known.is_empty() => error,
            None if known.len() <= SHOWN => error.with_hint(format!("use {}", known.join(", "))),
            None => error.with_hint(format!(
                "use {} or one of {} others",
                known[..SHOWN].join(", "),
                known.len() - SHOWN
            )),
        }
    }

    /// A `name@range` that none of these versions of the skill fits.
    pub fn no_version<'a>(wanted: &str, known: impl IntoIterator<Item = &'a Manifest>) -> Self {
        let known: Vec<&str> = known
            .into_iter()
            .map(|it| it.version.as_deref().unwrap_or("one with no version"))
            .collect();
        Self::new(ErrorKind::NotFound, format!("no version fits `{wanted}`"))
            .with_hint(format!("there is {}", known.join(", ")))
    }

    /// Whether a provider's or a local server's complaint says that the prompt is too long.
    pub fn means_overflow(complaint: &str) -> bool {
        const PHRASES: &[&str] = &[
            "context_length_exceeded",
            "context length",
            "context size",
            "context window",
            "prompt is too long",
            "input is too long",
            "input token count",
            "too many tokens",
        ];
        let complaint = complaint.to_lowercase();
        PHRASES.iter().any(|phrase| complaint.contains(phrase))
    }

    /// Says what to do next.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Keeps the error that caused this one, for [`std::error::Error::source`].
    #[must_use]
    pub fn with_source(mut self, source: impl Into<BoxError>) -> Self {
        self.source = Source(Some(source.into().into()));
        self
    }

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }

    /// Marks a model's failure as one that may pass, after at least this long.
    #[must_use]
    pub fn transient(mut self, retry_after: Duration) -> Self {
        self.retry_after = Some(retry_after);
        self
    }

    /// The least time to wait before another try. `None` if that would not help.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// The sort of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What went wrong, with its causes.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do next.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}; {hint}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.0.as_deref()?)
    }
}

/// One of Hive's own errors comes out as it went in. Any other is the host's, and becomes the source.
impl From<BoxError> for Error {
    fn from(error: BoxError) -> Self {
        match error.downcast() {
            Ok(own) => *own,
            Err(other) => Self::new(ErrorKind::Host, other.to_string()).with_source(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_name_gets_the_nearest_or_the_choices() {
        let hint = |name| Error::unknown("skill", name, ["translator", "help"]).hint;
        assert_eq!(hint("trnslator").unwrap(), "did you mean `translator`?");
        assert_eq!(hint("HELP").unwrap(), "did you mean `help`?");
        assert_eq!(hint("zzz").unwrap(), "use translator, help");
    }
}
