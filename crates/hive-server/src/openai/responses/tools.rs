//! A request's tools: the client's functions, and a shell here or at the client.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::failure::{Answer, Failure};
use crate::openai::containers::Setup;
use crate::openai::options::{Function, LOCAL_SHELL};
use crate::openai::wire;

#[derive(Default)]
pub(super) struct Tools {
    /// With the shell, if the client runs that.
    pub(super) functions: Vec<Function>,
    /// Where the server runs the shell.
    pub(super) container: Option<Environment>,
    /// Those on the client's machine, if it runs the shell.
    pub(super) local: Option<Vec<LocalSkill>>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tool {
    Function(Function),
    Shell { environment: Option<Environment> },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Environment {
    ContainerAuto(Setup),
    ContainerReference { container_id: String },
    Local { skills: Option<Vec<LocalSkill>> },
}

#[derive(Serialize, Deserialize)]
pub(super) struct LocalSkill {
    name: String,
    description: String,
    path: String,
}

impl Tools {
    pub(super) fn read(tools: &[Value]) -> Answer<Self> {
        let mut all = Self::default();
        for (index, tool) in tools.iter().enumerate() {
            let place = format!("tools[{index}]");
            if tool["type"].as_str().is_some_and(|kind| !["function", "shell"].contains(&kind)) {
                let failure = Failure::invalid(
                    "only tools of the types `function` and `shell` are supported",
                );
                return Err(failure.code("unsupported_value").param(&place));
            }
            match wire::read(tool, &place)? {
                Tool::Function(function) => all.functions.push(function),
                Tool::Shell { .. } if all.container.is_some() || all.local.is_some() => {
                    return Err(Failure::invalid("a request may have one shell").param(&place));
                }
                Tool::Shell { environment: None } => all.add_local_shell(Vec::new()),
                Tool::Shell { environment: Some(Environment::Local { skills }) } => {
                    all.add_local_shell(skills.unwrap_or_default());
                }
                Tool::Shell { environment } => all.container = environment,
            }
        }
        Ok(all)
    }

    /// What the model needs to know to use the skills on the client's machine.
    pub(super) fn local_skills(&self) -> Option<String> {
        let skills = self.local.as_ref().filter(|skills| !skills.is_empty())?;
        Some(format!(
            "The user's machine has these skills. When one fits the task, read the SKILL.md at its path \
            with the tool `{LOCAL_SHELL}`, and follow it.\n{}",
            json!(skills)
        ))
    }

    fn add_local_shell(&mut self, skills: Vec<LocalSkill>) {
        let properties = json!({
            "commands": { "type": "array", "items": { "type": "string" }, "minItems": 1 },
            "timeout_ms": { "type": "integer" },
        });
        self.functions.push(Function {
            name: LOCAL_SHELL.into(),
            description: Some("Run shell commands on the user's machine, in order.".into()),
            parameters: Some(
                json!({ "type": "object", "properties": properties, "required": ["commands"] }),
            ),
            strict: Some(true),
        });
        self.local = Some(skills);
    }
}
