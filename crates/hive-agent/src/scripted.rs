use std::collections::VecDeque;
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Model, Prompt, Reply, Result, async_trait};
use parking_lot::Mutex;

/// A model for tests: it gives prepared replies and records what it is sent. Clones share both.
#[derive(Debug, Clone)]
pub struct ScriptedModel(Arc<Mutex<Script>>);

#[derive(Debug)]
struct Script {
    replies: VecDeque<Reply>,
    requests: Vec<Prompt>,
}

impl ScriptedModel {
    /// A model that gives these replies in order, and then fails.
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let script = Script { replies: replies.into_iter().collect(), requests: Vec::new() };
        Self(Arc::new(Mutex::new(script)))
    }

    /// What it has been sent so far.
    pub fn requests(&self) -> Vec<Prompt> {
        self.0.lock().requests.clone()
    }
}

#[async_trait]
impl Model for ScriptedModel {
    fn can_see(&self) -> bool {
        true
    }

    async fn complete(&self, prompt: &Prompt) -> Result<Reply> {
        let mut script = self.0.lock();
        script.requests.push(prompt.clone());
        let reply = script.replies.pop_front();
        reply.ok_or_else(|| Error::new(ErrorKind::Model, "the scripted model has no reply left"))
    }
}
