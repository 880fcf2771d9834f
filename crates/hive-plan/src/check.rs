//! The six primitives, and their combinations.

mod parse;
mod vacuity;

use std::fmt;

use hive_core::text::shorten;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::parse::Patterns;
use crate::Path;
use crate::number::Bound;

/// A claim about a step's parameters or output, which can be false.
#[derive(Debug, Clone)]
pub struct Check {
    pub(crate) kind: Kind,
    /// Pinned by the author, whatever its history.
    pub(crate) gate: bool,
    test: Test,
}

/// What a check is about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// The parameters.
    Pre,
    /// The output.
    #[default]
    Post,
    /// The output, where a failure must not be repaired.
    Invariant,
}

/// The sort of fault that a check finds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Class {
    /// The wrong keys or types.
    Shape,
    /// Too much or too little.
    Threshold,
    /// The wrong content.
    Value,
    /// Nothing at all.
    Existence,
}

#[derive(Debug, Clone)]
enum Test {
    One(Claim),
    Any(Vec<Test>),
    All(Vec<Test>),
}

/// One primitive, about one place.
#[derive(Debug, Clone)]
pub(crate) struct Claim {
    pub(crate) subject: Path,
    primitive: Primitive,
}

#[derive(Debug, Clone)]
enum Primitive {
    NotEmpty,
    MinLength(usize),
    MaxLength(usize),
    RegexMatch(Regex),
    InRange(Bound, Bound),
    HasKeys(Vec<String>),
}

impl Check {
    /// The first member that a value fails, unless the check holds.
    pub(crate) fn falsified_by(&self, value: &Value) -> Option<&Claim> {
        self.test.falsified_by(value)
    }
}

impl Test {
    fn falsified_by(&self, value: &Value) -> Option<&Claim> {
        match self {
            Self::One(claim) => {
                (!claim.subject.get(value).is_some_and(|it| claim.primitive.holds(it)))
                    .then_some(claim)
            }
            Self::All(members) => members.iter().find_map(|it| it.falsified_by(value)),
            Self::Any(members) => {
                let failed: Option<Vec<_>> =
                    members.iter().map(|it| it.falsified_by(value)).collect();
                failed?.first().copied()
            }
        }
    }
}

impl Claim {
    pub(crate) fn class(&self) -> Class {
        match self.primitive {
            Primitive::NotEmpty => Class::Existence,
            Primitive::MinLength(_) | Primitive::MaxLength(_) => Class::Threshold,
            Primitive::RegexMatch(_) | Primitive::InRange(..) => Class::Value,
            Primitive::HasKeys(_) => Class::Shape,
        }
    }

    /// Whether the value has the subject, in a type whose content this claim can judge.
    pub(crate) fn applies_to(&self, value: &Value) -> bool {
        self.subject.get(value).is_some_and(|found| match self.primitive {
            Primitive::NotEmpty => true,
            Primitive::MinLength(_) | Primitive::MaxLength(_) => length(found).is_some(),
            Primitive::RegexMatch(_) => {
                matches!(found, Value::String(_) | Value::Number(_) | Value::Bool(_))
            }
            Primitive::InRange(..) => found.is_number(),
            Primitive::HasKeys(_) => false,
        })
    }

    /// What was found instead. The value is one that people may see.
    pub(crate) fn evidence(&self, value: &Value) -> String {
        let Some(found) = self.subject.get(value) else {
            return format!("there is no `{}` in {}", self.subject, excerpt(value));
        };
        let fault = match (&self.primitive, length(found)) {
            (Primitive::NotEmpty, _) => "is empty".to_owned(),
            (Primitive::MinLength(_) | Primitive::MaxLength(_), Some(length)) => {
                format!("has the length {length}")
            }
            (Primitive::MinLength(_) | Primitive::MaxLength(_), None) => "has no length".to_owned(),
            (Primitive::RegexMatch(_), _) => "does not match".to_owned(),
            (Primitive::InRange(..), _) if found.is_number() => "is out of range".to_owned(),
            (Primitive::InRange(..), _) => "is not a number".to_owned(),
            (Primitive::HasKeys(keys), _) => {
                let lacked = keys.iter().filter(|key| found.get(key).is_none());
                format!("lacks `{}`", lacked.cloned().collect::<Vec<_>>().join("`, `"))
            }
        };
        if self.subject.is_whole() {
            return format!("the value {fault}: {}", excerpt(found));
        }
        format!("`{}` {fault}: {}", self.subject, excerpt(found))
    }
}

impl Primitive {
    fn holds(&self, value: &Value) -> bool {
        match self {
            Self::NotEmpty => !is_empty(value),
            Self::MinLength(least) => length(value).is_some_and(|it| it >= *least),
            Self::MaxLength(most) => length(value).is_some_and(|it| it <= *most),
            Self::RegexMatch(pattern) => match value {
                Value::String(text) => pattern.is_match(text),
                Value::Number(_) | Value::Bool(_) => pattern.is_match(&value.to_string()),
                _ => false,
            },
            Self::InRange(low, high) => {
                let found = value.as_number().map(Bound::of);
                found.is_some_and(|number| low.is_at_most(number) && number.is_at_most(*high))
            }
            Self::HasKeys(keys) => keys.iter().all(|key| value.get(key).is_some()),
        }
    }
}

pub(crate) fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().is_empty(),
        _ => value.is_null() || length(value) == Some(0),
    }
}

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.chars().count()),
        Value::Array(items) => Some(items.len()),
        Value::Object(map) => Some(map.len()),
        _ => None,
    }
}

pub(crate) fn excerpt(value: &Value) -> String {
    shorten(&value.to_string(), 200).into_owned()
}

/// Two checks that read the same are the same, which the ladder's history relies on.
impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            Kind::Pre => "pre",
            Kind::Post => "post",
            Kind::Invariant => "invariant",
        };
        write!(f, "{kind} {}", self.test)
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |members: &[Self]| members.iter().map(Self::to_string).collect::<Vec<_>>();
        match self {
            Self::One(claim) if claim.subject.is_whole() => write!(f, "{}", claim.primitive),
            Self::One(claim) => write!(f, "{}: {}", claim.subject, claim.primitive),
            Self::Any(members) => write!(f, "any({})", list(members).join("; ")),
            Self::All(members) => write!(f, "all({})", list(members).join("; ")),
        }
    }
}

impl fmt::Display for Primitive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotEmpty => f.write_str("not_empty"),
            Self::MinLength(n) => write!(f, "min_length {n}"),
            Self::MaxLength(n) => write!(f, "max_length {n}"),
            Self::RegexMatch(pattern) => write!(f, "regex_match {pattern}"),
            Self::InRange(low, high) => write!(f, "in_range {} to {}", low.float, high.float),
            Self::HasKeys(keys) => write!(f, "has_keys {}", keys.join(", ")),
        }
    }
}
