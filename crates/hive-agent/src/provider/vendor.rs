//! The providers that Hive knows, and what each takes.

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
}

impl Vendor {
    pub(super) const ALL: [Self; 10] = [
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
        }
    }

    pub(super) fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::OpenAi => &["OPENAI_API_KEY"],
            Self::Anthropic => &["ANTHROPIC_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
            Self::Azure => &["AZURE_OPENAI_API_KEY"],
            Self::Bedrock => &["AWS_BEARER_TOKEN_BEDROCK"],
            Self::Mistral => &["MISTRAL_API_KEY"],
            Self::DeepSeek => &["DEEPSEEK_API_KEY"],
            Self::Groq => &["GROQ_API_KEY"],
            Self::OpenRouter => &["OPENROUTER_API_KEY"],
            Self::Ollama => &[],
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

    pub(super) fn takes_documents(self) -> bool {
        !matches!(self, Self::DeepSeek | Self::Groq | Self::Ollama)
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
