//! Who did what, and what it cost.

use std::time::Duration;

use hive_facade::Result;
use hive_facade::models::Usage;
use rusqlite::{Connection, Row, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::Database;

#[derive(Serialize, ToSchema)]
pub(crate) struct AuditEntry {
    id: i64,
    time: String,
    /// A token's id, `admin` for the one from `HIVE_TOKEN`, or `operator` for the command line.
    actor: String,
    action: String,
    subject: String,
}

/// One workspace's use on one day, in UTC.
#[derive(Serialize, ToSchema)]
pub(crate) struct DayOfUsage {
    day: String,
    /// Runs, plans, chat completions and scripts over MCP.
    tasks: i64,
    prompt_tokens: i64,
    completion_tokens: i64,
    milliseconds: i64,
}

impl Database {
    /// Takes the workspace, the actor, the action and its subject.
    pub(crate) async fn audit(&self, entry: [&str; 4]) -> Result<()> {
        let entry = entry.map(|it| hive_facade::text::shorten(it, 2000).into_owned());
        self.with(move |it| audit(it, entry.each_ref().map(String::as_str))).await
    }

    /// The newest first.
    pub(crate) async fn audit_log(
        &self,
        workspace: String,
        before: i64,
        limit: u32,
    ) -> Result<Vec<AuditEntry>> {
        let query = "SELECT id, time, actor, action, subject FROM audit WHERE workspace = ? AND id < ? ORDER BY id DESC LIMIT ?";
        let entry = |row: &Row<'_>| {
            Ok(AuditEntry {
                id: row.get(0)?,
                time: row.get(1)?,
                actor: row.get(2)?,
                action: row.get(3)?,
                subject: row.get(4)?,
            })
        };
        self.with(move |it| {
            it.prepare(query)?.query_map(params![workspace, before, limit], entry)?.collect()
        })
        .await
    }

    pub(crate) async fn meter(
        &self,
        workspace: String,
        usage: Usage,
        time: Duration,
    ) -> Result<()> {
        let statement = "INSERT INTO usage VALUES (?1, date(), 1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET \
            tasks = tasks + 1, prompt_tokens = prompt_tokens + ?2, \
            completion_tokens = completion_tokens + ?3, milliseconds = milliseconds + ?4";
        let [prompt, completion, time] =
            [usage.prompt_tokens.into(), usage.completion_tokens.into(), time.as_millis()]
                .map(|it: u128| u32::try_from(it).unwrap_or(u32::MAX));
        self.with(move |it| {
            it.execute(statement, params![workspace, prompt, completion, time]).map(drop)
        })
        .await
    }

    /// The newest first.
    pub(crate) async fn usage(&self, workspace: String) -> Result<Vec<DayOfUsage>> {
        let query = "SELECT day, tasks, prompt_tokens, completion_tokens, milliseconds FROM usage WHERE workspace = ? ORDER BY day DESC LIMIT 400";
        let day = |row: &Row<'_>| {
            Ok(DayOfUsage {
                day: row.get(0)?,
                tasks: row.get(1)?,
                prompt_tokens: row.get(2)?,
                completion_tokens: row.get(3)?,
                milliseconds: row.get(4)?,
            })
        };
        self.with(move |it| it.prepare(query)?.query_map([workspace], day)?.collect()).await
    }
}

pub(super) fn audit(
    connection: &Connection,
    [workspace, actor, action, subject]: [&str; 4],
) -> rusqlite::Result<()> {
    let statement = "INSERT INTO audit \
        SELECT coalesce(max(id), 0) + 1, ?1, ?2, ?3, ?4, ?5 FROM audit WHERE workspace = ?1";
    let values = [workspace, &crate::now(), actor, action, subject];
    connection.execute(statement, values).map(drop)
}
