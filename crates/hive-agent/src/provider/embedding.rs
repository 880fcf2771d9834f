//! Embeddings from a provider.

use hive_core::{Embedder, Error, ErrorKind, Message, Prompt, Result, async_trait};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::format::below;
use super::transport::read_json;
use super::{Connections, Failure, ModelSpec, Provider, Vendor};
use crate::model_service::{Backoff, Resilience};

/// An [`Embedder`] at a provider, or at any endpoint that speaks a provider's format.
pub(crate) struct ProviderEmbedder {
    provider: Provider,
    id: String,
    resilience: Resilience,
}

impl ProviderEmbedder {
    /// Checks the provider's name, the endpoint and that there is a key. Nothing is sent yet.
    pub(crate) fn new(spec: ModelSpec, resilience: Resilience) -> Result<Self> {
        let provider = Provider::new(spec, Connections::default())?;
        let name = provider.spec.name();
        if !provider.vendor.can_embed() {
            let message = format!("{name} cannot embed: Hive knows no such API at its provider");
            return Err(Error::new(ErrorKind::Config, message)
                .with_hint("use openai, azure, gemini, mistral, openrouter or ollama"));
        }
        super::check_key(&provider.spec)?;
        let origin = provider.endpoint.origin().ascii_serialization();
        let id = format!("{name} at {origin}{}", provider.endpoint.path());
        Ok(Self { provider, id, resilience })
    }

    async fn try_once(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let key = self.provider.spec.key(self.provider.vendor)?;
        let timeout = self.resilience.timeout;
        let asked = tokio::time::timeout(timeout, self.ask(key.as_deref(), texts)).await;
        let answer = asked.map_err(|_| {
            let message = format!("{} did not answer within {timeout:?}", self.id);
            Error::new(ErrorKind::Model, message).with_hint("try again, or raise `model_timeout`")
        })?;
        answer.map_err(|failure| {
            let mut sent = Prompt::default();
            sent.messages = texts.iter().cloned().map(Message::User).collect();
            self.provider.error(&failure, &sent)
        })
    }

    async fn ask(&self, key: Option<&str>, texts: &[String]) -> Result<Vec<Vec<f32>>, Failure> {
        let Provider { vendor, name, endpoint, .. } = &self.provider;
        match vendor {
            Vendor::Gemini => {
                let name = name.trim_start_matches("models/");
                let url = below(endpoint, &["models", &format!("{name}:batchEmbedContents")]);
                let requests: Value = texts.iter().map(|text| gemini_request(name, text)).collect();
                let answer: Embeddings<Values> =
                    self.post(url, &json!({ "requests": requests }), key).await?;
                Ok(answer.embeddings.into_iter().map(|vector| vector.values).collect())
            }
            Vendor::Ollama => {
                let body = json!({ "model": name, "input": texts });
                let answer: Embeddings<Vec<f32>> =
                    self.post(below(endpoint, &["api", "embed"]), &body, key).await?;
                Ok(answer.embeddings)
            }
            _ => {
                let body = json!({ "model": name, "input": texts, "encoding_format": "float" });
                let mut answer: Data =
                    self.post(below(endpoint, &["embeddings"]), &body, key).await?;
                // OpenAI numbers the vectors, and promises no order.
                answer.data.sort_by_key(|vector| vector.index);
                Ok(answer.data.into_iter().map(|vector| vector.embedding).collect())
            }
        }
    }

    async fn post<T: DeserializeOwned>(
        &self,
        url: Url,
        body: &Value,
        key: Option<&str>,
    ) -> Result<T, Failure> {
        let answer = read_json(self.provider.post(url, body, key).await?).await?;
        if let Some(failure) = Failure::reported_in(&answer) {
            return Err(failure);
        }
        // Other messages quote the answer, which can hold the texts that were sent.
        T::deserialize(answer).map_err(|fault| {
            if fault.to_string().starts_with("missing field") {
                Failure::not_understood_for(&fault)
            } else {
                Failure::not_understood()
            }
        })
    }
}

#[async_trait]
impl Embedder for ProviderEmbedder {
    fn id(&self) -> &str {
        &self.id
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let mut backoff = Backoff::new(self.resilience);
        loop {
            let answer = self.try_once(texts).await;
            match answer.as_ref().err().and_then(|error| backoff.wait_after(error)) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return answer,
            }
        }
    }
}

fn gemini_request(model: &str, text: &str) -> Value {
    // Gemini refuses an empty text.
    let text = if text.is_empty() { " " } else { text };
    json!({
        "model": format!("models/{model}"),
        "content": { "parts": [{ "text": text }] },
        "taskType": "SEMANTIC_SIMILARITY",
    })
}

/// The answer of Gemini and of Ollama.
#[derive(Deserialize)]
struct Embeddings<T> {
    embeddings: Vec<T>,
}

#[derive(Deserialize)]
struct Values {
    values: Vec<f32>,
}

/// The answer in OpenAI's format.
#[derive(Deserialize)]
struct Data {
    data: Vec<Numbered>,
}

#[derive(Deserialize)]
struct Numbered {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}
