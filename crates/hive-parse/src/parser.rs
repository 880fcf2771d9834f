use std::collections::HashSet;
use std::path::{Path, PathBuf};

use hive_core::text::decode;
use hive_core::{Diagnostic, Manifest, Parsed, Parser, SkillFiles, SkillName};
use serde_json::Value;

use crate::fields::{Fields, truth};
use crate::{from_yaml, frontmatter, skill_json, skill_md};

pub(crate) const SKILL_MD: &str = "SKILL.md";
const SKILL_JSON: &str = "skill.json";
const OPENAI_YAML: &str = "agents/openai.yaml";

/// Reads SKILL.md, skill.json and `agents/openai.yaml` into one manifest.
///
/// It loads all that it can understand, with a warning where the author should act. It refuses a
/// skill only when the name, the description or a field that restricts the skill cannot be read.
#[derive(Debug, Clone, Copy, Default)]
pub struct StandardParser;

impl Parser for StandardParser {
    fn files(&self) -> &[&str] {
        &[SKILL_MD, SKILL_JSON, OPENAI_YAML]
    }

    fn parse(&self, files: &SkillFiles) -> (Option<Parsed>, Vec<Diagnostic>) {
        let mut diagnostics = Vec::new();
        let parsed = read(files, &mut diagnostics).map_err(|fault| diagnostics.push(fault)).ok();
        (parsed.filter(|_| !diagnostics.iter().any(Diagnostic::is_error)), diagnostics)
    }

    fn version(&self) -> Option<&str> {
        // The number grows with any change to what a file gives.
        Some(concat!("standard 4, ", env!("CARGO_PKG_VERSION")))
    }
}

fn read(files: &SkillFiles, diagnostics: &mut Vec<Diagnostic>) -> Result<Parsed, Diagnostic> {
    let (markdown, json) = (text_of(files, SKILL_MD)?, text_of(files, SKILL_JSON)?);
    let (mut front, body) = match &markdown {
        Some((path, text)) => frontmatter::read(path, text).map(|it| (it.fields, it.body))?,
        None => (None, ""),
    };
    let mut json = json.as_ref().map(|(path, text)| skill_json::load(path, text)).transpose()?;

    let mut declared = |key| {
        let in_json = json.as_mut().and_then(|fields| fields.text(key));
        front.as_mut().and_then(|fields| fields.text(key)).or(in_json)
    };
    let (name, description) = (declared("name"), declared("description"));
    let path = files.main_path();
    let name = name.or_else(|| folder_name(files.folder())).unwrap_or_default();
    let name = SkillName::new(&name).map_err(|fault| {
        let line =
            markdown.iter().find_map(|(_, text)| crate::fields::lines_of(text, "name").next());
        Diagnostic::error(&path, fault.message()).at(line.unwrap_or(1))
    })?;
    let description = match description {
        Some(description) => description,
        None => describe_from_body(&path, body, diagnostics)?,
    };

    let mut manifest = Manifest::new(name, description);
    if let Some(fields) = &mut front {
        skill_md::read(fields, &mut manifest);
    }
    if let Some(fields) = &mut json {
        skill_json::read(fields, &mut manifest);
    }
    for Fields { map, diagnostics: found, .. } in json.into_iter().chain(front) {
        manifest.extra.extend(map);
        diagnostics.extend(found);
    }
    if let Some((path, bytes)) = files.get(OPENAI_YAML) {
        manifest.model_invocable &= allows_implicit_use(&path, bytes, diagnostics);
    }
    let mut seen = HashSet::new();
    manifest.tags.retain(|tag| seen.insert(tag.clone()));
    Ok(Parsed::new(manifest, body))
}

pub(crate) fn text_of(
    files: &SkillFiles,
    name: &str,
) -> Result<Option<(PathBuf, String)>, Diagnostic> {
    files.get(name).map(|(path, bytes)| decode(&path, bytes).map(|text| (path, text))).transpose()
}

pub(crate) fn folder_name(folder: &Path) -> Option<String> {
    Some(folder.file_name()?.to_string_lossy().into_owned())
}

fn describe_from_body(
    path: &Path,
    body: &str,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<String, Diagnostic> {
    let missing = "there is no `description`";
    let paragraph = skill_md::first_paragraph(body)
        .ok_or_else(|| Diagnostic::error(path, format!("{missing} and no text; add one")).at(1))?;
    let message = format!("{missing}, so the first paragraph stands in; add one");
    diagnostics.push(Diagnostic::warning(path, message).at(1));
    Ok(paragraph)
}

fn allows_implicit_use(path: &Path, bytes: &[u8], diagnostics: &mut Vec<Diagnostic>) -> bool {
    const KEY: &str = "allow_implicit_invocation";
    match from_yaml::<Value>(path, bytes) {
        Ok(file) => file["policy"].get(KEY).is_none_or(|allowed| truth(allowed) == Some(true)),
        Err(fault) => {
            let may_restrict = String::from_utf8_lossy(bytes).contains(KEY);
            let effect = if may_restrict { "only its name activates the skill" } else { "ignored" };
            let message = format!("{} ({effect})", fault.message);
            diagnostics.push(Diagnostic::warning(path, message).at(fault.line.unwrap_or(1)));
            !may_restrict
        }
    }
}
