use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use flume::RecvTimeoutError;
use hive_facade::{Cancel, Error, ErrorKind, Event, Result};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::Failure;

tokio::task_local! {
    /// The call that the current task serves. An engine's callbacks go to whoever has called it.
    pub(crate) static CALLER: Arc<Caller>;
}

/// A method at work. Dropping it cancels that, and ends its scripts.
pub struct Call {
    messages: flume::Receiver<String>,
    questions: Arc<Questions>,
    cancel: Cancel,
    process: u32,
}

/// The engine's end of a [`Call`].
pub(crate) struct Caller {
    messages: flume::Sender<String>,
    questions: Arc<Questions>,
    pub(crate) cancel: Cancel,
}

#[derive(Default)]
struct Questions {
    asked: AtomicU32,
    open: Mutex<HashMap<u32, flume::Sender<Reply>>>,
}

/// What the other language says to a question.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Value(Value),
    /// More of a model's text, before its value.
    Text(String),
    /// A model has failed, and may do better after so many seconds.
    Error {
        message: String,
        retry_after: Option<f64>,
    },
}

pub(crate) fn pair() -> (Call, Arc<Caller>) {
    let (sender, messages) = flume::unbounded();
    let (questions, cancel) = (Arc::<Questions>::default(), Cancel::new());
    let caller =
        Caller { messages: sender, questions: Arc::clone(&questions), cancel: cancel.clone() };
    (Call { messages, questions, cancel, process: std::process::id() }, Arc::new(caller))
}

impl Call {
    /// The next message, if one comes in time. It blocks.
    pub fn wait(&self, patience: Duration) -> Option<String> {
        if !self.is_here() {
            return Some(ended());
        }
        match self.messages.recv_timeout(patience) {
            Ok(message) => Some(message),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(ended()),
        }
    }

    pub(crate) fn next(&self) -> impl Future<Output = String> + use<> {
        let messages = self.messages.clone();
        async move { messages.recv_async().await.unwrap_or_else(|_| ended()) }
    }

    /// Answers a question with `{"value": VALUE}`. A model may first send `{"text": TEXT}` for each piece
    /// of its answer, or fail with `{"error": {"message", "retry_after"}}`.
    pub fn answer(&self, question: u32, reply: &str) {
        let reply = serde_json::from_str(reply).unwrap_or_else(|fault| Reply::Error {
            message: format!("a callback's result cannot be read: {fault}"),
            retry_after: None,
        });
        if self.is_here()
            && let Some(asker) = self.questions.open.lock().get(&question)
        {
            asker.send(reply).ok();
        }
    }

    /// Ends the work. Its last message follows, once its scripts have been killed.
    pub fn cancel(&self) {
        if self.is_here() {
            self.cancel.cancel();
        }
    }

    /// After a `fork`, the work and its locks are the parent's.
    fn is_here(&self) -> bool {
        self.process == std::process::id()
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.cancel();
    }
}

fn ended() -> String {
    json!({ "error": Failure::Cancelled.to_json(), "warnings": [] }).to_string()
}

impl Caller {
    pub(crate) fn current() -> Result<Arc<Self>> {
        CALLER
            .try_with(Arc::clone)
            .map_err(|_| Error::new(ErrorKind::Host, "no call is there to ask"))
    }

    pub(crate) fn send(&self, message: &Value) {
        self.messages.send(message.to_string()).ok();
    }

    pub(crate) fn emit(&self, event: &Event) {
        self.send(&json!({ "event": event }));
    }

    /// Has the caller run one of its functions.
    pub(crate) async fn ask(
        &self,
        callback: u32,
        input: Value,
        on_text: impl Fn(String),
    ) -> Result<Value> {
        let (sender, replies) = flume::unbounded();
        let question =
            Question { id: self.questions.asked.fetch_add(1, Ordering::Relaxed), caller: self };
        self.questions.open.lock().insert(question.id, sender);
        self.send(&json!({ "question": question.id, "callback": callback, "input": input }));
        loop {
            match replies.recv_async().await {
                Ok(Reply::Value(value)) => return Ok(value),
                Ok(Reply::Text(text)) => on_text(text),
                Ok(Reply::Error { message, retry_after }) => {
                    let is_overflow = retry_after.is_none() && Error::means_overflow(&message);
                    let error = Error::new(
                        if is_overflow { ErrorKind::ContextOverflow } else { ErrorKind::Model },
                        message,
                    );
                    let wait =
                        retry_after.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                    return Err(if let Some(wait) = wait { error.transient(wait) } else { error });
                }
                Err(_) => return Err(Error::new(ErrorKind::Host, "the caller has gone")),
            }
        }
    }
}

struct Question<'a> {
    id: u32,
    caller: &'a Caller,
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        self.caller.questions.open.lock().remove(&self.id);
        self.caller.send(&json!({ "withdrawn": self.id }));
    }
}
