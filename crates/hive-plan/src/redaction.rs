use std::borrow::Cow;

use hive_core::Result;
use regex::{NoExpand, Regex};
use serde_json::Value;

use crate::adapter::unfenced;
use crate::check::Patterns;
use crate::format::{self, RedactionFormat};
use crate::{invalid, loses_digits};

const MASK: &str = "[redacted]";

/// What is masked between steps, and in all that is recorded for people.
#[derive(Debug, Clone, Default)]
pub struct Redaction {
    /// In lower case.
    fields: Vec<String>,
    /// Finds those fields where JSON, or a dictionary, has been printed into text.
    printed_fields: Option<Regex>,
    patterns: Vec<Regex>,
}

impl Redaction {
    pub(crate) fn parse(value: &Value, compiler: &mut Patterns) -> Result<Self> {
        let RedactionFormat { fields, patterns } = format::read(value)?;
        let fields = fields.unwrap_or_default();
        if let Some(field) = fields.iter().find(|it| it.is_empty() || it.contains('.')) {
            return Err(invalid(format!("`{field}` is not a field's name"))
                .with_hint("give the last key alone; it is masked at any depth"));
        }

        let patterns: Vec<Regex> =
            patterns.iter().flatten().map(|it| compiler.compile(it)).collect::<Result<_>>()?;
        if let Some(pattern) = patterns.iter().find(|it| it.is_match("")) {
            return Err(invalid(format!("the pattern `{pattern}` matches empty text")));
        }
        let names = fields.iter().map(|it| regex::escape(it)).collect::<Vec<_>>().join("|");
        let printed = format!(
            r#"(?i)(["'](?:{names})["']\s*:\s*)(?:"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|[\[{{](?s:.*)|[^\s,}}\]]+)"#
        );
        Ok(Self {
            printed_fields: (!fields.is_empty()).then(|| compiler.compile(&printed)).transpose()?,
            fields: fields.iter().map(|it| it.to_lowercase()).collect(),
            patterns,
        })
    }

    /// A value as other steps and people may see it.
    pub fn mask<'a>(&self, value: &'a Value) -> Cow<'a, Value> {
        if self.fields.is_empty() && self.patterns.is_empty() {
            return Cow::Borrowed(value);
        }
        Cow::Owned(self.masked(value))
    }

    /// The same for text.
    pub fn mask_text(&self, text: &str) -> String {
        let text = match &self.printed_fields {
            Some(fields) => fields.replace_all(text, format!("${{1}}\"{MASK}\"")).into_owned(),
            None => text.to_owned(),
        };
        let mask = |text: String, it: &Regex| it.replace_all(&text, NoExpand(MASK)).into_owned();
        self.patterns.iter().fold(text, mask)
    }

    fn masked(&self, value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|it| self.masked(it)).collect(),
            Value::Object(map) => {
                let mut masked = serde_json::Map::new();
                for (key, value) in map {
                    let is_named = self.fields.contains(&key.to_lowercase());
                    let mut key = self.mask_text(key);
                    // Two keys may look the same once they are masked.
                    while masked.contains_key(&key) {
                        key = format!("{key} {}", masked.len() + 1);
                    }
                    masked.insert(key, if is_named { MASK.into() } else { self.masked(value) });
                }
                masked.into()
            }
            // JSON in a string must stay JSON, since an adapter may yet parse it.
            Value::String(text) => match serde_json::from_str(unfenced(text)) {
                Ok(inner @ (Value::Object(_) | Value::Array(_))) => match self.masked(&inner) {
                    masked if masked == inner => value.clone(),
                    // Printing it anew would pass a rounded integer off as the real one.
                    masked if loses_digits(text, &masked) => MASK.into(),
                    masked => masked.to_string().into(),
                },
                _ => self.mask_text(text).into(),
            },
            Value::Number(number)
                if self.patterns.iter().any(|it| it.is_match(&number.to_string())) =>
            {
                MASK.into()
            }
            _ => value.clone(),
        }
    }
}
