use std::time::Duration;

use genai::adapter::AdapterKind;
use hive_core::{Embedder, Error, ErrorKind, Result, async_trait};

use super::{Connections, ModelSpec, Provider};

/// An [`Embedder`] at a provider, or at any endpoint that speaks a provider's format.
pub struct ProviderEmbedder {
    provider: Provider,
    id: String,
    timeout: Duration,
}

impl ProviderEmbedder {
    /// Checks the provider's name, the endpoint and that there is a key. Nothing is sent yet.
    pub fn new(spec: ModelSpec, timeout: Duration) -> Result<Self> {
        use AdapterKind::{Anthropic, BedrockApi, DeepSeek, Groq};
        let provider = Provider::new(spec, Connections::default())?;
        if matches!(provider.vendor.adapter, Anthropic | BedrockApi | DeepSeek | Groq) {
            let message = format!(
                "{} cannot embed: Hive knows no such API at its provider",
                provider.spec.name()
            );
            return Err(Error::new(ErrorKind::Config, message)
                .with_hint("use openai, azure, gemini, mistral, openrouter or ollama"));
        }
        provider.check_key()?;
        let (origin, path) =
            (provider.endpoint.origin().ascii_serialization(), provider.endpoint.path());
        Ok(Self { id: format!("{} at {origin}{path}", provider.spec.name()), provider, timeout })
    }
}

#[async_trait]
impl Embedder for ProviderEmbedder {
    fn id(&self) -> &str {
        &self.id
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let (client, target) =
            self.provider.target(self.provider.name.clone(), "embeddings").await?;
        let response =
            tokio::time::timeout(self.timeout, client.embed_batch(target, texts.to_vec(), None));
        let response = response.await.map_err(|_| {
            Error::new(
                ErrorKind::Model,
                format!("{} did not answer within {:?}", self.id, self.timeout),
            )
            .with_hint("try again, or raise `model_timeout`")
        })?;
        let mut embeddings =
            response.map_err(|cause| self.provider.failure(&cause, None))?.embeddings;
        // OpenAI numbers the vectors, and promises no order.
        embeddings.sort_by_key(genai::embed::Embedding::index);
        Ok(embeddings.into_iter().map(genai::embed::Embedding::into_vector).collect())
    }
}
