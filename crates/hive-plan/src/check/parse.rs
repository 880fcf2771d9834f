use std::collections::HashMap;

use hive_core::text::{one_line, shorten};
use hive_core::{Error, Result};
use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::{Check, Claim, Primitive, Test, vacuity};
use crate::fields::{Fields, unknown};
use crate::number::Bound;
use crate::{Path, invalid};

const PRIMITIVES: [(&str, &[&str]); 6] = [
    ("not_empty", &[]),
    ("min_length", &["n"]),
    ("max_length", &["n"]),
    ("regex_match", &["pattern"]),
    ("in_range", &["low", "high"]),
    ("has_keys", &["keys"]),
];
const MAX_COMPILED_PATTERN_BYTES: usize = 4 << 20;

impl Check {
    /// Compiles a check. One that cannot fail is an error.
    pub fn from_value(value: &Value) -> Result<Self> {
        Self::parse(value, &mut Patterns::default())
    }

    pub(crate) fn parse(value: &Value, patterns: &mut Patterns) -> Result<Self> {
        let fields = Fields::of(value)?;
        Ok(Self {
            kind: fields.optional("kind")?.unwrap_or_default(),
            gate: fields.optional("gate")?.unwrap_or_default(),
            test: test(fields, &["kind", "gate"], &Path::default(), patterns)?,
        })
    }
}

fn test(fields: Fields<'_>, extra: &[&str], outer: &Path, patterns: &mut Patterns) -> Result<Test> {
    let only = |own: &[&str]| fields.only(&[&["subject"], own, extra].concat());
    let subject = match fields.raw("subject") {
        Some(_) => outer.join(&Path::parse(&fields.name("subject")?)?),
        None => outer.clone(),
    };
    let mut members = |key: &str| -> Result<Vec<Test>> {
        let member = |value| {
            let member = Fields::of(value)?;
            // Repeating the whole check's kind is harmless; another would be ignored in silence.
            let repeats_kind = member.raw("kind").is_some_and(|kind| {
                fields
                    .raw("kind")
                    .map_or(kind == "post" && extra.contains(&"gate"), |it| it == kind)
            });
            test(member, if repeats_kind { &["kind"] } else { &[] }, &subject, patterns)
        };
        only(&[key])?.list(key)?.iter().map(member).collect()
    };
    let test = if fields.raw("any").is_some() {
        Test::Any(members("any")?)
    } else if fields.raw("all").is_some() {
        Test::All(members("all")?)
    } else {
        let name: &str = fields.required("check")?;
        let (_, parameters) = PRIMITIVES
            .iter()
            .find(|(known, _)| *known == name)
            .ok_or_else(|| unknown("check", name, PRIMITIVES.map(|(known, _)| known)))?;
        only(&[&["check"], *parameters].concat())?;
        Test::One(Claim { subject, primitive: primitive(name, fields, patterns)? })
    };
    vacuity::fault(&test).map_or(Ok(test), |fault| Err(invalid(fault)))
}

fn primitive(name: &str, fields: Fields<'_>, patterns: &mut Patterns) -> Result<Primitive> {
    let bound = |key| {
        // This words the fault of something that is not a number.
        fields.optional::<f64>(key)?;
        Ok::<_, Error>(fields.raw(key).and_then(Value::as_number).map(Bound::of))
    };
    Ok(match name {
        "min_length" => Primitive::MinLength(fields.required("n")?),
        "max_length" => Primitive::MaxLength(fields.required("n")?),
        "regex_match" => Primitive::RegexMatch(patterns.compile(fields.required("pattern")?)?),
        "in_range" => Primitive::InRange(
            bound("low")?.unwrap_or(Bound::LOWEST),
            bound("high")?.unwrap_or(Bound::HIGHEST),
        ),
        "has_keys" => Primitive::HasKeys(fields.required("keys")?),
        _ => Primitive::NotEmpty,
    })
}

/// A long plan repeats a few patterns, and each costs far more than its text.
#[derive(Default)]
pub(crate) struct Patterns(HashMap<String, Regex>);

impl Patterns {
    pub(crate) fn compile(&mut self, pattern: &str) -> Result<Regex> {
        if let Some(known) = self.0.get(pattern) {
            return Ok(known.clone());
        }
        let built = RegexBuilder::new(pattern).size_limit(MAX_COMPILED_PATTERN_BYTES).build();
        let built = built.map_err(|fault| {
            let fault = fault.to_string();
            let reason = one_line(fault.rsplit("error: ").next().unwrap_or_default());
            invalid(format!("the pattern `{}` is invalid: {reason}", shorten(pattern, 100)))
        })?;
        self.0.insert(pattern.to_owned(), built.clone());
        Ok(built)
    }
}
