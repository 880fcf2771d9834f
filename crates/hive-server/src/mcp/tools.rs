//! A workbench's fixed tools. Each call gets a workbench of its own, in the caller's work folder and sandbox.

use std::path::Path;

use hive_facade::tools::{ToolReply, Workbench};
use hive_facade::{Error, Result};
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::Value;

use super::files;

/// The others run or write something.
const READING_TOOLS: &[&str] =
    &["search_skills", "activate_skill", "list_skill_files", "read_resource", "read_file"];

pub(super) fn acts(name: &str) -> bool {
    !READING_TOOLS.contains(&name)
}

pub(super) fn list(bench: &Workbench) -> Vec<Tool> {
    let mut tools = Vec::new();
    for tool in bench.fixed_tools() {
        let spec = tool.spec();
        let annotations = ToolAnnotations::new().read_only(!acts(&spec.name));
        let schema = spec.parameters.as_object().cloned().unwrap_or_default();
        tools.push(Tool::new(spec.name, spec.description, schema).annotate(annotations));
    }
    tools
}

pub(super) async fn call(
    bench: Workbench,
    folder: &Path,
    name: &str,
    arguments: Value,
) -> Result<ToolReply> {
    let tool = bench.fixed_tools().into_iter().find(|tool| tool.spec().name == name);
    let reply = tool.ok_or_else(|| Error::unknown("tool", name, []))?.call(arguments).await;
    let warnings = bench.take_warnings();
    let written = bench.close().await;
    let mut reply = reply?;
    // An intent's result is JSON, which more text would spoil.
    if matches!(name, "run_script" | "run_command") {
        reply.text.extend(files::mention(folder, &written).await);
    }
    for warning in warnings {
        reply.text.extend(["\nWarning: ", &warning]);
    }
    Ok(reply)
}
