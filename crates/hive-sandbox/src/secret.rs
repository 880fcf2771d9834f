use std::fmt;

use crate::Host;

/// A value that a command can use with one host, and never sees.
///
/// The command's variable holds a placeholder. The proxy puts the value in its place, in the headers
/// and the query of each request to that host, and masks the value in each response.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret {
    pub(crate) name: String,
    pub(crate) value: String,
    pub(crate) host: Host,
}

impl Secret {
    /// The secret that the variable `name` stands for.
    pub fn new(name: impl Into<String>, value: impl Into<String>, host: Host) -> Self {
        Self { name: name.into(), value: value.into(), host }
    }

    /// What the command sees. It never changes, so a script may save it for a later one.
    pub fn placeholder(&self) -> String {
        format!("hive-secret-{}-placeholder", self.name)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secret({}@{})", self.name, self.host)
    }
}
