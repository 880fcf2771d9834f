use std::collections::HashMap;

use hive_core::Result;
use hive_core::text::{one_line, shorten};
use regex::{Regex, RegexBuilder};
use serde_json::{Map, Value};

use super::{Check, Claim, Kind, Primitive, Test, vacuity};
use crate::format::{self, CheckFormat, PrimitiveName, missing, unknown};
use crate::number::Bound;
use crate::{Path, invalid};

const MAX_COMPILED_PATTERN_BYTES: usize = 4 << 20;

impl Check {
    /// Compiles a check. One that cannot fail is an error.
    pub fn from_value(value: &Value) -> Result<Self> {
        Self::parse(value, &mut Patterns::default())
    }

    pub(crate) fn parse(value: &Value, patterns: &mut Patterns) -> Result<Self> {
        let written: CheckFormat = format::read(value)?;
        let (kind, gate) = (written.kind.unwrap_or_default(), written.gate.unwrap_or_default());
        let place = Place { extra_keys: &["kind", "gate"], kind, subject: &Path::default() };
        Ok(Self { kind, gate, test: test(value, written, place, patterns)? })
    }
}

/// What a test takes from the check around it.
#[derive(Clone, Copy)]
struct Place<'a> {
    extra_keys: &'a [&'a str],
    kind: Kind,
    subject: &'a Path,
}

fn test(
    value: &Value,
    mut written: CheckFormat,
    place: Place<'_>,
    patterns: &mut Patterns,
) -> Result<Test> {
    // A key of another primitive would be ignored in silence.
    let only = |own: &[&str]| {
        let known = [&["subject"], own, place.extra_keys].concat();
        let mut keys = value.as_object().into_iter().flat_map(Map::keys);
        match keys.find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(unknown("key", key, known)),
            None => Ok(()),
        }
    };
    let subject = match written.subject.take() {
        Some(subject) => place.subject.join(&Path::parse(&String::from(subject))?),
        None => place.subject.clone(),
    };
    let mut members = |key: &str, values: &[Value]| -> Result<Vec<Test>> {
        only(&[key])?;
        let member = |value| {
            let member: CheckFormat = format::read(value)?;
            // Repeating the whole check's kind is harmless.
            let extra_keys: &[&str] = if member.kind == Some(place.kind) { &["kind"] } else { &[] };
            test(value, member, Place { extra_keys, kind: place.kind, subject: &subject }, patterns)
        };
        values.iter().map(member).collect()
    };
    let test = if let Some(any) = &written.any {
        Test::Any(members("any", any)?)
    } else if let Some(all) = &written.all {
        Test::All(members("all", all)?)
    } else {
        let name = written.check.ok_or_else(|| missing("check"))?;
        only(match name {
            PrimitiveName::NotEmpty => &["check"],
            PrimitiveName::MinLength | PrimitiveName::MaxLength => &["check", "n"],
            PrimitiveName::RegexMatch => &["check", "pattern"],
            PrimitiveName::InRange => &["check", "low", "high"],
            PrimitiveName::HasKeys => &["check", "keys"],
        })?;
        Test::One(Claim { subject, primitive: primitive(name, written, patterns)? })
    };
    vacuity::fault(&test).map_or(Ok(test), |fault| Err(invalid(fault)))
}

fn primitive(
    name: PrimitiveName,
    written: CheckFormat,
    patterns: &mut Patterns,
) -> Result<Primitive> {
    let length = written.n.ok_or_else(|| missing("n"));
    Ok(match name {
        PrimitiveName::NotEmpty => Primitive::NotEmpty,
        PrimitiveName::MinLength => Primitive::MinLength(length?),
        PrimitiveName::MaxLength => Primitive::MaxLength(length?),
        PrimitiveName::RegexMatch => Primitive::RegexMatch(
            patterns.compile(&written.pattern.ok_or_else(|| missing("pattern"))?)?,
        ),
        PrimitiveName::InRange => Primitive::InRange(
            written.low.as_ref().map_or(Bound::LOWEST, Bound::of),
            written.high.as_ref().map_or(Bound::HIGHEST, Bound::of),
        ),
        PrimitiveName::HasKeys => Primitive::HasKeys(written.keys.ok_or_else(|| missing("keys"))?),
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
