use std::fmt;
use std::str::FromStr;

use genai::adapter::AdapterKind;
use hive_core::{Effort, Error, ErrorKind, ModelSettings, Result};
use serde::Deserialize;
use url::Url;

use super::{Format, Vendor};

/// Which model to use, where, and with which key. A plain `"PROVIDER:NAME"` converts into one.
#[derive(Clone)]
#[must_use]
pub struct ModelSpec {
    name: String,
    base_url: Option<String>,
    key: Key,
    pub(super) api: Option<Api>,
    pub(super) vision: Option<bool>,
    pub(super) settings: ModelSettings,
}

#[derive(Clone)]
enum Key {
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

    pub(super) fn may_sign(&self) -> bool {
        !matches!(self.key, Key::None)
    }

    /// The name, as it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether an endpoint was given.
    pub fn has_base_url(&self) -> bool {
        self.base_url.is_some()
    }

    pub(super) fn vendor_and_name(&self) -> Result<(Vendor, &str)> {
        let Some((vendor, name)) = self.name.split_once(':').filter(|it| !it.1.trim().is_empty())
        else {
            return Err(Error::new(ErrorKind::Config, format!("unknown model `{}`", self.name))
                .with_hint(format!(
                    "name one as PROVIDER:NAME, such as {}",
                    Self::example_for(&self.name)
                )));
        };
        let found = Vendor::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(vendor));
        let unknown = || Error::unknown("provider", vendor, Vendor::ALL.map(Vendor::name));
        Ok((found.ok_or_else(unknown)?, name.trim_start_matches(':').trim()))
    }

    /// A `PROVIDER:NAME` to suggest for a name with no provider: that name's own, if it is a known one.
    pub fn example_for(name: &str) -> String {
        let vendor = match AdapterKind::from_model(name) {
            Ok(AdapterKind::OpenAI | AdapterKind::OpenAIResp) => Vendor::OpenAi,
            Ok(AdapterKind::Anthropic) => Vendor::Anthropic,
            Ok(AdapterKind::Gemini | AdapterKind::GeminiIx) => Vendor::Gemini,
            Ok(AdapterKind::DeepSeek) => Vendor::DeepSeek,
            Ok(kind) if Vendor::ALL.contains(&Vendor::Compatible(kind)) => Vendor::Compatible(kind),
            _ => return "openai:gpt-5.6".into(),
        };
        format!("{}:{name}", vendor.name())
    }

    pub(super) fn check(&self, vendor: Vendor) -> Result<()> {
        let wrong = |message: &str| Error::new(ErrorKind::Config, message).context(&self.name);
        if self.api.is_some() && vendor.format() != Format::Chat {
            return Err(wrong("`api` is only for providers that speak OpenAI's format"));
        }
        self.settings.check().map_err(|error| wrong(error.message()))
    }

    /// The address under which the API's paths are. It ends in a slash.
    pub(super) fn endpoint(&self, vendor: Vendor, model: &str) -> Result<Url> {
        let text = &self.base_url.clone().map_or_else(|| vendor.usual_endpoint(), Ok)?;
        let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
        let mut url = Url::parse(text).ok().filter(is_web).ok_or_else(|| {
            Error::new(
                ErrorKind::Config,
                format!("the base URL of {} is not an HTTP address", self.name),
            )
            .with_hint("write it like http://127.0.0.1:8080/v1")
        })?;
        let is_dated = url.query_pairs().any(|(key, _)| key == "api-version");
        let path = match (vendor, url.path().trim_end_matches('/')) {
            // Azure's dated versions have the deployment in the path, and its `v1` in the body.
            (Vendor::Azure, "" | "/openai") if is_dated => format!("/openai/deployments/{model}"),
            (Vendor::Azure, "" | "/openai") => "/openai/v1".into(),
            // Anthropic's own clients take a base URL with no version, and add that themselves.
            (Vendor::Anthropic, path) if !path.ends_with("/v1") => format!("{path}/v1"),
            (_, path) => path.to_owned(),
        };
        url.set_path(&format!("{path}/"));
        Ok(url)
    }

    /// The key, or `None` where the endpoint may do without.
    pub(super) fn key(&self, vendor: Vendor) -> Result<Option<String>> {
        let (variables, is_optional) = match &self.key {
            Key::Given(key) => return Ok(Some(key.trim().to_owned())),
            Key::None => return Ok(None),
            Key::Variable(variable) => (vec![variable.as_str()], false),
            Key::Usual => {
                (vendor.key_variables(), self.base_url.is_some() || vendor == Vendor::Bedrock)
            }
        };
        let values = variables.iter().filter_map(|variable| std::env::var(variable).ok());
        match (
            values.map(|key| key.trim().to_owned()).find(|key| !key.is_empty()),
            variables.first(),
        ) {
            (None, Some(variable)) if !is_optional => {
                Err(Error::new(ErrorKind::Config, format!("there is no key for {}", self.name))
                    .with_hint(format!("set {variable}")))
            }
            (key, _) => Ok(key),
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
