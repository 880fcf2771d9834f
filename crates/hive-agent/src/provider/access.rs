//! From a [`ModelSpec`] to its vendor, its endpoint and its key.

use genai::adapter::AdapterKind;
use hive_core::{Error, ErrorKind, Result};
use url::Url;

use super::{Format, Vendor};
use crate::spec::{Key, ModelSpec};

impl ModelSpec {
    pub(super) fn may_sign(&self) -> bool {
        !matches!(self.key, Key::None)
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

    /// The vendors' own clients read these variables. A key beside one is meant for that endpoint alone.
    pub(super) fn with_endpoint_of_environment(mut self) -> Result<Self> {
        let variable = match self.vendor_and_name()?.0 {
            Vendor::OpenAi => "OPENAI_BASE_URL",
            Vendor::Anthropic => "ANTHROPIC_BASE_URL",
            _ => return Ok(self),
        };
        if self.base_url.is_none() && matches!(self.key, Key::Usual) {
            self.base_url = std::env::var(variable).ok().filter(|url| !url.trim().is_empty());
        }
        Ok(self)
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

/// The provider that has a model of this name, if that is known.
pub(crate) fn vendor_of(name: &str) -> Option<&'static str> {
    let vendor = match AdapterKind::from_model(name) {
        Ok(AdapterKind::OpenAI | AdapterKind::OpenAIResp) => Vendor::OpenAi,
        Ok(AdapterKind::Anthropic) => Vendor::Anthropic,
        Ok(AdapterKind::Gemini | AdapterKind::GeminiIx) => Vendor::Gemini,
        Ok(AdapterKind::DeepSeek) => Vendor::DeepSeek,
        Ok(kind) if Vendor::ALL.contains(&Vendor::Compatible(kind)) => Vendor::Compatible(kind),
        _ => return None,
    };
    Some(vendor.name())
}
