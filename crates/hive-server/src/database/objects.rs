//! One workspace's JSON records, each of a kind, with an id and a parent.

use hive_facade::Result;
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{Database, json};

const IS_LIVE: &str = "(expires IS NULL OR expires > unixepoch())";

/// A type that is kept as an [`Object`].
pub(crate) trait Stored: Serialize + DeserializeOwned + Send + 'static {
    /// It is in the database, so it never changes.
    const KIND: &str;
}

/// A record, ready to be written.
#[derive(Clone)]
pub(crate) struct Object {
    kind: &'static str,
    id: String,
    parent: String,
    expires: Option<i64>,
    data: String,
}

impl Object {
    pub(crate) fn new<T: Stored>(id: &str, parent: &str, value: &T) -> Self {
        let data = json!(value).to_string();
        Self { kind: T::KIND, id: id.into(), parent: parent.into(), expires: None, data }
    }

    /// It is not found after this time, in seconds since 1970.
    pub(crate) fn expiring(self, time: Option<u64>) -> Self {
        Self { expires: time.and_then(|time| time.try_into().ok()), ..self }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.data.len() as u64
    }
}

/// The parent of what lasts as long as a work folder.
pub(crate) fn folder_key(folder: &str) -> String {
    format!("folder:{folder}")
}

/// Which objects of a kind to give, in the order of their ids.
#[derive(Default)]
pub(crate) struct Listing {
    /// A field, and the text that it must have.
    pub(crate) having: Option<(&'static str, String)>,
    pub(crate) prefix: String,
    pub(crate) after: Option<String>,
    pub(crate) is_descending: bool,
    pub(crate) limit: Option<u32>,
}

#[derive(Clone)]
pub(crate) struct Objects {
    database: Database,
    workspace: String,
}

impl Objects {
    pub(crate) fn new(database: &Database, workspace: &str) -> Self {
        Self { database: database.clone(), workspace: workspace.into() }
    }

    /// Runs `work` in one transaction, which no other caller sees half done.
    pub(crate) async fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Table<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let workspace = self.workspace.clone();
        let transact = move |connection: &mut Connection| {
            let transaction = connection.transaction()?;
            let result = work(&Table { connection: &transaction, workspace: &workspace })?;
            transaction.commit().map(|()| result)
        };
        self.database.with(transact).await
    }

    pub(crate) async fn put(&self, object: Object) -> Result<()> {
        self.change(move |table| table.put(&object)).await
    }

    pub(crate) async fn get<T: Stored>(&self, id: &str) -> Result<Option<T>> {
        let id = id.to_owned();
        self.change(move |table| table.get(&id)).await
    }

    /// Leaves out those that are not there.
    pub(crate) async fn get_all<T: Stored>(&self, ids: Vec<String>) -> Result<Vec<T>> {
        self.change(move |table| ids.iter().filter_map(|id| table.get(id).transpose()).collect())
            .await
    }

    pub(crate) async fn list<T: Stored>(&self, listing: Listing) -> Result<Vec<T>> {
        self.change(move |table| table.list(&listing)).await
    }

    pub(crate) async fn remove<T: Stored>(&self, id: &str) -> Result<()> {
        let id = id.to_owned();
        self.change(move |table| table.remove::<T>(&id)).await
    }

    /// Those that have expired and are not removed yet.
    pub(crate) async fn expired<T: Stored>(&self) -> Result<Vec<T>> {
        let query = "SELECT data FROM objects INDEXED BY objects_by_expiry WHERE expires <= unixepoch() AND workspace = ? AND kind = ?";
        self.change(|Table { connection, workspace }| {
            connection
                .prepare(query)?
                .query_map([workspace, T::KIND], |row| json(row, 0))?
                .collect()
        })
        .await
    }

    pub(crate) async fn remove_expired<T: Stored>(&self) -> Result<()> {
        let statement = "DELETE FROM objects INDEXED BY objects_by_expiry WHERE expires <= unixepoch() AND workspace = ? AND kind = ?";
        self.change(|Table { connection, workspace }| {
            connection.execute(statement, [workspace, T::KIND]).map(drop)
        })
        .await
    }

    pub(crate) async fn bytes(&self) -> Result<u64> {
        let query = "SELECT coalesce(sum(octet_length(data)), 0) FROM objects WHERE workspace = ?";
        let sum = self.change(|Table { connection, workspace }| {
            connection.query_row(query, [workspace], |row| row.get(0))
        });
        sum.await.map(i64::unsigned_abs)
    }
}

/// A workspace's objects, within a transaction.
pub(crate) struct Table<'a> {
    pub(super) connection: &'a Connection,
    pub(super) workspace: &'a str,
}

impl Table<'_> {
    pub(crate) fn put(
        &self,
        Object { kind, id, parent, expires, data }: &Object,
    ) -> rusqlite::Result<()> {
        let statement = "INSERT INTO objects VALUES (?1, ?2, ?3, ?4, ?5, ?6) \
            ON CONFLICT DO UPDATE SET expires = ?5, data = ?6 WHERE data != ?6 OR expires IS NOT ?5";
        let values = params![self.workspace, kind, id, parent, expires, data];
        self.connection.prepare_cached(statement)?.execute(values).map(drop)
    }

    pub(crate) fn get<T: Stored>(&self, id: &str) -> rusqlite::Result<Option<T>> {
        let query = format!(
            "SELECT data FROM objects WHERE workspace = ? AND kind = ? AND id = ? AND {IS_LIVE}"
        );
        let mut query = self.connection.prepare_cached(&query)?;
        query.query_row([self.workspace, T::KIND, id], |row| json(row, 0)).optional()
    }

    pub(crate) fn list<T: Stored>(&self, listing: &Listing) -> rusqlite::Result<Vec<T>> {
        let Listing { having, prefix, after, is_descending, limit } = listing;
        let (beyond, order) = if *is_descending { ("<", "DESC") } else { (">", "ASC") };
        // Ids are ASCII, so the tilde sorts after whatever follows the prefix.
        let query = format!(
            "SELECT data FROM objects WHERE workspace = ?1 AND kind = ?2 AND id BETWEEN ?3 AND ?3 || '~' \
            AND (?4 IS NULL OR id {beyond} ?4) AND (?5 IS NULL OR data ->> ?5 = ?6) \
            AND {IS_LIVE} ORDER BY id {order} LIMIT coalesce(?7, -1)"
        );
        let (field, text) = having.clone().unzip();
        let values = params![self.workspace, T::KIND, prefix, after, field, text, limit];
        self.connection.prepare_cached(&query)?.query_map(values, |row| json(row, 0))?.collect()
    }

    pub(crate) fn children<T: Stored>(&self, parent: &str) -> rusqlite::Result<Vec<T>> {
        let query = format!(
            "SELECT data FROM objects INDEXED BY objects_by_parent WHERE workspace = ? AND parent = ? AND kind = ? AND {IS_LIVE}"
        );
        self.connection
            .prepare_cached(&query)?
            .query_map([self.workspace, parent, T::KIND], |row| json(row, 0))?
            .collect()
    }

    /// Its children go with it.
    pub(crate) fn remove<T: Stored>(&self, id: &str) -> rusqlite::Result<()> {
        let statement = "DELETE FROM objects WHERE workspace = ? AND kind = ? AND id = ?";
        self.connection.execute(statement, [self.workspace, T::KIND, id])?;
        self.remove_children(id)
    }

    pub(super) fn remove_children(&self, parent: &str) -> rusqlite::Result<()> {
        let statement =
            "DELETE FROM objects INDEXED BY objects_by_parent WHERE workspace = ? AND parent = ?";
        self.connection.prepare_cached(statement)?.execute([self.workspace, parent]).map(drop)
    }
}
