//! The caller's own functions, as tools, models and approvers.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use hive_facade::models::{Message, Model, Prompt, Reply, Usage};
use hive_facade::scripts::Approval;
use hive_facade::tools::{Tool, ToolCall, ToolReply, ToolSpec};
use hive_facade::{Error, ErrorKind, Event, Events, Result, async_trait};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::call::Caller;

/// Only `true` is a yes.
pub(crate) async fn approve(callback: u32, approval: Approval) -> bool {
    let Ok(caller) = Caller::current() else { return false };
    caller.ask(callback, json!(approval), drop).await == Ok(true.into())
}

#[derive(Deserialize)]
pub(crate) struct HostTool {
    callback: u32,
    name: String,
    description: String,
    parameters: Value,
}

#[async_trait]
impl Tool for HostTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(&self.name, &self.description, self.parameters.clone())
    }

    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        read_result(&self.name, Caller::current()?.ask(self.callback, arguments, drop).await?)
    }
}

#[derive(Deserialize)]
pub(crate) struct HostModel {
    callback: u32,
    name: String,
    vision: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ModelReply {
    text: String,
    tool_calls: Vec<ModelCall>,
    usage: ModelUsage,
    cut_short: bool,
    provider_state: Option<Value>,
}

#[derive(Deserialize)]
struct ModelCall {
    #[serde(default)]
    id: String,
    name: String,
    arguments: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_field_names, reason = "they are those of `Usage`")]
struct ModelUsage {
    prompt_tokens: u32,
    cached_tokens: u32,
    completion_tokens: u32,
}

#[async_trait]
impl Model for HostModel {
    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }

    fn can_see(&self) -> bool {
        self.vision
    }

    async fn complete(&self, prompt: &Prompt) -> Result<Reply> {
        self.reply(prompt, false, drop).await
    }

    async fn stream(&self, prompt: &Prompt, events: &Events) -> Result<Reply> {
        let has_streamed = AtomicBool::new(false);
        let on_text = |text| {
            has_streamed.store(true, Ordering::Relaxed);
            events.emit(Event::Text { text });
        };
        let reply = self.reply(prompt, true, on_text).await?;
        if !has_streamed.into_inner() && !reply.text.is_empty() {
            events.emit(Event::Text { text: reply.text.clone() });
        }
        Ok(reply)
    }
}

impl HostModel {
    async fn reply(
        &self,
        prompt: &Prompt,
        streamed: bool,
        on_text: impl Fn(String),
    ) -> Result<Reply> {
        let input = json!({
            "system": prompt.system,
            "messages": prompt.messages.iter().map(message).collect::<Value>(),
            "tools": prompt.tools,
            "max_tokens": prompt.settings.max_tokens,
            "temperature": prompt.settings.temperature,
            "reasoning_effort": prompt.settings.reasoning_effort,
            "streamed": streamed,
        });
        let given: ModelReply =
            read_result("the model", Caller::current()?.ask(self.callback, input, on_text).await?)?;
        let ModelUsage { prompt_tokens, cached_tokens, completion_tokens } = given.usage;
        let usage =
            Usage::new(prompt_tokens.into(), cached_tokens.into(), completion_tokens.into());
        let mut reply = Reply::say(given.text).with_usage(usage);
        reply.cut_short = given.cut_short;
        reply.provider_state = given.provider_state;
        for (position, ModelCall { mut id, name, arguments }) in
            given.tool_calls.into_iter().enumerate()
        {
            if id.is_empty() {
                id = format!("call_{}_{position}", prompt.messages.len());
            }
            reply.tool_calls.push(ToolCall::new(id, name, arguments));
        }
        Ok(reply)
    }
}

/// With a role, as every SDK has its messages.
fn message(message: &Message) -> Value {
    let mut flat = json!({ "role": "user", "text": message.text(), "media": message.media(), "tool_calls": [] });
    match message {
        Message::Assistant(reply) => {
            flat["role"] = "assistant".into();
            flat["tool_calls"] = json!(reply.tool_calls);
            flat["provider_state"] = json!(reply.provider_state);
        }
        Message::Tool(call, reply) => {
            flat["role"] = "tool".into();
            flat["call"] = json!(call);
            flat["failed"] = reply.failed.into();
        }
        _ => {}
    }
    flat
}

fn read_result<T: DeserializeOwned>(source: &str, result: Value) -> Result<T> {
    serde_path_to_error::deserialize(result).map_err(|fault| {
        Error::new(ErrorKind::Host, format!("what {source} returned cannot be used: {fault}"))
    })
}
