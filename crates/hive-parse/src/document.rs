//! A large file of data, such as a plan, in JSON or YAML.

use std::path::Path;

use hive_core::Diagnostic;
use hive_core::text::decode;
use serde::de::DeserializeSeed;
use serde_json::Value;

use crate::yaml::{Budget, Fault, TOO_DEEP, unseen_cause};

/// The largest such file.
pub const MAX_DOCUMENT_BYTES: usize = 32 * 1024 * 1024;
/// As in the JSON and YAML readers.
const MAX_DEPTH: usize = 128;

/// Reads JSON if the name ends in `.json`, and otherwise YAML. A repeated key is an error.
pub fn read_document(path: &Path, bytes: &[u8]) -> Result<Value, Diagnostic> {
    if bytes.len() > MAX_DOCUMENT_BYTES {
        let message = format!("the file is larger than {} MiB", MAX_DOCUMENT_BYTES >> 20);
        return Err(Diagnostic::error(path, message));
    }
    let text = decode(path, bytes)?;
    if text.trim().is_empty() {
        return Err(Diagnostic::error(path, "the file is empty"));
    }
    let is_json = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
    let mut budget = Budget::for_document(&text);
    let value = match json(&text, &budget) {
        Err(_) if !is_json => {
            budget = Budget::for_document(&text);
            yaml(&text, &budget)
        }
        result => result,
    };
    let value = value.map_err(|fault: Fault| {
        let cause =
            if is_json { cause_in_json(&text, fault.line) } else { fault.unseen_cause(&text) };
        Diagnostic::error(path, fault.message + cause).at(fault.line)
    })?;
    match budget.repeated_keys().first() {
        Some(key) => Err(Diagnostic::error(path, format!("the key `{key}` is given twice"))),
        None => Ok(value),
    }
}

/// A warning for each value that a comment cuts short, as in `Order #12`. A comment that is meant
/// has a space after its `#`.
pub fn cut_values(path: &Path, bytes: &[u8]) -> Vec<String> {
    use saphyr_parser::{Event, Parser, ScalarStyle};
    let text = decode(path, bytes).unwrap_or_default();
    let mut warnings = Vec::new();
    if !text.contains(" #") {
        return warnings;
    }
    // The parser counts places in characters.
    let characters: Vec<char> = text.chars().collect();
    for (event, span) in Parser::new_from_str(&text).map_while(Result::ok) {
        let Event::Scalar(_, ScalarStyle::Plain, ..) = event else { continue };
        let rest = characters.get(span.end.index()..).unwrap_or_default();
        let gap = rest.iter().take_while(|character| **character == ' ').count();
        if let ['#', next, ..] = rest[gap..]
            && !next.is_whitespace()
            && next != '#'
        {
            warnings.push(format!(
                "{}:{}: ` #` starts a comment, so the value ends there; quote it to keep the rest",
                path.display(),
                span.end.line()
            ));
        }
    }
    warnings
}

fn json(text: &str, budget: &Budget) -> Result<Value, Fault> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = budget.data().deserialize(&mut reader).and_then(|it| reader.end().map(|()| it));
    value.map_err(|fault| Fault::from_reader(fault.line().max(1), &fault.to_string()))
}

/// What the reader does not say of the line at which it stopped.
pub(crate) fn cause_in_json(text: &str, line: usize) -> &'static str {
    match text.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim_start() {
        line if line.contains(['“', '”']) => " (the line has curly quotes; use straight ones)",
        line if line.contains("/*") || line.replace("://", "").contains("//") => {
            " (JSON has no comments)"
        }
        line if line.contains('，') => " (the line has a full-width comma; use the ASCII one)",
        line => unseen_cause(line),
    }
}

fn yaml(text: &str, budget: &Budget) -> Result<Value, Fault> {
    check_depth(text)?;
    let reader = serde_yaml::Deserializer::from_str(text);
    budget.data().deserialize(reader).map_err(|error| Fault::from(&error))
}

/// The loader's time grows with the square of the depth of brackets, and this parser's does not.
fn check_depth(text: &str) -> Result<(), Fault> {
    use saphyr_parser::Event::{MappingEnd, MappingStart, SequenceEnd, SequenceStart};
    if text.matches(['[', '{']).count() <= crate::yaml::MAX_BRACKETS {
        return Ok(());
    }
    let mut depth = 0_usize;
    for event in saphyr_parser::Parser::new_from_str(text) {
        let (event, span) = event
            .map_err(|it| Fault { line: it.marker().line(), message: it.info().to_owned() })?;
        match event {
            MappingStart(..) | SequenceStart(..) => depth += 1,
            MappingEnd | SequenceEnd => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(Fault { line: span.start.line(), message: TOO_DEEP.into() });
        }
    }
    Ok(())
}
