use serde_json::Value;

use crate::text::shorten;
use crate::{Error, ErrorKind, Result};

/// A compiled JSON Schema. Its `$ref`s reach no file and no URL.
#[derive(Debug)]
pub struct Schema(jsonschema::Validator);

impl Schema {
    /// Compiles a schema.
    pub fn new(schema: &Value) -> Result<Self> {
        jsonschema::validator_for(schema).map(Self).map_err(|fault| {
            Error::new(ErrorKind::InvalidSkill, format!("invalid JSON Schema: {fault}"))
        })
    }

    /// Checks a value. The error names the first few faults, each with its place.
    pub fn check(&self, value: &Value) -> Result<()> {
        let describe = |fault: jsonschema::ValidationError<'_>| {
            let what = shorten(&fault.to_string(), 300).into_owned();
            match fault.instance_path().as_str().trim_start_matches('/') {
                "" => what,
                place => format!("`{place}`: {what}"),
            }
        };
        let faults: Vec<String> = self.0.iter_errors(value).take(5).map(describe).collect();
        if faults.is_empty() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::InvalidInput, faults.join("; ")))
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
    fn a_reference_reads_no_file() {
        let real_schema = concat!(env!("CARGO_MANIFEST_DIR"), "/../hive-parse/skill.schema.json");
        assert!(Schema::new(&json!({ "$ref": format!("file://{real_schema}") })).is_err());
    }
}
