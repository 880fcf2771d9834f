//! Takes typed values out of a loosely written mapping, and reports what does not fit.

use std::path::Path;

use hive_core::Diagnostic;
use hive_core::text::closest;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::yaml::with_suggestion;

pub(crate) struct Fields<'a> {
    path: &'a Path,
    source: &'a str,
    pub(crate) map: Map<String, Value>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl<'a> Fields<'a> {
    /// `source` is the text that `map` was read from, for line numbers.
    pub(crate) fn new(path: &'a Path, source: &'a str, map: Map<String, Value>) -> Self {
        Self { path, source, map, diagnostics: Vec::new() }
    }

    /// Reads a mapping inside this one.
    pub(crate) fn within<T>(
        &mut self,
        map: Map<String, Value>,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.map, map);
        let result = read(self);
        self.map = outer;
        result
    }

    /// Removes a field. One that is left empty counts as absent.
    pub(crate) fn take(&mut self, key: &str) -> Option<Value> {
        self.map.shift_remove(key).filter(|value| !value.is_null())
    }

    /// Takes a single value as text. A field of another shape stays where it is.
    pub(crate) fn text(&mut self, key: &str) -> Option<String> {
        let text = scalar(self.map.get(key)?)?;
        self.take(key);
        Some(text).filter(|text| !text.is_empty())
    }

    /// Takes a switch. One that cannot be read counts as `cautious`.
    pub(crate) fn flag(&mut self, key: &str, cautious: bool) -> Option<bool> {
        let value = self.take(key)?;
        Some(truth(&value).unwrap_or_else(|| {
            self.warn(key, format!("`{key}` should be true or false; it counts as {cautious}"));
            cautious
        }))
    }

    /// Takes a field that the skill can do without.
    pub(crate) fn optional<T: DeserializeOwned>(&mut self, key: &str) -> Option<T> {
        self.typed(key).unwrap_or_else(|fault| {
            self.warn(key, format!("`{key}` is ignored: {fault}"));
            None
        })
    }

    /// Takes a field that restricts the skill, which does not load if the field cannot be read.
    pub(crate) fn restriction<T: DeserializeOwned>(&mut self, key: &str) -> Option<T> {
        self.typed(key).unwrap_or_else(|fault| {
            self.fail(key, format!("`{key}` restricts the skill, but cannot be read: {fault}"));
            None
        })
    }

    pub(crate) fn typed<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, String> {
        let read = self.take(key).map(serde_json::from_value).transpose();
        read.map_err(|fault| with_suggestion(&fault.to_string()))
    }

    /// The fields that are left and look like slips for known ones, each with the one meant.
    pub(crate) fn slips<'k>(&self, known: &[&'k str]) -> Vec<(String, &'k str)> {
        let alike = |key: &str| {
            closest(key, known.iter().copied().filter(|it| key.len().abs_diff(it.len()) <= 2))
        };
        (self.map.keys())
            .filter_map(|key| Some((key.clone(), alike(key).filter(|near| key != near)?)))
            .take(10)
            .collect()
    }

    pub(crate) fn warn_of_slips(&mut self, known: &[&str]) {
        for (key, near) in self.slips(known) {
            self.warn(&key, format!("`{key}` is ignored; did you mean `{near}`?"));
        }
    }

    pub(crate) fn warn(&mut self, key: &str, message: impl Into<String>) {
        self.report(key, Diagnostic::warning(self.path, message));
    }

    pub(crate) fn fail(&mut self, key: &str, message: impl Into<String>) {
        self.report(key, Diagnostic::error(self.path, message));
    }

    fn report(&mut self, key: &str, diagnostic: Diagnostic) {
        // Finding the line reads the file again, which a flood of faults must not multiply.
        let is_flood = self.diagnostics.len() >= 50;
        let line = if is_flood { None } else { lines_of(self.source, key).next() };
        self.diagnostics.push(diagnostic.at(line.unwrap_or(1)));
    }
}

/// The lines on which `key` stands, as a YAML key or in JSON's quotes.
pub(crate) fn lines_of(source: &str, key: &str) -> impl Iterator<Item = usize> {
    let quoted = format!("\"{key}\"");
    let is_key = move |text: &str| {
        let rest = text.trim_start().strip_prefix(key);
        rest.is_some_and(|rest| rest.starts_with([':', '：'])) || text.contains(&quoted)
    };
    (1..).zip(source.lines()).filter(move |(_, text)| is_key(text)).map(|(line, _)| line)
}

pub(crate) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

pub(crate) fn truth(value: &Value) -> Option<bool> {
    match scalar(value)?.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// Every piece of text in a value, however it is nested.
pub(crate) fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(map) => map.values().flat_map(texts).collect(),
        _ => scalar(value).filter(|text| !text.is_empty()).into_iter().collect(),
    }
}

/// The items of a list, or of text with commas between them.
pub(crate) fn items(value: &Value) -> Vec<String> {
    let texts = texts(value);
    let parts = texts.iter().flat_map(|text| text.split([',', '，', '、', '\n']));
    parts
        .map(|item| item.trim_matches(|c: char| c.is_whitespace() || "[]\"'".contains(c)))
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect()
}
