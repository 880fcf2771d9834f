//! Hive's own settings, in the frontmatter or in skill.json.

use hive_core::Settings;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::fields::{Fields, items};

const KEYS: &[&str] = &["agent", "maxSteps", "workspace", "models", "scripts"];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Models {
    preferred: Option<String>,
    fallback: Option<String>,
}

/// Reads the `x-hive` field.
pub(crate) fn read_section(fields: &mut Fields<'_>, settings: &mut Settings) {
    if let Some(section) = fields.restriction("x-hive") {
        fields.within(section, |fields| {
            read(fields, settings);
            fields.warn_of_slips(KEYS);
        });
    }
}

/// Reads the settings among these fields. Where one is already set, the stricter value stays.
pub(crate) fn read(fields: &mut Fields<'_>, settings: &mut Settings) {
    settings.agent |= fields.flag("agent", false).unwrap_or(false);
    settings.max_steps = lower(settings.max_steps, fields.optional("maxSteps"));
    if let Some(Models { preferred, fallback }) = fields.optional("models") {
        settings.preferred_model = settings.preferred_model.take().or(preferred);
        settings.fallback_model = settings.fallback_model.take().or(fallback);
    }
    if let Some(workspace) = fields.restriction::<String>("workspace")
        && *settings.workspace.get_or_insert_with(|| workspace.clone()) != workspace
    {
        fields.fail("workspace", "SKILL.md and skill.json name different workspaces");
    }
    // Other tools' skill.json files list their script files under this key.
    if fields.map.get("scripts").is_some_and(Value::is_array) {
        return fields.warn("scripts", "`scripts` is ignored: it should be a mapping of settings");
    }
    if let Some(scripts) = fields.restriction("scripts") {
        fields.within(scripts, |fields| read_scripts(fields, settings));
    }
}

fn read_scripts(fields: &mut Fields<'_>, settings: &mut Settings) {
    settings.approval |= fields.flag("approval", true).unwrap_or(false);
    settings.timeout_ms = lower(settings.timeout_ms, fields.restriction("timeout"));
    if let Some(runtimes) = fields.take("runtimes").as_ref().map(items) {
        let allowed = settings.runtimes.get_or_insert_with(|| runtimes.clone());
        allowed.retain(|runtime| runtimes.contains(runtime));
    }
    for (key, near) in fields.slips(&["approval", "timeout", "runtimes"]) {
        fields.fail(&key, format!("`{key}` would restrict nothing; did you mean `{near}`?"));
    }
}

fn lower<T: Ord>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).min()
}
