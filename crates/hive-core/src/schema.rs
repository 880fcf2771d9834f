use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind::{self, AdditionalProperties, Required};
use serde_json::Value;

use crate::text::shorten;
use crate::{Error, ErrorKind, Result, SchemaViolation};

/// Checking costs as much as the expanded schema is large, and a few references can make it vast.
const MAX_VALUES: usize = 50_000;
const MAX_REFERENCE_DEPTH: usize = 32;

/// A compiled JSON Schema. Its `$ref`s reach no file and no URL.
#[derive(Debug, Clone)]
pub struct Schema(jsonschema::Validator);

impl Schema {
    /// Compiles a schema.
    pub fn new(schema: &Value) -> Result<Self> {
        let mut expansion = Expansion { root: schema, open: Vec::new(), values_left: MAX_VALUES };
        if !expansion.fits(schema) {
            let message = format!(
                "the JSON Schema has over {MAX_VALUES} values with its references expanded, or a \
                 reference that is not a pointer such as `#/$defs/name`"
            );
            return Err(Error::new(ErrorKind::InvalidSkill, message));
        }
        jsonschema::validator_for(schema).map(Self).map_err(|fault| {
            Error::new(ErrorKind::InvalidSkill, format!("invalid JSON Schema: {fault}"))
        })
    }

    /// Checks a value. The error names the first few faults, each with its place.
    pub fn check(&self, value: &Value) -> Result<()> {
        let faults: Vec<String> = self.violations(value).take(5).map(|it| it.to_string()).collect();
        if faults.is_empty() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::InvalidInput, faults.join("; ")))
    }

    /// Each way in which a value does not fit.
    pub fn violations<'a>(&'a self, value: &'a Value) -> impl Iterator<Item = SchemaViolation> {
        self.0.iter_errors(value).map(|fault| SchemaViolation {
            place: fault.instance_path().as_str().to_owned(),
            message: shorten(&fault.to_string(), 300).into_owned(),
            is_about_keys: matches!(fault.kind(), Required { .. } | AdditionalProperties { .. }),
            is_about_content: is_about_content(&fault),
        })
    }
}

fn is_about_content(fault: &ValidationError<'_>) -> bool {
    use ValidationErrorKind as Kind;
    match fault.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            context.iter().any(|branch| branch.iter().all(is_about_content))
        }
        Kind::Type { .. }
        | Kind::Required { .. }
        | Kind::AdditionalProperties { .. }
        | Kind::UnevaluatedProperties { .. }
        | Kind::PropertyNames { .. }
        | Kind::FalseSchema => false,
        _ => true,
    }
}

struct Expansion<'a> {
    root: &'a Value,
    /// The references that are being followed. One that comes up again is a recursive type.
    open: Vec<&'a str>,
    values_left: usize,
}

impl<'a> Expansion<'a> {
    fn fits(&mut self, value: &'a Value) -> bool {
        self.values_left = self.values_left.saturating_sub(1);
        self.values_left > 0
            && match value {
                Value::Array(items) => items.iter().all(|item| self.fits(item)),
                Value::Object(map) => map.iter().all(|(key, value)| match value.as_str() {
                    Some(reference) if key == "$ref" => self.follow(reference),
                    Some(_) if key == "$dynamicRef" || key == "$recursiveRef" => false,
                    _ => self.fits(value),
                }),
                _ => true,
            }
    }

    fn follow(&mut self, reference: &'a str) -> bool {
        if self.open.contains(&reference) {
            return true;
        }
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        self.open.push(reference);
        let fits = self.open.len() <= MAX_REFERENCE_DEPTH && target.is_some_and(|it| self.fits(it));
        self.open.pop();
        fits
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_fault_names_its_place() {
        let schema = Schema::new(&json!({ "properties": { "n": { "type": "number" } } })).unwrap();
        assert_eq!(schema.check(&json!({ "n": 1 })), Ok(()));
        let fault = schema.check(&json!({ "n": "x" })).unwrap_err();
        assert_eq!(fault.message(), r#"`n`: "x" is not of type "number""#);
    }

    #[test]
    fn references_may_recur_but_not_multiply() {
        assert!(Schema::new(&json!({ "items": { "$ref": "#" } })).is_ok());
        let mut schema = json!({ "$ref": "#/$defs/30", "$defs": { "0": {} } });
        for level in 1..=30 {
            let below = json!({ "$ref": format!("#/$defs/{}", level - 1) });
            schema["$defs"][level.to_string()] = json!({ "allOf": [below, below] });
        }
        assert!(Schema::new(&schema).unwrap_err().message().contains("references expanded"));
    }

    #[test]
    fn a_reference_reads_no_file() {
        let real_schema = concat!(env!("CARGO_MANIFEST_DIR"), "/../hive-parse/skill.schema.json");
        assert!(Schema::new(&json!({ "$ref": format!("file://{real_schema}") })).is_err());
    }
}
