//! A run's own files: finds those that are missing, and keeps a resume from mixing old with new.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use hive_core::{Error, ErrorKind, Result, Setting};
use hive_plan::{Bindings, Plan, Settled, StepId, StepOutput};
use serde_json::Value;

use crate::NewRun;
use crate::files::check_input;
use crate::journal::Log;

/// Refuses a run whose inputs are not there. The result is a warning for each file that only a
/// step above could supply. It blocks.
pub(crate) fn check_present(new: &NewRun, bindings: &Bindings) -> Result<Vec<String>> {
    let NewRun { plan, folder, inputs, .. } = new;
    for (position, input) in inputs.iter().enumerate() {
        let earlier = inputs[..position].iter().find(|it| it.file_name() == input.file_name());
        let there = folder.as_ref().zip(input.file_name()).map(|(folder, name)| folder.join(name));
        check_input(input, earlier.or(there.as_ref()).map(PathBuf::as_path))?;
    }
    let is_there = |file: &Path| {
        inputs.iter().any(|input| input.file_name() == Some(normal(file).as_os_str()))
            || folder.as_ref().is_some_and(|folder| folder.join(file).exists())
            || file.is_absolute() && file.exists()
    };
    let files_of = |step: StepId| file_parameters(bindings.of(step).own.params.as_ref());
    // A file that a step names, and does not need, is probably one that it writes.
    let mut written = HashSet::new();
    for (step, node) in plan.nodes().iter().enumerate() {
        written.extend(named_paths(node.params.literal(), &files_of(step)));
    }
    let mut warnings = Vec::new();
    for (step, node) in plan.nodes().iter().enumerate() {
        for name in files_of(step) {
            let file = node.params.literal()[name].as_str().map(Path::new);
            let Some(file) = file.filter(|file| !is_there(file)) else { continue };
            let fault = format!("node `{}`: `{name}`: {} is not an input", node.id, file.display());
            if plan.graph().parents(step).is_empty() {
                return Err(Error::new(
                    ErrorKind::InvalidInput,
                    plan.redaction().mask_text(&fault),
                )
                .with_hint(format!(
                    "give it with {}, or its folder with {}",
                    Setting::File(""),
                    Setting::Workdir("")
                )));
            }
            if !written.contains(&normal(file)) {
                warnings.push(format!("{fault}, so a step above must write it"));
            }
        }
    }
    Ok(warnings)
}

pub(crate) fn file_parameters(schema: Option<&Value>) -> Vec<&str> {
    let properties = schema.and_then(|it| it["properties"].as_object()).into_iter().flatten();
    properties.filter(|(_, it)| it["format"] == "file").map(|(name, _)| name.as_str()).collect()
}

/// The parameters that could be paths, apart from `left_out`.
pub(crate) fn named_paths(params: &Value, left_out: &[&str]) -> Vec<PathBuf> {
    const MAX_PATH_BYTES: usize = 4096;
    let params = params.as_object().into_iter().flatten();
    let texts = params.filter(|(name, _)| !left_out.contains(&name.as_str()));
    let texts = texts.filter_map(|(_, value)| value.as_str());
    let texts = texts.filter(|text| (1..MAX_PATH_BYTES).contains(&text.len()));
    texts.map(|text| normal(Path::new(text))).collect()
}

fn normal(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

/// Records the files that went into an output, or with `None` that they are not known. It blocks.
pub(crate) fn record_use(
    log: &Log,
    step: StepId,
    step_output: &StepOutput,
    used: Option<BTreeSet<PathBuf>>,
) -> Result<()> {
    let key = use_key(step, step_output);
    // Another attempt may have made the same of other files.
    let earlier = if log.has(&key)? { log.get(&key)? } else { Some(BTreeSet::new()) };
    log.replace(&key, &used.zip(earlier).map(|(used, earlier)| &used | &earlier))
}

/// Refuses to go on if an effect rests on the old content of one of these files. It blocks.
pub(crate) fn check_unused(
    log: &Log,
    plan: &Plan,
    settled: &[Settled<'_>],
    changed: &[PathBuf],
) -> Result<()> {
    for Settled { step, effect, step_output, .. } in settled {
        let used: Option<BTreeSet<PathBuf>> = match step_output.map(|made| use_key(*step, made)) {
            Some(key) if log.has(&key)? => log.get(&key)?,
            _ => None,
        };
        let is_used = |file: &&PathBuf| {
            used.as_ref().is_none_or(|used| file.ancestors().any(|path| used.contains(path)))
        };
        if let Some(file) = changed.iter().find(is_used) {
            return Err(stale_effect(file, &plan.nodes()[*effect].id));
        }
    }
    Ok(())
}

fn stale_effect(file: &Path, node: &str) -> Error {
    let message = format!(
        "{} has changed, and the effectful step `{node}` may have acted on it as it was",
        file.display()
    );
    let hint = format!(
        "put the file back, or have the step act again with {}",
        Setting::ApprovedStep(node)
    );
    Error::new(ErrorKind::Refused, message).with_hint(hint)
}

/// An adapter changes neither of these parts of an output.
fn use_key(step: StepId, StepOutput { raw, layer, .. }: &StepOutput) -> String {
    crate::digest(format!("use {step} {raw} {}", layer.as_deref().unwrap_or_default()))
}
