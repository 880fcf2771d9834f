//! Models behind an HTTP API.
//!
//! A prompt becomes an [`Outgoing`] request, which obeys the vendor's rules. A [`Format`] writes that
//! as JSON, and reads what comes back into an [`Answer`].

mod access;
mod answer;
mod aws;
mod call_ids;
mod embedding;
mod failure;
mod family;
mod format;
mod media_limits;
mod outgoing;
mod reasoning;
mod schema;
mod transport;
mod vendor;

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hive_core::{
    Embedder, Events, Model, ModelSettings, Prompt, Reply, Result, ToolChoice, async_trait,
};
use url::Url;

pub(crate) use self::access::vendor_of;
use self::answer::Answer;
use self::embedding::ProviderEmbedder;
use self::failure::Failure;
use self::family::Family;
use self::format::Format;
use self::media_limits::{Sight, count_media};
use self::outgoing::{Attempt, Outgoing};
pub(crate) use self::transport::Connections;
use self::vendor::Vendor;
use crate::{Api, ModelSpec, Resilience};

/// Checks the provider's name, the endpoint and the settings. Nothing is sent, and no key is read, yet.
pub(crate) fn model(spec: ModelSpec, connections: &Connections) -> Result<Arc<dyn Model>> {
    Ok(Arc::new(Provider::new(spec.with_endpoint_of_environment()?, connections.clone())?))
}

pub(crate) fn embedder(spec: ModelSpec, resilience: Resilience) -> Result<Arc<dyn Embedder>> {
    Ok(Arc::new(ProviderEmbedder::new(spec.with_endpoint_of_environment()?, resilience)?))
}

/// Fails if the model needs a key and there is none.
pub(crate) fn check_key(spec: &ModelSpec) -> Result<()> {
    let spec = spec.clone().with_endpoint_of_environment()?;
    spec.key(spec.vendor_and_name()?.0).map(drop)
}

/// A [`Model`] at a provider, or at any endpoint that speaks a provider's format.
struct Provider {
    spec: ModelSpec,
    vendor: Vendor,
    name: String,
    family: Family,
    endpoint: Url,
    connections: Connections,
    signer: aws::Signer,
    /// An Azure deployment can have any name, so this may be learned only from a refusal.
    needs_responses: AtomicBool,
}

impl Provider {
    fn new(spec: ModelSpec, connections: Connections) -> Result<Self> {
        let (vendor, name) = spec.vendor_and_name()?;
        spec.check(vendor)?;
        let family = Family::of(name);
        Ok(Self {
            vendor,
            name: name.to_owned(),
            endpoint: spec.endpoint(vendor, name)?,
            needs_responses: family.needs_responses().into(),
            family,
            spec,
            connections,
            signer: aws::Signer::default(),
        })
    }

    /// `events` is given for an answer that is streamed.
    async fn ask(&self, prompt: &Prompt, events: Option<&Events>) -> Result<Reply> {
        let key = self.spec.key(self.vendor)?;
        let mut attempt = Attempt {
            format: self.format(),
            sight: self.sight(),
            max_images: self.vendor.max_images(),
            is_media_refused: false,
            replays_reasoning: true,
            forces_tool: prompt.tool_choice != ToolChoice::Auto,
            is_streamed: events.is_some(),
        };
        let mut warnings = Vec::new();
        loop {
            let request = Outgoing::new(self, prompt, attempt);
            let mut answer = Answer::default();
            let sent = self.send(&request, key.as_deref(), &mut answer, events).await;
            let has_spoken = !answer.text().is_empty();
            let failure = match sent.and_then(|()| answer.into_reply(&request)) {
                Ok(mut reply) => {
                    reply.warnings = [warnings, request.warnings].concat();
                    return Ok(reply);
                }
                Err(failure) => failure,
            };
            let error = self.error(&failure, prompt);
            let Some(next) = self.next_attempt(&request, &failure).filter(|_| !has_spoken) else {
                return Err(error);
            };
            if (next.sight, next.max_images) != (attempt.sight, attempt.max_images) {
                warnings.push(error.message().to_owned());
            }
            attempt = next;
        }
    }

    /// Another way to send the same prompt, if the refusal points to one. Each way gives something
    /// up for good, so there are few.
    fn next_attempt(&self, request: &Outgoing, failure: &Failure) -> Option<Attempt> {
        let mut next = request.attempt;
        let (images, documents) = count_media(&request.turns);
        if next.format == Format::Chat && self.may_choose_api() && failure.asks_for_responses() {
            self.needs_responses.store(true, Ordering::Relaxed);
            next.format = Format::Responses;
        } else if next.forces_tool
            && failure.refuses_tool_choice(request.prompt.answer_schema.is_some())
        {
            next.forces_tool = false;
        } else if request.has_reasoning() && failure.refuses_reasoning() {
            next.replays_reasoning = false;
        } else if images > 1 && failure.refuses_so_many() {
            next.max_images = images / 2;
        } else if images + documents > 0 && failure.refuses_media() {
            next.sight = if documents > 0 { Sight::Images } else { Sight::Blind };
            next.is_media_refused = true;
        } else {
            return None;
        }
        Some(next)
    }

    fn may_choose_api(&self) -> bool {
        self.vendor.has_responses() && self.spec.api.is_none()
    }

    fn format(&self) -> Format {
        let needs_responses = self.may_choose_api() && self.needs_responses.load(Ordering::Relaxed);
        if needs_responses || self.spec.api == Some(Api::Responses) {
            Format::Responses
        } else {
            self.vendor.format()
        }
    }

    fn sight(&self) -> Sight {
        match (self.spec.vision.unwrap_or(!self.family.is_blind()), self.vendor.takes_documents()) {
            (false, _) => Sight::Blind,
            (true, false) => Sight::Images,
            (true, true) => Sight::ImagesAndDocuments,
        }
    }
}

#[async_trait]
impl Model for Provider {
    fn name(&self) -> Cow<'_, str> {
        format!("{}:{}", self.vendor.name(), self.name).into()
    }

    fn settings(&self) -> ModelSettings {
        self.spec.settings
    }

    fn can_see(&self) -> bool {
        self.sight() != Sight::Blind
    }

    async fn complete(&self, prompt: &Prompt) -> Result<Reply> {
        self.ask(prompt, None).await
    }

    async fn stream(&self, prompt: &Prompt, events: &Events) -> Result<Reply> {
        self.ask(prompt, Some(events)).await
    }
}
