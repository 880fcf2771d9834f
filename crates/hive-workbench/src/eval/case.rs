use std::fs::File;
use std::path::Path;

use hive_core::text::{decode, read_at_most};
use hive_core::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 64 * 1024 * 1024;
const SHAPE: &str =
    r#"write each line as {"query": "...", "expect": ["skill-name"]}, with [] for no skill"#;

/// A request, and the skills that would serve it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// What a user might write.
    pub query: String,
    /// Any of these is right, and recall counts how many are found. With none, no skill should be activated.
    pub expect: Vec<String>,
}

impl Case {
    /// A labelled request.
    pub fn new(query: impl Into<String>, expect: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { query: query.into(), expect: expect.into_iter().map(Into::into).collect() }
    }

    /// Reads a file with one JSON object on each line. It blocks.
    pub fn read(file: impl AsRef<Path>) -> Result<Vec<Self>> {
        let file = file.as_ref();
        let invalid = |message| Error::new(ErrorKind::InvalidInput, message);
        let bytes = File::open(file)
            .and_then(|it| read_at_most(it, MAX_BYTES))
            .map_err(|cause| invalid(format!("cannot read {}: {cause}", file.display())))?;
        let text = decode(file, &bytes).map_err(|fault| invalid(fault.to_string()))?;
        let mut cases = Vec::new();
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let case = Self::parse(line)
                .map_err(|cause| invalid(format!("{}:{number}: {cause}", file.display())));
            cases.push(case.map_err(|error| error.with_hint(SHAPE))?);
        }
        if cases.is_empty() {
            return Err(invalid(format!("{} holds no cases", file.display())).with_hint(SHAPE));
        }
        Ok(cases)
    }

    fn parse(line: &str) -> Result<Self, String> {
        if line.trim_start().starts_with('[') {
            return Err(
                "this is a list; give each case a line, with no brackets around them".into()
            );
        }
        let value = hive_parse::read_document(Path::new("line.json"), line.trim().as_bytes());
        let Self { query, expect } =
            serde_json::from_value(value.map_err(|it| it.message)?).map_err(|it| it.to_string())?;
        Ok(Self::new(query, expect.iter().map(|name| name.trim())))
    }
}
