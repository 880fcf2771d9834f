use async_trait::async_trait;

use crate::Result;

/// A model that gives similar vectors to texts of similar meaning.
#[async_trait]
pub trait Embedder: Send + Sync {
    /// Text that differs between any two models whose vectors do. Vectors are cached under it.
    fn id(&self) -> &str;

    /// One vector for each text, in order. They are all of one length, and need not be normalised.
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>>;
}
