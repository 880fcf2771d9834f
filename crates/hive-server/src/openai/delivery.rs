//! Runs a turn as a task, and brings its answer to the client: whole, as a stream, or later.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, future, stream};
use hive_facade::{Ending, Event, Events, Outcome};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::access::Caller;
use crate::database::{Object, Task};
use crate::failure::{Answer, Failure};
use crate::tasks::{Job, Launched, Run};

/// For so long a stream's head waits, since a failure before it has a status on which clients retry.
const HEAD_PATIENCE: Duration = Duration::from_secs(2);
/// Well within the time after which proxies and clients give up on a silent connection.
const KEEP_ALIVE: Duration = Duration::from_secs(5);

/// Writes one answer in the shape of one API. The values that it gives are the events of a stream.
pub(super) trait Writer: Send + 'static {
    fn open(&mut self) -> Vec<Value>;

    fn hear(&mut self, event: &Event) -> Vec<Value>;

    /// Completes the answer, and gives what is to be stored with the task.
    fn finish(&mut self, task: &Task, outcome: Option<&Outcome>) -> Vec<Object>;

    /// The last events, once that has been stored.
    fn close(&mut self, failure: Option<&Failure>) -> Vec<Value>;

    /// The answer as it is now.
    fn document(&self) -> Value;
}

#[derive(Clone, Copy)]
pub(super) struct Delivery {
    pub(super) is_streamed: bool,
    /// Whether the task goes on without its client.
    pub(super) is_background: bool,
}

enum Piece {
    Events(Vec<Value>),
    End(Vec<Value>, Option<Failure>),
}

impl Delivery {
    pub(super) async fn answer(
        self,
        caller: &Caller,
        task: Task,
        mut run: Run,
        mut writer: impl Writer,
    ) -> Answer<Response> {
        let (first_state, opening) = (writer.document(), writer.open());
        let (writer, has_acted) = (Arc::new(Mutex::new(writer)), Arc::new(AtomicBool::new(false)));
        let (sender, mut pieces) = mpsc::unbounded_channel();
        let listener = {
            let (writer, has_acted, sender) =
                (Arc::clone(&writer), Arc::clone(&has_acted), sender.clone());
            Events::new(move |event| {
                let (events, acts) =
                    (writer.lock().hear(&event), matches!(event, Event::ToolStarted(_)));
                has_acted.fetch_or(acts, Ordering::Relaxed);
                if self.is_streamed && (acts || !events.is_empty()) {
                    sender.send(Piece::Events(events)).ok();
                }
            })
        };
        let finisher = Arc::clone(&writer);
        run.record = Some(Box::new(move |task, outcome| finisher.lock().finish(task, outcome)));
        let launched = caller.start(task, Job::Run(run.into()), None, listener).await?;
        // Nobody is left to read an answer once its request is dropped.
        let guard = (!self.is_background).then(|| launched.cancel.clone().drop_guard());
        // A retry would run the scripts again.
        let refuse = |failure: Failure| {
            if has_acted.load(Ordering::Relaxed) { failure.lasting() } else { failure }
        };

        if !self.is_streamed && self.is_background {
            return Ok(Json(first_state).into_response());
        } else if !self.is_streamed {
            conclude(launched).await.map_err(refuse)?;
            return Ok(Json(writer.lock().document()).into_response());
        }
        tokio::spawn(async move {
            let failure = conclude(launched).await.err();
            sender.send(Piece::End(writer.lock().close(failure.as_ref()), failure)).ok();
        });
        let patience = if self.is_background { Duration::ZERO } else { HEAD_PATIENCE };
        let first = tokio::time::timeout(patience, pieces.recv()).await.ok().flatten();
        if let Some(Piece::End(_, Some(failure))) = first {
            return Err(refuse(failure));
        }
        let rest = stream::poll_fn(move |context| {
            let _held = &guard;
            pieces.poll_recv(context)
        });
        Ok(send(stream::iter([Piece::Events(opening)].into_iter().chain(first)).chain(rest)))
    }
}

async fn conclude(launched: Launched) -> Answer<()> {
    let outcome = launched.ended().await?.1.ok_or_else(|| Failure::missing("answer"))?;
    failure_of(&outcome).map_or(Ok(()), Err)
}

/// Why an outcome is no answer, if it is none.
pub(super) fn failure_of(outcome: &Outcome) -> Option<Failure> {
    let (status, code) = match outcome.ending() {
        Ending::NeedsModel => (StatusCode::UNPROCESSABLE_ENTITY, "needs_model"),
        Ending::NeedsConfirmation => (StatusCode::UNPROCESSABLE_ENTITY, "needs_confirmation"),
        Ending::IntentFailed => (StatusCode::UNPROCESSABLE_ENTITY, "intent_failed"),
        Ending::InvalidOutput => (StatusCode::UNPROCESSABLE_ENTITY, "invalid_output"),
        Ending::Cancelled => (StatusCode::GONE, "cancelled"),
        Ending::TimedOut => (StatusCode::GATEWAY_TIMEOUT, "timed_out"),
        _ => return None,
    };
    Some(Failure::new(status, outcome.text()).code(code))
}

/// The text that the client gets: for an answer that was held to a schema, its JSON alone.
pub(super) fn text_of(outcome: &Outcome, has_schema: bool) -> String {
    let value = outcome.value().filter(|_| has_schema);
    value.map_or_else(|| outcome.text().to_owned(), Value::to_string)
}

fn send(pieces: impl futures::Stream<Item = Piece> + Send + 'static) -> Response {
    let values = pieces.flat_map(|piece| {
        let (values, end) = match piece {
            Piece::Events(values) => (values, None),
            Piece::End(values, _) => (values, Some(None)),
        };
        stream::iter(values.into_iter().map(Some).chain(end))
    });
    let events = values.scan((), |(), value| future::ready(value)).map(|value| {
        let event = value["type"].as_str().map(|name| sse::Event::default().event(name));
        let data = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Ok::<_, Infallible>(event.unwrap_or_default().data(data))
    });
    // The header keeps nginx from holding the events back.
    (
        [("x-accel-buffering", "no")],
        Sse::new(events).keep_alive(KeepAlive::new().interval(KEEP_ALIVE)),
    )
        .into_response()
}
