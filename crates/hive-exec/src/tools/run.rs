use hive_core::{Event, Result, ToolReply, ToolSpec};
use hive_io::blocking;
use hive_sandbox::{Output, Status};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Action, Scope, spec};
use crate::{CommandCall, ScriptReport, environment, hints};

/// A script that unpacks an archive can make thousands.
const MAX_FILES_NAMED: usize = 30;

/// As a shell reports it.
const KILLED: i32 = 137;

pub(super) struct RunScript;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    skill: String,
    /// its path in the skill
    script: String,
    args: Option<Vec<String>>,
    stdin: Option<String>,
}

impl Action for RunScript {
    type Arguments = Arguments;

    fn spec(&self) -> ToolSpec {
        spec!(Arguments, "run_script", "Run an active skill's script in the work folder.")
    }

    async fn act(&self, scope: &Scope, arguments: Arguments) -> Result<ToolReply> {
        let Arguments { skill, script, args, stdin } = arguments;
        let (args, stdin) = (args.unwrap_or_default(), stdin.unwrap_or_default());
        let report = scope.session.run_script(scope.skill(&skill)?, &script, args, stdin).await?;
        reply(scope, &report).await
    }
}

pub(super) struct RunCommand;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Line {
    command: String,
}

impl Action for RunCommand {
    type Arguments = Line;

    fn spec(&self) -> ToolSpec {
        spec!(Line, "run_command", "Run a shell line in the work folder, confined.")
    }

    async fn act(&self, scope: &Scope, Line { command }: Line) -> Result<ToolReply> {
        let Scope { session, active } = scope;
        let report = if session.has_shell {
            session.run_host_command(active, CommandCall::from(command).list_files(false)).await?
        } else {
            session.run_command(active, command).await?
        };
        reply(scope, &report).await
    }
}

async fn reply(scope: &Scope, report: &ScriptReport) -> Result<ToolReply> {
    for hint in report.hints.iter().filter(|hint| hints::is_for_host(hint)) {
        scope.session.events.warn(format!("a script lacks something: {hint}"));
    }
    if scope.session.has_shell {
        let Output { status, exit_code, stdout, stderr, reason, .. } = &report.output;
        let notes = reason.iter().chain(&report.hints).flat_map(|note| ["\n", note]);
        scope.session.events.emit(Event::ScriptEnded {
            stdout: stdout.clone(),
            stderr: [stderr.as_str()].into_iter().chain(notes).collect(),
            exit_code: (*status != Status::TimedOut).then(|| exit_code.unwrap_or(KILLED)),
        });
    }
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
            let names = environment::mask(scope.session.scripts()).apply(&json!(files).to_string());
            format!("{report}\nFiles written so far: {names}")
        }
    };
    Ok(if report.output.succeeded() { ToolReply::success(text) } else { ToolReply::failure(text) })
}
