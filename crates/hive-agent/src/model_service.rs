use std::sync::Arc;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Events, Model, Prompt, Reply, Result};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

/// A model behind the layers that every call goes through.
#[derive(Clone)]
pub struct ModelService(BoxCloneSyncService<Turn, Reply, Error>);

struct Turn {
    prompt: Prompt,
    listener: Option<Events>,
}

impl ModelService {
    /// A model whose every call must end within `timeout`.
    pub fn new(model: Arc<dyn Model>, timeout: Duration) -> Self {
        let own_error = move |error: BoxError| {
            error.downcast().map_or_else(
                |_elapsed| {
                    let message =
                        format!("the model did not answer in {} s", timeout.as_secs_f64());
                    Error::new(ErrorKind::Model, message)
                        .with_hint("try again, or raise `model_timeout`")
                },
                |error| *error,
            )
        };
        let call = move |Turn { prompt, listener }| {
            let model = Arc::clone(&model);
            async move {
                match listener {
                    Some(events) => model.stream(&prompt, &events).await,
                    None => model.complete(&prompt).await,
                }
            }
        };
        let service = ServiceBuilder::new().map_err(own_error).timeout(timeout).service_fn(call);
        Self(BoxCloneSyncService::new(service))
    }

    pub(crate) async fn ask(&self, prompt: Prompt, listener: Option<Events>) -> Result<Reply> {
        tracing::debug!(
            messages = prompt.messages.len(),
            tools = prompt.tools.len(),
            "asking the model"
        );
        self.0.clone().oneshot(Turn { prompt, listener }).await
    }
}
