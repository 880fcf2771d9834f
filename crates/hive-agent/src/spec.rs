#![cfg_attr(not(feature = "providers"), expect(dead_code, reason = "only providers read a spec"))]

use std::fmt;
use std::str::FromStr;

use hive_core::{Effort, Error, ModelSettings, Result};
use serde::Deserialize;

/// Which model to use, where, and with which key. A plain `"PROVIDER:NAME"` converts into one.
#[derive(Clone)]
#[must_use]
pub struct ModelSpec {
    pub(crate) name: String,
    pub(crate) base_url: Option<String>,
    pub(crate) key: Key,
    pub(crate) api: Option<Api>,
    pub(crate) vision: Option<bool>,
    pub(crate) settings: ModelSettings,
}

#[derive(Clone)]
pub(crate) enum Key {
    Usual,
    Variable(String),
    Given(String),
    None,
}

/// One of OpenAI's two APIs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Api {
    /// `/chat/completions`.
    Chat,
    /// `/responses`.
    Responses,
}

impl FromStr for Api {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "chat" => Ok(Self::Chat),
            "responses" => Ok(Self::Responses),
            _ => Err(Error::unknown("API", name, ["chat", "responses"])),
        }
    }
}

impl ModelSpec {
    /// A model such as `openai:gpt-5.6`, with its key in the provider's usual variable.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            base_url: None,
            key: Key::Usual,
            api: None,
            vision: None,
            settings: ModelSettings::default(),
        }
    }

    /// Sends the requests here, in the provider's format. Such an endpoint may do without a key.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Uses this key.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { key: Key::Given(key.into()), ..self }
    }

    /// Reads the key from this variable.
    pub fn api_key_env(self, variable: impl Into<String>) -> Self {
        Self { key: Key::Variable(variable.into()), ..self }
    }

    /// Sends no credentials at all, not even those in the environment.
    pub fn without_key(self) -> Self {
        Self { key: Key::None, ..self }
    }

    /// Uses this API, where Hive would choose by the model's name.
    pub fn api(self, api: Api) -> Self {
        Self { api: Some(api), ..self }
    }

    /// Says whether the model takes images and PDFs, where Hive would go by its name and its refusals.
    pub fn vision(self, can_see: bool) -> Self {
        Self { vision: Some(can_see), ..self }
    }

    /// Limits each of its answers to this many tokens, reasoning included.
    pub fn max_tokens(mut self, tokens: u32) -> Self {
        self.settings.max_tokens = Some(tokens);
        self
    }

    /// The part of its name before the colon.
    pub fn provider(&self) -> &str {
        self.name.split(':').next().unwrap_or_default()
    }

    /// Samples at this temperature. Many models that reason refuse the setting.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.settings.temperature = Some(temperature);
        self
    }

    /// Has it reason this hard.
    pub fn reasoning_effort(mut self, effort: Effort) -> Self {
        self.settings.reasoning_effort = Some(effort);
        self
    }

    /// Keeps a prompt and its answer within a context window of this many tokens.
    pub fn context_tokens(mut self, tokens: usize) -> Self {
        self.settings.context_tokens = Some(tokens);
        self
    }

    /// Takes on those of these settings that are set.
    pub fn settings(self, settings: ModelSettings) -> Self {
        Self { settings: settings.or(self.settings), ..self }
    }

    /// For a tenant's model: an endpoint of its own gets only a key that was named for it.
    pub fn isolated(self) -> Self {
        if self.has_base_url() && matches!(self.key, Key::Usual) {
            self.without_key()
        } else {
            self
        }
    }

    /// The name, as it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether an endpoint was given.
    pub fn has_base_url(&self) -> bool {
        self.base_url.is_some()
    }

    /// A `PROVIDER:NAME` to suggest for a name with no provider: that name's own, if it is a known one.
    pub fn example_for(name: &str) -> String {
        match crate::provider::vendor_of(name) {
            Some(vendor) => format!("{vendor}:{name}"),
            None => "openai:gpt-5.6".into(),
        }
    }
}

impl From<&str> for ModelSpec {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for ModelSpec {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

/// Shows neither the key nor the endpoint, which can hold one.
impl fmt::Debug for ModelSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelSpec").field("name", &self.name).finish_non_exhaustive()
    }
}
