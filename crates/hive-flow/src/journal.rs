//! Every run's inputs, events and outputs, in one SQLite file for each home.

mod log;
mod runs;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use hive_core::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::log::{Batch, Log, Recorded};
pub use self::runs::PlanRun;

/// SQLite's `user_version`.
const VERSION: i64 = 2;
const TABLES: &str = include_str!("journal/tables.sql");
const PATIENCE: Duration = Duration::from_mins(1);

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
        let mut builder = std::fs::DirBuilder::new();
        // Plans and outputs are the user's alone.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        (folder.parent().map_or(Ok(()), std::fs::create_dir_all))
            .and_then(|()| builder.recursive(true).create(folder))
            .map_err(|cause| Error::io("create", folder, &cause))?;
        let connection = Connection::open(&file).map_err(|fault| failure(&file, &fault))?;
        let journal = Self {
            connection: Arc::new(Mutex::new(connection)),
            file: Arc::new(file),
            workspace: workspace.into(),
        };
        match journal.with(prepare)? {
            VERSION => Ok(journal),
            other => {
                let file = journal.file.display();
                let message = format!("{file} has version {other}, and this Hive reads {VERSION}");
                Err(Error::new(ErrorKind::Config, message).with_hint("update Hive"))
            }
        }
    }

    /// A log for a worker's objects, which need not outlast it.
    pub(crate) fn scratch(file: &Path) -> Result<Log> {
        let settings =
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA foreign_keys = OFF;";
        let connection = Connection::open(file)
            .and_then(|it| it.execute_batch(&format!("{settings}{TABLES}")).map(|()| it));
        let connection = Arc::new(Mutex::new(connection.map_err(|fault| failure(file, &fault))?));
        Ok(Log {
            journal: Self { connection, file: Arc::new(file.into()), workspace: "".into() },
            run: 0,
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&mut self.connection.lock()).map_err(|fault| failure(&self.file, &fault))
    }
}

/// The version that the file has afterwards.
fn prepare(connection: &mut Connection) -> rusqlite::Result<i64> {
    let version = |it: &Connection| it.pragma_query_value(None, "user_version", |row| row.get(0));
    connection.busy_timeout(PATIENCE)?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    if let found @ VERSION.. = version(connection)? {
        return Ok(found);
    }
    // SQLite does not wait for its turn when it changes the mode.
    let began = Instant::now();
    while let Err(fault) = connection.pragma_update(None, "journal_mode", "WAL") {
        if fault.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || began.elapsed() > PATIENCE
        {
            return Err(fault);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if version(&transaction)? == 0 {
        transaction.execute_batch(TABLES)?;
    }
    // Version 1 has the same tables, and each of its runs replays under its own rules.
    if version(&transaction)? < VERSION {
        transaction.pragma_update(None, "user_version", VERSION)?;
    }
    transaction.commit()?;
    version(connection)
}

fn failure(file: &Path, fault: &rusqlite::Error) -> Error {
    let error = Error::new(ErrorKind::Io, format!("cannot use {}: {fault}", file.display()));
    match fault.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            error.with_hint("restore an earlier copy, or move it away to start a new one")
        }
        _ => error,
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
