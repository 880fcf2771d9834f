//! Every run's inputs, events and outputs, in one SQLite file for each home.

mod log;
mod runs;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use hive_core::Result;
use hive_io::sqlite::{self, failure};
use parking_lot::Mutex;
use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::log::{Batch, Log, Recorded};
pub use self::runs::PlanRun;

const TABLES: &str = include_str!("journal/tables.sql");
/// Version 2 has the same tables, and each run of version 1 replays under its own rules.
const MIGRATIONS: &[&str] = &[TABLES, ""];

/// One workspace's view of the journal. Every method blocks.
#[derive(Clone)]
pub(crate) struct Journal {
    connection: Arc<Mutex<Connection>>,
    file: Arc<PathBuf>,
    pub(crate) workspace: Arc<str>,
}

impl Journal {
    pub(crate) fn open(folder: &Path, workspace: &str) -> Result<Self> {
        let file = folder.join("journal.sqlite");
        let connection = Arc::new(Mutex::new(sqlite::open(&file, MIGRATIONS)?));
        Ok(Self { connection, file: Arc::new(file), workspace: workspace.into() })
    }

    /// A log for a worker's objects, which need not outlast it.
    pub(crate) fn scratch(file: &Path) -> Result<Log> {
        let settings =
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA foreign_keys = OFF;";
        let connection = Connection::open(file)
            .and_then(|it| it.execute_batch(&format!("{settings}{TABLES}")).map(|()| it));
        let connection = Arc::new(Mutex::new(connection.map_err(|fault| failure(file, fault))?));
        Ok(Log {
            journal: Self { connection, file: Arc::new(file.into()), workspace: "".into() },
            run: 0,
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&mut self.connection.lock()).map_err(|fault| failure(&self.file, fault))
    }
}

fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|it| rusqlite::Error::ToSqlConversionFailure(it.into()))
}

fn from_json<T: DeserializeOwned>(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|fault| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, fault.into())
    })
}

pub(crate) fn now() -> String {
    time(SystemTime::now())
}

pub(crate) fn time(when: SystemTime) -> String {
    humantime::format_rfc3339_millis(when.max(SystemTime::UNIX_EPOCH)).to_string()
}
