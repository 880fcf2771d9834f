use hive_core::text::shorten;
use hive_core::{Admitted, Intent, Result, ToolReply, ToolSpec};
use serde_json::Value;

use super::{Action, Scope};

/// As for a skill's own description.
const MAX_DESCRIPTION: usize = 1024;

pub(super) struct CallIntent {
    name: String,
    skill: Admitted,
    intent: Intent,
}

/// A tool for each of a skill's intents. One whose name has no Latin letter is known by its number.
pub(super) fn of(skill: &Admitted) -> impl Iterator<Item = CallIntent> {
    skill.skill().manifest().intents.iter().zip(1..).map(|(intent, number)| {
        let name = if intent.name.contains(|c: char| c.is_ascii_alphabetic()) {
            ToolSpec::safe_name(&intent.name)
        } else {
            format!("intent_{number}")
        };
        CallIntent { name, skill: skill.clone(), intent: intent.clone() }
    })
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
        for (name, schema) in self.intent.parameters() {
            let meaning = match schema["format"].as_str() {
                Some("file") => "a file's name in the work folder",
                Some("path") => "a path in the work folder",
                _ => continue,
            };
            if let Some(schema) = parameters["properties"][name].as_object_mut() {
                schema.shift_remove("format");
                schema.entry("description").or_insert(meaning.into());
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
