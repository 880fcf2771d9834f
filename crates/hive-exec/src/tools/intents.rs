use std::collections::HashSet;

use hive_core::text::shorten;
use hive_core::{ActiveSkill, Intent, Result, ToolReply, ToolSpec};
use serde_json::Value;

use super::{Action, Scope};

/// As for a skill's own description.
const MAX_DESCRIPTION: usize = 1024;

pub(super) struct CallIntent {
    name: String,
    skill: ActiveSkill,
    intent: Intent,
}

/// A tool for each intent. A name that is taken gets its skill's in front, and then a number.
pub(super) fn of(active: &[ActiveSkill]) -> Vec<CallIntent> {
    let mut taken: HashSet<String> =
        ToolSpec::RESERVED.iter().map(|name| (*name).to_owned()).collect();
    let mut tools = Vec::new();
    for skill in active {
        for intent in &skill.skill().manifest().intents {
            let full = ToolSpec::safe_name(&format!("{}_{}", skill.name(), intent.name));
            let has_letters = intent.name.contains(|c: char| c.is_ascii_alphabetic());
            let mut name = if has_letters {
                ToolSpec::safe_name(&intent.name)
            } else {
                format!("intent_{}", tools.len() + 1)
            };
            if taken.contains(&name) {
                name.clone_from(&full);
            }
            if !taken.insert(name.clone()) {
                name = format!("{full}_{}", taken.len());
                taken.insert(name.clone());
            }
            tools.push(CallIntent { name, skill: skill.clone(), intent: intent.clone() });
        }
    }
    tools
}

impl Action for CallIntent {
    type Arguments = Value;

    fn spec(&self) -> ToolSpec {
        let Intent { name, description, params, .. } = &self.intent;
        let fallback = || format!("The `{name}` operation of the skill `{}`.", self.skill.name());
        let own_name = if name.is_ascii() { String::new() } else { format!("{name}: ") };
        let description = description.as_ref().map_or_else(fallback, |it| own_name + it);
        let mut parameters = params.clone();
        // Providers know no such format, and some refuse one that they do not know.
        for file in self.intent.file_parameters() {
            if let Some(schema) = parameters["properties"][file].as_object_mut() {
                schema.shift_remove("format");
                schema.entry("description").or_insert("a file's name in the work folder".into());
            }
        }
        ToolSpec::new(&self.name, shorten(&description, MAX_DESCRIPTION), parameters)
    }

    async fn act(&self, scope: &Scope, params: Value) -> Result<ToolReply> {
        Ok(match scope.session.call_intent(&self.skill, &self.intent, &params).await? {
            Ok(Value::String(text)) => ToolReply::success(shorten(&text, scope.max_output())),
            Ok(value) => ToolReply::success(shorten(&value.to_string(), scope.max_output())),
            Err(failure) => ToolReply::failure(failure),
        })
    }
}
