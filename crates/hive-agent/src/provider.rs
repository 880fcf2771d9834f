//! Models behind an HTTP API, through genai.

mod aws;
mod embedding;
mod failure;
mod spec;
mod wire;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatStreamEvent, ReasoningEffort};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, Headers, ModelIden, ServiceTarget};
use hive_core::{Error, ErrorKind, Event, Events, Model, Prompt, Reply, Result, async_trait};
use serde_json::{Map, json};
use tokio::sync::OnceCell;
use url::Url;

pub use self::embedding::ProviderEmbedder;
pub use self::spec::ModelSpec;
use self::spec::{Auth, Vendor};

/// A [`Model`] at a provider, or at any endpoint that speaks a provider's format.
pub struct Provider {
    spec: ModelSpec,
    vendor: &'static Vendor,
    name: String,
    endpoint: Url,
    connections: Connections,
}

/// A pool of HTTP connections, which clones share. It holds no key.
// Making a client reads the system's certificates, which a model that is never used can skip.
#[derive(Clone, Default)]
pub struct Connections(Arc<OnceCell<Client>>);

impl Provider {
    /// Checks the provider's name and the endpoint. Nothing is sent, and no key is read, yet.
    pub fn new(spec: ModelSpec, connections: Connections) -> Result<Self> {
        let (vendor, name) = spec.vendor_and_name()?;
        let endpoint = spec.endpoint(vendor, name)?;
        Ok(Self { vendor, name: name.to_owned(), endpoint, spec, connections })
    }

    /// What it was made from.
    pub fn spec(&self) -> &ModelSpec {
        &self.spec
    }

    /// Fails if the model needs a key and there is none.
    pub fn check_key(&self) -> Result<()> {
        self.spec.key(self.vendor).map(drop)
    }

    async fn prepare(&self) -> Result<(&Client, ServiceTarget, ChatOptions)> {
        let options = ChatOptions::default()
            .with_capture_usage(true)
            .with_capture_raw_body(true)
            .with_capture_content(true)
            .with_capture_tool_calls(true)
            .with_capture_reasoning_content(true);
        let (mut name, mut extra) = (self.name.clone(), Map::new());
        // genai cuts off a start such as `a::` and an ending such as `-high`, unless they are hidden.
        let takes_name_from_body = !matches!(
            self.vendor.adapter,
            AdapterKind::Gemini | AdapterKind::Ollama | AdapterKind::BedrockApi
        );
        if takes_name_from_body
            && (name.contains("::") || ReasoningEffort::from_model_name(&name).0.is_some())
        {
            extra.insert("model".into(), json!(name));
            name.push('-');
        }
        // OpenRouter's other providers cache unasked.
        if self.vendor.adapter == AdapterKind::OpenRouter && name.contains("anthropic/") {
            extra.insert("cache_control".into(), json!({ "type": "ephemeral" }));
        }
        let options = options.with_extra_body(extra.into());
        let (client, target) = self.target(name, "chat/completions").await?;
        Ok((client, target, options))
    }

    /// `operation` is the end of the path in OpenAI's format.
    async fn target(&self, name: String, operation: &str) -> Result<(&Client, ServiceTarget)> {
        let (adapter, auth) = match (self.vendor.auth, self.spec.key(self.vendor)?) {
            (Auth::AzureHeader, key) => {
                let mut url = self.endpoint.clone();
                url.set_path(&[self.endpoint.path(), operation].concat());
                let headers = Headers::from(("api-key", key.unwrap_or_default()));
                (self.vendor.adapter, AuthData::RequestOverride { url: url.into(), headers })
            }
            (Auth::KeyOrAws, None) if self.spec.may_sign() => (aws::adapter()?, AuthData::None),
            // genai insists on a key even for a server that needs none.
            (_, key) => (self.vendor.adapter, AuthData::Key(key.unwrap_or_else(|| "none".into()))),
        };
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(self.endpoint.as_str()),
            auth,
            model: ModelIden::new(adapter, name),
        };
        let client = self.connections.0.get_or_try_init(|| async { Client::new() }).await;
        Ok((client.map_err(|cause| self.failure(&cause, None))?, target))
    }
}

#[async_trait]
impl Model for Provider {
    fn name(&self) -> Cow<'_, str> {
        format!("{}:{}", self.vendor.name, self.name).into()
    }

    async fn complete(&self, prompt: &Prompt) -> Result<Reply> {
        let (client, target, options) = self.prepare().await?;
        let (client, request, signs) =
            (client.clone(), wire::request(prompt, self.vendor), aws::signs(&target));
        match aws::drive(
            signs,
            async move { client.exec_chat(target, request, Some(&options)).await },
        )
        .await
        {
            Ok(it) => wire::reply(
                self.vendor,
                it.content,
                it.reasoning_content,
                &it.usage,
                it.stop_reason.as_ref(),
            ),
            Err(cause) => wire::salvage(&cause).ok_or_else(|| self.failure(&cause, Some(prompt))),
        }
    }

    async fn stream(&self, prompt: &Prompt, events: &Events) -> Result<Reply> {
        let (client, target, options) = self.prepare().await?;
        let (client, request, signs) =
            (client.clone(), wire::request(prompt, self.vendor), aws::signs(&target));
        let response = aws::drive(signs, async move {
            client.exec_chat_stream(target, request, Some(&options)).await
        });
        let failure = |cause| self.failure(&cause, Some(prompt));
        let mut stream = response.await.map_err(failure)?.stream;
        while let Some(event) = stream.next().await {
            match event.map_err(failure)? {
                ChatStreamEvent::Chunk(chunk) => events.emit(Event::Text { text: chunk.content }),
                ChatStreamEvent::End(end) if wire::is_whole(self.vendor, &end) => {
                    return wire::reply(
                        self.vendor,
                        end.captured_content.unwrap_or_default(),
                        end.captured_reasoning_content,
                        &end.captured_usage.unwrap_or_default(),
                        end.captured_stop_reason.as_ref(),
                    );
                }
                _ => {}
            }
        }
        let message =
            format!("the stream from {} closed before the answer was whole", self.spec.name());
        Err(Error::new(ErrorKind::Model, message).with_hint("try again").transient(Duration::ZERO))
    }
}
