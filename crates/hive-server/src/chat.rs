//! OpenAI's chat completions, with skills.

mod memory;
mod reply;
mod request;
mod wire;

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::{StreamExt, stream};
use hive_facade::models::{Message, Reply};
use hive_facade::{Ending, Event, Events, Outcome};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc;

pub(crate) use self::memory::Memory;
use self::memory::{Answered, Key, Paused};
use self::reply::Completion;
use self::request::ChatRequest;
use crate::access::Caller;
use crate::failure::{Answer, Failure};
use crate::tasks::{Job, Launched};

/// Answer a conversation, as OpenAI does
///
/// The skills that the last message needs are added. A call of one of the request's own `tools`
/// comes back to the client. `model` picks a configured alias, and any other name the default.
#[utoipa::path(post, path = "/v1/chat/completions", tag = "OpenAI", request_body = ChatRequest, responses(
    (status = OK, description = "A completion, or with `stream` its chunks", content((Object = "application/json"), (Object = "text/event-stream"))),
))]
pub(crate) async fn complete(
    Extension(caller): Extension<Caller>,
    chat: Result<Json<ChatRequest>, JsonRejection>,
) -> Answer<Response> {
    let Json(chat) = chat.map_err(|rejection| match rejection {
        // OpenAI's status for a field that is wrong.
        JsonRejection::JsonDataError(fault) => Failure::invalid(fault.body_text()),
        other => Failure::new(other.status(), other.body_text()),
    })?;
    let turn = chat.turn()?;
    let (tenant, task) = (Arc::clone(&caller.tenant), caller.new_task("chat", &turn.message)?);
    let owner = chat.owner(&caller.actor);
    let mut paused = None;
    if let Some(call) = turn.latest_call() {
        paused = tenant.chats.paused.get(&(owner, call.id.clone())).await;
    }
    let (earlier, mut fingerprint) = turn.fingerprints(&owner);
    let earlier = earlier.key();
    let answered = tenant.chats.recall(&earlier).await;
    let (remembered, folder) = match (&paused, &answered) {
        (Some(turn), _) => (Some(&turn.history).filter(|_| turn.earlier == earlier), &turn.task),
        (None, Some(turn)) => (Some(&turn.history), &turn.task),
        (None, None) => (None, &task.id),
    };
    let folder = folder.clone();
    let request = chat.request(turn, remembered, paused.as_deref(), &tenant.hive);
    let request = request.workdir(tenant.work_folder(&folder));
    // So that this task's files are found under its own id too.
    #[cfg(unix)]
    if folder != task.id {
        tokio::fs::symlink(&folder, tenant.work_folder(&task.id)).await.ok();
    }
    let completion = chat.completion(&task.id);

    let (sender, mut texts) = mpsc::unbounded_channel();
    let has_acted = Arc::new(AtomicBool::new(false));
    let streamed = Arc::new(Mutex::new(String::new()));
    let (acts, streaming) = (Arc::clone(&has_acted), Arc::clone(&streamed));
    let listener = Events::new(move |event| match event {
        Event::Text { text } if !text.is_empty() => {
            streaming.lock().push_str(&text);
            sender.send(text).ok();
        }
        Event::ToolStarted(_) => acts.store(true, Ordering::Relaxed),
        _ => {}
    });
    // An answer that must be corrected to fit a schema cannot be shown as it comes.
    let job = Job::Run {
        request: request.into(),
        is_streamed: chat.is_streamed() && !completion.has_schema,
    };
    let launched = caller.start(task, job, None, listener).await?;
    // Nobody is left to read an answer once its request is dropped.
    let guard = launched.cancel.clone().drop_guard();
    let concluded = completion.clone();
    let first = texts.recv().await;
    let ending = async move {
        let _guard = guard;
        let outcome = conclude(launched).await?;
        if outcome.ending() == Ending::NeedsTools {
            if let Some(turn) = pause(&outcome, earlier, folder, &concluded) {
                tenant.chats.paused.insert((owner, concluded.call_id(0)), Arc::new(turn)).await;
            }
        } else if let Some(history) = outcome.history().cloned() {
            // A stream also has what the model said between its tool calls.
            let streamed = std::mem::take(&mut *streamed.lock());
            let answer = if streamed.is_empty() { concluded.content(&outcome) } else { streamed };
            fingerprint.add(&Message::Assistant(Reply::say(answer)));
            tenant.chats.remember(fingerprint.key(), Answered { history, task: folder }).await;
        }
        Answer::Ok(outcome)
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

async fn conclude(launched: Launched) -> Answer<Outcome> {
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
    Ok(outcome)
}

/// `task` is the one whose work folder the turn uses.
fn pause(outcome: &Outcome, earlier: Key, task: String, completion: &Completion) -> Option<Paused> {
    let mut history = outcome.history()?.clone();
    let turn = history.messages.iter().rposition(|it| matches!(it, Message::User(_)));
    let mut since = history.messages.split_off(turn.map_or(0, |it| it + 1));
    since.pop_if(|it| matches!(it, Message::Assistant(_)));
    history.messages.pop();
    let calls = outcome.pending_calls().iter().enumerate();
    let calls = calls.map(|(index, call)| (completion.call_id(index), call.id.clone())).collect();
    Some(Paused { earlier, history, since, calls, task })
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
