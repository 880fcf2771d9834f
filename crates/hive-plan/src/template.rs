use std::collections::HashMap;

use hive_core::Result;
use hive_core::text::shorten;
use serde_json::Value;

use crate::format::unknown;
use crate::{Path, StepId};

/// A step's parameters, with the places where other steps' outputs go.
#[derive(Debug, Clone)]
pub struct Template {
    /// With null at each reference.
    pub(crate) value: Value,
    pub(crate) references: Vec<Reference>,
}

/// One `$node.path`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Reference {
    /// Where in the parameters it stands.
    pub site: Path,
    /// The step whose output it takes.
    pub source: StepId,
    /// The part of that output.
    pub path: Path,
    /// The reference as the author typed it.
    pub written: String,
}

impl Template {
    pub(crate) fn parse(
        value: &Value,
        steps: &HashMap<String, StepId>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let mut value = value.clone();
        let mut reader = Reader { steps, warnings, site: Vec::new(), references: Vec::new() };
        reader.read(&mut value)?;
        Ok(Self { value, references: reader.references })
    }

    /// What the author wrote, with null at each reference.
    pub fn literal(&self) -> &Value {
        &self.value
    }

    /// The references, in the order written.
    pub fn references(&self) -> &[Reference] {
        &self.references
    }
}

struct Reader<'a> {
    steps: &'a HashMap<String, StepId>,
    warnings: &'a mut Vec<String>,
    site: Vec<String>,
    references: Vec<Reference>,
}

impl Reader<'_> {
    fn read(&mut self, value: &mut Value) -> Result<()> {
        match value {
            Value::Array(items) => {
                items.iter_mut().enumerate().try_for_each(|(at, it)| self.below(at.to_string(), it))
            }
            Value::Object(map) => {
                map.iter_mut().try_for_each(|(key, it)| self.below(key.clone(), it))
            }
            Value::String(text) if text.starts_with("$$") => {
                text.remove(0);
                Ok(())
            }
            Value::String(text) => {
                if let Some(reference) = self.reference(text)? {
                    self.references.push(reference);
                    *value = Value::Null;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn below(&mut self, key: String, value: &mut Value) -> Result<()> {
        self.site.push(key);
        self.read(value)?;
        self.site.pop();
        Ok(())
    }

    fn reference(&mut self, text: &str) -> Result<Option<Reference>> {
        let whole = text.strip_prefix('$').map(split_name);
        match whole.filter(|(name, rest)| !name.is_empty() && is_path(rest)) {
            Some((name, rest)) if self.steps.contains_key(name) => Ok(Some(Reference {
                site: Path(self.site.clone()),
                source: self.steps[name],
                path: Path::parse(rest.strip_prefix('.').unwrap_or(rest))?,
                written: text.to_owned(),
            })),
            // A price, such as $4.50.
            Some((name, _)) if name.starts_with(|it: char| it.is_ascii_digit()) => Ok(None),
            Some((name, _)) => {
                let mut known: Vec<&str> = self.steps.keys().map(String::as_str).collect();
                known.sort_unstable();
                let place =
                    format!("`{}` (write `$$` for a plain dollar sign)", shorten(text, 100));
                Err(unknown("node", name, known).context(place))
            }
            None => {
                let mut names = text.split('$').skip(1).map(|it| split_name(it).0);
                if let Some(name) = names.find(|it| self.steps.contains_key(*it)) {
                    self.warnings.push(format!(
                        "`${name}` stays plain text inside a longer string; a reference is a whole \
                         string, and a message may be a list of parts"
                    ));
                }
                Ok(None)
            }
        }
    }
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|it| !is_name_character(it)).unwrap_or(text.len()))
}

/// A key may have a space in it, but a sentence that follows a full stop is no key.
fn is_path(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(['.', '[']) && !rest.contains(". ") && !rest.contains('\n')
}
