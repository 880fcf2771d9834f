//! OpenAI's chat completions, with skills.

mod reply;
mod request;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::{StreamExt, stream};
use hive_facade::models::Message;
use hive_facade::{Cancel, Ending, Event, Events, History, Outcome};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use self::reply::Completion;
use self::request::ChatRequest;
use crate::access::Caller;
use crate::failure::{Answer, Failure};
use crate::tasks::{Job, Launched};
use crate::tenant::Tenant;

/// What a turn had done with Hive's own tools when it called the client's, which never sees those.
pub(crate) struct Paused {
    /// With the messages before the turn.
    history: History,
    /// Those since the user's.
    since: Vec<Message>,
    /// The model's id for each call, by the one that the client was given.
    calls: HashMap<String, String>,
    /// The task whose work folder the turn uses.
    task: String,
}

impl Paused {
    pub(crate) fn weight(&self) -> u32 {
        let bytes = json!([self.history, self.since]).to_string().len();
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
    let turn = chat.turn()?;
    let (tenant, task) = (Arc::clone(&caller.tenant), caller.new_task("chat", &turn.message)?);
    let mut paused = None;
    if let Some(call) = turn.latest_call() {
        paused = tenant.paused.get(&call.id).await;
    }
    let folder = paused.as_ref().map_or(&task.id, |it| &it.task).clone();
    let request =
        chat.request(turn, paused.as_deref(), &tenant.hive)?.workdir(tenant.work_folder(&folder));
    // So that this task's files are found under its own id too.
    #[cfg(unix)]
    if paused.is_some() {
        tokio::fs::symlink(&folder, tenant.work_folder(&task.id)).await.ok();
    }
    let completion = chat.completion(&task.id);

    let ((sender, mut texts), has_acted) =
        (mpsc::unbounded_channel(), Arc::new(AtomicBool::new(false)));
    let acts = Arc::clone(&has_acted);
    let listener = Events::new(move |event| match event {
        Event::Text { text } if !text.is_empty() => drop(sender.send(text)),
        Event::ToolStarted(_) => acts.store(true, Ordering::Relaxed),
        _ => {}
    });
    // An answer that must be corrected to fit a schema cannot be shown as it comes.
    let job = Job::Run {
        request: request.into(),
        is_streamed: chat.is_streamed() && !completion.has_schema,
    };
    let launched = caller.start(task, job, None, listener).await?;
    let (guard, concluded) = (CancelOnDrop(launched.cancel.clone()), completion.clone());
    let first = texts.recv().await;
    let ending = async move {
        let _guard = guard;
        conclude(launched, &tenant, folder, &concluded).await
    };

    // Until there is text, a failure can still have its own status, on which clients retry.
    let Some(first) = first else {
        return Ok(match ending.await {
            Ok(outcome) if chat.is_streamed() => {
                send(stream::iter(completion.last_chunks(&outcome, false)))
            }
            Ok(outcome) => Json(completion.whole(&outcome)).into_response(),
            // OpenAI's clients obey this, and a retry would run the scripts again.
            Err(failure) if has_acted.load(Ordering::Relaxed) => {
                ([("x-should-retry", "false")], failure).into_response()
            }
            Err(failure) => failure.into_response(),
        });
    };
    let opening = completion.chunk(json!({ "role": "assistant", "content": first }), None);
    let for_text = completion.clone();
    let rest = stream::poll_fn(move |context| texts.poll_recv(context))
        .map(move |it| for_text.chunk(json!({ "content": it }), None));
    let end =
        stream::once(ending).flat_map(move |ended| {
            stream::iter(ended.map_or_else(
                |failure| vec![json!(failure)],
                |it| completion.last_chunks(&it, true),
            ))
        });
    Ok(send(stream::iter([opening]).chain(rest).chain(end)))
}

/// `task` is the one whose work folder the turn uses.
async fn conclude(
    launched: Launched,
    tenant: &Tenant,
    task: String,
    completion: &Completion,
) -> Answer<Outcome> {
    let outcome = launched.ended().await?.1.ok_or_else(|| Failure::missing("answer"))?;
    let status = match outcome.ending() {
        Ending::NeedsModel
        | Ending::NeedsConfirmation
        | Ending::IntentFailed
        | Ending::InvalidOutput => Some(StatusCode::UNPROCESSABLE_ENTITY),
        Ending::Cancelled => Some(StatusCode::GONE),
        Ending::TimedOut => Some(StatusCode::GATEWAY_TIMEOUT),
        _ => None,
    };
    if let Some(status) = status {
        return Err(Failure::new(status, outcome.text()));
    }
    if let Some(mut history) =
        outcome.history().filter(|_| outcome.ending() == Ending::NeedsTools).cloned()
    {
        let turn = history.messages.iter().rposition(|it| matches!(it, Message::User(_)));
        let mut since = history.messages.split_off(turn.map_or(0, |it| it + 1));
        since.pop_if(|it| matches!(it, Message::Assistant(_)));
        history.messages.pop();
        let calls = outcome.pending_calls().iter().enumerate();
        let calls = calls.map(|(index, it)| (completion.call_id(index), it.id.clone())).collect();
        tenant
            .paused
            .insert(completion.call_id(0), Arc::new(Paused { history, since, calls, task }))
            .await;
    }
    Ok(outcome)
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
