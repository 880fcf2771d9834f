use std::fs::File;
use std::path::Path;

use hive_core::text::{decode, read_at_most};
use hive_core::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::triggers;

const MAX_BYTES: usize = 64 * 1024 * 1024;
const SHAPE: &str = r#"write each line as {"query": "...", "expect": ["skill-name"]}, with [] for no skill, or the whole file as [{"query": "...", "should_trigger": true}]"#;

/// A request, and the skills that would serve it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// What a user might write.
    pub query: String,
    /// Any of these is right, and recall counts how many are found. With none, no skill should be activated.
    pub expect: Vec<String>,
    /// With no skill expected, only this one would be a false activation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub avoid: Option<String>,
}

impl Case {
    /// A labelled request.
    pub fn new(query: impl Into<String>, expect: impl IntoIterator<Item: Into<String>>) -> Self {
        let expect = expect.into_iter().map(Into::into).collect();
        Self { query: query.into(), expect, avoid: None }
    }

    /// A request that should, or should not, trigger one skill. It says nothing of the others.
    pub fn trigger(query: impl Into<String>, skill: &str, should_trigger: bool) -> Self {
        let avoid = (!should_trigger).then(|| skill.to_owned());
        Self { avoid, ..Self::new(query, should_trigger.then_some(skill)) }
    }

    /// Reads a file with one JSON object on each line, or a list of them. It blocks.
    pub fn read(file: impl AsRef<Path>) -> Result<Vec<Self>> {
        Self::read_for(file, None)
    }

    /// The same, where `should_trigger` speaks of this skill, unless a case names its own.
    pub fn read_for(file: impl AsRef<Path>, skill: Option<&str>) -> Result<Vec<Self>> {
        let file = file.as_ref();
        let invalid = |message| Error::new(ErrorKind::InvalidInput, message);
        let bytes = File::open(file)
            .and_then(|it| read_at_most(it, MAX_BYTES))
            .map_err(|cause| invalid(format!("cannot read {}: {cause}", file.display())))?;
        let text = decode(file, &bytes).map_err(|fault| invalid(fault.to_string()))?;
        let mut lines =
            (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).peekable();
        let in_file = |place: String| {
            move |error: Error| {
                let hint = error.hint().unwrap_or(SHAPE).to_owned();
                invalid(format!("{}{place}: {}", file.display(), error.message())).with_hint(hint)
            }
        };

        let mut cases = Vec::new();
        if lines.peek().is_some_and(|(_, first)| is_whole_line(first)) {
            for (number, line) in lines {
                let read = parse(line.trim()).and_then(|value| triggers::read(&value, skill));
                cases.extend(read.map_err(in_file(format!(":{number}")))?);
            }
        } else if lines.peek().is_some() {
            let document = hive_parse::read_document(&file.with_extension("json"), text.as_bytes());
            let document = document.map_err(|mut fault| {
                fault.path = file.into();
                invalid(fault.to_string()).with_hint(SHAPE)
            })?;
            cases = triggers::read(&document, skill).map_err(in_file(String::new()))?;
        }
        if cases.is_empty() {
            return Err(invalid(format!("{} holds no cases", file.display())).with_hint(SHAPE));
        }
        Ok(cases)
    }
}

/// The first line of a longer document leaves a bracket open.
fn is_whole_line(line: &str) -> bool {
    !line.trim_start().starts_with('[')
        && !line.trim_end().ends_with(['{', '['])
        && line.contains('}')
        || !line.trim_start().starts_with(['[', '{', '/'])
}

fn parse(line: &str) -> Result<Value> {
    hive_parse::read_document(Path::new("line.json"), line.as_bytes())
        .map_err(|fault| Error::new(ErrorKind::InvalidInput, fault.message))
}
