//! Splits a SKILL.md into its fields and its body.

use std::path::Path;

use hive_core::Diagnostic;
use serde_json::{Map, Value};

use crate::fields::{Fields, lines_of};
use crate::plain;
use crate::repair::{Repair, restricts};
use crate::yaml::{Budget, Fault};

pub(crate) struct Frontmatter<'a> {
    /// `None` for a file with no frontmatter.
    pub(crate) fields: Option<Fields<'a>>,
    pub(crate) body: &'a str,
}

/// The frontmatter of a SKILL.md as any YAML reader sees it. `None` if it would need a repair.
pub fn frontmatter(bytes: &[u8]) -> Option<Value> {
    let text = hive_core::text::decode_lossy(bytes).0;
    let mut lines = text.split_inclusive('\n');
    lines.next().filter(|line| is_fence(line))?;
    let yaml: String = lines.take_while(|line| !is_fence(line)).collect();
    crate::from_yaml(Path::new(""), yaml.as_bytes()).ok()
}

/// Reads the frontmatter. What had to be guessed is among the fields' diagnostics.
pub(crate) fn read<'a>(path: &'a Path, text: &'a str) -> Result<Frontmatter<'a>, Diagnostic> {
    let start = text.len() - text.trim_start().len();
    let mut lines = text[start..].split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| is_fence(line)) else {
        return Ok(Frontmatter { fields: None, body: text.trim() });
    };
    let fence_line = text[..start].matches('\n').count() + 1;
    let yaml_start = start + opening.len();
    let length: usize = lines.take_while(|line| !is_fence(line)).map(str::len).sum();
    let (head, rest) = text.split_at(yaml_start + length);
    if rest.is_empty() {
        let message = "the frontmatter is never closed; end it with a line of `---`";
        return Err(Diagnostic::error(path, message).at(fence_line));
    }

    let (map, notes) = load(&head[yaml_start..])
        .map_err(|fault| Diagnostic::error(path, fault.message).at(fence_line + fault.line))?;
    let mut fields = Fields::new(path, head, map);
    for note in notes {
        fields.diagnostics.push(Diagnostic::warning(path, note.message).at(fence_line + note.line));
    }
    let body = rest.split_once('\n').map_or("", |(_, body)| body).trim();
    Ok(Frontmatter { fields: Some(fields), body })
}

fn is_fence(line: &str) -> bool {
    let line = line.trim_end();
    line.len() >= 3 && line.bytes().all(|byte| byte == b'-')
}

fn load(yaml: &str) -> Result<(Map<String, Value>, Vec<Fault>), Fault> {
    let budget = Budget::for_text(yaml)?;
    if let Some(map) = plain::read(yaml) {
        return Ok((map, Vec::new()));
    }
    let (map, mut notes) = match budget.load(yaml) {
        Ok(Value::Object(map)) => (map, Vec::new()),
        Ok(Value::Null) => (Map::new(), Vec::new()),
        Err(fault) if budget.is_spent() => return Err(fault),
        Ok(_) | Err(_) => Repair::run(&budget, yaml)?,
    };
    let (repeated, last_line) =
        (budget.repeated_keys(), |key| lines_of(yaml, key).last().unwrap_or(1));
    if let Some(key) = repeated.iter().find(|key| restricts(key)) {
        return Err(Fault {
            line: last_line(key),
            message: format!("`{key}` is given twice; keep one"),
        });
    }
    // Finding a line reads the whole text, so only the first few are reported.
    notes.extend(repeated.iter().take(10).map(|key| Fault {
        line: last_line(key),
        message: format!("`{key}` is given twice; the last one counts"),
    }));
    Ok((map, notes))
}
