//! What a loop other than Hive's own needs: instructions, and tools that it can bind once.
//!
//! Each of these tools names its skill, and activates it if need be. So no call depends on an earlier one.

use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{
    Admitted, Error, ErrorKind, History, Result, Skill, SkillSource, ToolCall, ToolReply, ToolSpec,
};
use hive_route::Shown;
use hive_route::prompt::{self, ACTIVATE, Arguments};
use serde_json::json;

use super::Turn;
use crate::delegation::CallSkill;
use crate::tool_list::ToolList;
use crate::{Request, skill_tools};

/// They serve the host too, and so need no skill.
const FILE_TOOLS: &[&str] = &["read_file", "write_file", "edit_file"];

impl Turn {
    /// The active skills with their intents, the user's files, and the shortlist.
    pub(crate) fn instructions(&self) -> String {
        let mut shown = self.activation.shown();
        shown.sort_by_key(|shown| self.age(&shown.record.skill.name));
        let skills: Vec<String> = shown.iter().map(|shown| self.with_intents(shown)).collect();
        let rest = [prompt::files(&self.run().attachments), self.shortlist.text()];
        prompt::join([&prompt::about_skills(true)].into_iter().chain(&skills).chain(&rest))
    }

    /// The tools that any skill could need. They depend only on the host's settings.
    pub(crate) fn fixed_tools(&self) -> Vec<ToolSpec> {
        self.fixed_list().into_specs()
    }

    /// Runs one of [`Self::fixed_tools`].
    pub(crate) async fn call_fixed(&self, call: &ToolCall) -> Result<ToolReply> {
        self.report(call, self.dispatch_fixed(call)).await
    }

    /// Activates a skill that the host asks for, unless it is active.
    pub(crate) async fn activate(&self, skill: &Arc<Skill>) -> Result<Admitted> {
        let name = skill.name();
        self.activation.ensure(skill, Arguments::message(&self.activation.arguments)).await?;
        let active = self.activation.skills().into_iter().find(|active| active.name() == name);
        active.ok_or_else(|| {
            Error::new(ErrorKind::Refused, format!("`{name}` works on its own in this request"))
                .with_hint("hand it the task with call_skill")
        })
    }

    /// The request's history, with the skills and files that there are now.
    pub(crate) fn state(&self) -> History {
        let mut history = self.request.history.clone().unwrap_or_default();
        history.skills = self.carried();
        history.files.clone_from(&self.run().attachments);
        history
    }

    /// The same for the next message. These skills stay active as far as there is room.
    pub(crate) async fn next_message(&self, message: String, files: Vec<PathBuf>) -> Result<Self> {
        let mut request = Request::clone(&self.request);
        request.previous_message = Some(std::mem::replace(&mut request.message, message));
        request.history = Some(self.state());
        request.skills.clear();
        request.files = files;
        request.continued.clear();
        let mut run = self.run().renewed(&request)?;
        run.attachments.extend(request.file_names());
        run.attachments.sort();
        run.attachments.dedup();
        Self::start(&Arc::new(run), Arc::new(request), Arc::clone(&self.activation.toolbox)).await
    }

    fn with_intents(&self, shown: &Shown) -> String {
        let Some(skill) = shown.skill.as_ref().filter(|_| shown.record.has_tools) else {
            return shown.block.clone();
        };
        let intents = ToolList::intents_of(&self.activation.toolbox, skill).into_specs();
        prompt::join([&shown.block, &prompt::intents(&intents)])
    }

    fn fixed_list(&self) -> ToolList {
        let activation = &self.activation;
        let (toolbox, active) = (&*activation.toolbox, activation.skills());
        let mut list = ToolList::default();
        list.add(skill_tools::search(activation), true);
        list.add(skill_tools::activate(activation), true);
        let usable: Vec<String> = toolbox.tools(&active).iter().map(|it| it.spec().name).collect();
        for tool in toolbox.all_tools(&active) {
            let mut spec = tool.spec();
            let name = spec.name.as_str();
            // The others are the host's own and its MCP servers', which run unconfined.
            if !ToolSpec::RESERVED.contains(&name) {
                continue;
            }
            let is_usable = usable.contains(&spec.name) || FILE_TOOLS.contains(&name);
            if name == "run_command" {
                spec.parameters["properties"]["skill"] = json!({ "type": "string" });
                spec.parameters["required"] = json!(["skill", "command"]);
            }
            list.add_as(spec, tool, is_usable);
        }
        if toolbox.has_intents() {
            list.add(skill_tools::run_intent(activation), true);
        }
        if self.run().limits.max_call_depth > 0 {
            let call_skill = CallSkill::new(self, &active);
            let is_wanted = call_skill.is_wanted;
            list.add(Arc::new(call_skill), is_wanted);
        }
        list
    }

    async fn dispatch_fixed(&self, call: &ToolCall) -> Result<ToolReply> {
        let list = self.fixed_list();
        let Some(tool) = list.get(&call.name) else {
            return ToolReply::from_error(Error::unknown("tool", &call.name, list.names()));
        };
        let takes_skill =
            tool.spec.parameters["properties"]["skill"].is_object() && call.name != "call_skill";
        if let Some(name) = call.arguments["skill"].as_str().filter(|_| takes_skill) {
            match self.activate_for_model(name).await {
                Ok(shown) if call.name == ACTIVATE => {
                    return Ok(ToolReply::success(self.with_intents(&shown)));
                }
                Ok(_) => {}
                Err(error) => return ToolReply::from_error(error),
            }
        }
        self.dispatch(call, self.fixed_list()).await
    }

    async fn activate_for_model(&self, name: &str) -> Result<Shown> {
        let activation = &self.activation;
        if let Some(shown) = activation.find(name) {
            return Ok(shown);
        }
        let arguments = json!({ "skill": name });
        self.disallowed().check(ACTIVATE, &arguments, &activation.skills())?;
        let source: &dyn SkillSource = &*self.run().skills;
        let skill = skill_tools::invocable(source, name).await?;
        activation.ensure(&skill, Arguments::message(&activation.arguments)).await
    }
}
