//! OpenAI's chat completions, with skills.

mod request;

use std::convert::Infallible;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::{StreamExt, stream};
use hive_facade::{Cancel, Ending, Event, Events, History, Message, Outcome, ToolCall};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use self::request::ChatRequest;
use crate::access::Caller;
use crate::failure::{Answer, Failure};
use crate::tasks::{Job, Launched};
use crate::tenant::Tenant;

/// What a turn had done with Hive's own tools when it called the client's, which never sees those.
pub(crate) struct Paused {
    history: History,
    /// The task whose work folder the turn uses.
    task: String,
}

impl Paused {
    pub(crate) fn weight(&self) -> u32 {
        let bytes: usize = self.history.messages.iter().map(|it| it.text().len() + 1024).sum();
        u32::try_from(bytes).unwrap_or(u32::MAX)
    }
}

/// Nobody is left to read an answer once its request is dropped.
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Answer a conversation, as OpenAI does
///
/// The skills that the last message needs are added. A call of one of the request's own `tools`
/// comes back to the client. `model` picks a configured alias, and any other name the default.
#[utoipa::path(post, path = "/v1/chat/completions", tag = "OpenAI", request_body = ChatRequest, responses(
    (status = OK, description = "A completion, or with `stream` its chunks", content((Object = "application/json"), (Object = "text/event-stream"))),
))]
pub(crate) async fn complete(
    Extension(caller): Extension<Caller>,
    Json(chat): Json<ChatRequest>,
) -> Answer<Response> {
    let (turn, is_streamed, counts) = (chat.turn()?, chat.is_streamed(), chat.wants_usage());
    let (tenant, task) = (Arc::clone(&caller.tenant), caller.new_task("chat", &turn.message)?);
    let mut paused = None;
    if let Some(call) = turn.latest_call() {
        paused = tenant.paused.get(&call.id).await;
    }
    let folder = paused.as_ref().map_or(&task.id, |it| &it.task).clone();
    let request = chat.request(turn, paused.as_ref().map(|it| &it.history), &tenant.hive)?;
    let request = Box::new(request.workdir(tenant.work_folder(&folder)));
    let head = json!({ "id": format!("chatcmpl-{}", task.id), "created": crate::since_epoch().as_secs(), "model": chat.model });

    let (sender, mut texts) = mpsc::unbounded_channel();
    let listener = Events::new(move |event| match event {
        Event::Text { text } if !text.is_empty() => drop(sender.send(text)),
        _ => {}
    });
    // An answer that must be corrected to fit a schema cannot be shown as it comes.
    let job = Job::Run { request, is_streamed: is_streamed && !chat.has_schema() };
    let launched = caller.start(task, job, None, listener).await?;
    let guard = CancelOnDrop(launched.cancel.clone());
    let first = texts.recv().await;
    let ending = async move {
        let _guard = guard;
        conclude(launched, &tenant, folder).await
    };
    let chunk = |head: &Value, delta: Value, reason: Option<&str>| {
        with(
            head,
            "chat.completion.chunk",
            json!([{ "index": 0, "delta": delta, "finish_reason": reason }]),
        )
    };
    let last_chunks = move |head: &Value, outcome: &Outcome, mut delta: Value| {
        delta.as_object_mut().into_iter().for_each(|it| it.extend(tool_calls(outcome)));
        let mut usage = with(head, "chat.completion.chunk", json!([]));
        usage["usage"] = self::usage(outcome);
        let chunks =
            [chunk(head, delta, None), chunk(head, json!({}), Some(finish_reason(outcome)))];
        chunks.into_iter().chain(counts.then_some(usage)).collect::<Vec<_>>()
    };

    // Until there is text, a failure can still have its own status, on which clients retry.
    let Some(first) = first else {
        let outcome = ending.await?;
        let content = Some(outcome.text()).filter(|it| !it.is_empty());
        let content = outcome
            .value()
            .filter(|_| chat.has_schema())
            .map_or(content.into(), |it| Value::from(it.to_string()));
        let mut message = json!({ "role": "assistant", "content": content });
        if is_streamed {
            return Ok(send(stream::iter(last_chunks(&head, &outcome, message))));
        }
        message.as_object_mut().into_iter().for_each(|it| it.extend(tool_calls(&outcome)));
        let mut completion = with(
            &head,
            "chat.completion",
            json!([{ "index": 0, "message": message, "finish_reason": finish_reason(&outcome) }]),
        );
        completion["usage"] = usage(&outcome);
        return Ok(Json(completion).into_response());
    };
    let (opening, for_text) =
        (chunk(&head, json!({ "role": "assistant", "content": first }), None), head.clone());
    let rest = stream::poll_fn(move |context| texts.poll_recv(context))
        .map(move |it| chunk(&for_text, json!({ "content": it }), None));
    let end =
        stream::once(ending).flat_map(move |ended| {
            stream::iter(ended.map_or_else(
                |failure| vec![json!(failure)],
                |it| last_chunks(&head, &it, json!({})),
            ))
        });
    Ok(send(stream::iter([opening]).chain(rest).chain(end)))
}

async fn conclude(launched: Launched, tenant: &Tenant, task: String) -> Answer<Outcome> {
    let outcome = launched.ended().await?.1.ok_or_else(|| Failure::missing("answer"))?;
    let status = match outcome.ending() {
        Ending::NeedsModel | Ending::IntentFailed | Ending::InvalidOutput => {
            Some(StatusCode::UNPROCESSABLE_ENTITY)
        }
        Ending::Cancelled => Some(StatusCode::GONE),
        Ending::TimedOut => Some(StatusCode::GATEWAY_TIMEOUT),
        _ => None,
    };
    if let Some(status) = status {
        return Err(Failure::new(status, outcome.text()));
    }
    if let (Some(call), Some(history)) = (outcome.pending_calls().first(), outcome.history()) {
        let mut history = history.clone();
        let turn = history.messages.iter().rposition(|it| matches!(it, Message::User(_)));
        history.messages.drain(..turn.map_or(0, |it| it + 1));
        history.messages.pop_if(|it| matches!(it, Message::Assistant(_)));
        tenant.paused.insert(call.id.clone(), Arc::new(Paused { history, task })).await;
    }
    Ok(outcome)
}

fn with(head: &Value, object: &str, choices: Value) -> Value {
    let mut whole = head.clone();
    (whole["object"], whole["choices"]) = (object.into(), choices);
    whole
}

fn tool_calls(outcome: &Outcome) -> Option<(String, Value)> {
    let call = |(index, ToolCall { id, name, arguments, .. }): (usize, &ToolCall)| {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        json!({ "index": index, "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
    };
    let calls = outcome.pending_calls();
    (!calls.is_empty()).then(|| ("tool_calls".into(), calls.iter().enumerate().map(call).collect()))
}

fn finish_reason(outcome: &Outcome) -> &'static str {
    match outcome.ending() {
        Ending::Answered => "stop",
        Ending::NeedsTools => "tool_calls",
        _ => "length",
    }
}

fn usage(outcome: &Outcome) -> Value {
    let usage = outcome.usage();
    json!({
        "prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.total_tokens, "prompt_tokens_details": { "cached_tokens": usage.cached_tokens },
    })
}

fn send(chunks: impl futures::Stream<Item = Value> + Send + 'static) -> Response {
    let data = chunks.map(|it| it.to_string()).chain(stream::iter(["[DONE]".to_owned()]));
    Sse::new(data.map(|it| Ok::<_, Infallible>(sse::Event::default().data(it))))
        .keep_alive(KeepAlive::default())
        .into_response()
}

/// List the configured models
#[utoipa::path(get, path = "/v1/models", tag = "OpenAI", responses((status = OK, description = "Their aliases", body = Object)))]
pub(crate) async fn models(Extension(caller): Extension<Caller>) -> Json<Value> {
    let model = |alias| json!({ "id": alias, "object": "model", "created": 0, "owned_by": "hive" });
    Json(
        json!({ "object": "list", "data": caller.tenant.hive.models().map(model).collect::<Value>() }),
    )
}
