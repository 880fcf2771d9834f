//! Embeddings from a provider, through genai.

use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, Headers, ModelIden, ServiceTarget, webc};
use hive_core::{Embedder, Error, ErrorKind, Result, async_trait};

use super::{Connections, Failure, ModelSpec, Provider, Vendor};

/// An [`Embedder`] at a provider, or at any endpoint that speaks a provider's format.
pub struct ProviderEmbedder {
    provider: Provider,
    adapter: AdapterKind,
    id: String,
    timeout: Duration,
}

impl ProviderEmbedder {
    /// Checks the provider's name, the endpoint and that there is a key. Nothing is sent yet.
    pub fn new(spec: ModelSpec, timeout: Duration) -> Result<Self> {
        let provider = Provider::new(spec, Connections::default())?;
        let name = provider.spec.name();
        let adapter = match provider.vendor {
            Vendor::OpenAi | Vendor::Azure => AdapterKind::OpenAI,
            Vendor::Gemini => AdapterKind::Gemini,
            Vendor::Mistral => AdapterKind::Mistral,
            Vendor::OpenRouter => AdapterKind::OpenRouter,
            Vendor::Ollama => AdapterKind::Ollama,
            Vendor::Anthropic | Vendor::Bedrock | Vendor::DeepSeek | Vendor::Groq => {
                let message =
                    format!("{name} cannot embed: Hive knows no such API at its provider");
                return Err(Error::new(ErrorKind::Config, message)
                    .with_hint("use openai, azure, gemini, mistral, openrouter or ollama"));
            }
        };
        provider.check_key()?;
        let origin = provider.endpoint.origin().ascii_serialization();
        let id = format!("{name} at {origin}{}", provider.endpoint.path());
        Ok(Self { provider, adapter, id, timeout })
    }

    fn target(&self) -> Result<ServiceTarget> {
        let Provider { spec, vendor, name, endpoint, .. } = &self.provider;
        // genai insists on a key even for a server that needs none.
        let key = spec.key(*vendor)?.unwrap_or_else(|| "none".into());
        // It has no adapter for Azure, which differs from OpenAI only in this header.
        let auth = if *vendor == Vendor::Azure {
            let mut url = endpoint.clone();
            url.set_path(&format!("{}embeddings", endpoint.path()));
            AuthData::RequestOverride { url: url.into(), headers: Headers::from(("api-key", key)) }
        } else {
            AuthData::Key(key)
        };
        Ok(ServiceTarget {
            endpoint: Endpoint::from_owned(endpoint.as_str()),
            auth,
            model: ModelIden::new(self.adapter, name.clone()),
        })
    }

    async fn ask(&self, target: ServiceTarget, texts: &[String]) -> Result<Vec<Vec<f32>>, Failure> {
        let connections = self.provider.connections.client().await?.clone();
        let client = Client::builder().with_reqwest(connections).build().map_err(failure)?;
        let response = client.embed_batch(target, texts.to_vec(), None).await.map_err(failure)?;
        let mut embeddings = response.embeddings;
        // OpenAI numbers the vectors, and promises no order.
        embeddings.sort_by_key(genai::embed::Embedding::index);
        Ok(embeddings.into_iter().map(genai::embed::Embedding::into_vector).collect())
    }
}

#[async_trait]
impl Embedder for ProviderEmbedder {
    fn id(&self) -> &str {
        &self.id
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let asked = tokio::time::timeout(self.timeout, self.ask(self.target()?, texts)).await;
        let answer = asked.map_err(|_| {
            let message = format!("{} did not answer within {:?}", self.id, self.timeout);
            Error::new(ErrorKind::Model, message).with_hint("try again, or raise `model_timeout`")
        })?;
        answer.map_err(|failure| self.provider.error(&failure, None))
    }
}

/// genai's own messages can hold the texts that were sent, so none is passed on.
fn failure(error: genai::Error) -> Failure {
    let webc_error = match error {
        genai::Error::WebModelCall { webc_error, .. } => webc_error,
        genai::Error::StreamParse { serde_error, .. }
            if serde_error.to_string().starts_with("missing field") =>
        {
            return Failure::not_understood_for(&serde_error);
        }
        _ => return Failure::not_understood(),
    };
    match webc_error {
        webc::Error::ResponseFailedStatus { status, body, headers } => {
            Failure::refused(status, &headers, body.as_bytes())
        }
        webc::Error::Reqwest(cause) => Failure::unreachable(&cause),
        _ => Failure::not_understood(),
    }
}
