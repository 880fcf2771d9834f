use hive_facade::{Result, ScriptCall};
use serde_json::json;

use super::run::name_files;
use crate::args::{Common, Exec};
use crate::console::{self, Verdict};
use crate::setup::Setup;

pub(super) async fn exec(common: &Common, args: Exec) -> Result<Verdict> {
    let hive = Setup::new(common)?.scripts(&args.scripts).build().await?;
    let call = ScriptCall::new(args.skill, args.script).args(args.args).stdin(args.stdin);
    let call = args.scripts.files.iter().fold(call, ScriptCall::file);
    let call = args.scripts.workdir.iter().fold(call, ScriptCall::workdir);
    let report = hive.exec(call).await?;
    let verdict = report.output.succeeded().into();
    if common.json {
        console::json(&json!(report));
        return Ok(verdict);
    }
    console::script_output(&report.output.stdout);
    if !report.output.stderr.is_empty() {
        console::note(report.output.stderr.trim_end());
    }
    if report.output.truncated {
        console::note("warning: the output was cut; `scripts.max_output` sets the limit");
    }
    if let Some(failure) = report.failure() {
        console::note(format_args!("error: the script {failure}"));
    }
    report.hints.iter().for_each(|hint| console::note(format_args!("hint: {hint}")));
    name_files(&report.files);
    Ok(verdict)
}
