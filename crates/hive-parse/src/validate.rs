//! The rules of the Agent Skills specification.

use std::path::Path;

use hive_core::{Diagnostic, Error, ErrorKind, Parser, Severity, SkillFiles};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::fields::{Fields, scalar};
use crate::parser::{SKILL_MD, folder_name, text_of};
use crate::{StandardParser, frontmatter};

const FIELDS: &[&str] =
    &["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;
const MAX_COMPATIBILITY: usize = 500;

/// Holds a skill to the specification. All that loading would only warn of is an error here.
pub fn validate(files: &SkillFiles) -> Vec<Diagnostic> {
    let (_, mut diagnostics) = StandardParser.parse(files);
    for diagnostic in &mut diagnostics {
        diagnostic.severity = Severity::Error;
    }
    match text_of(files, SKILL_MD) {
        Ok(Some((path, text))) => diagnostics.extend(check_file(&path, &text, files.folder())),
        Ok(None) => diagnostics.push(Diagnostic::warning(
            files.main_path(),
            "there is no SKILL.md, so only Hive can load this skill",
        )),
        // The parser has reported it.
        Err(_) => {}
    }
    diagnostics.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    diagnostics
}

/// Holds a name to the specification.
pub fn check_name(name: &str) -> Result<(), Error> {
    let name: String = name.nfkc().collect();
    let length = name.chars().count();
    let fault = if !(1..=MAX_NAME).contains(&length) {
        format!("has {length} characters, and may have 1 to {MAX_NAME}")
    } else if name != name.to_lowercase() {
        "must be in lower case".to_owned()
    } else if !name.chars().all(|c| c.is_alphanumeric() || c == '-') {
        "may hold only letters, digits and hyphens".to_owned()
    } else if name.split('-').any(str::is_empty) {
        "may have only single hyphens, and none at either end".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::InvalidInput, format!("the name `{name}` {fault}")))
}

fn check_file(path: &Path, text: &str, folder: &Path) -> Vec<Diagnostic> {
    let Ok(frontmatter) = frontmatter::read(path, text) else { return Vec::new() };
    let Some(mut fields) = frontmatter.fields.filter(|_| text.starts_with("---")) else {
        let message = "the file must start with frontmatter, between two lines of `---`";
        return vec![Diagnostic::error(path, message).at(1)];
    };
    fields.diagnostics.clear();
    check_keys(&mut fields);
    check_name_field(&mut fields, folder);
    check_length(&mut fields, "description", MAX_DESCRIPTION);
    check_length(&mut fields, "compatibility", MAX_COMPATIBILITY);
    match fields.take("metadata") {
        Some(Value::Object(map)) => {
            for (key, _) in map.iter().filter(|(_, value)| value.is_array() || value.is_object()) {
                fields.warn(key, format!("`metadata.{key}` should be a string"));
            }
        }
        Some(_) => fields.fail("metadata", "`metadata` must map strings to strings"),
        None => {}
    }
    fields.diagnostics
}

fn check_keys(fields: &mut Fields<'_>) {
    let unknown: Vec<String> =
        fields.map.keys().filter(|key| !FIELDS.contains(&key.as_str())).cloned().collect();
    for key in unknown {
        let home = if key == "x-hive" || key == "agent" && fields.map[&key] == true {
            "skill.json"
        } else {
            "`metadata`"
        };
        fields.fail(&key, format!("`{key}` is not in the specification; it can go in {home}"));
    }
}

fn check_name_field(fields: &mut Fields<'_>, folder: &Path) {
    let Some(name) = fields.text("name") else {
        return fields.fail("name", "`name` is missing");
    };
    if let Err(fault) = check_name(&name) {
        fields.fail("name", fault.message());
    }
    if let Some(folder) = folder_name(folder).filter(|folder| !folder.nfkc().eq(name.nfkc())) {
        fields.fail("name", format!("the name `{name}` must equal the folder's, `{folder}`"));
    }
}

fn check_length(fields: &mut Fields<'_>, key: &str, limit: usize) {
    let fault = match fields.take(key).map(|value| scalar(&value).map(|it| it.chars().count())) {
        None if key == "description" => "is missing".to_owned(),
        Some(None) => "must be text".to_owned(),
        Some(Some(length)) if length > limit => {
            format!("has {length} characters, and may have {limit}")
        }
        _ => return,
    };
    fields.fail(key, format!("`{key}` {fault}"));
}
