use std::fmt;

/// One way in which a value does not fit a JSON Schema.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SchemaViolation {
    /// Where, as a JSON pointer.
    pub place: String,
    /// What is wrong there.
    pub message: String,
    /// Whether a key is missing or unknown, whatever the values are.
    pub is_about_keys: bool,
    /// Whether the value has the right form, and breaks a bound such as `minimum` or `enum`.
    pub is_about_content: bool,
}

impl SchemaViolation {
    /// A violation at this JSON pointer.
    pub fn new(place: impl Into<String>, message: impl Into<String>, is_about_keys: bool) -> Self {
        Self {
            place: place.into(),
            message: message.into(),
            is_about_keys,
            is_about_content: false,
        }
    }
}

impl fmt::Display for SchemaViolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place.trim_start_matches('/') {
            "" => f.write_str(&self.message),
            place => write!(f, "`{place}`: {}", self.message),
        }
    }
}
