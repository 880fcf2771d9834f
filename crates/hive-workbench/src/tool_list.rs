//! The tools that a model is offered, and which of them it may call now.
//!
//! The list grows once, when the first skill becomes active, to all that any skill could need. The
//! first skills' intents are tools of their own. A later skill's are called through `run_intent`.

use std::collections::HashSet;
use std::sync::Arc;

use hive_core::{Admitted, Error, ErrorKind, Result, Schema, Tool, ToolReply, ToolSpec};
use serde_json::Value;

use crate::toolbox::Toolbox;

/// A tool under the name that the model knows it by.
pub(crate) struct Listed {
    pub(crate) spec: ToolSpec,
    pub(crate) tool: Arc<dyn Tool>,
    /// Whether an active skill may use it.
    pub(crate) is_usable: bool,
}

/// Tools, no two of which have the same name.
#[derive(Default)]
pub(crate) struct ToolList {
    tools: Vec<Listed>,
    taken: HashSet<String>,
}

impl ToolList {
    /// A skill's intents, and the tools that the host defined for it.
    pub(crate) fn intents_of(toolbox: &Toolbox, skill: &Admitted) -> Self {
        let mut list = Self::default();
        list.add_intents(toolbox, skill, true);
        list
    }

    /// A name that is taken gets a number.
    pub(crate) fn add(&mut self, tool: Arc<dyn Tool>, is_usable: bool) {
        self.add_as(tool.spec(), tool, is_usable);
    }

    /// A name that is taken, or is one of Hive's own, gets the skill's in front.
    pub(crate) fn add_intents(&mut self, toolbox: &Toolbox, skill: &Admitted, is_usable: bool) {
        for tool in toolbox.intents(skill) {
            let mut spec = tool.spec();
            if self.taken.contains(&spec.name) || ToolSpec::RESERVED.contains(&&*spec.name) {
                spec.name = ToolSpec::safe_name(&format!("{}_{}", skill.name(), spec.name));
            }
            self.add_as(spec, tool, is_usable);
        }
    }

    pub(crate) fn add_as(&mut self, mut spec: ToolSpec, tool: Arc<dyn Tool>, is_usable: bool) {
        let wanted = spec.name.clone();
        let mut number = 1;
        while !self.taken.insert(spec.name.clone()) {
            number += 1;
            spec.name = format!("{wanted}_{number}");
        }
        self.tools.push(Listed { spec, tool, is_usable });
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Listed> {
        self.tools.iter().find(|listed| listed.spec.name == name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|listed| listed.spec.name.as_str())
    }

    pub(crate) fn into_specs(self) -> Vec<ToolSpec> {
        self.tools.into_iter().map(|listed| listed.spec).collect()
    }
}

impl Listed {
    /// Calls the tool if the arguments fit its schema.
    pub(crate) async fn call(&self, arguments: &Value) -> Result<ToolReply> {
        if !self.is_usable {
            let message = format!("no active skill may use `{}`", self.spec.name);
            return ToolReply::from_error(Error::new(ErrorKind::Refused, message));
        }
        let Value::Object(mut arguments) = arguments.clone() else {
            return Ok(ToolReply::failure("Error: the arguments must be one valid JSON object"));
        };
        // Models write null for an optional argument that they mean to leave out.
        let required = self.spec.parameters["required"].as_array().map_or(&[][..], Vec::as_slice);
        arguments.retain(|name, value| !value.is_null() || required.iter().any(|it| it == name));
        let arguments = Value::Object(arguments);
        let checked =
            Schema::new(&self.spec.parameters).and_then(|schema| schema.check(&arguments));
        match checked {
            Ok(()) => self.tool.call(arguments).await,
            Err(fault) => ToolReply::from_error(fault.context("wrong arguments")),
        }
    }
}
