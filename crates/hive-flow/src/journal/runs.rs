use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hive_core::{Error, ErrorKind, Result};
use hive_plan::{Plan, PlanStatus};
use rusqlite::{OptionalExtension, Row, TransactionBehavior, params};
use serde::Serialize;

use super::{Journal, Log, from_json, now, to_json};

const COLUMNS: &str = "number, id, name, status, started, error, folder, submitted_at, is_in_doubt";

/// One run of a plan, in brief.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PlanRun {
    /// What `resume` and `report` take.
    pub id: String,
    /// Where it stands.
    pub status: PlanStatus,
    /// The plan's name, if it has one.
    pub name: Option<String>,
    /// When it began, in RFC 3339.
    pub started: String,
    /// Its work folder.
    pub folder: PathBuf,
    /// Why it [failed](PlanStatus::Failed), if it did.
    pub error: Option<String>,
    #[serde(skip)]
    number: i64,
    /// While it is on a cluster, how many inputs it had when it went there.
    #[serde(skip)]
    pub(crate) submitted_at: Option<usize>,
    #[serde(skip)]
    pub(crate) is_in_doubt: bool,
}

impl Journal {
    pub(crate) fn create(&self, id: &str, plan: &Plan, folder: &Path) -> Result<PlanRun> {
        let folder = folder.to_str().ok_or_else(|| {
            Error::new(ErrorKind::InvalidInput, format!("{} is not UTF-8", folder.display()))
        })?;
        let name = plan.name().map(|it| plan.redaction().mask_text(it));
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute(
                "INSERT INTO runs (id, workspace, name, status, started, folder) VALUES (?, ?, ?, ?, ?, ?)",
                params![id, &*self.workspace, name, to_json(&PlanStatus::Running)?, now(), folder],
            )?;
            let values = params![transaction.last_insert_rowid(), to_json(plan.source())?];
            transaction.execute("INSERT INTO plans VALUES (?, ?)", values)?;
            transaction.commit()
        })?;
        self.run(id)
    }

    pub(crate) fn run(&self, id: &str) -> Result<PlanRun> {
        let query = format!("SELECT {COLUMNS} FROM runs WHERE workspace = ? AND id = ?");
        let found = self.with(|it| it.query_row(&query, [&*self.workspace, id], run).optional())?;
        found.ok_or_else(|| Error::unknown("run", id, []).with_hint("`hive flow list` shows them"))
    }

    /// In any workspace.
    pub(crate) fn has(&self, id: &str) -> Result<bool> {
        self.with(|it| it.prepare("SELECT 1 FROM runs WHERE id = ?")?.exists([id]))
    }

    /// Those of every workspace that no cluster is working on.
    pub(crate) fn local_ids(&self) -> Result<Vec<String>> {
        let query = "SELECT id FROM runs WHERE submitted_at IS NULL";
        self.with(|connection| {
            connection.prepare(query)?.query_map([], |row| row.get(0))?.collect()
        })
    }

    /// Later runs reuse the space.
    pub(crate) fn remove(&self, id: &str) -> Result<()> {
        self.with(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for table in ["plans", "inputs", "events", "objects"] {
                let statement = format!(
                    "DELETE FROM {table} WHERE run = (SELECT number FROM runs WHERE id = ?)"
                );
                transaction.execute(&statement, [id])?;
            }
            transaction.execute("DELETE FROM runs WHERE id = ?", [id])?;
            transaction.commit()
        })
    }

    /// The newest first.
    pub(crate) fn runs(&self, limit: usize) -> Result<Vec<PlanRun>> {
        let query =
            format!("SELECT {COLUMNS} FROM runs WHERE workspace = ? ORDER BY number DESC LIMIT ?");
        let values = params![&*self.workspace, i64::try_from(limit).unwrap_or(i64::MAX)];
        self.with(|it| it.prepare(&query)?.query_map(values, run)?.collect())
    }

    pub(crate) fn log(&self, run: &PlanRun) -> Log {
        Log { journal: self.clone(), run: run.number }
    }

    /// The ids of the runs that are on a cluster.
    pub(crate) fn submitted(&self) -> Result<Vec<String>> {
        let query = "SELECT id FROM runs WHERE workspace = ? AND submitted_at IS NOT NULL";
        self.with(|it| {
            it.prepare(query)?.query_map([&*self.workspace], |row| row.get(0))?.collect()
        })
    }

    /// The longest streaks, by the digests of their keys. A check that is left out is only watched.
    pub(crate) fn ladder(&self) -> Result<BTreeMap<String, usize>> {
        let query = "SELECT key, streak FROM ladder WHERE workspace = ? AND streak > 0 ORDER BY streak DESC LIMIT 10000";
        let streak = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, u32>(1)? as usize));
        self.with(|it| it.prepare(query)?.query_map([&*self.workspace], streak)?.collect())
    }

    pub(crate) fn streaks(&self, keys: Vec<String>) -> Result<BTreeMap<String, usize>> {
        self.with(|connection| {
            let mut query =
                connection.prepare("SELECT streak FROM ladder WHERE workspace = ? AND key = ?")?;
            let mut streaks = BTreeMap::new();
            for key in keys {
                let values = [&*self.workspace, &crate::digest(&key)];
                let streak: Option<u32> = query.query_row(values, |row| row.get(0)).optional()?;
                streaks.extend(streak.map(|it| (key, it as usize)));
            }
            Ok(streaks)
        })
    }
}

fn run(row: &Row<'_>) -> rusqlite::Result<PlanRun> {
    Ok(PlanRun {
        number: row.get(0)?,
        id: row.get(1)?,
        name: row.get(2)?,
        status: from_json(row, 3)?,
        started: row.get(4)?,
        error: row.get(5)?,
        folder: row.get::<_, String>(6)?.into(),
        submitted_at: row.get::<_, Option<u32>>(7)?.map(|it| it as usize),
        is_in_doubt: row.get(8)?,
    })
}
