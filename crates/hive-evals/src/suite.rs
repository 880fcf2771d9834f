//! Reads `evals.json`, as the guide at agentskills.io and as skill-creator write it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use hive_facade::text::read_document;
use hive_facade::{Error, ErrorKind, Result};
use regex::Regex;
use serde_json::{Value, json};

const MAX_BYTES: u64 = 16 * 1024 * 1024;
const MAX_LABEL_CHARACTERS: usize = 60;
const SHAPE: &str = r#"write it as {"evals": [{"id": 1, "prompt": "...", "assertions": ["..."]}]}"#;

/// The evals of one skill.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Suite {
    /// In the file's order.
    pub evals: Vec<Eval>,
    pub(crate) file: PathBuf,
}

/// A task, and what must be true of its result.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Eval {
    /// A number or a text, as in the file. It is the eval's position if it has none.
    pub id: Value,
    /// Its name or its id, made fit for a folder and unlike any other eval's.
    pub label: String,
    /// The user's message.
    pub prompt: String,
    /// What success looks like, in words.
    pub expected_output: String,
    /// The input files, relative to the skill's folder.
    pub files: Vec<String>,
    /// With none in the file, the expected output is the only one.
    pub assertions: Vec<Assertion>,
}

/// A statement about a result.
#[derive(Debug, Clone)]
pub struct Assertion {
    pub(crate) text: String,
    pub(crate) check: Option<Check>,
}

/// An assertion that needs no model.
#[derive(Debug, Clone)]
pub(crate) enum Check {
    Contains(String),
    Lacks(String),
    Matches(Regex),
    FileExists(String),
}

impl Suite {
    /// Reads a file. It blocks.
    pub fn read(file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        let bytes = hive_io::read_file(file, MAX_BYTES)
            .map_err(|cause| invalid(format!("cannot read {}: {cause}", file.display())))?;
        let document = read_document(file, &bytes).map_err(|fault| invalid(fault.to_string()))?;
        let evals = evals_in(&document).map_err(|error| error.context(file.display()))?;
        Ok(Self { evals, file: file.into() })
    }
}

fn evals_in(document: &Value) -> Result<Vec<Eval>> {
    let list = ["evals", "cases", "tests"].iter().find_map(|key| document.get(key));
    let items = list.unwrap_or(document).as_array().map_or(&[][..], Vec::as_slice);
    let has = |item: &Value, keys: &[&str]| keys.iter().any(|key| item.get(key).is_some());
    let is_trigger = |item: &Value| {
        has(item, &["should_trigger", "expect"])
            && !has(item, &["assertions", "expectations", "expected_output"])
    };
    if is_trigger(document) || !items.is_empty() && items.iter().all(is_trigger) {
        let message = "this tests what triggers a skill, and not what it does";
        return Err(invalid(message).with_hint("`hive eval FILE --skill NAME` runs such files"));
    }
    if has(document, &["run_summary", "assertion_results", "summary"]) && items.is_empty() {
        return Err(invalid("this holds the results of a test, and no evals"));
    }
    if items.is_empty() {
        return Err(invalid("there is no list of evals"));
    }
    let (mut evals, mut labels) = (Vec::new(), HashSet::new());
    for (number, item) in (1..).zip(items) {
        let mut eval =
            eval(item, number).map_err(|it| it.context(format_args!("eval {number}")))?;
        while !labels.insert(eval.label.clone()) {
            eval.label = format!("{}-{number}", eval.label);
        }
        evals.push(eval);
    }
    Ok(evals)
}

fn eval(item: &Value, number: usize) -> Result<Eval> {
    let prompt = text(item, &["prompt", "query"]).ok_or_else(|| invalid("there is no `prompt`"))?;
    let id = item.get("id").filter(|id| id.is_number() || id.is_string());
    let id = id.cloned().unwrap_or_else(|| number.into());
    let name = text(item, &["name", "eval_name", "id"]).map_or_else(|| id.to_string(), Into::into);
    let words: Vec<&str> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let label: String = words.join("-").to_lowercase().chars().take(MAX_LABEL_CHARACTERS).collect();

    let expected_output = match &item["expected_output"] {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    let mut assertions = Vec::new();
    for stated in ["assertions", "expectations"].iter().flat_map(|key| items(&item[key])) {
        let is_exact = stated["type"] == "contains" || stated["type"] == "not_contains";
        match stated["value"].as_array().filter(|_| is_exact) {
            Some(values) => {
                for value in values {
                    assertions
                        .push(Assertion::read(&json!({ "type": stated["type"], "value": value }))?);
                }
            }
            None => assertions.push(Assertion::read(stated)?),
        }
    }
    for (key, kind) in [("must_contain", "contains"), ("must_not_contain", "not_contains")] {
        for value in items(&item[key]) {
            assertions.push(Assertion::read(&json!({ "type": kind, "value": value }))?);
        }
    }
    if assertions.is_empty() && !expected_output.is_empty() {
        let text = format!("The result is as expected: {expected_output}");
        assertions.push(Assertion { text, check: None });
    }

    let files = items(&item["files"]).iter().map(|file| Some(file.as_str()?.replace('\\', "/")));
    let files = files.collect::<Option<_>>().ok_or_else(|| invalid("`files` must list paths"))?;
    let label = if label.is_empty() { number.to_string() } else { label };
    Ok(Eval { id, label, prompt: prompt.into(), expected_output, files, assertions })
}

impl Assertion {
    /// A text, or a mapping. Authors make up their own keys and types, so a model reads any other.
    fn read(stated: &Value) -> Result<Self> {
        if let Some(text) = stated.as_str().filter(|text| !text.trim().is_empty()) {
            return Ok(Self { text: text.into(), check: None });
        }
        let keys = stated.as_object().filter(|keys| !keys.is_empty());
        let mut keys =
            keys.cloned().ok_or_else(|| invalid("an assertion must be a text or a mapping"))?;
        let kind = text(stated, &["type"]).unwrap_or_default().replace('-', "_");
        let value = match &stated["value"] {
            Value::Number(number) => Some(number.to_string()),
            other => other.as_str().map(str::to_owned),
        };
        let described = format!("{} {}", kind.replace('_', " "), stated["value"]);
        let check = match (kind.as_str(), value) {
            ("contains", Some(part)) => Some(Check::Contains(part)),
            ("not_contains", Some(part)) => Some(Check::Lacks(part)),
            ("regex", Some(pattern)) => match Regex::new(&pattern) {
                Ok(pattern) => Some(Check::Matches(pattern)),
                // Other dialects have look-around and back-references, which a model can read.
                Err(fault) if fault.to_string().contains("not supported") => None,
                Err(fault) => return Err(invalid(fault.to_string())),
            },
            ("file_exists", Some(path)) => Some(Check::FileExists(path)),
            _ => None,
        };
        let said = text(stated, &["text", "description", "check", "name"]).unwrap_or_default();
        let is_label = |key: &str| ["id", "name", "passed", "evidence"].contains(&key);
        keys.retain(|key, value| value != said && !is_label(key));
        let is_plain = keys.keys().all(|key| key == "type" || key == "kind") || check.is_some();
        let text = match (said, is_plain) {
            ("", _) if check.is_some() => described,
            ("", _) | (_, false) => format!("{said} {}", Value::Object(keys)).trim().to_owned(),
            _ => said.to_owned(),
        };
        Ok(Self { text, check })
    }
}

fn text<'a>(mapping: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().filter_map(|key| mapping[key].as_str()).find(|text| !text.trim().is_empty())
}

/// One item may stand without its list.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message).with_hint(SHAPE)
}
