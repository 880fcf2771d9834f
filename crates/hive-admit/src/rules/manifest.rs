use std::path::Path;

use hive_core::text::decode_lossy;
use hive_core::{Diagnostic, Manifest, Parser, Permissions, SkillFiles};
use hive_parse::StandardParser;

use super::{API_VERSION, INSTRUCTIONS, MANIFEST, Text};
use crate::code::places;
use crate::{Bundle, Finding, Risk};

const SKILL_JSON: &str = "skill.json";

pub(super) fn check(bundle: &Bundle) -> (Option<Manifest>, Vec<Finding>) {
    let files = bundle.description(Path::new("."), &StandardParser);
    let Some((main, _)) = files.iter().next() else { return (None, Vec::new()) };
    let (manifest, diagnostics) = parse(files.iter());
    let mut findings: Vec<Finding> = diagnostics.iter().filter_map(from_diagnostic).collect();
    let Some(manifest) = manifest else { return (None, findings) };

    let at = |path: &str, key: &str, rule, risk, message: String| {
        let (text, _) = decode_lossy(bundle.read(path).unwrap_or_default());
        Text::new(path, &text).finding(rule, risk, text.find(key).unwrap_or(0), message)
    };
    if manifest.extra.get("hooks").is_some_and(|it| !it.is_null()) {
        findings.push(at(
            main,
            "hooks",
            INSTRUCTIONS,
            Risk::Medium,
            "declares hooks, which some clients run unasked".into(),
        ));
    }
    for (risk, message) in manifest.permissions.iter().flat_map(too_wide) {
        findings.push(at(SKILL_JSON, "\"permissions\"", MANIFEST, risk, message));
    }
    for (key, in_markdown, in_json) in contradictions(&files, &manifest) {
        let message = format!("gives the {key} `{in_json}`, and {main} gives `{in_markdown}`");
        findings.push(at(SKILL_JSON, &format!("\"{key}\""), MANIFEST, Risk::Medium, message));
    }
    (Some(manifest), findings)
}

/// A verdict holds for the content alone, so the folder's real name plays no part.
fn parse<'a>(
    files: impl Iterator<Item = (&'a str, &'a [u8])>,
) -> (Option<Manifest>, Vec<Diagnostic>) {
    let mut skill = SkillFiles::new("unnamed");
    for (name, bytes) in files {
        skill = skill.with(name, bytes);
    }
    let (parsed, diagnostics) = StandardParser.parse(&skill);
    (parsed.map(|it| it.manifest), diagnostics)
}

fn from_diagnostic(diagnostic: &Diagnostic) -> Option<Finding> {
    let (rule, risk) = match &diagnostic.message {
        message if message.starts_with("`apiVersion`") => (API_VERSION, Risk::High),
        _ if diagnostic.is_error() => (MANIFEST, Risk::Medium),
        message if message.starts_with("there is no") => (MANIFEST, Risk::Low),
        _ => return None,
    };
    let file = diagnostic.path.strip_prefix("unnamed").ok()?.to_string_lossy();
    Some(Finding::new(rule, risk, &file, diagnostic.line.unwrap_or(1), &diagnostic.message))
}

fn contradictions(files: &SkillFiles, manifest: &Manifest) -> Vec<(&'static str, String, String)> {
    let json = files.get(SKILL_JSON).map(|(_, bytes)| decode_lossy(bytes).0).unwrap_or_default();
    let json: serde_json::Value = serde_json::from_str(&json).unwrap_or_default();
    let differs = |(key, own): (&'static str, Option<&str>)| {
        let (own, other) = (own?, json[key].as_str()?.trim());
        // `1.0` and `1.0.0` are one version.
        let is_same = own.trim_end_matches(".0").eq_ignore_ascii_case(other.trim_end_matches(".0"));
        (!is_same).then(|| (key, own.to_owned(), other.to_owned()))
    };
    [("name", Some(manifest.name.as_str())), ("version", manifest.version.as_deref())]
        .into_iter()
        .filter_map(differs)
        .collect()
}

fn too_wide(asked: &Permissions) -> Vec<(Risk, String)> {
    let is_everything = |path: &str| {
        let base = path.trim_end_matches(['*', '/']);
        ["~", "$HOME", "/home", "/Users", "/root"].contains(&base)
            || base.is_empty() && path.starts_with('/')
    };
    let is_system =
        |path: &str| places::is_startup(&format!("{}/", path.trim_end_matches(['*', '/'])));
    let writes = asked.write.iter().filter(|it| is_everything(it) || is_system(it));
    let reads = asked.read.iter().filter(|it| is_everything(it) || places::is_credential(it));
    let variables = asked.env.iter().filter(|it| *it == "*");
    (writes.map(|path| (Risk::High, format!("asks to write `{path}`"))))
        .chain(reads.map(|path| (Risk::Medium, format!("asks to read `{path}`"))))
        .chain(variables.map(|_| (Risk::Medium, "asks to see every variable".into())))
        .collect()
}
