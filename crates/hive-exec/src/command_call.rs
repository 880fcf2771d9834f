use std::collections::BTreeMap;
use std::time::Duration;

use hive_core::{Event, Events, Seconds};
use serde::Deserialize;

/// A shell line that the host itself runs. Plain text converts into one.
///
/// It deserialises from a mapping with `command`, `stdin`, `env`, `timeout`, `max_output` and `list_files`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct CommandCall {
    pub(crate) command: String,
    #[serde(default)]
    pub(crate) stdin: String,
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) timeout: Option<Seconds>,
    pub(crate) max_output: Option<usize>,
    pub(crate) list_files: Option<bool>,
    #[serde(skip)]
    pub(crate) events: Events,
}

impl CommandCall {
    /// Gives it this text to read.
    pub fn stdin(self, text: impl Into<String>) -> Self {
        Self { stdin: text.into(), ..self }
    }

    /// Sets a variable for it.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Ends it after this long, or at the policy's limit if that is sooner.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(Seconds(timeout)), ..self }
    }

    /// Keeps this many characters of each output, in place of the policy's number.
    pub fn max_output(self, characters: usize) -> Self {
        Self { max_output: Some(characters), ..self }
    }

    /// Whether its report lists the new files, which costs a look at every file in the work folder.
    pub fn list_files(self, lists: bool) -> Self {
        Self { list_files: Some(lists), ..self }
    }

    /// Has `listener` hear its events too, such as what it prints. It must not block.
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { events: Events::new(listener), ..self }
    }
}

impl<T: Into<String>> From<T> for CommandCall {
    fn from(command: T) -> Self {
        Self {
            command: command.into(),
            stdin: String::new(),
            env: BTreeMap::new(),
            timeout: None,
            max_output: None,
            list_files: None,
            events: Events::default(),
        }
    }
}
