use std::sync::Arc;

use hive_facade::Result;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::objects::Table;
use super::{Database, FILE, Object, folder_key, json};
use crate::tasks::Work;

const COLUMNS: &str = "id, workspace, created, kind, title, status, previous, coalesce(folder, id)";

/// A run, a plan, a chat completion or a response.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub(crate) struct Task {
    pub(crate) id: String,
    #[serde(skip)]
    pub(crate) workspace: String,
    pub(crate) created: String,
    /// `run`, `plan`, `chat` or `response`.
    pub(crate) kind: String,
    /// The start of its message, or its plan's name.
    pub(crate) title: String,
    pub(crate) status: Status,
    /// The task whose conversation it continues.
    pub(crate) previous: Option<String>,
    /// The name of its work folder, which the turns of a conversation share.
    #[serde(skip)]
    pub(crate) folder: String,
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
    pub(crate) async fn accept(
        &self,
        task: &Task,
        work: Option<&Work>,
        objects: Vec<Object>,
    ) -> Result<()> {
        let statement = "INSERT INTO tasks (id, workspace, created, kind, title, status, work, previous, folder) \
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, nullif(?9, ?1)) \
            ON CONFLICT DO UPDATE SET status = ?6, work = ?7, starts = 1, ending = '{}'";
        let Task { id, workspace, created, kind, title, status, previous, folder, .. } =
            task.clone();
        let [status, work] = [json!(status), json!(work)].map(|value| value.to_string());
        self.unrecorded.lock().remove(&id);
        self.with(move |connection| {
            let values =
                params![id, workspace, created, kind, title, status, work, previous, folder];
            write(connection, statement, values, &workspace, &objects)
        })
        .await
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

    /// If that fails, the task still reads as ended, and [`Self::record_endings`] tries again.
    pub(crate) async fn conclude(&self, task: &Task, objects: Arc<[Object]>) -> Result<()> {
        let statement = "UPDATE tasks SET status = ?, ending = ? WHERE id = ?";
        let ending =
            json!({ "result": task.result, "error": task.error, "warnings": task.warnings });
        let values = [json!(task.status).to_string(), ending.to_string(), task.id.clone()];
        let (workspace, to_write) = (task.workspace.clone(), Arc::clone(&objects));
        let written =
            self.with(move |it| write(it, statement, values, &workspace, &to_write)).await;
        let mut unrecorded = self.unrecorded.lock();
        match written {
            Ok(()) => unrecorded.remove(&task.id),
            Err(_) => unrecorded.insert(task.id.clone(), (task.clone(), objects)),
        };
        written
    }

    pub(crate) async fn record_endings(&self) -> Result<()> {
        let endings: Vec<_> = self.unrecorded.lock().values().cloned().collect();
        for (task, objects) in endings {
            self.conclude(&task, objects).await?;
        }
        Ok(())
    }

    pub(crate) async fn task(&self, workspace: &str, id: &str) -> Result<Option<Task>> {
        let unrecorded = self.unrecorded.lock().get(id).map(|(task, _)| task.clone());
        if let Some(task) = unrecorded.filter(|task| task.workspace == workspace) {
            return Ok(Some(task));
        }
        let query = format!("SELECT {COLUMNS}, ending FROM tasks WHERE workspace = ? AND id = ?");
        let values = [workspace, id].map(str::to_owned);
        self.with(move |it| it.query_row(&query, values, task).optional()).await
    }

    /// The newest first, and how many there are in all. `part` is in each one's title or id.
    pub(crate) async fn tasks(
        &self,
        workspace: String,
        part: String,
        limit: u32,
        offset: u32,
    ) -> Result<(Vec<Task>, u32)> {
        let found = "FROM tasks WHERE workspace = ?1 AND (?2 = '' OR instr(lower(title), lower(?2)) OR instr(id, ?2))";
        let query = format!(
            "SELECT {COLUMNS}, '{{}}' {found} ORDER BY created DESC, rowid DESC LIMIT ?3 OFFSET ?4"
        );
        let read = move |connection: &mut Connection| {
            let total = connection.query_row(
                &format!("SELECT count(*) {found}"),
                [&workspace, &part],
                |row| row.get(0),
            )?;
            let mut query = connection.prepare(&query)?;
            let tasks = query.query_map(params![workspace, part, limit, offset], task)?;
            Ok((tasks.collect::<Result<Vec<_>, _>>()?, total))
        };
        let (mut tasks, total) = self.with(read).await?;
        for task in &mut tasks {
            if let Some((ended, _)) = self.unrecorded.lock().get(&task.id) {
                task.status = ended.status;
            }
        }
        Ok((tasks, total))
    }

    /// Those that an earlier process left running, each with its work and which start this would be.
    pub(crate) async fn unfinished(&self) -> Result<Vec<(Task, Option<Work>, u32)>> {
        let statement = format!(
            "UPDATE tasks SET starts = starts + 1 WHERE status = '\"running\"' RETURNING {COLUMNS}, ending, work, starts"
        );
        let read = |row: &Row<'_>| Ok((task(row)?, json(row, 9)?, row.get(10)?));
        self.with(move |it| it.prepare(&statement)?.query_map([], read)?.collect()).await
    }

    /// Forgets the ended tasks that began before this time. Gives the work folders that nothing uses
    /// any longer, each with its workspace.
    pub(crate) async fn expire(&self, before: String) -> Result<Vec<(String, String)>> {
        self.with(|it| forget(it, "created < ?", before)).await
    }

    /// The same for one task.
    pub(crate) async fn remove_task(&self, id: String) -> Result<Vec<(String, String)>> {
        self.with(|it| forget(it, "id = ?", id)).await
    }
}

impl Table<'_> {
    /// Removes what was kept for a work folder, unless a task or a container has it. Gives whether it did.
    pub(crate) fn release_folder(&self, folder: &str) -> rusqlite::Result<bool> {
        let query = "SELECT EXISTS (SELECT 1 FROM tasks WHERE id = ?2) \
            OR EXISTS (SELECT 1 FROM tasks WHERE workspace = ?1 AND folder = ?2) \
            OR EXISTS (SELECT 1 FROM objects INDEXED BY objects_by_parent WHERE workspace = ?1 AND parent = ?3 AND kind = 'container')";
        let key = folder_key(folder);
        let is_used: bool = self
            .connection
            .prepare_cached(query)?
            .query_row([self.workspace, folder, &key], |row| row.get(0))?;
        if !is_used {
            self.remove_children(&key)?;
        }
        Ok(!is_used)
    }

    pub(crate) fn has_running_task(&self, folder: &str) -> rusqlite::Result<bool> {
        let query = "SELECT EXISTS (SELECT 1 FROM tasks WHERE status = '\"running\"' AND (id = ?2 OR workspace = ?1 AND folder = ?2))";
        self.connection.query_row(query, [self.workspace, folder], |row| row.get(0))
    }

    pub(crate) fn previous_task(&self, id: &str) -> rusqlite::Result<Option<String>> {
        let query = "SELECT previous FROM tasks WHERE id = ?";
        self.connection.query_row(query, [id], |row| row.get(0)).optional().map(Option::flatten)
    }
}

/// Changes a task and writes its objects, or does neither.
fn write(
    connection: &mut Connection,
    statement: &str,
    values: impl Params,
    workspace: &str,
    objects: &[Object],
) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    transaction.prepare_cached(statement)?.execute(values)?;
    for object in objects {
        Table { connection: &transaction, workspace }.put(object)?;
    }
    transaction.commit()
}

fn forget(
    connection: &mut Connection,
    condition: &str,
    value: String,
) -> rusqlite::Result<Vec<(String, String)>> {
    let statement = format!(
        "DELETE FROM tasks WHERE {condition} AND status != '\"running\"' RETURNING workspace, id, coalesce(folder, id)"
    );
    let transaction = connection.transaction()?;
    let tasks: Vec<(String, String, String)> = transaction
        .prepare(&statement)?
        .query_map([value], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    let mut unused = Vec::new();
    for (workspace, id, folder) in tasks {
        let table = Table { connection: &transaction, workspace: &workspace };
        table.remove_children(&id)?;
        if table.release_folder(&folder)? {
            unused.push((workspace, folder));
        }
    }
    transaction.commit().map(|()| unused)
}

fn task(row: &Row<'_>) -> rusqlite::Result<Task> {
    let mut ending: Value = json(row, 8)?;
    let [result, error] = ["result", "error"]
        .map(|key| ending.get_mut(key).map(Value::take).filter(|it| !it.is_null()));
    Ok(Task {
        id: row.get(0)?,
        workspace: row.get(1)?,
        created: row.get(2)?,
        kind: row.get(3)?,
        title: row.get(4)?,
        status: json(row, 5)?,
        previous: row.get(6)?,
        folder: row.get(7)?,
        result,
        error,
        warnings: Vec::deserialize(&ending["warnings"]).unwrap_or_default(),
    })
}
