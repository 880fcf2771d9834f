//! The tools through which a model reaches the skills that routing did not pick, and their intents.

use std::sync::Arc;

use hive_core::{
    Error, ErrorKind, Result, Skill, SkillSource, Tool, ToolReply, ToolSpec, async_trait,
};
use hive_route::prompt::{ACTIVATE, Arguments};
use hive_route::{Language, Listing};
use serde_json::{Value, json};

use crate::activation::Activation;
use crate::tool_list::ToolList;

const MAX_FOUND: usize = 10;
const MAX_LISTED: usize = 50;

pub(crate) fn search(activation: &Activation) -> Arc<dyn Tool> {
    Arc::new(SearchSkills(activation.clone()))
}

pub(crate) fn activate(activation: &Activation) -> Arc<dyn Tool> {
    Arc::new(ActivateSkill(activation.clone()))
}

pub(crate) fn run_intent(activation: &Activation) -> Arc<dyn Tool> {
    Arc::new(RunIntent(activation.clone()))
}

fn one_string(name: &str) -> Value {
    json!({ "type": "object", "properties": { name: { "type": "string" } }, "required": [name] })
}

struct SearchSkills(Activation);

#[async_trait]
impl Tool for SearchSkills {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "search_skills",
            "Find more skills by keywords; * lists all.",
            one_string("query"),
        )
    }

    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        self.search(&arguments).await.or_else(ToolReply::from_error)
    }
}

impl SearchSkills {
    async fn search(&self, arguments: &Value) -> Result<ToolReply> {
        let lines: Vec<String> = match arguments["query"].as_str().unwrap_or_default().trim() {
            "" | "*" => {
                let catalog = self.0.run.skills.catalog().await?;
                let mut skills = catalog.skills().filter(|skill| skill.manifest().model_invocable);
                let shown = skills.by_ref().take(MAX_LISTED);
                let mut lines: Vec<_> = shown.map(|it| Listing::new(it, 120).to_string()).collect();
                lines.extend(
                    Some(skills.count()).filter(|n| *n > 0).map(|n| format!("And {n} more.")),
                );
                lines
            }
            query => {
                let matches = self.0.run.skills.search(query, MAX_FOUND).await?;
                matches.iter().map(|found| Listing::new(&found.skill, 400).to_string()).collect()
            }
        };
        if lines.is_empty() {
            let advice = self.0.run.skills.overview().await?.language().map(Language::advice);
            let text = format!("No skill matches. {}", advice.unwrap_or_default());
            return Ok(ToolReply::success(text.trim_end()));
        }
        Ok(ToolReply::success(lines.join("\n")))
    }
}

struct ActivateSkill(Activation);

#[async_trait]
impl Tool for ActivateSkill {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(ACTIVATE, "Load a skill that is not yet active.", one_string("skill"))
    }

    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        self.activate(&arguments).await.or_else(ToolReply::from_error)
    }
}

impl ActivateSkill {
    async fn activate(&self, arguments: &Value) -> Result<ToolReply> {
        let name = arguments["skill"].as_str().unwrap_or_default();
        self.0.lapsed.lock().retain(|skill| *skill != name);
        if self.0.names().iter().any(|active| *active == name) {
            return Ok(ToolReply::success(
                "That skill is already active; follow its instructions.",
            ));
        }
        let opened = self
            .0
            .open(
                &invocable(&*self.0.run.skills, name).await?,
                Arguments::message(&self.0.arguments),
            )
            .await?;
        Ok(ToolReply::success(self.0.activate(vec![opened])?.concat()))
    }
}

struct RunIntent(Activation);

#[async_trait]
impl Tool for RunIntent {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "skill": { "type": "string" },
            "intent": { "type": "string" },
            "params": { "type": "object" },
        });
        let parameters =
            json!({ "type": "object", "properties": properties, "required": ["skill", "intent"] });
        ToolSpec::new("run_intent", "Call an intent that an active skill lists.", parameters)
    }

    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        let [skill, intent] =
            ["skill", "intent"].map(|key| arguments[key].as_str().unwrap_or_default());
        let active = self.0.skills();
        let names = active.iter().map(|skill| skill.name().as_str());
        let found = active.iter().find(|active| *active.name() == skill);
        let Some(found) = found else {
            return ToolReply::from_error(Error::unknown("active skill", skill, names));
        };
        let intents = ToolList::intents_of(&self.0.toolbox, found);
        let tool = intents.get(&ToolSpec::safe_name(intent)).or_else(|| intents.get(intent));
        let Some(tool) = tool else {
            return ToolReply::from_error(Error::unknown("intent", intent, intents.names()));
        };
        tool.call(arguments.get("params").unwrap_or(&json!({}))).await
    }
}

/// The skill of this name, if a model may ask for it.
pub(crate) async fn invocable(source: &dyn SkillSource, name: &str) -> Result<Arc<Skill>> {
    let skill = source.require(name).await?;
    if !skill.manifest().model_invocable {
        return Err(Error::new(ErrorKind::Refused, format!("only the user can ask for `{name}`")));
    }
    Ok(skill)
}
