//! The server's own records, in one SQLite file.

mod ledger;
mod tasks;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_facade::Result;
use hive_facade::cluster::Store;
use hive_io::sqlite;
use parking_lot::Mutex;
use rusqlite::Connection;

pub(crate) use self::ledger::{AuditEntry, DayOfUsage};
pub(crate) use self::tasks::{Status, Task};

/// SQLite's `user_version`.
const VERSION: i64 = 1;
const FILE: &str = "server.sqlite";

#[derive(Clone)]
pub(crate) struct Database {
    connection: Arc<Mutex<Connection>>,
    /// `server` in Hive's home.
    pub(crate) folder: Arc<PathBuf>,
}

impl Database {
    pub(crate) async fn open(home: &Path) -> Result<Self> {
        let folder = Arc::new(home.join("server"));
        hive_io::blocking(move || {
            let connection = sqlite::open(
                &folder.join(FILE),
                VERSION..=VERSION,
                include_str!("database/tables.sql"),
            )?;
            Ok(Self { connection: Arc::new(Mutex::new(connection)), folder })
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
        hive_io::blocking(move || {
            work(&mut connection.lock()).map_err(|fault| sqlite::failure(&folder.join(FILE), fault))
        })
        .await
    }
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
