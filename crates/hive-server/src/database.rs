//! The server's own records, in one SQLite file.

mod ledger;
mod tasks;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hive_facade::cluster::Store;
use hive_facade::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};

pub(crate) use self::ledger::{AuditEntry, DayOfUsage};
pub(crate) use self::tasks::{Status, Task};

/// SQLite's `user_version`.
const VERSION: i64 = 1;

#[derive(Clone)]
pub(crate) struct Database {
    connection: Arc<Mutex<Connection>>,
    /// `server` in Hive's home.
    pub(crate) folder: Arc<PathBuf>,
}

impl Database {
    pub(crate) async fn open(home: &Path) -> Result<Self> {
        let (home, folder) = (home.to_owned(), home.join("server"));
        crate::blocking(move || {
            let mut builder = std::fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            std::fs::create_dir_all(home)
                .and_then(|()| builder.recursive(true).create(&folder))
                .map_err(|cause| Error::io("create", &folder, &cause))?;
            match connect(&folder).map_err(|fault| failure(&folder, &fault))? {
                (connection, VERSION) => {
                    Ok(Self { connection: Arc::new(Mutex::new(connection)), folder: folder.into() })
                }
                (_, other) => {
                    let message = format!(
                        "{} has version {other}, and this Hive reads {VERSION}",
                        file(&folder).display()
                    );
                    Err(Error::new(ErrorKind::Config, message).with_hint("update Hive"))
                }
            }
        })
        .await
    }

    /// The store that was named, or else the folder beside these records.
    pub(crate) async fn store_or(&self, named: Option<Store>) -> Result<Store> {
        match named {
            Some(store) => Ok(store),
            None => Store::folder(&self.folder.join("store")).await,
        }
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { connection, folder } = self.clone();
        crate::blocking(move || work(&mut connection.lock()).map_err(|it| failure(&folder, &it)))
            .await
    }
}

fn connect(folder: &Path) -> rusqlite::Result<(Connection, i64)> {
    let version = |it: &Connection| it.pragma_query_value(None, "user_version", |row| row.get(0));
    let mut connection = Connection::open(file(folder))?;
    connection.busy_timeout(Duration::from_secs(30))?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if version(&transaction)? == 0 {
        transaction.execute_batch(include_str!("database/tables.sql"))?;
        transaction.pragma_update(None, "user_version", VERSION)?;
    }
    transaction.commit()?;
    // If another process is in the way, it or the next one makes this change.
    connection.pragma_update(None, "journal_mode", "WAL").ok();
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    version(&connection).map(|it| (connection, it))
}

fn file(folder: &Path) -> PathBuf {
    folder.join("server.sqlite")
}

fn failure(folder: &Path, fault: &rusqlite::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot use {}: {fault}", file(folder).display()))
}

/// Reads a column of JSON.
fn json<T: serde::de::DeserializeOwned>(
    row: &rusqlite::Row<'_>,
    column: usize,
) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|fault| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, fault.into())
    })
}
