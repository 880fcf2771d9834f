//! The settings of an engine or a workspace: the keys of `hive.yaml`, and those that only a program has.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hive_facade::{Builder, Config};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::callbacks::{self, HostModel, HostTool};
use crate::failure::{Answer, Failure, read};

#[derive(Deserialize)]
pub(crate) struct Settings {
    /// A `hive.yaml`, over which the other keys go.
    pub(crate) config: Option<PathBuf>,
    home: Option<PathBuf>,
    pub(crate) project: Option<PathBuf>,
    #[serde(default)]
    bundled_skills: bool,
    only_skills: Option<Vec<String>>,
    #[serde(default)]
    tools: Vec<HostTool>,
    #[serde(default)]
    custom_models: BTreeMap<String, HostModel>,
    approver: Option<u32>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Settings {
    pub(crate) fn names_skills(&self) -> bool {
        self.rest.contains_key("skills")
            || self.config.is_some()
            || self.project.is_some()
            || self.bundled_skills
    }

    /// The keys of `hive.yaml` among them.
    pub(crate) fn take_config(&mut self) -> Answer<Config> {
        read(std::mem::take(&mut self.rest).into())
    }

    /// Applies the others.
    pub(crate) fn apply(self, mut builder: Builder) -> Answer<Builder> {
        if let Some(home) = self.home {
            builder = builder.home(absolute("home", home)?);
        }
        if let Some(project) = self.project {
            builder = builder.project(absolute("project", project)?);
        }
        if self.bundled_skills {
            builder = builder.bundled_skills();
        }
        if let Some(names) = self.only_skills {
            builder = builder.only_skills(names);
        }
        for tool in self.tools {
            builder = builder.tool(tool);
        }
        for (alias, model) in self.custom_models {
            builder = builder.custom_model(alias, model);
        }
        if let Some(callback) = self.approver {
            let approver = move |approval| callbacks::approve(callback, approval);
            builder = builder.adjust_scripts(|scripts| scripts.approver(approver));
        }
        Ok(builder)
    }
}

/// The program may change its folder later.
fn absolute(key: &str, path: PathBuf) -> Answer<PathBuf> {
    std::path::absolute(path).map_err(|cause| Failure::Argument(format!("{key}: {cause}")))
}
