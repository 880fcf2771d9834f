//! The same few tools for any catalog. Each names its skill, so no call depends on an earlier one.

use std::path::PathBuf;

use hive_facade::tools::{ToolCall, ToolReply, ToolSpec};
use hive_facade::{Error, ErrorKind, Hive, Request, Result};
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Map, Value, json};

use crate::folder;

/// A name, whether it runs or writes, its parameters, and what it does.
const TOOLS: [(&str, bool, &str, &str); 9] = [
    ("search_skills", false, "query", "Find skills by keywords; * lists them."),
    (
        "activate_skill",
        false,
        "skill",
        "Get a skill's instructions, and the names of its files and intents.",
    ),
    ("list_skill_files", false, "skill", "List a skill's own files."),
    ("read_resource", false, "skill path offset? limit?", "Read one of a skill's own files."),
    (
        "run_script",
        true,
        "skill script args? stdin?",
        "Run a skill's script in the work folder, confined.",
    ),
    (
        "run_intent",
        true,
        "skill intent params?",
        "Call one of a skill's intents in the work folder, confined.",
    ),
    (
        "run_command",
        true,
        "skill command",
        "Run a shell line that a skill asks for in the work folder, confined.",
    ),
    ("read_file", false, "path offset? limit?", "Read a text, image or PDF in the work folder."),
    ("write_file", true, "path content", "Write a text file in the work folder."),
];

pub(super) fn all() -> Vec<Tool> {
    let schema = |name: &str| match name {
        "offset?" | "limit?" => json!({ "type": "integer", "description": "in characters" }),
        "args?" => json!({ "type": "array", "items": { "type": "string" } }),
        "params?" => json!({ "type": "object" }),
        _ => json!({ "type": "string" }),
    };
    let tool = |(name, acts, parameters, description): (&'static str, bool, &str, &'static str)| {
        let properties: Value =
            parameters.split(' ').map(|it| (it.trim_end_matches('?'), schema(it))).collect();
        let required: Value = parameters.split(' ').filter(|it| !it.ends_with('?')).collect();
        let fields =
            [("type", "object".into()), ("properties", properties), ("required", required)];
        let schema: Map<_, _> =
            fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Tool::new(name, description, schema).annotate(ToolAnnotations::new().read_only(!acts))
    };
    TOOLS.map(tool).into()
}

/// `None` if there is no such tool.
pub(super) fn acts(name: &str) -> Option<bool> {
    TOOLS.iter().find(|it| it.0 == name).map(|it| it.1)
}

pub(super) async fn call(
    hive: &Hive,
    folder: PathBuf,
    name: &str,
    arguments: Value,
) -> Result<ToolReply> {
    if name == "write_file" {
        return crate::blocking(move || write_file(&folder, &arguments)).await;
    }
    let bench = hive.workbench(Request::default().workdir(folder)).await?;
    let call = async |name: &str, arguments: Value| {
        bench.call(&ToolCall::new("mcp", name, arguments)).await
    };
    if matches!(name, "search_skills" | "read_file") {
        return call(name, arguments).await;
    }
    let skill = required(&arguments, "skill")?;
    let mut activated = call("activate_skill", json!({ "skill": skill })).await?;
    let is_intent = |it: &ToolSpec| !ToolSpec::RESERVED.contains(&it.name.as_str());
    let intents: Vec<ToolSpec> = bench.tools().into_iter().filter(is_intent).collect();
    let reply = match name {
        _ if activated.failed => Ok(activated),
        "activate_skill" => {
            activated.text.extend(
                (!intents.is_empty())
                    .then(|| format!("\nIts intents, for run_intent: {}", json!(intents))),
            );
            Ok(activated)
        }
        "run_intent" => {
            let intent = required(&arguments, "intent")?;
            let known = || intents.iter().map(|it| it.name.as_str());
            let name = known()
                .find(|it| *it == ToolSpec::safe_name(intent))
                .ok_or_else(|| Error::unknown("intent", intent, known()))?;
            call(
                name,
                arguments.get("params").filter(|it| !it.is_null()).cloned().unwrap_or(json!({})),
            )
            .await
        }
        _ if bench.tools().iter().all(|it| it.name != name) => Ok(ToolReply::failure(format!(
            "Error: `{skill}` has nothing for {name}, or may not use it"
        ))),
        _ => call(name, arguments.clone()).await,
    };
    let warnings = bench.take_warnings();
    bench.close().await;
    reply.map(|mut reply| {
        for warning in warnings {
            reply.text.extend(["\nWarning: ", &warning]);
        }
        reply
    })
}

/// The engine offers its own only beside a skill that could use the file.
fn write_file(work: &std::path::Path, arguments: &Value) -> Result<ToolReply> {
    let path = required(arguments, "path")?;
    folder::write(work, path, required(arguments, "content")?.as_bytes()).map_err(|cause| {
        Error::new(
            ErrorKind::InvalidInput,
            format!("cannot write `{path}` in the work folder: {cause}"),
        )
    })?;
    Ok(ToolReply::success("Written."))
}

fn required<'a>(arguments: &'a Value, name: &str) -> Result<&'a str> {
    arguments[name].as_str().ok_or_else(|| {
        Error::new(ErrorKind::InvalidInput, format!("`{name}` is missing, or is not text"))
    })
}
