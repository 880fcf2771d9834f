use std::sync::Arc;

use hive_core::{Outcome, Result, async_trait};

use crate::{Request, Turn};

/// A model loop, which serves one request and its delegates. Hive's own is in `hive-agent`.
#[async_trait]
pub trait Agent: Send + Sync {
    /// Runs the model and the turn's tools until it answers, or a limit or the turn's stop ends it.
    async fn answer(&self, turn: &Turn) -> Result<Outcome>;
}

/// Gives each request its [`Agent`].
pub trait AgentFactory: Send + Sync {
    /// `None` if there is no model for the request, which is then answered by an intent.
    fn for_request(&self, request: &Request) -> Result<Option<Arc<dyn Agent>>>;
}
