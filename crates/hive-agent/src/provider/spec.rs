use std::fmt;

use genai::adapter::AdapterKind;
use hive_core::{Error, ErrorKind, Result};
use url::Url;

pub(super) struct Vendor {
    pub(super) name: &'static str,
    pub(super) adapter: AdapterKind,
    pub(super) auth: Auth,
    endpoint: &'static str,
    key_variables: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Auth {
    /// A key, where the adapter puts it.
    Key,
    AzureHeader,
    /// A key or, with none, a signature from the AWS credential chain.
    KeyOrAws,
}

#[rustfmt::skip]
const VENDORS: &[Vendor] = {
    use AdapterKind::{Anthropic, BedrockApi, DeepSeek, Gemini, Groq, Mistral, Ollama, OpenAI, OpenRouter};
    const fn row(name: &'static str, adapter: AdapterKind, endpoint: &'static str, key_variables: &'static [&'static str]) -> Vendor {
        Vendor { name, adapter, auth: Auth::Key, endpoint, key_variables }
    }
    &[
        row("openai", OpenAI, "https://api.openai.com/v1/", &["OPENAI_API_KEY"]),
        row("anthropic", Anthropic, "https://api.anthropic.com/v1/", &["ANTHROPIC_API_KEY"]),
        row("gemini", Gemini, "https://generativelanguage.googleapis.com/v1beta/", &["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"]),
        Vendor { auth: Auth::AzureHeader, ..row("azure", OpenAI, "", &["AZURE_OPENAI_API_KEY"]) },
        Vendor { auth: Auth::KeyOrAws, ..row("bedrock", BedrockApi, "", &["AWS_BEARER_TOKEN_BEDROCK"]) },
        row("mistral", Mistral, "https://api.mistral.ai/v1/", &["MISTRAL_API_KEY"]),
        row("deepseek", DeepSeek, "https://api.deepseek.com/v1/", &["DEEPSEEK_API_KEY"]),
        row("groq", Groq, "https://api.groq.com/openai/v1/", &["GROQ_API_KEY"]),
        row("openrouter", OpenRouter, "https://openrouter.ai/api/v1/", &["OPENROUTER_API_KEY"]),
        row("ollama", Ollama, "http://localhost:11434/", &[]),
    ]
};

/// Which model to use, where, and with which key. A plain `"PROVIDER:NAME"` converts into one.
#[derive(Clone)]
#[must_use]
pub struct ModelSpec {
    name: String,
    base_url: Option<String>,
    key: Key,
}

#[derive(Clone)]
enum Key {
    Usual,
    Variable(String),
    Given(String),
    None,
}

impl ModelSpec {
    /// A model such as `openai:gpt-4o`, with its key in the provider's usual variable.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), base_url: None, key: Key::Usual }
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

    pub(super) fn vendor_and_name(&self) -> Result<(&'static Vendor, &str)> {
        let Some((vendor, name)) = self.name.split_once(':').filter(|it| !it.1.trim().is_empty())
        else {
            return Err(Error::new(ErrorKind::Config, format!("unknown model `{}`", self.name))
                .with_hint("name one as PROVIDER:NAME, such as openai:gpt-4o"));
        };
        let found = VENDORS.iter().find(|known| known.name.eq_ignore_ascii_case(vendor));
        let unknown = || Error::unknown("provider", vendor, VENDORS.iter().map(|known| known.name));
        Ok((found.ok_or_else(unknown)?, name.trim_start_matches(':').trim()))
    }

    pub(super) fn endpoint(&self, vendor: &Vendor, model: &str) -> Result<Url> {
        let text = &self.base_url.clone().map_or_else(|| vendor.usual_endpoint(), Ok)?;
        let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
        let mut url = Url::parse(text).ok().filter(is_web).ok_or_else(|| {
            Error::new(
                ErrorKind::Config,
                format!("the base URL of {} is not an HTTP address", self.name),
            )
            .with_hint("write it like http://127.0.0.1:8080/v1")
        })?;
        // genai drops a last segment that has no slash after it. Anthropic's own clients take a base
        // URL with no version, and add that themselves.
        let path = match (vendor.auth, url.path().trim_end_matches('/')) {
            // Azure's dated versions have the deployment in the path, and its `v1` in the body.
            (Auth::AzureHeader, "" | "/openai")
                if url.query_pairs().any(|it| it.0 == "api-version") =>
            {
                format!("/openai/deployments/{model}")
            }
            (Auth::AzureHeader, "" | "/openai") => "/openai/v1".into(),
            (_, path) => path.to_owned(),
        };
        let lacks_version = vendor.adapter == AdapterKind::Anthropic && !path.ends_with("/v1");
        url.set_path(&format!("{path}{}/", if lacks_version { "/v1" } else { "" }));
        Ok(url)
    }

    /// The key, or `None` where the endpoint may do without.
    pub(super) fn key(&self, vendor: &Vendor) -> Result<Option<String>> {
        let (variables, is_optional) = match &self.key {
            Key::Given(key) => return Ok(Some(key.trim().to_owned())),
            Key::None => return Ok(None),
            Key::Variable(variable) => (vec![variable.as_str()], false),
            Key::Usual => (
                vendor.key_variables.to_vec(),
                self.base_url.is_some() || vendor.auth == Auth::KeyOrAws,
            ),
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

impl Vendor {
    fn usual_endpoint(&self) -> Result<String> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        match self.auth {
            Auth::Key => Ok(self.endpoint.into()),
            Auth::AzureHeader => variable("AZURE_OPENAI_ENDPOINT").ok_or_else(|| {
                Error::new(ErrorKind::Config, "an Azure model needs its resource's endpoint")
                    .with_hint("set AZURE_OPENAI_ENDPOINT, or give a base URL")
            }),
            // genai replaces exactly this with a profile's region.
            Auth::KeyOrAws => {
                let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"));
                Ok(format!(
                    "https://bedrock-runtime.{}.amazonaws.com/",
                    region.as_deref().unwrap_or("us-east-1")
                ))
            }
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
