use hive_core::{Result, ToolReply, ToolSpec, blocking};
use serde::Deserialize;
use serde_json::json;

use super::{Action, Scope, object};
use crate::{ScriptReport, environment};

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
        reply(scope, &report).await
    }
}

pub(super) struct RunCommand;

#[derive(Deserialize)]
pub(super) struct Line {
    command: String,
}

impl Action for RunCommand {
    type Arguments = Line;

    fn spec(&self) -> ToolSpec {
        let parameters = object(&json!({ "command": { "type": "string" } }), &["command"]);
        ToolSpec::new("run_command", "Run a shell line in the work folder, confined.", parameters)
    }

    async fn act(&self, scope: &Scope, Line { command }: Line) -> Result<ToolReply> {
        reply(scope, &scope.session.run_command(&scope.active, command).await?).await
    }
}

async fn reply(scope: &Scope, report: &ScriptReport) -> Result<ToolReply> {
    let folder = scope.session.folder().await?;
    let files = blocking(move || {
        let names = folder.produced().into_iter().take(MAX_FILES_NAMED);
        names
            .filter_map(|it| Some(it.strip_prefix(&folder.path).ok()?.display().to_string()))
            .collect::<Vec<_>>()
    });
    let text = match files.await.as_slice() {
        [] => report.to_string(),
        files => {
            let names = environment::secrets(&scope.session.scripts().grants)
                .mask(&json!(files).to_string());
            format!("{report}\nFiles written so far: {names}")
        }
    };
    Ok(if report.output.succeeded() { ToolReply::success(text) } else { ToolReply::failure(text) })
}
