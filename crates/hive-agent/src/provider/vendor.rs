//! The providers that Hive knows, and what each takes.

use futures::FutureExt;
use genai::adapter::AdapterKind;
use genai::{ClientConfig, ModelIden};
use hive_core::{Error, ErrorKind, Result};

use super::Format;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Vendor {
    OpenAi,
    Anthropic,
    Gemini,
    Azure,
    Bedrock,
    Mistral,
    DeepSeek,
    Groq,
    OpenRouter,
    Ollama,
    /// It copies OpenAI's Chat Completions, and genai knows its name, endpoint and key's variable.
    Compatible(AdapterKind),
}

impl Vendor {
    pub(super) const ALL: [Self; 18] = [
        Self::OpenAi,
        Self::Anthropic,
        Self::Gemini,
        Self::Azure,
        Self::Bedrock,
        Self::Mistral,
        Self::DeepSeek,
        Self::Groq,
        Self::OpenRouter,
        Self::Ollama,
        Self::Compatible(AdapterKind::Xai),
        Self::Compatible(AdapterKind::Together),
        Self::Compatible(AdapterKind::Aliyun),
        Self::Compatible(AdapterKind::QwenCloud),
        Self::Compatible(AdapterKind::Moonshot),
        Self::Compatible(AdapterKind::Kimi),
        Self::Compatible(AdapterKind::BigModel),
        Self::Compatible(AdapterKind::Zai),
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Azure => "azure",
            Self::Bedrock => "bedrock",
            Self::Mistral => "mistral",
            Self::DeepSeek => "deepseek",
            Self::Groq => "groq",
            Self::OpenRouter => "openrouter",
            Self::Ollama => "ollama",
            Self::Compatible(kind) => kind.as_lower_str(),
        }
    }

    pub(super) fn key_variables(self) -> Vec<&'static str> {
        match self {
            Self::OpenAi => vec!["OPENAI_API_KEY"],
            Self::Anthropic => vec!["ANTHROPIC_API_KEY"],
            Self::Gemini => vec!["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
            Self::Azure => vec!["AZURE_OPENAI_API_KEY"],
            Self::Bedrock => vec!["AWS_BEARER_TOKEN_BEDROCK"],
            Self::Mistral => vec!["MISTRAL_API_KEY"],
            Self::DeepSeek => vec!["DEEPSEEK_API_KEY"],
            Self::Groq => vec!["GROQ_API_KEY"],
            Self::OpenRouter => vec!["OPENROUTER_API_KEY"],
            Self::Ollama => Vec::new(),
            Self::Compatible(kind) => Vec::from_iter(kind.default_key_env_name()),
        }
    }

    /// The header that carries the key, unless it is a bearer token.
    pub(super) fn key_header(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("x-api-key"),
            Self::Gemini => Some("x-goog-api-key"),
            Self::Azure => Some("api-key"),
            _ => None,
        }
    }

    pub(super) fn usual_endpoint(self) -> Result<String> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        Ok(match self {
            Self::OpenAi => "https://api.openai.com/v1".into(),
            Self::Anthropic => "https://api.anthropic.com/v1".into(),
            Self::Gemini => "https://generativelanguage.googleapis.com/v1beta".into(),
            Self::Mistral => "https://api.mistral.ai/v1".into(),
            Self::DeepSeek => "https://api.deepseek.com/v1".into(),
            Self::Groq => "https://api.groq.com/openai/v1".into(),
            Self::OpenRouter => "https://openrouter.ai/api/v1".into(),
            Self::Ollama => "http://localhost:11434".into(),
            Self::Compatible(kind) => {
                // With no resolver of ours, genai has nothing to wait for.
                let model = ModelIden::new(kind, "");
                let target = ClientConfig::default().resolve_service_target(model).now_or_never();
                let target = target.and_then(Result::ok).ok_or_else(|| {
                    Error::new(ErrorKind::Config, format!("{} has no usual endpoint", self.name()))
                        .with_hint("give a base URL")
                })?;
                target.endpoint.base_url().into()
            }
            Self::Azure => variable("AZURE_OPENAI_ENDPOINT").ok_or_else(|| {
                Error::new(ErrorKind::Config, "an Azure model needs its resource's endpoint")
                    .with_hint("set AZURE_OPENAI_ENDPOINT, or give a base URL")
            })?,
            Self::Bedrock => {
                let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"));
                super::aws::endpoint(region.as_deref())
            }
        })
    }

    pub(super) fn format(self) -> Format {
        match self {
            Self::Anthropic => Format::Anthropic,
            Self::Gemini => Format::Gemini,
            Self::Bedrock => Format::Bedrock,
            Self::Ollama => Format::Ollama,
            _ => Format::Chat,
        }
    }

    /// Whether some of its models answer only through OpenAI's Responses API.
    pub(super) fn has_responses(self) -> bool {
        matches!(self, Self::OpenAi | Self::Azure)
    }

    /// Whether its models stop reasoning for a `thinking` of the type `disabled`, and not for an effort.
    pub(super) fn has_thinking_switch(self) -> bool {
        self.is_kimi()
            || matches!(
                self,
                Self::DeepSeek | Self::Compatible(AdapterKind::BigModel | AdapterKind::Zai)
            )
    }

    pub(super) fn is_kimi(self) -> bool {
        matches!(self, Self::Compatible(AdapterKind::Moonshot | AdapterKind::Kimi))
    }

    pub(super) fn takes_documents(self) -> bool {
        !matches!(self, Self::DeepSeek | Self::Groq | Self::Ollama | Self::Compatible(_))
    }

    pub(super) fn can_embed(self) -> bool {
        !matches!(
            self,
            Self::Anthropic | Self::Bedrock | Self::DeepSeek | Self::Groq | Self::Compatible(_)
        )
    }

    /// The most images in one request.
    pub(super) fn max_images(self) -> usize {
        match self {
            Self::Groq => 3,
            Self::Mistral => 8,
            Self::Bedrock => 20,
            Self::Azure => 50,
            _ => 100,
        }
    }

    /// The most documents in one request, and the most bytes in each.
    pub(super) fn max_documents(self) -> (usize, usize) {
        if self == Self::Bedrock { (5, 4_500_000) } else { (usize::MAX, usize::MAX) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A key goes to these addresses, so a new genai must not change one unseen.
    #[test]
    fn each_compatible_vendor_has_its_own_host_and_key() {
        let vendors = Vendor::ALL.into_iter().filter(|it| matches!(it, Vendor::Compatible(_)));
        let lines = vendors.map(|vendor| {
            let endpoint = vendor.usual_endpoint().unwrap();
            format!("{} {} {endpoint}", vendor.name(), vendor.key_variables().join(" "))
        });
        assert_eq!(
            lines.collect::<Vec<_>>(),
            [
                "xai XAI_API_KEY https://api.x.ai/v1/",
                "together TOGETHER_API_KEY https://api.together.xyz/v1/",
                "aliyun ALIYUN_API_KEY https://dashscope.aliyuncs.com/compatible-mode/v1/",
                "qwen_cloud QWEN_CLOUD_API_KEY https://dashscope-intl.aliyuncs.com/compatible-mode/v1/",
                "moonshot MOONSHOT_API_KEY https://api.moonshot.cn/v1/",
                "kimi KIMI_API_KEY https://api.moonshot.ai/v1/",
                "bigmodel BIGMODEL_API_KEY https://open.bigmodel.cn/api/paas/v4/",
                "zai ZAI_API_KEY https://api.z.ai/api/paas/v4/",
            ]
        );
    }
}
