//! The server's own records, in one SQLite file.

mod ledger;
mod objects;
mod tasks;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_facade::Result;
use hive_facade::cluster::Store;
use hive_io::sqlite;
use parking_lot::Mutex;
use rusqlite::Connection;

pub(crate) use self::ledger::{AuditEntry, DayOfUsage};
pub(crate) use self::objects::{Listing, Object, Objects, Stored, folder_key};
pub(crate) use self::tasks::{Status, Task};

const MIGRATIONS: &[&str] =
    &[include_str!("database/version_1.sql"), include_str!("database/version_2.sql")];
const FILE: &str = "server.sqlite";

/// A task as it ended, and what is to be written with it.
type Ending = (Task, Arc<[Object]>);

#[derive(Clone)]
pub(crate) struct Database {
    connection: Arc<Mutex<Connection>>,
    /// Callers wait here, and not each in a thread of its own.
    queue: Arc<tokio::sync::Mutex<()>>,
    /// The tasks that ended while nothing could be written, by id.
    unrecorded: Arc<Mutex<HashMap<String, Ending>>>,
    /// `server` in Hive's home.
    pub(crate) folder: Arc<PathBuf>,
}

impl Database {
    pub(crate) async fn open(home: &Path) -> Result<Self> {
        let folder = Arc::new(home.join("server"));
        hive_io::blocking(move || {
            let connection = Arc::new(Mutex::new(sqlite::open(&folder.join(FILE), MIGRATIONS)?));
            Ok(Self { connection, queue: Arc::default(), unrecorded: Arc::default(), folder })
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
        let Self { connection, folder, queue, .. } = self.clone();
        let turn = queue.lock_owned().await;
        hive_io::blocking(move || {
            let _turn = turn;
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
