//! From OpenAI's request to Hive's.

use std::collections::HashMap;

use hive_facade::models::{Effort, Message, Reply};
use hive_facade::tools::{ToolCall, ToolReply, ToolSpec};
use hive_facade::{History, Hive, Request};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::memory::{Fingerprint, Key, Paused};
use super::reply::Completion;
use super::wire::{ChatMessage, ChatTool, ResponseFormat, Role, StreamOptions, ToolChoice};
use crate::failure::{Answer, Failure};

/// Other fields, such as `top_p`, are ignored.
#[derive(Deserialize, ToSchema)]
#[schema(example = json!({ "model": "default", "messages": [{ "role": "user", "content": "Hello" }] }))]
pub(crate) struct ChatRequest {
    #[serde(default)]
    model: String,
    messages: Vec<ChatMessage>,
    stream: Option<bool>,
    #[schema(inline)]
    stream_options: Option<StreamOptions>,
    /// The client's own functions.
    #[schema(inline)]
    tools: Option<Vec<ChatTool>>,
    /// `auto` or `none`.
    #[schema(value_type = Option<String>)]
    tool_choice: Option<ToolChoice>,
    #[schema(inline)]
    response_format: Option<ResponseFormat>,
    /// Refused, in favour of `tools`.
    #[schema(value_type = Option<Vec<Object>>)]
    functions: Option<Vec<Value>>,
    #[schema(maximum = 1)]
    n: Option<u32>,
    /// For each of the model's answers, also those that only call a skill's tool.
    max_completion_tokens: Option<u32>,
    /// The older name of `max_completion_tokens`.
    max_tokens: Option<u32>,
    temperature: Option<f64>,
    #[schema(value_type = Option<String>)]
    reasoning_effort: Option<Effort>,
    /// Keeps apart the conversations of users who share a token.
    safety_identifier: Option<String>,
    /// The older name of `safety_identifier`.
    user: Option<String>,
}

/// A conversation, cut at the user's last message.
pub(super) struct Turn {
    system: Vec<String>,
    before: Vec<Message>,
    pub(super) message: String,
    since: Vec<Message>,
}

impl Turn {
    /// That of the earlier turns, and that of the whole request.
    pub(super) fn fingerprints(&self, owner: &Key) -> (Fingerprint, Fingerprint) {
        let mut earlier = Fingerprint::new(&json!([owner, self.system]));
        for message in &self.before {
            earlier.add(message);
        }
        let mut whole = earlier.clone();
        whole.add(&Message::User(self.message.clone()));
        for message in &self.since {
            whole.add(message);
        }
        (earlier, whole)
    }

    /// The first call of the model's latest step.
    pub(super) fn latest_call(&self) -> Option<&ToolCall> {
        self.since.iter().rev().find_map(|it| {
            if let Message::Assistant(reply) = it { reply.tool_calls.first() } else { None }
        })
    }
}

impl ChatRequest {
    pub(super) fn is_streamed(&self) -> bool {
        self.stream == Some(true)
    }

    /// Whose conversation it is.
    pub(super) fn owner(&self, token: &str) -> Key {
        Fingerprint::new(&json!([token, self.user, self.safety_identifier])).key()
    }

    pub(super) fn completion(&self, task: &str) -> Completion {
        Completion {
            task: task.into(),
            created: crate::since_epoch().as_secs(),
            model: self.model.clone(),
            has_schema: self.schema().is_some(),
            streams_usage: self
                .stream_options
                .as_ref()
                .is_some_and(|options| options.include_usage == Some(true)),
        }
    }

    fn schema(&self) -> Option<Value> {
        self.response_format.as_ref()?.schema()
    }

    pub(super) fn turn(&self) -> Answer<Turn> {
        if self.functions.as_ref().is_some_and(|it| !it.is_empty()) {
            return Err(Failure::invalid("give `tools` in place of the older `functions`"));
        }
        if matches!(self.tool_choice, Some(ToolChoice::Other(_))) {
            return Err(Failure::invalid("`tool_choice` must be auto or none"));
        }
        if self.n.is_some_and(|it| it != 1) {
            return Err(Failure::invalid("`n` must be 1"));
        }
        let (mut system, mut messages, mut calls) = (Vec::new(), Vec::new(), HashMap::new());
        for message in &self.messages {
            let text = message.text()?;
            match message.role {
                Role::System | Role::Developer => system.push(text),
                Role::User => messages.push(Message::User(text)),
                Role::Assistant => {
                    let mut reply = Reply::say(text);
                    reply.tool_calls =
                        message.tool_calls.iter().flatten().map(ToolCall::from).collect();
                    calls.extend(reply.tool_calls.iter().map(|it| (it.id.clone(), it.clone())));
                    messages.push(Message::Assistant(reply));
                }
                Role::Tool => {
                    let call = message.tool_call_id.as_ref().and_then(|it| calls.remove(it));
                    let call = call.ok_or_else(|| {
                        Failure::invalid("a tool's message answers no earlier call")
                    })?;
                    messages.push(Message::Tool(call, ToolReply::success(text)));
                }
            }
        }
        let last = messages.iter().rposition(|it| matches!(it, Message::User(_)));
        let since = messages.split_off(
            last.ok_or_else(|| Failure::invalid("there is no message from the user"))? + 1,
        );
        let message = messages.pop().map(|it| it.text().to_owned()).unwrap_or_default();
        Ok(Turn { system, before: messages, message, since })
    }

    /// `remembered` has the whole of the earlier turns and `paused` the whole of this one so far,
    /// where the client has only its own part.
    pub(super) fn request(
        &self,
        turn: Turn,
        remembered: Option<&History>,
        paused: Option<&Paused>,
        hive: &Hive,
    ) -> Request {
        let Turn { system, before, message, mut since } = turn;
        let before = remembered.map_or(before, |history| history.messages.clone());
        let latest = paused.map(|turn| &turn.history).or(remembered);
        let mut history = latest.cloned().unwrap_or_default();
        // They go by position, and the client may have edited its messages.
        if history.messages != before {
            history.briefings.clear();
        }
        history.messages = before;
        if let Some(paused) = paused {
            let mut whole = paused.since.clone();
            let mut replies: HashMap<_, _> = since
                .into_iter()
                .filter_map(|it| match it {
                    Message::Tool(call, reply) => Some((paused.calls.get(&call.id)?, reply)),
                    _ => None,
                })
                .collect();
            // Some providers number their calls anew in each step, so the latest go first.
            for message in whole.iter_mut().rev().take_while(|it| matches!(it, Message::Tool(..))) {
                if let Message::Tool(call, reply) = message
                    && let Some(answer) = replies.remove(&call.id)
                {
                    *reply = answer;
                }
            }
            since = whole;
        }
        let mut request = Request::new(message).history(history).continued(since);
        if !system.is_empty() {
            request = request.system_prompt(system.join("\n\n"));
        }
        if hive.models().any(|alias| alias == self.model) {
            request = request.model(&self.model);
        }
        self.with_options(request)
    }

    fn with_options(&self, mut request: Request) -> Request {
        if let Some(schema) = self.schema() {
            request = request.output_schema(schema);
        }
        if let Some(tokens) = self.max_completion_tokens.or(self.max_tokens) {
            request = request.max_tokens(tokens);
        }
        if let Some(temperature) = self.temperature {
            request = request.temperature(temperature);
        }
        if let Some(effort) = self.reasoning_effort {
            request = request.reasoning_effort(effort);
        }
        if self.tool_choice != Some(ToolChoice::None) {
            for tool in self.tools.iter().flatten() {
                request = request.client_tool(ToolSpec::from(tool));
            }
        }
        request
    }
}
