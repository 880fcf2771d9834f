//! Reads a mapping key by key, so that each error names its key.

use hive_core::text::shorten;
use hive_core::{Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::invalid;

#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(&'a Map<String, Value>);

impl<'a> Fields<'a> {
    pub(crate) fn of(value: &'a Value) -> Result<Self> {
        let found = || shorten(&value.to_string(), 60).into_owned();
        value.as_object().map(Self).ok_or_else(|| invalid(format!("{} is not a mapping", found())))
    }

    pub(crate) fn only(self, known: &[&str]) -> Result<Self> {
        match self.0.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(unknown("key", key, known.iter().copied())),
            None => Ok(self),
        }
    }

    /// YAML reads a key with nothing after it as null, which is the same as leaving it out.
    pub(crate) fn raw(self, key: &str) -> Option<&'a Value> {
        self.0.get(key).filter(|value| !value.is_null())
    }

    pub(crate) fn optional<T: Deserialize<'a>>(self, key: &str) -> Result<Option<T>> {
        let describe = |fault: serde_json::Error| {
            let words =
                [("usize", "a whole number"), ("u64", "a whole number"), ("f64", "a number")];
            let fault = words.iter().fold(fault.to_string(), |text, (name, words)| {
                text.replace(&format!("expected {name}"), &format!("expected {words}"))
            });
            invalid(format!("`{key}`: {}", shorten(&fault, 200)))
        };
        self.raw(key).map(T::deserialize).transpose().map_err(describe)
    }

    pub(crate) fn required<T: Deserialize<'a>>(self, key: &str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| invalid(format!("`{key}` is missing")))
    }

    /// Text, which YAML reads as a number if it is all digits.
    pub(crate) fn name(self, key: &str) -> Result<String> {
        match self.raw(key).and_then(Value::as_u64) {
            Some(number) => Ok(number.to_string()),
            None => self.required(key),
        }
    }

    pub(crate) fn list(self, key: &str) -> Result<&'a [Value]> {
        match self.raw(key) {
            None => Ok(&[]),
            Some(Value::Array(items)) => Ok(items),
            Some(_) => Err(invalid(format!("`{key}` must be a list"))),
        }
    }
}

/// A wrong name in a plan is a fault of the input, and not something that was looked for.
pub(crate) fn unknown<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Error {
    let error = Error::unknown(what, name, known);
    let fault = invalid(error.message());
    if let Some(hint) = error.hint() { fault.with_hint(hint) } else { fault }
}
