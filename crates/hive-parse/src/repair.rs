//! Reads invalid YAML entry by entry, taking a value that does not parse as plain text.

use hive_core::text::one_line;
use serde_json::{Map, Value};

use crate::yaml::{Budget, Fault};

/// Each level reads its text again, so the depth bounds the time.
const MAX_DEPTH: usize = 4;

/// The keys that narrow what a skill may do. Guessing must never lose one.
const RESTRICTING_KEYS: &[&str] = &[
    "disallowed-tools",
    "allowed-tools",
    "disable-model-invocation",
    "user-invocable",
    "x-hive",
    "approval",
    "runtimes",
    "scripts",
    "timeout",
    "workspace",
];

pub(crate) fn restricts(key: &str) -> bool {
    RESTRICTING_KEYS.contains(&key)
}

/// A line and its number.
type Line<'a> = (usize, &'a str);

pub(crate) struct Repair<'a> {
    budget: &'a Budget,
    notes: Vec<Fault>,
}

impl<'a> Repair<'a> {
    /// The fields, and a note for each guess.
    pub(crate) fn run(
        budget: &'a Budget,
        yaml: &str,
    ) -> Result<(Map<String, Value>, Vec<Fault>), Fault> {
        let mut repair = Self { budget, notes: Vec::new() };
        let lines: Vec<Line<'_>> = (1..).zip(yaml.lines()).collect();
        let map = repair.mapping(&lines, 0)?;
        if repair.notes.is_empty() {
            repair.note(1, "the frontmatter is not valid YAML; indent it evenly, with spaces");
        }
        Ok((map, repair.notes))
    }

    fn mapping(&mut self, lines: &[Line<'_>], depth: usize) -> Result<Map<String, Value>, Fault> {
        let mut map = Map::new();
        let lines = dedent(lines);
        for entry in lines.chunk_by(|_, (_, next)| split_key(next).is_none()) {
            let (line, first) = entry[0];
            let Some((key, inline)) = split_key(first) else {
                return Err(Fault { line, message: "expected `key: value` on this line".into() });
            };
            let value = self.value(key, (line, inline), &entry[1..], depth)?;
            if !first[key.len()..].starts_with(':') {
                self.note(line, format!("write `{key}: `, with an ASCII colon and a space"));
            }
            self.budget.insert(&mut map, key.to_owned(), value);
        }
        Ok(map)
    }

    fn value(
        &mut self,
        key: &str,
        (line, inline): Line<'_>,
        rest: &[Line<'_>],
        depth: usize,
    ) -> Result<Value, Fault> {
        let below = rest.iter().map(|(_, text)| *text).collect::<Vec<_>>().join("\n");
        match self.budget.load(&format!("{key}: {inline}\n{below}\n")) {
            Ok(Value::Object(mut entry)) if entry.len() == 1 => {
                return Ok(entry.shift_remove(key).unwrap_or_default());
            }
            Err(fault) if self.budget.is_spent() => return Err(Fault { line, ..fault }),
            _ => {}
        }

        let children = dedent(rest);
        let is_prose = depth == 0 && matches!(key, "name" | "description");
        let is_block = inline.is_empty() && !is_prose && depth < MAX_DEPTH;
        if is_block && children.first().is_some_and(|(_, text)| split_key(text).is_some()) {
            return self.mapping(rest, depth + 1).map(Value::Object);
        }
        let text = if is_block_header(inline) { below } else { format!("{inline}\n{below}") };
        if let Some(lost) = swallowed_key(&text) {
            let message = format!(
                "`{key}` is not valid YAML, and reading it as text would lose `{lost}`; \
                 quote the value, or start `{lost}` on a line of its own"
            );
            return Err(Fault { line, message });
        }
        self.note(line, format!("`{key}` is not valid YAML and was read as text; quote it"));
        let items: Option<Vec<Value>> =
            children.iter().map(|(_, text)| Some(plain(text.strip_prefix("- ")?))).collect();
        Ok(items.filter(|_| is_block).map_or_else(|| plain(&text), Value::Array))
    }

    fn note(&mut self, line: usize, message: impl Into<String>) {
        self.notes.push(Fault { line, message: message.into() });
    }
}

/// The lines from the first that has content, less that line's indentation and any comments there.
fn dedent<'t>(lines: &[Line<'t>]) -> Vec<Line<'t>> {
    let is_blank = |text: &str| text.trim().is_empty() || text.trim_start().starts_with('#');
    let start = lines.iter().position(|(_, text)| !is_blank(text)).unwrap_or(lines.len());
    let first = lines.get(start).map_or("", |(_, text)| text);
    let indent = &first[..first.len() - first.trim_start().len()];
    lines[start..]
        .iter()
        .map(|(line, text)| (*line, text.strip_prefix(indent).unwrap_or(text.trim_start())))
        .filter(|(_, text)| !text.starts_with('#'))
        .collect()
}

/// Splits `key: value`, also with a full-width colon or no space after the colon.
fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once([':', '：'])?;
    let key = key.trim_end();
    let is_word = key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    (is_word && !value.starts_with("//")).then_some((key, value.trim()))
}

/// A restricting key that stands inside the text as if it were a field.
fn swallowed_key(text: &str) -> Option<&'static str> {
    RESTRICTING_KEYS.iter().copied().find(|key| {
        // Without a hyphen the key is an ordinary word, and a field only at the start of a line.
        let in_line = key.contains('-') && text.contains(&format!("{key}:"));
        let starts = |line: &str| split_key(line.trim_start()).is_some_and(|(at, _)| at == *key);
        in_line || text.lines().skip(1).any(starts)
    })
}

fn is_block_header(inline: &str) -> bool {
    matches!(inline.trim_end_matches(['-', '+']), "|" | ">")
}

fn plain(text: &str) -> Value {
    let text = one_line(text);
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(&text).into()
}
