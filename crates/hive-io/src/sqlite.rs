//! The databases in Hive's home. These calls block.

use std::path::Path;
use std::time::{Duration, Instant};

use hive_core::{Error, ErrorKind, Result};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

const PATIENCE: Duration = Duration::from_mins(1);

/// Opens a database, or makes it in a folder that is the user's alone. Each of the `migrations` is
/// the SQL that leads to the next version, from 1. A database of a later version is refused.
pub fn open(file: &Path, migrations: &[&str]) -> Result<Connection> {
    let folder = file.parent().unwrap_or(file);
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    (folder.parent().map_or(Ok(()), std::fs::create_dir_all))
        .and_then(|()| builder.recursive(true).create(folder))
        .map_err(|cause| Error::io("create", folder, &cause))?;
    let failed = |fault| failure(file, fault);
    let mut connection = Connection::open(file).map_err(failed)?;
    let (found, version) =
        (prepare(&mut connection, migrations).map_err(failed)?, migrations.len());
    if found as usize != version {
        let message =
            format!("{} has version {found}, and this Hive reads {version}", file.display());
        return Err(Error::new(ErrorKind::Config, message).with_hint("update Hive"));
    }
    Ok(connection)
}

/// A fault of the database in this file, as the user should read it.
pub fn failure(file: &Path, fault: rusqlite::Error) -> Error {
    let error = Error::new(ErrorKind::Io, format!("cannot use {}: {fault}", file.display()));
    let code = fault.sqlite_error_code();
    let error = error.with_source(fault);
    match code {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            error.with_hint("restore an earlier copy, or move it away to start a new one")
        }
        _ => error,
    }
}

/// The version that the file has afterwards.
fn prepare(connection: &mut Connection, migrations: &[&str]) -> rusqlite::Result<u32> {
    let version = |it: &Connection| -> rusqlite::Result<u32> {
        it.pragma_query_value(None, "user_version", |row| row.get(0))
    };
    connection.busy_timeout(PATIENCE)?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    let found = version(connection)?;
    if found as usize >= migrations.len() {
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
    for (next, migration) in (1_u32..).zip(migrations).skip(version(&transaction)? as usize) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", next)?;
    }
    transaction.commit()?;
    version(connection)
}
