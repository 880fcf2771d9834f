//! A sentence embedding model that runs on the local CPU.
//!
//! [`LocalEmbedder`] loads a BERT in the format of Sentence Transformers, either
//! [from a folder](LocalEmbedder::from_folder) or [from the Hugging Face hub](LocalEmbedder::from_hub).
//! It implements [`Embedder`], through which Hive compares a request with each skill by meaning.
//!
//! ```no_run
//! use hive_embed::LocalEmbedder;
//! use hive_embed::hive_core::{Embedder, Events};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let name = "sentence-transformers/all-MiniLM-L6-v2";
//!     let model = LocalEmbedder::from_hub(name, &Events::default()).await?;
//!     assert_eq!(model.embed(&["Total this invoice".into()]).await?[0].len(), 384);
//!     Ok(())
//! }
//! ```

mod bert;
mod hub;

use std::path::PathBuf;
use std::sync::Arc;

pub use hive_core;
use hive_core::{Embedder, Error, ErrorKind, Events, Result, async_trait};
use hive_io::blocking;

use crate::bert::Bert;

/// An [`Embedder`] that needs no server.
pub struct LocalEmbedder(Arc<Bert>);

impl LocalEmbedder {
    /// The model in a folder with `config.json`, `tokenizer.json` and `model.safetensors`.
    pub async fn from_folder(folder: impl Into<PathBuf>) -> Result<Self> {
        let folder = folder.into();
        Ok(Self(Arc::new(blocking(move || Bert::load(&folder)).await?)))
    }

    /// The model `OWNER/NAME` from the hub's usual cache, downloaded if it is not there.
    /// With no owner, it is one of `sentence-transformers`.
    pub async fn from_hub(name: &str, events: &Events) -> Result<Self> {
        Self::from_folder(hub::fetch(name, events).await?).await
    }
}

#[async_trait]
impl Embedder for LocalEmbedder {
    fn id(&self) -> &str {
        &self.0.id
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let (model, texts) = (Arc::clone(&self.0), texts.to_vec());
        blocking(move || model.embed(texts)).await
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Model, format!("the embedding model failed: {}", first_line(cause)))
}

/// candle's errors go on with a backtrace.
fn first_line(cause: impl std::fmt::Display) -> String {
    cause.to_string().lines().next().unwrap_or_default().to_owned()
}
