//! The optional fields of SKILL.md, the specification's and other clients' alike.

use hive_core::text::{one_line, shorten};
use hive_core::{Manifest, Requirements};
use serde_json::{Map, Value};

use crate::allowed_tools::Entries;
use crate::fields::{Fields, items, scalar, texts, truth};
use crate::{allowed_tools, settings};

const TAG_KEYS: &[&str] = &["tags", "keywords"];
const CUE_KEYS: &[&str] = &["when_to_use", "when-to-use", "triggers", "examples"];

pub(crate) fn read(fields: &mut Fields<'_>, manifest: &mut Manifest) {
    manifest.version = fields.text("version");
    manifest.license = fields.text("license");
    manifest.compatibility = fields.text("compatibility");
    for key in TAG_KEYS {
        manifest.tags.extend(fields.take(key).iter().flat_map(items));
    }
    for key in CUE_KEYS {
        manifest.cues.extend(fields.take(key).iter().flat_map(texts));
    }
    if let Some(tools) = fields.take("allowed-tools") {
        let entries = texts(&tools).join(",");
        manifest.allowed_tools = allowed_tools::split(&entries);
        manifest.allowed_scripts = allowed_tools::scripts(&manifest.allowed_tools);
    }
    read_restrictions(fields, manifest);
    manifest.settings.agent = fields.map.get("context").is_some_and(|context| context == "fork");
    // Claude Code names a kind of agent here.
    manifest.settings.agent |= fields.map.get("agent").and_then(truth) == Some(true);
    settings::read_section(fields, &mut manifest.settings);
    if let Some(metadata) = fields.map.get("metadata").and_then(mapping) {
        fields.take("metadata");
        // `metadata` is the only place where the specification allows these switches.
        fields.within(metadata.clone(), |fields| read_restrictions(fields, manifest));
        read_metadata(metadata, manifest);
    }
    fields.warn_of_slips(&[
        "allowed-tools",
        "disallowed-tools",
        "disable-model-invocation",
        "user-invocable",
        "x-hive",
    ]);
}

fn read_restrictions(fields: &mut Fields<'_>, manifest: &mut Manifest) {
    manifest.model_invocable &= !fields.flag("disable-model-invocation", true).unwrap_or(false);
    manifest.user_invocable &= fields.flag("user-invocable", false).unwrap_or(true);
    if let Some(Entries(text)) = fields.restriction("disallowed-tools") {
        manifest.disallowed_tools.extend(allowed_tools::split(&text));
    }
}

fn read_metadata(metadata: Map<String, Value>, manifest: &mut Manifest) {
    let all = |keys: &'static [&str]| keys.iter().filter_map(|key| metadata.get(*key));
    manifest.tags.extend(all(TAG_KEYS).flat_map(items));
    manifest.cues.extend(all(CUE_KEYS).flat_map(texts));
    // Clients keep their own fields one level down, as in `metadata.hermes.tags`.
    manifest.tags.extend(metadata.values().flat_map(|client| items(&client["tags"])));
    manifest.version = manifest.version.take().or_else(|| scalar(metadata.get("version")?));
    if let Some(openclaw) = metadata.get("openclaw").and_then(mapping) {
        manifest.requires = requirements(&openclaw.into());
    }
    manifest.metadata = metadata;
}

fn requirements(openclaw: &Value) -> Requirements {
    let mut requires = Requirements::default();
    requires.os = items(&openclaw["os"]);
    requires.programs = items(&openclaw["requires"]["bins"]);
    requires.any_program = items(&openclaw["requires"]["anyBins"]);
    requires.variables = items(&openclaw["requires"]["env"]);
    requires
}

/// A mapping, also one that was quoted as JSON because the specification allows only strings.
fn mapping(value: &Value) -> Option<Map<String, Value>> {
    value.as_object().cloned().or_else(|| serde_json::from_str(value.as_str()?).ok())
}

/// The first paragraph that is not a heading, or else the first heading.
pub(crate) fn first_paragraph(body: &str) -> Option<String> {
    let is_break = |line: &&str| line.trim().is_empty() || line.starts_with('#');
    let lines = body.lines().skip_while(is_break).take_while(|line| !is_break(line));
    let paragraph = lines.collect::<Vec<_>>().join(" ");
    let heading = body.lines().next().unwrap_or_default().trim_start_matches('#');
    let text = one_line(if paragraph.is_empty() { heading } else { &paragraph });
    (!text.is_empty()).then(|| shorten(&text, 1024).into_owned())
}
