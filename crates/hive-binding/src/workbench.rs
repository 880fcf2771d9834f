//! The methods of a workbench.

use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hive_facade::scripts::{CommandCall, ScriptReport};
use hive_facade::tools::Workbench;
use hive_facade::{Cancel, Error, ErrorKind, Event};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::RwLock;

use crate::call::Caller;
use crate::failure::{Answer, Failure, read, unknown_method, write};

/// A workbench that several calls may use at once, and that any of them may close.
pub(crate) struct Bench {
    open: RwLock<Option<Workbench>>,
    closing: Cancel,
    /// What it was as it closed, since its state may be wanted after that.
    last: OnceLock<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Route {
    message: String,
    #[serde(default)]
    files: Vec<std::path::PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallTool {
    name: String,
    arguments: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunScript {
    skill: String,
    script: String,
    args: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunIntent {
    skill: String,
    intent: String,
    params: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    path: String,
    /// In base64.
    #[serde(default)]
    content: String,
}

impl Bench {
    pub(crate) fn new(bench: Workbench) -> Self {
        Self { open: RwLock::new(Some(bench)), closing: Cancel::new(), last: OnceLock::new() }
    }

    pub(crate) fn describe(&self) -> Option<Value> {
        if let Some(last) = self.last.get() {
            return Some(last.clone());
        }
        let open = self.open.try_read().ok()?;
        let bench = open.as_ref()?;
        let tools: Vec<_> = bench.fixed_tools().iter().map(|tool| tool.spec()).collect();
        Some(json!({
            "instructions": bench.instructions(),
            "tools": tools,
            "activated": bench.activated(),
            "state": bench.state(),
        }))
    }

    pub(crate) async fn call(&self, method: &str, arguments: Value) -> Answer {
        if method == "close" {
            return self.close().await;
        }
        let work = async {
            let open = self.open.read().await;
            Some(Box::pin(dispatch(open.as_ref()?, method, arguments)).await)
        };
        let answer = self.closing.run_until_cancelled(work).await.flatten();
        answer.unwrap_or_else(|| {
            Err(Error::new(ErrorKind::Refused, "the workbench is closed").into())
        })
    }

    /// Ends the other calls first. It gives the files that were made or changed.
    pub(crate) async fn close(&self) -> Answer {
        if let Some(description) = self.describe() {
            self.last.get_or_init(|| description);
        }
        self.closing.cancel();
        let files = match self.open.write().await.take() {
            Some(bench) => bench.close().await,
            None => Vec::new(),
        };
        Ok(files.iter().map(|file| file.to_string_lossy()).collect())
    }
}

async fn dispatch(bench: &Workbench, method: &str, arguments: Value) -> Answer {
    match method {
        "route" => {
            let Route { message, files } = read(arguments)?;
            bench.route_with_files(message, files).await?;
            write(bench.instructions())
        }
        "call" => {
            let CallTool { name, arguments } = read(arguments)?;
            let tools = bench.fixed_tools();
            let names: Vec<String> = tools.iter().map(|tool| tool.spec().name).collect();
            let position = names.iter().position(|known| *known == name);
            let position = position
                .ok_or_else(|| Error::unknown("tool", &name, names.iter().map(String::as_str)))?;
            write(tools[position].call(arguments).await?)
        }
        "run_command" => report(&bench.run_command(read::<CommandCall>(arguments)?).await?),
        "stream_command" => {
            let caller = Caller::current()?;
            let command = read::<CommandCall>(arguments)?.on_event(move |event| {
                if matches!(event, Event::ScriptOutput { .. }) {
                    caller.emit(&event);
                }
            });
            report(&bench.run_command(command).await?)
        }
        "run_script" => {
            let RunScript { skill, script, args } = read(arguments)?;
            report(&bench.run_script(&skill, &script, args).await?)
        }
        "run_intent" => {
            let RunIntent { skill, intent, params } = read(arguments)?;
            Ok(match bench.run_intent(&skill, &intent, &params.into()).await? {
                Ok(value) => json!({ "value": value }),
                Err(failure) => json!({ "failure": failure }),
            })
        }
        "read_file" => {
            write(BASE64_STANDARD.encode(bench.read_file(&read::<File>(arguments)?.path).await?))
        }
        "write_file" => {
            let File { path, content } = read(arguments)?;
            let bytes = BASE64_STANDARD
                .decode(content)
                .map_err(|fault| Failure::Argument(format!("content: {fault}")))?;
            write(bench.write_file(&path, bytes).await?)
        }
        "folder" => write(bench.folder().await?),
        _ => Err(unknown_method(method)),
    }
}

fn report(report: &ScriptReport) -> Answer {
    let mut whole = write(report)?;
    whole["text"] = report.to_string().into();
    Ok(whole)
}
