mod breaker;
mod retry;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hive_core::{Error, ErrorKind, Event, Events, Model, ModelSettings, Prompt, Reply, Result};
use hive_route::prompt::media;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};
use tracing::Instrument;
use tracing::field::Empty;

use self::breaker::Breaker;
pub(crate) use self::retry::Backoff;

/// A model behind the layers that every call goes through. Clones share their limit and breaker.
#[derive(Clone)]
pub struct ModelService {
    service: BoxCloneSyncService<Turn, Reply, Error>,
    settings: ModelSettings,
}

/// How a model's failures are met.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resilience {
    /// How long one try may take. The default is ten minutes, as in OpenAI's and Anthropic's clients.
    pub timeout: Duration,
    /// How often a failure that may pass is tried again. The default is 2.
    pub retries: u32,
    /// The wait before the first retry, which then doubles. The default is half a second.
    pub backoff: Duration,
    /// The most calls at once; others wait. The default is 256.
    pub concurrency: usize,
    /// After this many calls in a row use up their retries, calls fail at once.
    /// The default is 10, and 0 is never.
    pub breaker_failures: u32,
    /// How long until one call is let through again. The default is 30 seconds.
    pub breaker_pause: Duration,
}

impl Default for Resilience {
    fn default() -> Self {
        Self {
            timeout: Duration::from_mins(10),
            retries: 2,
            backoff: Duration::from_millis(500),
            concurrency: 256,
            breaker_failures: 10,
            breaker_pause: Duration::from_secs(30),
        }
    }
}

#[derive(Clone)]
struct Turn {
    prompt: Arc<Prompt>,
    events: Events,
    streamed: bool,
    /// Text that a reader has seen cannot be taken back, so such a turn is not tried again.
    has_spoken: Arc<AtomicBool>,
}

impl Turn {
    fn can_repeat(&self) -> bool {
        !self.has_spoken.load(Ordering::Relaxed)
    }

    async fn take(mut self, model: Arc<dyn Model>) -> Result<Reply> {
        let mut warnings = Vec::new();
        if !model.can_see() && self.prompt.messages.iter().any(|it| !it.media().is_empty()) {
            warnings = media::withhold_all(&mut Arc::make_mut(&mut self.prompt).messages);
        }
        let mut reply = self.send(model).await?;
        reply.warnings.extend(warnings);
        Ok(reply)
    }

    async fn send(self, model: Arc<dyn Model>) -> Result<Reply> {
        if !self.streamed {
            return model.complete(&self.prompt).await;
        }
        let Self { prompt, events, has_spoken, .. } = self;
        let listener = Events::new(move |event| {
            has_spoken.fetch_or(
                matches!(&event, Event::Text { text } if !text.is_empty()),
                Ordering::Relaxed,
            );
            events.emit(event);
        });
        model.stream(&prompt, &listener).await
    }
}

impl ModelService {
    /// A model with a circuit breaker, retries, a concurrency limit and a timeout, outermost first.
    pub fn new(model: Arc<dyn Model>, resilience: Resilience) -> Self {
        let Resilience { timeout, concurrency, .. } = resilience;
        let settings = model.settings();
        let own_error =
            move |error: BoxError| error.downcast().map_or_else(|_| stalled(timeout), |it| *it);
        let service = ServiceBuilder::new()
            .layer_fn(|inner| Breaker::new(inner, resilience))
            .retry(Backoff::new(resilience))
            .concurrency_limit(concurrency.clamp(1, tokio::sync::Semaphore::MAX_PERMITS))
            .map_err(own_error)
            .timeout(timeout)
            .service_fn(move |turn| traced(turn, Arc::clone(&model)));
        Self { service: BoxCloneSyncService::new(service), settings }
    }

    /// The model's own settings. With a fallback, they are the first model's.
    pub fn settings(&self) -> ModelSettings {
        self.settings
    }

    /// This model and, for a turn that it fails at, the other.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        let settings = self.settings;
        let service = tower::service_fn(move |turn: Turn| {
            let (first, second) = (self.service.clone(), fallback.service.clone());
            async move {
                match first.oneshot(turn.clone()).await {
                    Err(error)
                        if error.kind() != ErrorKind::ContextOverflow && turn.can_repeat() =>
                    {
                        let reason = format!("{}; switching to the fallback", error.message());
                        turn.events.emit(Event::Retrying { reason });
                        second
                            .oneshot(turn)
                            .await
                            .map_err(|it| it.context(format_args!("{}; and then", error.message())))
                    }
                    result => result,
                }
            }
        });
        Self { service: BoxCloneSyncService::new(service), settings }
    }

    /// One turn. If it is `streamed`, its text is published as it comes.
    pub async fn ask(&self, prompt: Prompt, events: &Events, streamed: bool) -> Result<Reply> {
        let turn = Turn {
            prompt: prompt.into(),
            events: events.clone(),
            streamed,
            has_spoken: Arc::default(),
        };
        self.service.clone().oneshot(turn).await
    }
}

fn stalled(timeout: Duration) -> Error {
    Error::new(ErrorKind::Model, format!("the model did not answer in {} s", timeout.as_secs_f64()))
        .with_hint("try again, or raise `model_timeout`")
        .transient(Duration::ZERO)
}

/// One try, in a span that follows OpenTelemetry's conventions for generative AI.
async fn traced(turn: Turn, model: Arc<dyn Model>) -> Result<Reply> {
    let full_name = model.name().into_owned();
    let (provider, name) = full_name.split_once(':').unwrap_or(("custom", &full_name));
    let provider = match provider {
        "azure" => "azure.ai.openai",
        "bedrock" => "aws.bedrock",
        "gemini" => "gcp.gemini",
        "mistral" => "mistral_ai",
        same => same,
    };
    let span = tracing::info_span!(
        "chat",
        otel.name = format!("chat {name}"),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider,
        gen_ai.request.model = name,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        "error.type" = Empty,
    );
    let result = turn.take(model).instrument(span.clone()).await;
    match &result {
        Ok(Reply { usage, .. }) => span
            .record("gen_ai.usage.input_tokens", usage.prompt_tokens)
            .record("gen_ai.usage.output_tokens", usage.completion_tokens),
        Err(error) => span.record("error.type", tracing::field::debug(error.kind())),
    };
    result
}
