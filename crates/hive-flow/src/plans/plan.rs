use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result};
use hive_registry::hive_parse;
use serde_json::Value;

use crate::NewRun;

/// A task as a graph of steps, with no cycle, no dangling reference and no check that cannot fail.
///
/// [`plan_schema`](hive_plan::plan_schema) describes its form. Clones are cheap.
#[derive(Debug, Clone)]
pub struct Plan(pub(super) Arc<hive_plan::Plan>);

impl Plan {
    /// Reads a file of JSON or YAML. It blocks.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (value, warnings) = hive_registry::read_document(path)?;
        let plan = hive_plan::Plan::from_value(value).map_err(|it| it.context(path.display()))?;
        Ok(Self(Arc::new(plan.with_warnings(warnings))))
    }

    /// Reads the text of such a file.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, bytes) = (Path::new("the plan"), text.as_bytes());
        let value = hive_parse::read_document(name, bytes)
            .map_err(|fault| Error::new(ErrorKind::InvalidInput, fault.to_string()))?;
        let plan = hive_plan::Plan::from_value(value)?;
        Ok(Self(Arc::new(plan.with_warnings(hive_parse::cut_values(name, bytes)))))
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
    plan: Plan,
    id: Option<String>,
    files: Vec<PathBuf>,
    workdir: Option<PathBuf>,
}

impl PlanRequest {
    /// Runs this plan in a new, empty work folder.
    pub fn new(plan: Plan) -> Self {
        Self { plan, id: None, files: Vec::new(), workdir: None }
    }

    /// Gives the run a new id of up to 64 letters, digits and hyphens, so that the host can find it after a crash.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Copies a file into the work folder.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Works in this folder, and not in a new one under Hive's home.
    pub fn workdir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workdir = Some(folder.into());
        self
    }

    pub(super) fn into_run(self) -> NewRun {
        NewRun { id: self.id, plan: self.plan.0, folder: self.workdir, inputs: self.files }
    }
}

impl From<Plan> for PlanRequest {
    fn from(plan: Plan) -> Self {
        Self::new(plan)
    }
}
