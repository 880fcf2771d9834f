use axum::Json;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hive_facade::{Error, ErrorKind};
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) type Answer<T> = Result<T, Failure>;

/// Why a request was not served. OpenAI's clients read the same shape.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub(crate) struct Failure {
    #[serde(skip)]
    status: u16,
    /// Whether the same request would fail again, though its status invites a retry.
    #[serde(skip)]
    is_lasting: bool,
    pub(crate) error: Box<Reason>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub(crate) struct Reason {
    /// The status in words, such as `not_found`.
    #[serde(rename = "type")]
    status: String,
    /// The cause, for a program to test, such as `context_length_exceeded` or `insufficient_quota`.
    /// Tasks that an earlier version recorded have none.
    #[schema(required = false)]
    code: String,
    /// The field of the request that is at fault.
    param: Option<String>,
    /// The engine's own word for it, as the program prints it. It is null if the server refused.
    #[schema(value_type = Option<String>)]
    kind: Option<ErrorKind>,
    pub(crate) message: String,
    /// What to do next.
    hint: Option<String>,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let words = status.canonical_reason().unwrap_or_default().to_lowercase().replace(' ', "_");
        let code = match status {
            StatusCode::BAD_REQUEST => "invalid_value",
            StatusCode::UNAUTHORIZED => "invalid_api_key",
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_exceeded",
            StatusCode::INTERNAL_SERVER_ERROR => "server_error",
            _ => &words,
        };
        let (code, message) = (code.into(), message.into());
        let error = Reason { status: words, code, param: None, kind: None, message, hint: None };
        Self { status: status.as_u16(), is_lasting: false, error: error.into() }
    }

    pub(crate) fn code(mut self, code: &str) -> Self {
        self.error.code = code.into();
        self
    }

    pub(crate) fn code_if_missing(self, code: &str) -> Self {
        if self.status == StatusCode::NOT_FOUND { self.code(code) } else { self }
    }

    pub(crate) fn param(mut self, field: &str) -> Self {
        self.error.param = Some(field.into());
        self
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.error.hint = Some(hint.into());
        self
    }

    /// Tells clients not to try again.
    pub(crate) fn lasting(self) -> Self {
        Self { is_lasting: true, ..self }
    }

    pub(crate) fn unsupported(field: &str) -> Self {
        let field = hive_facade::text::shorten(field, 80);
        Self::invalid(format!("`{field}` is not supported"))
            .code("unsupported_parameter")
            .param(&field)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// The same whether it does not exist or is another tenant's.
    pub(crate) fn missing(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no such {what}"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::InvalidInput | ErrorKind::ContextOverflow => StatusCode::BAD_REQUEST,
            ErrorKind::InvalidSkill | ErrorKind::Config => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::Refused => StatusCode::FORBIDDEN,
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Model => StatusCode::BAD_GATEWAY,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let mut failure = Self::new(status, error.message());
        failure.is_lasting = status == StatusCode::BAD_GATEWAY && error.retry_after().is_none();
        match error.kind() {
            ErrorKind::ContextOverflow => failure.error.code = "context_length_exceeded".into(),
            ErrorKind::InvalidSkill => failure.error.code = "invalid_skill".into(),
            ErrorKind::Model => failure.error.code = "model_error".into(),
            _ => {}
        }
        failure.error.kind = Some(error.kind());
        failure.error.hint = error.hint().map(str::to_owned);
        failure
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or_default();
        let is_lasting = self.is_lasting;
        if status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!(cause = ?self.error.message, "a request failed");
        }
        let mut response = (status, Json(self)).into_response();
        let extra = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            // OpenAI's clients obey this.
            _ if is_lasting => Some((HeaderName::from_static("x-should-retry"), "false")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((header::RETRY_AFTER, "1"))
            }
            _ => None,
        };
        response
            .headers_mut()
            .extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
