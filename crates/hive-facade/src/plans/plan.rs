use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::{Error, Result};
use hive_parse::{MAX_DOCUMENT_BYTES, read_document};
use serde_json::Value;

use crate::request::Place;
use crate::run::invalid;

/// A task as a graph of steps, with no cycle, no dangling reference and no check that cannot fail.
///
/// [`PLAN_SCHEMA`](crate::PLAN_SCHEMA) describes its form. Clones are cheap.
#[derive(Debug, Clone)]
pub struct Plan(pub(super) Arc<hive_plan::Plan>);

impl Plan {
    /// Reads a file of JSON or YAML. It blocks.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        std::fs::File::open(path)
            .and_then(|it| it.take(MAX_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|cause| invalid(Error::io("read", path, &cause).message()))?;
        let value = read_document(path, &bytes).map_err(|it| invalid(it.to_string()))?;
        Self::from_value(value).map_err(|it| it.context(path.display()))
    }

    /// Reads a plan from its JSON. An error names the node at fault.
    pub fn from_value(value: Value) -> Result<Self> {
        hive_plan::Plan::from_value(value).map(|it| Self(Arc::new(it)))
    }

    /// The plan as it was written.
    pub fn as_value(&self) -> &Value {
        self.0.source()
    }
}

/// A plan and where to run it. A [`Plan`] converts into one.
#[derive(Debug, Clone)]
#[must_use]
pub struct PlanRequest {
    pub(super) plan: Plan,
    pub(super) id: Option<String>,
    pub(super) place: Place,
}

impl PlanRequest {
    /// Runs this plan in a new, empty work folder.
    pub fn new(plan: Plan) -> Self {
        Self { plan, id: None, place: Place::default() }
    }

    /// Gives the run a new id of up to 64 letters, digits and hyphens, so that the host can find it after a crash.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Copies a file into the work folder.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.place.files.push(path.into());
        self
    }

    /// Works in this folder, and not in a new one under Hive's home.
    pub fn workdir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.place.workdir = Some(folder.into());
        self
    }
}

impl From<Plan> for PlanRequest {
    fn from(plan: Plan) -> Self {
        Self::new(plan)
    }
}
