use std::fmt;

use hive_core::Result;
use hive_core::text::shorten;
use serde_json::Value;

use crate::invalid;

/// A place in a value: keys and list positions. The empty path is the whole value.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(pub(crate) Vec<String>);

impl Path {
    /// Reads `rows.0.name`, or `rows[0].name`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        let dotted = text.strip_prefix('[').unwrap_or(text).replace('[', ".").replace(']', "");
        let keys: Vec<String> = dotted.split('.').map(str::to_owned).collect();
        if keys.iter().any(|key| key.is_empty() || key == "*" || key == "$") {
            return Err(invalid(format!("`{}` is not a path", shorten(text, 100)))
                .with_hint("write keys and positions with dots, as in rows.0.name"));
        }
        Ok(Self(keys))
    }

    pub(crate) fn from_pointer(pointer: &str) -> Self {
        Self(
            pointer.split('/').skip(1).map(|it| it.replace("~1", "/").replace("~0", "~")).collect(),
        )
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn join(&self, below: &Self) -> Self {
        Self([&self.0[..], &below.0].concat())
    }

    /// Whether one of the two places lies in the other.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own == other)
    }

    /// What a value has at this place.
    pub fn get<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(value, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.get(key),
        })
    }

    pub(crate) fn get_mut<'a>(&self, value: &'a mut Value) -> Option<&'a mut Value> {
        self.0.iter().try_fold(value, |value, key| match value {
            Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
            _ => value.get_mut(key),
        })
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}
