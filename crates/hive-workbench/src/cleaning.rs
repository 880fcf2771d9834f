//! Removes the work folders in Hive's home that have long been idle.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::{Duration, SystemTime};
use std::{fmt, io};

use hive_core::{Error, ErrorKind, Event, Result};
use hive_io::blocking;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use walkdir::WalkDir;

use crate::Engine;

const SECONDS_IN_DAY: f64 = 86_400.0;

/// A length of time, written as `30d` or `12h`. A plain number is of days.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Age(pub Duration);

impl FromStr for Age {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let age = match text.trim().parse::<f64>() {
            Ok(days) => Duration::try_from_secs_f64(days * SECONDS_IN_DAY).ok(),
            Err(_) => humantime::parse_duration(text).ok(),
        };
        age.map(Self).ok_or_else(|| {
            Error::new(ErrorKind::Config, format!("`{text}` is not an age"))
                .with_hint("write it like 30d or 12h")
        })
    }
}

impl TryFrom<Value> for Age {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

/// What to remove. Nothing that is in use is removed, nor any folder that Hive did not make.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Cleaning {
    age: Duration,
    is_dry_run: bool,
}

/// Something that was removed, or in a dry run would be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Removed {
    /// `run`, `conversation`, `mcp`, `plan`, or `sandbox` for what a killed host has left.
    pub kind: &'static str,
    /// Its folder.
    #[serde(serialize_with = "hive_core::text::serialize_path")]
    pub path: PathBuf,
    /// The size of its files.
    pub bytes: u64,
}

impl Cleaning {
    /// Of all in which nothing has changed for this long.
    pub fn older_than(age: Duration) -> Self {
        Self { age, is_dry_run: false }
    }

    /// Whether it only says what it would remove.
    pub fn dry_run(self, is_dry_run: bool) -> Self {
        Self { is_dry_run, ..self }
    }

    /// Removes a folder if it is idle. `forget` first drops any record of it. It blocks.
    pub fn folder(
        self,
        kind: &'static str,
        path: &Path,
        forget: impl FnOnce() -> Result<()>,
    ) -> Result<Option<Removed>> {
        // A workbench holds a shared lock on its folder.
        let handle = File::open(path).ok();
        if handle
            .as_ref()
            .is_some_and(|folder| matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock)))
        {
            return Ok(None);
        }
        let outcome = self.remove_if_idle(kind, path, forget);
        if let Some(folder) = handle {
            folder.unlock().ok();
        }
        outcome
    }

    fn remove_if_idle(
        self,
        kind: &'static str,
        path: &Path,
        forget: impl FnOnce() -> Result<()>,
    ) -> Result<Option<Removed>> {
        let mut bytes = 0;
        for metadata in
            WalkDir::new(path).into_iter().filter_map(|entry| entry.ok()?.metadata().ok())
        {
            if metadata.modified().is_ok_and(|time| time.elapsed().unwrap_or_default() < self.age) {
                return Ok(None);
            }
            bytes += if metadata.is_file() { metadata.len() } else { 0 };
        }
        if !self.is_dry_run {
            forget()?;
            remove(path).map_err(|cause| Error::io("remove", path, &cause))?;
        }
        Ok(Some(Removed { kind, path: path.into(), bytes }))
    }
}

impl Engine {
    /// Removes the idle folders of runs, conversations and MCP clients.
    pub async fn clean(&self, cleaning: Cleaning) -> Result<Vec<Removed>> {
        let (home, executor) = (self.home().to_owned(), self.executor());
        blocking(move || {
            let is_mcp = |run: &Path| {
                run.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"mcp-"))
            };
            let runs = folders(&home.join("runs"))
                .map(|run| (if is_mcp(&run) { "mcp" } else { "run" }, run));
            let conversations =
                folders(&home.join("conversations")).map(|path| ("conversation", path));
            let served = folders(&home.join("server/tenants"))
                .flat_map(|tenant| folders(&tenant.join("mcp")));
            let all = runs.chain(conversations).chain(served.map(|path| ("mcp", path)));
            let all =
                all.chain(executor.sandbox_folders().into_iter().map(|path| ("sandbox", path)));
            all.filter_map(|(kind, path)| cleaning.folder(kind, &path, || Ok(())).transpose())
                .collect()
        })
        .await
    }

    /// The cleaning that the retention setting asks for, once an hour among all who share this home.
    pub async fn due_cleaning(&self) -> Option<Cleaning> {
        let (age, mark) = (self.options().retention?, self.home().join("cleaned"));
        let claim = move || {
            let last = mark.metadata().and_then(|mark| mark.modified());
            let is_recent = last.is_ok_and(|time| {
                time.elapsed().is_ok_and(|since| since < Duration::from_hours(1))
            });
            !is_recent
                && File::create(mark).and_then(|mark| mark.set_modified(SystemTime::now())).is_ok()
        };
        blocking(claim).await.then(|| Cleaning::older_than(age))
    }

    /// Tells the host what a cleaning that it did not ask for has done.
    pub fn report_cleaning(&self, outcome: Result<Vec<Removed>>) {
        match outcome {
            Ok(all) => {
                for removed in all {
                    self.events().emit(Event::Preparing {
                        step: format!("removed {removed}, past its retention"),
                    });
                }
            }
            Err(error) => self.events().warn(format!("old runs are kept: {error}")),
        }
    }
}

impl fmt::Display for Removed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({} KB)", self.kind, self.path.display(), self.bytes.div_ceil(1000))
    }
}

/// Links are left out, since one may lead to the user's own files.
fn folders(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
}

fn remove(folder: &Path) -> io::Result<()> {
    hive_io::unlock_folders(folder);
    fs::remove_dir_all(folder)
        .or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
