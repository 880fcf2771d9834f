//! The optional fields of skill.json.

use std::path::Path;

use hive_core::{Diagnostic, Manifest, Permissions};
use serde_json::Value;

use crate::document::cause_in_json;
use crate::fields::{Fields, items};
use crate::yaml::Fault;
use crate::{intents, settings};

const API_VERSION: &str = "1";

pub(crate) fn load<'a>(path: &'a Path, text: &'a str) -> Result<Fields<'a>, Diagnostic> {
    let map = serde_json::from_str(text).map_err(|fault| {
        let Fault { line, message } = Fault::from_reader(fault.line(), &fault.to_string());
        let cause =
            if text.trim().is_empty() { " (the file is empty)" } else { cause_in_json(text, line) };
        Diagnostic::error(path, format!("this is not a JSON object: {message}{cause}")).at(line)
    })?;
    Ok(Fields::new(path, text, map))
}

/// Adds to what SKILL.md said.
pub(crate) fn read(fields: &mut Fields<'_>, manifest: &mut Manifest) {
    fields.take("$schema");
    if let Some(version) = fields.text("apiVersion")
        && version.trim_start_matches('v').split('.').next() != Some(API_VERSION)
    {
        let message = format!("`apiVersion` is {version}, and this Hive reads {API_VERSION}");
        return fields.fail("apiVersion", message);
    }
    manifest.version = manifest.version.take().or(fields.text("version"));
    manifest.license = manifest.license.take().or(fields.text("license"));
    for key in ["tags", "keywords"] {
        manifest.tags.extend(fields.take(key).iter().flat_map(items));
    }
    manifest.entry = fields.text("entry");
    manifest.cleanup = fields.text("cleanup");
    manifest.stands_in_for = fields.text("compatibility");
    manifest.dependencies = fields.optional("dependencies").unwrap_or_default();
    manifest.permissions = permissions(fields);
    intents::read(fields, manifest);
    settings::read(fields, &mut manifest.settings);
    settings::read_section(fields, &mut manifest.settings);
    // The manual speaks of intents and examples, so people guess these keys.
    for key in ["intents", "examples"] {
        if fields.take(key).is_some() {
            fields.warn(key, format!("`{key}` is ignored; in skill.json they stand in `triggers`"));
        }
    }
    fields.warn_of_slips(&["permissions", "triggers", "dependencies", "workspace", "maxSteps"]);
}

fn permissions(fields: &mut Fields<'_>) -> Option<Permissions> {
    if let Some(net) = fields.map.get_mut("permissions").and_then(|asked| asked.get_mut("net"))
        && let Some(any_host) = net.as_bool()
    {
        *net = Value::from(if any_host { vec!["*"] } else { Vec::new() });
    }
    fields.typed("permissions").unwrap_or_else(|fault| {
        let message = format!("`permissions` cannot be read, so the scripts get none: {fault}");
        fields.warn("permissions", message);
        Some(Permissions::default())
    })
}
