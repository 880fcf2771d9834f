//! The settings of an engine or a workspace: the keys of `hive.yaml`, and those that only a program has.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hive_facade::{Builder, Config};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::callbacks::{self, HostModel, HostTool};
use crate::failure::{Answer, read};

#[derive(Deserialize)]
pub(crate) struct Settings {
    /// Where relative paths start. The program may change its current folder later.
    pub(crate) folder: PathBuf,
    /// A `hive.yaml`, over which the other keys go.
    pub(crate) config: Option<PathBuf>,
    home: Option<PathBuf>,
    pub(crate) project: Option<PathBuf>,
    #[serde(default)]
    bundled_skills: bool,
    only_skills: Option<Vec<String>>,
    /// They replace those that a workspace would inherit.
    tools: Option<Vec<HostTool>>,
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
        let config: Config = read(std::mem::take(&mut self.rest).into())?;
        Ok(config.relative_to(&self.folder)?)
    }

    /// Takes from a workspace the kinds of things that it has its own of.
    pub(crate) fn disinherit(&self, mut builder: Builder) -> Builder {
        if self.tools.is_some() {
            builder = builder.without_tools();
        }
        if self.rest.contains_key("models") {
            builder = builder.without_models();
        }
        builder
    }

    /// Applies the others.
    pub(crate) fn apply(self, mut builder: Builder) -> Builder {
        if let Some(home) = self.home {
            builder = builder.home(self.folder.join(home));
        }
        if let Some(project) = self.project {
            builder = builder.project(self.folder.join(project));
        }
        if self.bundled_skills {
            builder = builder.bundled_skills();
        }
        if let Some(names) = self.only_skills {
            builder = builder.only_skills(names);
        }
        for tool in self.tools.into_iter().flatten() {
            builder = builder.tool(tool);
        }
        for (alias, model) in self.custom_models {
            builder = builder.custom_model(alias, model);
        }
        if let Some(callback) = self.approver {
            let approver = move |approval| callbacks::approve(callback, approval);
            builder = builder.adjust_scripts(|scripts| scripts.approver(approver));
        }
        builder
    }
}
