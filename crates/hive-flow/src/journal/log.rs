use hive_core::{PlanEvent, Result};
use hive_plan::{CheckStats, Event, Input, Plan, PlanStatus};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Journal, from_json, to_json};

/// One run's part of the journal. Every method blocks.
#[derive(Clone)]
pub(crate) struct Log {
    pub(super) journal: Journal,
    pub(super) run: i64,
}

/// Inputs and all that followed from them, which are written together or not at all.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) number: u32,
    pub(crate) inputs: Vec<Input>,
    pub(crate) events: Vec<Recorded>,
    pub(crate) tallies: Vec<CheckStats>,
    /// The work folder's own files from here on, if they have changed.
    pub(crate) base: Option<String>,
    /// Whether it must outlast a power cut, since an effect begins or ends with it.
    pub(crate) is_critical: bool,
}

pub(crate) struct Recorded {
    pub(crate) sequence: u32,
    pub(crate) time: String,
    pub(crate) event: Event,
}

impl Log {
    pub(crate) fn append(&self, batch: &Batch) -> Result<()> {
        let write = |connection: &mut Connection| self.write(connection, batch);
        if batch.is_critical { self.durably(write) } else { self.journal.with(write) }
    }

    fn durably(&self, write: impl FnOnce(&mut Connection) -> rusqlite::Result<()>) -> Result<()> {
        self.journal.with(|connection| {
            connection.pragma_update(None, "synchronous", "FULL")?;
            let written = write(connection);
            connection.pragma_update(None, "synchronous", "NORMAL").and(written)
        })
    }

    fn write(&self, connection: &mut Connection, batch: &Batch) -> rusqlite::Result<()> {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let execute = |statement, values: &[&dyn rusqlite::ToSql]| {
            transaction.prepare_cached(statement)?.execute(values)
        };
        for (input, position) in batch.inputs.iter().zip(0..) {
            let values = params![self.run, batch.number, position, to_json(input)?];
            execute("INSERT INTO inputs VALUES (?, ?, ?, ?)", values)?;
        }
        for Recorded { sequence, time, event } in &batch.events {
            let values = params![self.run, sequence, time, to_json(event)?];
            execute("INSERT INTO events VALUES (?, ?, ?, ?)", values)?;
        }
        for CheckStats { key, passed, .. } in &batch.tallies {
            execute(
                "INSERT INTO ladder VALUES (?1, ?2, ?3) \
                 ON CONFLICT DO UPDATE SET streak = min(streak + 1, 1000000) * ?3",
                params![&*self.journal.workspace, crate::digest(key), passed],
            )?;
        }
        if let Some(base) = &batch.base {
            execute("UPDATE runs SET base = ? WHERE number = ?", params![base, self.run])?;
        }
        transaction.commit()
    }

    pub(crate) fn plan(&self) -> Result<Plan> {
        let query = "SELECT plan FROM plans WHERE run = ?";
        Plan::from_value(
            self.journal.with(|it| it.query_row(query, [self.run], |it| from_json(it, 0)))?,
        )
    }

    /// Each with the number of its batch.
    pub(crate) fn inputs(&self) -> Result<Vec<(u32, Input)>> {
        let query = "SELECT batch, input FROM inputs WHERE run = ? ORDER BY batch, position";
        let input = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, from_json(row, 1)?));
        self.journal.with(|it| it.prepare(query)?.query_map([self.run], input)?.collect())
    }

    pub(crate) fn events(&self, after: u64) -> Result<Vec<Recorded>> {
        let query = "SELECT sequence, time, event FROM events WHERE run = ? AND sequence > ? ORDER BY sequence";
        let event = |row: &rusqlite::Row<'_>| {
            Ok(Recorded { sequence: row.get(0)?, time: row.get(1)?, event: from_json(row, 2)? })
        };
        let values = [self.run, i64::try_from(after).unwrap_or(i64::MAX)];
        self.journal.with(|it| it.prepare(query)?.query_map(values, event)?.collect())
    }

    pub(crate) fn set_status(&self, status: PlanStatus, error: Option<&str>) -> Result<()> {
        let statement = "UPDATE runs SET status = ?, error = ? WHERE number = ?";
        self.journal
            .with(|it| it.execute(statement, params![to_json(&status)?, error, self.run]))?;
        Ok(())
    }

    /// It outlasts a power cut, since workers may have effects from here on.
    pub(crate) fn set_submitted_at(&self, inputs: Option<usize>) -> Result<()> {
        let inputs = inputs.map(|it| i64::try_from(it).unwrap_or(i64::MAX));
        let statement = "UPDATE runs SET submitted_at = ? WHERE number = ?";
        self.durably(|it| it.execute(statement, params![inputs, self.run]).map(drop))
    }

    /// Gives up a workflow whose end is not known.
    pub(crate) fn put_in_doubt(&self) -> Result<()> {
        let statement = "UPDATE runs SET is_in_doubt = 1, submitted_at = NULL WHERE number = ?";
        self.durably(|it| it.execute(statement, [self.run]).map(drop))
    }

    pub(crate) fn has(&self, digest: &str) -> Result<bool> {
        let query = "SELECT 1 FROM objects WHERE run = ? AND digest = ?";
        self.journal.with(|it| it.prepare_cached(query)?.exists(params![self.run, digest]))
    }

    pub(crate) fn put(&self, digest: &str, object: &impl Serialize) -> Result<()> {
        self.insert("INSERT OR IGNORE INTO objects VALUES (?, ?, ?)", digest, object)
    }

    pub(crate) fn replace(&self, key: &str, object: &impl Serialize) -> Result<()> {
        self.insert("INSERT OR REPLACE INTO objects VALUES (?, ?, ?)", key, object)
    }

    fn insert(&self, statement: &str, digest: &str, object: &impl Serialize) -> Result<()> {
        let content = to_json(object);
        self.journal.with(|it| {
            it.prepare_cached(statement)?.execute(params![self.run, digest, content?])
        })?;
        Ok(())
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, digest: &str) -> Result<T> {
        let query = "SELECT content FROM objects WHERE run = ? AND digest = ?";
        self.journal.with(|it| {
            it.prepare_cached(query)?.query_row(params![self.run, digest], |row| from_json(row, 0))
        })
    }

    pub(crate) fn base<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let query = "SELECT content FROM runs JOIN objects ON run = number AND digest = base WHERE number = ?";
        self.journal.with(|it| it.query_row(query, [self.run], |row| from_json(row, 0)).optional())
    }

    /// Keeps a list of files for a [`Batch`] to name.
    pub(crate) fn put_base(&self, base: &impl Serialize) -> Result<String> {
        self.journal.with(|connection| {
            let content = to_json(base)?;
            // No JSON starts with the word in front, so no output can have the same digest.
            let digest = crate::digest(format!("base {content}"));
            let statement = "INSERT OR IGNORE INTO objects VALUES (?, ?, ?)";
            connection.execute(statement, params![self.run, digest, content]).map(|_| digest)
        })
    }
}

impl Recorded {
    pub(crate) fn publish(&self, run: &str) -> PlanEvent {
        let mut detail = serde_json::json!(self.event);
        let mut take = |key| detail.as_object_mut().and_then(|it| it.shift_remove(key));
        let [kind, ..] = ["kind", "node", "product"].map(&mut take);
        let kind = kind.as_ref().and_then(|it| it.as_str()).unwrap_or_default();
        let mut event = PlanEvent::new(run, self.sequence.into(), kind, self.event.to_string());
        event.time.clone_from(&self.time);
        event.node = self.event.node().map(str::to_owned);
        event.detail = detail;
        event
    }
}
