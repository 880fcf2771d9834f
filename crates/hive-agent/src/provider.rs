//! Models behind an HTTP API, through genai.

mod embedding;
mod failure;
mod spec;
mod wire;

use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatStreamEvent, ReasoningEffort};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use hive_core::{Error, ErrorKind, Event, Events, Model, Prompt, Reply, Result, async_trait};
use serde_json::json;
use tokio::sync::OnceCell;
use url::Url;

pub use self::embedding::ProviderEmbedder;
pub use self::spec::ModelSpec;
use self::spec::Vendor;

/// A [`Model`] at a provider, or at any endpoint that speaks a provider's format.
pub struct Provider {
    spec: ModelSpec,
    vendor: &'static Vendor,
    name: String,
    endpoint: Url,
    /// Making one reads the system's certificates, which a model that is never used can skip.
    client: OnceCell<Client>,
}

impl Provider {
    /// Checks the provider's name and the endpoint. Nothing is sent, and no key is read, yet.
    pub fn new(spec: ModelSpec) -> Result<Self> {
        let (vendor, name) = spec.vendor_and_name()?;
        let endpoint = spec.endpoint(vendor)?;
        Ok(Self { vendor, name: name.to_owned(), endpoint, spec, client: OnceCell::new() })
    }

    /// `PROVIDER:NAME`.
    pub fn name(&self) -> &str {
        self.spec.name()
    }

    /// Fails if the model needs a key and there is none.
    pub fn check_key(&self) -> Result<()> {
        self.spec.key(self.vendor).map(drop)
    }

    async fn prepare(&self) -> Result<(&Client, ServiceTarget, ChatOptions)> {
        let mut options = ChatOptions::default()
            .with_capture_usage(true)
            .with_capture_raw_body(true)
            .with_capture_content(true)
            .with_capture_tool_calls(true)
            .with_capture_reasoning_content(true);
        let mut name = self.name.clone();
        // genai cuts off a start such as `a::` and an ending such as `-high`, unless they are hidden.
        let takes_name_from_body =
            !matches!(self.vendor.adapter, AdapterKind::Gemini | AdapterKind::Ollama);
        if takes_name_from_body
            && (name.contains("::") || ReasoningEffort::from_model_name(&name).0.is_some())
        {
            options = options.with_extra_body(json!({ "model": name }));
            name.push('-');
        }
        let (client, target) = self.target(name).await?;
        Ok((client, target, options))
    }

    async fn target(&self, name: String) -> Result<(&Client, ServiceTarget)> {
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(self.endpoint.as_str()),
            // genai insists on a key even for a server that needs none.
            auth: AuthData::Key(self.spec.key(self.vendor)?.unwrap_or_else(|| "none".into())),
            model: ModelIden::new(self.vendor.adapter, name),
        };
        let client = self.client.get_or_try_init(|| async { Client::new() }).await;
        Ok((client.map_err(|cause| self.failure(&cause))?, target))
    }
}

#[async_trait]
impl Model for Provider {
    async fn complete(&self, prompt: &Prompt) -> Result<Reply> {
        let (client, target, options) = self.prepare().await?;
        match client.exec_chat(target, wire::request(prompt), Some(&options)).await {
            Ok(it) => Ok(wire::reply(
                it.content,
                it.reasoning_content,
                &it.usage,
                it.stop_reason.as_ref(),
            )),
            Err(cause) => wire::salvage(&cause).ok_or_else(|| self.failure(&cause)),
        }
    }

    async fn stream(&self, prompt: &Prompt, events: &Events) -> Result<Reply> {
        let (client, target, options) = self.prepare().await?;
        let response = client.exec_chat_stream(target, wire::request(prompt), Some(&options)).await;
        let mut stream = response.map_err(|cause| self.failure(&cause))?.stream;
        while let Some(event) = stream.next().await {
            match event.map_err(|cause| self.failure(&cause))? {
                ChatStreamEvent::Chunk(chunk) => events.emit(Event::Text { text: chunk.content }),
                ChatStreamEvent::End(end) => {
                    return Ok(wire::reply(
                        end.captured_content.unwrap_or_default(),
                        end.captured_reasoning_content,
                        &end.captured_usage.unwrap_or_default(),
                        end.captured_stop_reason.as_ref(),
                    ));
                }
                _ => {}
            }
        }
        let message =
            format!("the stream from {} closed before the answer was whole", self.spec.name());
        Err(Error::new(ErrorKind::Model, message).with_hint("try again"))
    }
}
