//! The shapes in which authors write down what should trigger a skill.

use hive_core::{Error, ErrorKind, Result, Setting};
use serde_json::Value;

use super::Case;

const LIST_KEYS: [&str; 4] = ["evals", "cases", "queries", "tests"];
const QUERY_KEYS: [&str; 3] = ["query", "prompt", "input"];
const LABEL_KEYS: [&str; 4] = ["expect", "should_trigger", "expected_trigger", "expected"];
const SKILL_KEYS: [&str; 2] = ["skill", "skill_name"];

/// The cases in a document: one alone, a list, or a mapping with lists.
pub(super) fn read(document: &Value, skill: Option<&str>) -> Result<Vec<Case>> {
    let skill = skill.or_else(|| first(document, &SKILL_KEYS)?.as_str());
    if first(document, &QUERY_KEYS).is_some() {
        return Ok(vec![case(document, skill, None)?]);
    }
    let unlabelled = first(document, &LIST_KEYS).unwrap_or(document);
    let lists = [
        (unlabelled, None),
        (&document["should_trigger"], Some(true)),
        (&document["should_not_trigger"], Some(false)),
    ];
    if !lists.iter().any(|(list, _)| list.is_array()) {
        return Err(invalid("there is no `query`, and no list of cases"));
    }
    let mut cases = Vec::new();
    for (list, label) in lists {
        for item in list.as_array().into_iter().flatten() {
            let number = cases.len() + 1;
            cases.push(
                case(item, skill, label).map_err(|it| it.context(format_args!("case {number}")))?,
            );
        }
    }
    Ok(cases)
}

fn case(item: &Value, skill: Option<&str>, label: Option<bool>) -> Result<Case> {
    let query = first(item, &QUERY_KEYS).unwrap_or(item).as_str();
    let query = query.ok_or_else(|| invalid("there is no `query` that is text"))?;
    let should_trigger = match (label, first(item, &LABEL_KEYS)) {
        (Some(label), _) | (None, Some(&Value::Bool(label))) => label,
        (None, Some(Value::String(word))) => match word.trim().to_lowercase().as_str() {
            "true" | "yes" | "trigger" => true,
            "false" | "no" | "skip" => false,
            "maybe" | "unknown" | "" => return Err(invalid("the label is neither true nor false")),
            // Some authors write a skill's name under any of these keys. A wrong one is warned of.
            _ => return Ok(Case::new(query, [word.trim()])),
        },
        (None, Some(Value::Null)) => return Ok(Case::new(query, [""; 0])),
        (None, Some(Value::Array(names))) if names.iter().all(Value::is_string) => {
            return Ok(Case::new(query, names.iter().filter_map(Value::as_str).map(str::trim)));
        }
        (None, Some(_)) => {
            return Err(invalid("the label is neither true or false nor a list of names"));
        }
        (None, None)
            if first(item, &["expected_output", "assertions", "expectations"]).is_some() =>
        {
            return Err(invalid("this tests what a skill does, and not what triggers it")
                .with_hint("`hive test` runs such files"));
        }
        (None, None) => return Err(invalid("there is no `expect` or `should_trigger`")),
    };
    let skill = first(item, &SKILL_KEYS).and_then(Value::as_str).or(skill).ok_or_else(|| {
        invalid("`should_trigger` does not say which skill is meant")
            .with_hint(format!("name it with {}", Setting::TestedSkill))
    })?;
    Ok(Case::trigger(query, skill, should_trigger))
}

fn first<'a>(mapping: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().find_map(|key| mapping.get(key))
}

fn invalid(message: &str) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
