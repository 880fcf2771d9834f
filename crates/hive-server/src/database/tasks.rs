use hive_facade::Result;
use rusqlite::{OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Database, FILE, json};
use crate::tasks::Work;

/// A run, a plan or a chat completion.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub(crate) struct Task {
    pub(crate) id: String,
    #[serde(skip)]
    pub(crate) workspace: String,
    pub(crate) created: String,
    /// `run`, `plan` or `chat`.
    pub(crate) kind: String,
    /// The start of its message, or its plan's name.
    pub(crate) title: String,
    pub(crate) status: Status,
    /// Once it has ended, what `hive run --json` or `hive flow run --json` would print, with the
    /// paths of `files` relative to its work folder. A list of tasks leaves it out.
    #[schema(value_type = Option<Object>)]
    pub(crate) result: Option<Value>,
    /// Why there is no result.
    #[schema(value_type = Option<crate::failure::Reason>)]
    pub(crate) error: Option<Value>,
    /// What the user should know, however it ended.
    pub(crate) warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Running,
    Succeeded,
    Failed,
    /// A plan has a failed check that Hive could not repair.
    Escalated,
    Cancelled,
    /// The server stopped, and running it again could have repeated an effect.
    Interrupted,
}

impl Database {
    /// Records a new task, or that an old one runs again.
    pub(crate) async fn accept(&self, task: &Task, work: Option<&Work>) -> Result<()> {
        let statement = "INSERT INTO tasks (id, workspace, created, kind, title, status, work) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) \
            ON CONFLICT DO UPDATE SET status = ?6, work = ?7, starts = 1, ending = '{}'";
        let Task { id, workspace, created, kind, title, status, .. } = task.clone();
        let values = [
            id,
            workspace,
            created,
            kind,
            title,
            json!(status).to_string(),
            json!(work).to_string(),
        ];
        self.with(move |it| it.execute(statement, values).map(drop)).await
    }

    /// Keeps a running task from being taken up after a restart.
    pub(crate) async fn abandon(&self, id: String) -> Result<()> {
        let database = self.clone();
        hive_io::blocking(move || database.abandon_now(&id)).await
    }

    /// The same, on this thread.
    pub(crate) fn abandon_now(&self, id: &str) -> Result<()> {
        let statement = "UPDATE tasks SET work = 'null' WHERE id = ?";
        let done = self.connection.lock().execute(statement, [id]);
        done.map(drop).map_err(|fault| hive_io::sqlite::failure(&self.folder.join(FILE), fault))
    }

    pub(crate) async fn conclude(&self, task: &Task) -> Result<()> {
        let ending =
            json!({ "result": task.result, "error": task.error, "warnings": task.warnings });
        let values = [json!(task.status).to_string(), ending.to_string(), task.id.clone()];
        self.with(|it| {
            it.execute("UPDATE tasks SET status = ?, ending = ? WHERE id = ?", values).map(drop)
        })
        .await
    }

    pub(crate) async fn task(&self, workspace: &str, id: &str) -> Result<Option<Task>> {
        let query = "SELECT id, workspace, created, kind, title, status, ending FROM tasks WHERE workspace = ? AND id = ?";
        let values = [workspace, id].map(str::to_owned);
        self.with(|it| it.query_row(query, values, task).optional()).await
    }

    /// The newest first.
    pub(crate) async fn tasks(
        &self,
        workspace: String,
        limit: u32,
        offset: u32,
    ) -> Result<Vec<Task>> {
        let query = "SELECT id, workspace, created, kind, title, status, '{}' FROM tasks WHERE workspace = ? ORDER BY created DESC, rowid DESC LIMIT ? OFFSET ?";
        self.with(move |it| {
            it.prepare(query)?.query_map(params![workspace, limit, offset], task)?.collect()
        })
        .await
    }

    /// Those that an earlier process left running, each with its work and which start this would be.
    pub(crate) async fn unfinished(&self) -> Result<Vec<(Task, Option<Work>, u32)>> {
        let statement = "UPDATE tasks SET starts = starts + 1 WHERE status = '\"running\"' \
            RETURNING id, workspace, created, kind, title, status, ending, work, starts";
        let read = |row: &Row<'_>| Ok((task(row)?, json(row, 7)?, row.get(8)?));
        self.with(move |it| it.prepare(statement)?.query_map([], read)?.collect()).await
    }

    /// Forgets the ended tasks that began before this time. Gives their workspaces and ids.
    pub(crate) async fn expire(&self, before: String) -> Result<Vec<(String, String)>> {
        let statement = "DELETE FROM tasks WHERE created < ? AND status != '\"running\"' RETURNING workspace, id";
        self.with(|it| it.prepare(statement)?.query_map([before], |row| row.try_into())?.collect())
            .await
    }
}

fn task(row: &Row<'_>) -> rusqlite::Result<Task> {
    let mut ending: Value = json(row, 6)?;
    let [result, error] = ["result", "error"]
        .map(|key| ending.get_mut(key).map(Value::take).filter(|it| !it.is_null()));
    Ok(Task {
        id: row.get(0)?,
        workspace: row.get(1)?,
        created: row.get(2)?,
        kind: row.get(3)?,
        title: row.get(4)?,
        status: json(row, 5)?,
        result,
        error,
        warnings: Vec::deserialize(&ending["warnings"]).unwrap_or_default(),
    })
}
