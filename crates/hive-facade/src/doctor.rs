//! What [`Hive::doctor`] finds on this machine.

use hive_core::{Error, Result};
use hive_exec::Runtime;
use hive_sandbox::{Backend, Level};
use serde::Serialize;

use crate::Hive;

/// What this machine can do for a [`Hive`].
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct DoctorReport {
    /// The image that scripts run in, if any. The runtimes and installers are then its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// Each runtime, with its version and program.
    pub runtimes: Vec<Check>,
    /// Each program that can install dependencies.
    pub installers: Vec<Check>,
    /// Each level, with the protections that a real process got at it.
    pub levels: Vec<Check>,
    /// Each model's alias. No model is called.
    pub models: Vec<Check>,
    /// Each MCP server, which is asked for its tools.
    pub mcp: Vec<Check>,
}

/// One thing that was looked at.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What it is.
    pub name: String,
    /// Whether it works.
    pub available: bool,
    /// Whether the configuration relies on it.
    pub required: bool,
    /// What was found, or what is wrong and how to mend it.
    pub detail: String,
}

impl DoctorReport {
    /// Whether all that the configuration relies on works.
    pub fn is_workable(&self) -> bool {
        let mut checks =
            self.runtimes.iter().chain(&self.levels).chain(&self.models).chain(&self.mcp);
        checks.all(|check| check.available || !check.required)
    }
}

impl Check {
    fn new(name: &impl ToString, required: bool, finding: Result<String>) -> Self {
        let available = finding.is_ok();
        let detail = finding.unwrap_or_else(|error: Error| error.to_string());
        Self { name: name.to_string(), available, required, detail }
    }
}

impl Hive {
    /// Looks at the runtimes, the confinement and the models' keys on this machine.
    pub async fn doctor(&self) -> DoctorReport {
        let executor = self.0.engine.executor();
        let mut report =
            DoctorReport { image: executor.image().map(Into::into), ..DoctorReport::default() };
        let levels =
            Level::ALL.iter().map(|&level| (level.to_string(), level, Backend::Bubblewrap));
        let engines = [Backend::Docker, Backend::Podman]
            .into_iter()
            .filter(|engine| executor.uses(Level::Sandbox, *engine));
        let others = [Backend::Gvisor]
            .into_iter()
            .chain(engines)
            .map(|backend| (backend.to_string(), Level::Sandbox, backend));
        for (name, level, backend) in levels.chain(others).collect::<Vec<_>>() {
            let found = executor.probe(level, backend).await.map(|output| {
                let all: Vec<_> = output.protections.iter().map(ToString::to_string).collect();
                [all.join(", ")]
                    .into_iter()
                    .chain(output.missing)
                    .collect::<Vec<_>>()
                    .join("; but ")
            });
            report.levels.push(Check::new(&name, executor.uses(level, backend), found));
        }
        // Where the image cannot be had, its level has said why.
        if report.image.is_none()
            || report.levels.iter().any(|level| level.required && level.available)
        {
            for runtime in Runtime::ALL {
                let found = executor.interpreter(*runtime).await;
                let found = found.map(|it| format!("{} at {}", it.version, it.program.display()));
                report.runtimes.push(Check::new(runtime, false, found));
            }
            for (name, found) in executor.installers().await {
                report.installers.push(Check::new(
                    &name,
                    false,
                    found.map(|it| it.display().to_string()),
                ));
            }
        }
        for alias in self.models() {
            let found = self.0.models.check(alias).map(str::to_owned);
            report.models.push(Check::new(&alias, alias == "default", found));
        }
        for server in &self.0.engine.options().servers {
            let found = server.tools(None).await.map(|tools| format!("{} tools", tools.len()));
            report.mcp.push(Check::new(&server.name(), true, found));
        }
        report
    }
}
