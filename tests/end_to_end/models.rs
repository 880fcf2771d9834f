//! Models for tests with several agents, whose turns come in no fixed order.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use hive_facade::models::{Message, Model, Prompt, Reply};
use hive_facade::{Builder, Event, Result, async_trait};
use serde_json::json;

pub(crate) struct FnModel(Box<dyn Fn(Prompt) -> BoxFuture<'static, Result<Reply>> + Send + Sync>);

pub(crate) fn model(answer: impl Fn(&Prompt) -> Reply + Send + Sync + 'static) -> FnModel {
    slow_model(move |prompt| std::future::ready(Ok(answer(&prompt))))
}

pub(crate) fn slow_model<F>(answer: impl Fn(Prompt) -> F + Send + Sync + 'static) -> FnModel
where
    F: Future<Output = Result<Reply>> + Send + 'static,
{
    FnModel(Box::new(move |prompt| answer(prompt).boxed()))
}

#[async_trait]
impl Model for FnModel {
    async fn complete(&self, prompt: &Prompt) -> Result<Reply> {
        self.0(prompt.clone()).await
    }
}

/// The first skill whose body is in the system prompt.
pub(crate) fn speaker(prompt: &Prompt) -> &str {
    prompt.system.split_once("BODY-OF-").map_or("", |it| it.1.split('.').next().unwrap())
}

/// The tools' results so far, joined.
pub(crate) fn results(prompt: &Prompt) -> Option<String> {
    let results = prompt.messages.iter().filter(|it| matches!(it, Message::Tool(..)));
    Some(results.map(Message::text).collect::<Vec<_>>().join("|")).filter(|it| !it.is_empty())
}

pub(crate) fn calls(calls: &[(&str, &str)]) -> Reply {
    calls.iter().fold(Reply::default(), |reply, (skill, message)| {
        reply.and_call("call_skill", json!({ "skill": skill, "message": message }))
    })
}

pub(crate) fn recording(builder: Builder) -> (Builder, Arc<Mutex<Vec<Event>>>) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&events);
    (builder.on_event(move |event| heard.lock().unwrap().push(event)), events)
}
