//! The settings that chat completions and responses have in common.

use hive_facade::models::ModelSettings;
use hive_facade::tools::{ToolChoice, ToolSpec};
use hive_facade::{Hive, Request};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::{Answer, Failure};

/// The name under which the model is offered a shell that the client runs.
pub(super) const LOCAL_SHELL: &str = "shell";
/// The tool of Hive's that a hosted shell is.
pub(super) const HOSTED_SHELL: &str = "run_command";

#[derive(Default)]
pub(super) struct Options {
    pub(super) model: String,
    pub(super) settings: ModelSettings,
    pub(super) verbosity: Option<Verbosity>,
    pub(super) schema: Option<Value>,
    pub(super) functions: Vec<Function>,
    pub(super) has_hosted_shell: bool,
    pub(super) tool_choice: Option<Value>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Function {
    pub(super) name: String,
    pub(super) description: Option<String>,
    pub(super) parameters: Option<Value>,
    pub(super) strict: Option<bool>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verbosity {
    Low,
    Medium,
    High,
}

impl Options {
    pub(super) fn apply(mut self, request: Request, hive: &Hive) -> Answer<Request> {
        self.settings.check()?;
        let choice = self.choose_tools()?;
        let mut request = request.settings(self.settings).tool_choice(choice);
        if hive.models().any(|alias| alias == self.model) {
            request = request.model(&self.model);
        }
        if let Some(schema) = self.schema {
            request = request.output_schema(schema);
        }
        // Few providers have the setting.
        match self.verbosity {
            Some(Verbosity::Low) => request = request.instruct("Keep your answers short."),
            Some(Verbosity::High) => request = request.instruct("Answer in full detail."),
            Some(Verbosity::Medium) | None => {}
        }
        if self.has_hosted_shell {
            request = request.with_shell();
        }
        for Function { name, description, parameters, strict } in self.functions {
            // PHP writes an empty object as a list.
            let parameters = parameters
                .filter(Value::is_object)
                .unwrap_or_else(|| json!({ "type": "object", "properties": {} }));
            let spec = ToolSpec::new(name, description.unwrap_or_default(), parameters);
            request = if strict == Some(true) {
                request.strict_client_tool(spec)
            } else {
                request.client_tool(spec)
            };
        }
        Ok(request)
    }

    /// Leaves only the tools that `tool_choice` allows. The two APIs nest its fields differently.
    fn choose_tools(&mut self) -> Answer<ToolChoice> {
        let invalid = |message: &str| Failure::invalid(message).param("tool_choice");
        let choice = self.tool_choice.take().unwrap_or_else(|| "auto".into());
        let mut mode = choice.as_str();
        if choice["type"] == "allowed_tools" {
            let allowed = choice.get("allowed_tools").unwrap_or(&choice);
            let tools = allowed["tools"]
                .as_array()
                .ok_or_else(|| invalid("`allowed_tools` needs its `tools`"))?;
            let names: Vec<_> = tools.iter().filter_map(|tool| self.name_of(tool)).collect();
            self.functions.retain(|function| names.contains(&function.name));
            self.has_hosted_shell &= names.iter().any(|name| name == HOSTED_SHELL);
            mode = allowed["mode"].as_str().or(Some("auto"));
        }
        match mode {
            Some("auto") => Ok(ToolChoice::Auto),
            Some("none") => Ok(ToolChoice::None),
            Some("required") if self.functions.is_empty() && !self.has_hosted_shell => {
                Err(invalid("`tool_choice` requires a tool, and there are no `tools`"))
            }
            Some("required") => Ok(ToolChoice::Required),
            Some(_) => {
                Err(invalid("`tool_choice` must be auto, none, required or one of the tools"))
            }
            None => self
                .name_of(&choice)
                .map(ToolChoice::Named)
                .ok_or_else(|| invalid("`tool_choice` names none of the `tools`")),
        }
    }

    /// The model's name for the tool that this refers to, if the request has it.
    fn name_of(&self, tool: &Value) -> Option<String> {
        let name = match tool["type"].as_str()? {
            "shell" if self.has_hosted_shell => return Some(HOSTED_SHELL.into()),
            "shell" => LOCAL_SHELL,
            "function" => tool.get("function").unwrap_or(tool)["name"].as_str()?,
            _ => return None,
        };
        self.functions.iter().any(|function| function.name == name).then(|| name.into())
    }
}
