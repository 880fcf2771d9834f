//! Scripts that wait for a person.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hive_facade::scripts::Approval;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio::sync::oneshot;
use utoipa::ToSchema;

use crate::events::EventLog;

/// After this long, nobody is taken to have said yes.
const PATIENCE: Duration = Duration::from_mins(15);

tokio::task_local! {
    /// The task that the engine is working on, which it does not know itself.
    pub(crate) static TASK: String;
}

pub(crate) struct Approvals {
    waiting: Mutex<HashMap<String, (Question, oneshot::Sender<bool>)>>,
    events: Arc<EventLog>,
}

/// A script that waits for a yes or a no.
#[derive(Clone, Serialize, ToSchema)]
pub(crate) struct Question {
    id: String,
    task: Option<String>,
    asked: String,
    pub(crate) skill: String,
    /// The script and its arguments, or the one line of a command.
    pub(crate) command: Vec<String>,
    stdin: String,
    level: String,
    /// What it may do besides using its skill and its work folder.
    grants: Vec<String>,
}

/// Withdraws a question however its wait ends.
struct Asking<'a>(&'a Approvals, &'a Question);

impl Approvals {
    pub(crate) fn new(events: Arc<EventLog>) -> Self {
        Self { waiting: Mutex::default(), events }
    }

    pub(crate) async fn ask(self: Arc<Self>, approval: Approval) -> bool {
        let Ok(id) = hive_io::random_hex::<8>() else { return false };
        let Approval { skill, command, stdin, level, grants, .. } = approval;
        let (skill, level, task) =
            (skill.to_string(), level.to_string(), TASK.try_with(String::clone).ok());
        let question = Question {
            id: id.clone(),
            task,
            asked: crate::now(),
            skill,
            command,
            stdin,
            level,
            grants,
        };
        let (sender, answer) = oneshot::channel();
        self.waiting.lock().insert(id.clone(), (question.clone(), sender));
        let _asking = Asking(&self, &question);
        self.events
            .publish(question.task.as_deref(), json!({ "event": "approval_asked", "id": id }));
        matches!(tokio::time::timeout(PATIENCE, answer).await, Ok(Ok(true)))
    }

    /// The oldest first.
    pub(crate) fn pending(&self) -> Vec<Question> {
        let mut questions: Vec<_> = self.waiting.lock().values().map(|it| it.0.clone()).collect();
        questions.sort_by(|a, b| a.asked.cmp(&b.asked));
        questions
    }

    /// Dropping the sender is a no.
    pub(crate) fn take(&self, id: &str) -> Option<(Question, oneshot::Sender<bool>)> {
        self.waiting.lock().remove(id)
    }
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        let Self(approvals, Question { id, task, .. }) = self;
        approvals.take(id);
        approvals.events.publish(task.as_deref(), json!({ "event": "approval_ended", "id": id }));
    }
}
