//! From the name of an embedding model to the model.

use std::path::Path;
use std::sync::Arc;

use hive_agent::{ModelChoices, ModelSpec};
use hive_core::{Embedder, Error, ErrorKind, Events, Result};

#[derive(Clone)]
pub(crate) enum EmbedderChoice {
    Named(ModelSpec),
    Custom(Arc<dyn Embedder>),
}

impl EmbedderChoice {
    pub(crate) async fn load(
        self,
        models: &ModelChoices,
        events: &Events,
    ) -> Result<Arc<dyn Embedder>> {
        match self {
            Self::Custom(embedder) => Ok(embedder),
            Self::Named(spec) if spec.name().contains(':') && !is_path(spec.name()) => {
                models.embedder(spec)
            }
            Self::Named(spec) if spec.has_base_url() => {
                let message = format!(
                    "the embedding model `{}` has an endpoint but no provider",
                    spec.name()
                );
                Err(Error::new(ErrorKind::Config, message).with_hint("name it as PROVIDER:NAME"))
            }
            Self::Named(spec) => local(spec.name(), events).await,
        }
    }
}

/// Whether a name is a folder's. Any other is the hub's, whatever folders a project brings along.
pub(crate) fn is_path(name: &str) -> bool {
    name.starts_with(['.', '~']) || Path::new(name).is_absolute()
}

#[cfg(feature = "embed")]
async fn local(name: &str, events: &Events) -> Result<Arc<dyn Embedder>> {
    use hive_embed::LocalEmbedder;
    Ok(Arc::new(if is_path(name) {
        LocalEmbedder::from_folder(name).await?
    } else {
        LocalEmbedder::from_hub(name, events).await?
    }))
}

#[cfg(not(feature = "embed"))]
#[expect(clippy::unused_async, reason = "it stands in for the one above")]
async fn local(name: &str, _: &Events) -> Result<Arc<dyn Embedder>> {
    Err(Error::new(
        ErrorKind::Config,
        format!("this build cannot run the embedding model `{name}`"),
    )
    .with_hint("build Hive with the feature `embed`, or name a provider's model as PROVIDER:NAME"))
}
