use hive_core::text::shorten;
use hive_core::{Admitted, Intent, Result, ToolReply, ToolSpec};
use serde_json::Value;

use super::{Action, Scope};

pub(super) struct CallIntent {
    spec: ToolSpec,
    skill: Admitted,
    intent: Intent,
}

/// A tool for each of a skill's intents.
pub(super) fn of(skill: &Admitted) -> impl Iterator<Item = CallIntent> {
    skill.skill().manifest().intents.iter().zip(1..).map(|(intent, number)| CallIntent {
        spec: intent.tool_spec(skill.name(), number),
        skill: skill.clone(),
        intent: intent.clone(),
    })
}

impl Action for CallIntent {
    type Arguments = Value;

    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn act(&self, scope: &Scope, params: Value) -> Result<ToolReply> {
        Ok(match scope.session.call_intent(&self.skill, &self.intent, &params).await? {
            Ok(Value::String(text)) => ToolReply::success(shorten(&text, scope.max_output())),
            Ok(value) => ToolReply::success(shorten(&value.to_string(), scope.max_output())),
            Err(failure) => ToolReply::failure(failure),
        })
    }
}
