use hive_core::{Result, ToolReply, ToolSpec};
use serde::Deserialize;
use serde_json::json;

use super::{Action, Scope, object};

/// A script that unpacks an archive can make thousands.
const MAX_FILES_NAMED: usize = 30;

pub(super) struct RunScript;

#[derive(Deserialize)]
pub(super) struct Arguments {
    skill: String,
    script: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    stdin: String,
}

impl Action for RunScript {
    type Arguments = Arguments;

    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "skill": { "type": "string" },
            "script": { "type": "string", "description": "its path in the skill" },
            "args": { "type": "array", "items": { "type": "string" } },
            "stdin": { "type": "string" },
        });
        let parameters = object(&properties, &["skill", "script"]);
        ToolSpec::new("run_script", "Run an active skill's script in the work folder.", parameters)
    }

    async fn act(&self, scope: &Scope, arguments: Arguments) -> Result<ToolReply> {
        let Arguments { skill, script, args, stdin } = arguments;
        let report = scope.session.run_script(scope.skill(&skill)?, &script, args, stdin).await?;
        let folder = &scope.session.folder().await?.path;
        let files = report.files.iter().filter_map(|file| file.strip_prefix(folder).ok()?.to_str());
        let text = match files.take(MAX_FILES_NAMED).collect::<Vec<_>>().as_slice() {
            [] => report.to_string(),
            files => format!("{report}\nFiles written so far: {}", json!(files)),
        };
        Ok(if report.output.succeeded() {
            ToolReply::success(text)
        } else {
            ToolReply::failure(text)
        })
    }
}
