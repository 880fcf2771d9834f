//! Splits a SKILL.md into its fields and its body.

use std::path::Path;

use hive_core::Diagnostic;
use hive_core::text::one_line;
use serde_json::{Map, Value};

use crate::fields::{Fields, lines_of};
use crate::plain;
use crate::preamble::{Opening, find_opening, is_fence};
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
    let line_at = |start: usize| text[..start].matches('\n').count() + 1;
    let (start, is_below) = match find_opening(text) {
        Opening::First(start) => (start, false),
        Opening::Below(start) => (start, true),
        Opening::Doubtful(start) => {
            let message = "this frontmatter restricts the skill, but has text above it; move it to the \
                           top, or put it in a code block if it is an example";
            return Err(Diagnostic::error(path, message).at(line_at(start)));
        }
        Opening::None => return Ok(Frontmatter { fields: None, body: text.trim() }),
    };
    let mut lines = text[start..].split_inclusive('\n');
    let (opening, fence_line) = (lines.next().unwrap_or_default(), line_at(start));
    let yaml_start = start + opening.len();
    let length: usize = lines.take_while(|line| !is_fence(line)).map(str::len).sum();
    let (head, rest) = text.split_at(yaml_start + length);
    if rest.is_empty() {
        let message = "the frontmatter is never closed; end it with a line of `---`";
        return Err(Diagnostic::error(path, message).at(fence_line));
    }

    let (mut map, mut notes) = load(&head[yaml_start..])
        .map_err(|fault| Diagnostic::error(path, fault.message).at(fence_line + fault.line))?;
    for key in ["description", "when_to_use", "when-to-use"] {
        notes.extend(restore_hash(&head[yaml_start..], key, &mut map));
    }
    if is_below {
        let message = "what is above the frontmatter is ignored, and other clients miss the \
                       frontmatter for it; start the file with `---`";
        notes.push(Fault { line: 0, message: message.into() });
    }
    let mut fields = Fields::new(path, head, map);
    for note in notes {
        fields.diagnostics.push(Diagnostic::warning(path, note.message).at(fence_line + note.line));
    }
    let body = rest.split_once('\n').map_or("", |(_, body)| body).trim();
    Ok(Frontmatter { fields: Some(fields), body })
}

/// In YAML, ` #` starts a comment. Authors who write `#channel` or `issue #12` do not mean one.
fn restore_hash(yaml: &str, key: &str, map: &mut Map<String, Value>) -> Option<Fault> {
    let read = map.get_mut(key).filter(|value| value.is_string() && yaml.contains(" #"))?;
    let mut lines = (1..).zip(yaml.lines());
    let (line, first) =
        lines.find_map(|(line, text)| Some((line, text.strip_prefix(key)?.strip_prefix(':')?)))?;
    let continued = lines.map(|(_, text)| text).take_while(|text| text.starts_with([' ', '\t']));
    let continued = continued.filter(|text| !text.trim_start().starts_with('#'));
    let typed = one_line(&[first].into_iter().chain(continued).collect::<Vec<_>>().join(" "));
    let cut = typed.strip_prefix(&one_line(read.as_str()?))?.strip_prefix(" #")?;
    let message = if cut.is_empty() || cut.starts_with(' ') {
        format!("` #` starts a comment, so `{key}` ends there; quote the value to keep the rest")
    } else {
        *read = typed.into();
        format!(
            "other clients cut `{key}` at ` #`, which starts a comment in YAML; quote the value"
        )
    };
    Some(Fault { line, message })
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
